package dev.hindsight.undo.plan;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Turns each row's changes into one row of the plan, cell by cell, and notes the conflicts.
 *
 * <p>A cell goes back to what it held before the first picked change to it. It conflicts if any
 * other change to it follows that one, whatever value it left. There is one exception: if the
 * picked changes took a price from 40 to 35 and back to 40, there is nothing to undo, and a change
 * after them is no conflict. The row's existence is one more cell.
 */
final class Fold {
  private final LoadedChanges changes;
  private final Workspace workspace;
  private final Mask mask;
  private final List<LiveColumn> columns;

  Fold(LoadedChanges changes) {
    this.changes = changes;
    workspace = changes.workspace;
    mask = changes.mask;
    columns = changes.source.columns();
  }

  /** The rows, and the mask of the cells that conflict in any of them. */
  record Result(PlannedRows rows, String clashes) {}

  Result fold(Workspace.Table chains, Conflicts conflicts, Leftovers leftovers) {
    trackIgnored(chains);
    var marked = workspace.create(marked(chains));
    workspace.session.script(
        "create index on %s (id); analyze %1$s (id, chain, is_mine)".formatted(marked));
    leftovers.keepDisturbed(
        changes,
        Template.of(
                """
                select distinct on (chain, changed) chain as id, lsn, had, has, changed, {images} from {marked}
                where is_mine and chain in (select chain from {marked} where not is_mine and changed <> {noCells} and earlier <> {noCells})
                """)
            .with("images", changes.imageColumns())
            .with("marked", marked)
            .with("noCells", mask.none())
            .fill());
    // Between a picked insert and a picked delete, another's update fed triggers too.
    leftovers.keep(
        changes,
        Template.of(
                """
                id in (
                  select id from {marked}
                  where is_last and is_mine and not has
                    and chain in (select chain from {marked} where is_mine and not had and earlier = {noCells})
                    and chain in (select chain from {marked} where not is_mine and disturbed <> {noCells}))
                """)
            .with("marked", marked)
            .with("noCells", mask.none())
            .fill());
    var others =
        workspace.createAnalyzed(
            "select chain as id, lsn, changed as cells, earlier <> %s as is_later from %s where not is_mine"
                .formatted(mask.none(), marked));
    var rows = workspace.create(folded(marked.name(), marked));
    workspace.session.script("analyze %s (id, clash)".formatted(rows));
    conflicts.add(
        Template.of(
                """
                select plan.id, plan.label, plan.reason, other.lsn
                from (select id, clash, {label} as label, {reason} as reason from {folded} where clash <> {noCells}) plan
                join {marked} other on {isCause}
                """)
            .with("isCause", isCause())
            .with("label", changes.label())
            .with("reason", reason())
            .with("folded", rows)
            .with("noCells", mask.none())
            .with("marked", marked)
            .fill(),
        false);
    changes.delete("id in (select id from %s)".formatted(chains));
    changes.edit(
        Template.of(
                """
                insert into {changes} (id, pick, lsn, seqval, had, has, touched, unknown, mark, changed, {images})
                select id, 0, lsn, seqval, had, has, touched, case when had then unknown end, mark,
                       case when had and has then touched & ({differing} | coalesce(unknown, {noCells})) & ~{ignored} & ~{existence} else {allCells} end, {images}
                from {folded}
                """)
            .with("changes", changes.table())
            .with("images", changes.imageColumns())
            .with(
                "differing",
                mask.where(
                    columns, column -> "not " + column.same(column.before(), column.after())))
            .with("noCells", mask.none())
            .with("ignored", mask.of(changes.ignored))
            .with("existence", mask.existence())
            .with("allCells", mask.everything())
            .with("folded", rows)
            .fill());
    return new Result(
        new PlannedRows(changes, others),
        workspace.session.text("select bit_or(clash)::text from " + rows).orElse(mask.noBits()));
  }

