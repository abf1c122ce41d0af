package dev.hindsight.undo.select;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;

/**
 * Follows the rows of a keyless table across the drop of a column and its return.
 *
 * <p>Say (1, 'a') and (1, 'b') lost their letters, and an undo gave them back. Each of its updates
 * found a row (1, NULL). The one that wrote 'a' is taken to have found the row that lost 'a'.
 */
final class ReturnedValues {
  /**
   * Pairs anew the last change of each row before the entry with the first from it on: by the
   * values that came back, and the rest as they come.
   */
  private static final String PAIRS =
      """
      with entry as materialized ({entry}), chained as materialized (
        select changes.*, chain from {changes} changes join {chains} using (id)
      ), tails as materialized (
        select *, row_number() over (partition by image, held order by id desc) as twin
        from (select chain, row({lostValues})::text collate "C" as held from chained where lsn < {entryLsn} group by chain) lost
        join (select distinct on (chain) chain, id, has, {imageAfter} as image
              from chained where lsn < {entryLsn} order by chain, lsn desc, seqval desc) last using (chain)
        where has
      ), heads as materialized (
        select *, row_number() over (partition by image, held order by lsn, seqval) as twin
        from (select id, lsn, seqval, had, {imageBefore} as image, row({returnedValues})::text collate "C" as held
              from (select distinct on (chain) * from chained where lsn >= {entryLsn} order by chain, lsn, seqval) first) firsts
        where had
      ), pairs as materialized (
        select heads.id, tails.id as previous from heads join tails using (image, held, twin)
      )
      table pairs
      union all
      select head.id, tail.id
      from (select id, image, row_number() over (partition by image order by lsn, seqval) as twin
            from heads where not exists (select from pairs where pairs.id = heads.id)) head
      left join (select id, image, row_number() over (partition by image order by id desc) as twin
                 from tails where not exists (select from pairs where previous = tails.id)) tail using (image, twin)
      """;

  private ReturnedValues() {}

  /** Corrects the links for each undo that brought back a column which was dropped since then. */
  static void link(LoadedChanges changes, Lsn since, Workspace.Table links) {
    var session = changes.workspace.session;
    int instance = changes.source.instance().id();
    var returns =
        session.list(
            """
            select returned_lsn, pg_catalog.array_agg(ordinal::bigint) as ordinals
            from cdc_internal.column_drops
            where instance_id = ? and dropped_lsn >= ? and returned_lsn is not null
            group by 1
            order by 1
            """,
            row -> new Return(Lsn.of(row.getBytes(1)), Sql.numbers(row, "ordinals")),
            instance,
            since.bytes());
    for (var each : returns) {
      var columns =
          changes.source.columns(
              column -> each.ordinals().contains((long) changes.mask.ordinal(column)));
      for (var entry : Journal.entries(changes, "lsn = " + each.lsn().literal())) {
        if (!columns.isEmpty()) {
          link(changes, entry, columns, links);
        }
      }
    }
  }

  private record Return(Lsn lsn, List<Long> ordinals) {}

  private static void link(
      LoadedChanges changes, Journal.Entry entry, List<LiveColumn> columns, Workspace.Table links) {
    var workspace = changes.workspace;
    var pairs =
        workspace.createAnalyzed(
            Template.of(PAIRS)
                .with("entry", entry.query())
                .with("changes", changes.table())
                .with("chains", RowChains.walk(workspace, links))
                .with("entryLsn", entry.lsn().literal())
                .with("lostValues", Sql.list(columns, column -> lostValue(column, entry)))
                .with(
                    "returnedValues",
                    Sql.list(
                        columns,
                        column ->
                            "case when lsn = %s then %s end"
                                .formatted(entry.lsn().literal(), RowImages.text(column.after()))))
                .with("imageAfter", changes.source.identify(LiveColumn::after).get(0))
                .with("imageBefore", changes.source.identify(LiveColumn::before).get(0))
                .fill());
    workspace.session.script(
        "update %s links set previous = pairs.previous from %s pairs where links.id = pairs.id"
            .formatted(links, pairs));
  }

  /** What the column held before the first change to it that the entry took back. */
  private static String lostValue(LiveColumn column, Journal.Entry entry) {
    return "(pg_catalog.array_agg(%s order by lsn, seqval) filter (where had and has and not %s and %s))[1]"
        .formatted(
            RowImages.text(column.before()),
            column.same(column.before(), column.after()),
            entry.tookBack());
  }
}