  /**
   * The transactions that {@link #fold} would blame. The changes have to be indexed by {@code id},
   * and are not folded.
   */
  List<Lsn> causes(Workspace.Table chains) {
    trackIgnored(chains);
    return workspace.session.listPlain(
        "with marked as materialized (%s) select distinct other.lsn from (%s) plan join marked other on %s"
            .formatted(marked(chains), folded("marked", changes.table()), isCause()),
        row -> Lsn.of(row.getBytes(1)));
  }

  /** The condition that an {@code other} change makes a row of the {@code plan} conflict. */
  private String isCause() {
    return "other.chain = plan.id and not other.is_mine and (other.disturbed & clash) <> "
        + mask.none();
  }

  /** A row that comes back needs the old values of its ignored columns too. */
  private void trackIgnored(Workspace.Table chains) {
    if (!changes.ignored.isEmpty()) {
      changes.edit(
          Template.of(
                  """
                  update {changes} set changed = changed | {ignoredCells}
                  where pick is not null and had and has and id in (
                    select id from {chains} where chain in (select chain from {changes} join {chains} using (id) where pick is not null and not has))
                  """)
              .with("changes", changes.table())
              .with("chains", chains)
              .with(
                  "ignoredCells",
                  mask.where(
                      changes.ignored,
                      column ->
                          "not (%s or %s)"
                              .formatted(
                                  column.lacksOldValue(),
                                  column.same(column.before(), column.after()))))
              .fill());
    }
  }

  /**
   * A query for all changes of each row that has a picked one. Each gets masks of the cells that
   * the row's picked changes wrote {@code earlier} and {@code later}. A picked change also claims
   * the row's existence, so that a later delete counts as having {@code disturbed} it.
   */
  private String marked(Workspace.Table chains) {
    return Template.of(
            """
            select *, coalesce(bit_or(case when is_mine then changed end) over forward, {noCells}) as earlier,
                   coalesce(bit_or(case when is_mine then changed end) over backward, {noCells}) as later,
                   changed & coalesce(bit_or(claimed) over forward, {noCells}) as disturbed,
                   coalesce(bit_or(claimed) over backward, {noCells}) as claimed_later,
                   row_number() over backward = 1 as is_last
            from (
              select changes.*, chain, pick is not null as is_mine, bool_or(pick is not null) over (partition by chain) as is_wanted,
                     case when pick is not null and (changed & {compared}) <> {noCells} then changed | {existence} end as claimed
              from {changes} changes join {chains} using (id)
            ) chained
            where is_wanted
            window forward as (partition by chain order by lsn, seqval rows between unbounded preceding and 1 preceding),
                   backward as (partition by chain order by lsn desc, seqval desc rows between unbounded preceding and 1 preceding)
            """)
        .with("noCells", mask.none())
        .with("changes", changes.table())
        .with("chains", chains)
        .with("compared", mask.of(changes.compared()))
        .with("existence", mask.existence())
        .fill();
  }

  /**
   * A query for one planned row for each chain. For each cell, {@code firsts} and {@code lasts}
   * hold the ids of the first and last picked change to it: the first has the value to put back. A
   * cell is {@code moot} if those changes cancel out, and others changed it only after the last. An
   * insert and a delete do not cancel out if a picked update or delete follows, of another's new
   * row.
   *
   * @param indexed where single changes are looked up
   */
  private String folded(String marked, Workspace.Table indexed) {
    Function<String, String> edges =
        side ->
            Sql.list(
                IntStream.range(0, mask.width()).boxed().toList(),
                bit ->
                    "min(id) filter (where is_mine and get_bit(changed, %s) > get_bit(%s, %1$s))"
                        .formatted(bit, side));
    Function<LiveColumn, String> cancelsOut =
        column ->
            "case when %s then %s else false end"
                .formatted(
                    column.isIn("suspects"),
                    column.same(
                        lookUp(indexed, column.before(), "firsts", column.bit()),
                        lookUp(indexed, column.after(), "lasts", column.bit())));
    return Template.of(
            """
            with cells as (
              select chain as id, array[{firsts}] as firsts, array[{lasts}] as lasts, min(id) filter (where is_last) as last_id,
                     bit_or(changed) filter (where is_mine) as touched,
                     bool_or(claimed is not null and claimed_later = {noCells} and has) as is_left_written,
                     coalesce(bit_or(unknown & ~earlier) filter (where is_mine), {noCells}) as lost,
                     bit_or(case when is_mine then {noCells} else disturbed & claimed_later end) as interleaved,
                     bit_or(case when is_mine then {noCells} else disturbed & ~claimed_later end) as since,
                     bit_xor({fingerprint}) filter (where is_mine or disturbed <> {noCells}) as mark
              from {marked}
              group by chain
            ), ends as (
              select *, coalesce({existedFirst}, true) as had, coalesce({existedLast}, true) as was_left,
                     touched & since & ~interleaved & ~lost as suspects
              from cells
              where touched <> {noCells}
              offset 0
            ), netted as (
              select *, case when had and was_left and suspects <> {noCells} then {cancelledCells} | (suspects & {existence}) else {noCells} end as moot
              from ends
              where had or was_left or is_left_written or {isInterrupted}
              offset 0
            )
            select netted.id, last.lsn, last.seqval, netted.had, last.has, was_left, netted.touched & ~moot as touched, netted.mark,
                   case when last.has then lost else lost | coalesce(last.unknown & ~(netted.touched & ~moot), {noCells}) end as unknown,
                   (interleaved | since) & ~(moot & ~{existence}) & ({compared} | {existence}) as clash, {images}
            from netted
            join {marked} last on last.id = last_id
            where (netted.had or last.has) and (moot = {noCells} or (netted.touched & ~moot & ({compared} | {existence})) <> {noCells})
            """)
        .with("firsts", edges.apply("earlier"))
        .with("lasts", edges.apply("later"))
        .with("noCells", mask.none())
        .with("isInterrupted", Mask.hasExistence("interleaved"))
        .with("fingerprint", RowImages.FINGERPRINT)
        .with("marked", marked)
        .with("existedFirst", lookUp(indexed, "had", "firsts", 0))
        .with("existedLast", lookUp(indexed, "has", "lasts", 0))
        .with(
            "cancelledCells", mask.where(changes.source.columns(LiveColumn::isLogged), cancelsOut))
        .with("existence", mask.existence())
        .with("compared", mask.of(changes.compared()))
        .with("images", Sql.list(columns, column -> images(indexed, column)))
        .fill();
  }

  private static String images(Workspace.Table indexed, LiveColumn column) {
    return Template.of(
            "case when firsts[{place}] is not null and not {isMoot} then {firstValue} when last.has then last.{after} else last.{before} end as {before}, last.{after}")
        .with("place", column.bit() + 1)
        .with("isMoot", column.isIn("moot"))
        .with("firstValue", lookUp(indexed, column.before(), "firsts", column.bit()))
        .with("after", column.after())
        .with("before", column.before())
        .fill();
  }

  private static String lookUp(Workspace.Table indexed, String value, String ids, int bit) {
    return Template.of("(select edge.{value} from {indexed} edge where edge.id = {ids}[{place}])")
        .with("value", value)
        .with("indexed", indexed)
        .with("ids", ids)
        .with("place", bit + 1)
        .fill();
  }

  private String reason() {
    return """
        case when not %s then pg_catalog.array_to_string(array[%s], '; ')
             when not (has or was_left) then 'it has been inserted and deleted again'
             when not has then 'it has been deleted'
             when not was_left then 'it has been inserted again'
             else 'it has been deleted and inserted again' end
        """
        .formatted(
            Mask.hasExistence("clash"),
            Sql.list(
                columns,
                column ->
                    "case when %s then %s || case when has then ' and is now ' || left(coalesce(%s, 'NULL'), 60) else '' end end"
                        .formatted(
                            column.isIn("clash"),
                            workspace.session.literal(column.name() + " has been changed"),
                            RowImages.text(column.after()))));
  }
}
