package dev.hindsight.undo.plan;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/**
 * Writes the joins between planned rows, called {@code p}, and the table's, called {@code live}.
 */
public record LiveJoins(PlannedRows planned) {
  /**
   * Those planned rows, to be joined by {@link #matches}.
   *
   * @param together all of the statement's rows: without a key, each gets a row of its own
   */
  public String rows(String rows, String together) {
    if (!planned.source.isKeyless()) {
      return "(select * from %s where %s) p".formatted(planned.table(), rows);
    }
    if (planned.places != null) {
      return "(select * from %s join %s using (id) where %s) p"
          .formatted(planned.table(), planned.places, rows);
    }
    return Template.of(
            """
            (select *
             from (select *, {image} as image, row_number() over (partition by {image} order by id) as twin
                   from {planned} where has and {together}) plan
             join (select *, row_number() over (partition by image order by leaf, place) as twin from ({alike}) alike) found
               using (image, twin)
             where {rows}) p
            """)
        .with("image", image(LiveColumn::after))
        .with("planned", planned.table())
        .with("together", together)
        .with("alike", alike(LiveColumn::after, "has and " + together))
        .with("rows", rows)
        .fill();
  }

  /** From now on finds its rows by their place, which triggers can then be seen to change. */
  public void pin() {
    planned.places =
        planned.workspace.createAnalyzed(
            "select id, leaf, place from %s left join (select id, leaf, place from %s) found using (id)"
                .formatted(planned.table(), rows("has", "true")));
  }

  public String matches() {
    var source = planned.source;
    return source.isKeyless()
        ? "live.tableoid = p.leaf and live.ctid = p.place"
        : hasKey(column -> "p." + column.after());
  }

  public String hasKey(Function<LiveColumn, String> value) {
    return planned.source.sameIdentity(
        planned.source.identify(LiveColumn::live), planned.source.identify(value));
  }

  /** The FROM clause that pairs those of the rows with the table's. */
  public String join(String rows) {
    return "%s live join %s on %s".formatted(planned.source.from(), rows(rows, "true"), matches());
  }

  /**
   * The condition that the row still holds what the plan expects in the cells that it writes.
   *
   * @param always those of the columns that it writes in every row
   */
  public String isAsExpected(List<LiveColumn> columns, List<LiveColumn> always) {
    return Sql.all(
        columns.stream()
            .filter(column -> column.isLogged() && planned.compared().contains(column))
            .filter(column -> column.keyPlace() == 0 || !column.isPlain())
            .toList(),
        column ->
            always.contains(column)
                ? holds(column)
                : "(%s or not %s)".formatted(holds(column), column.isIn("p.changed")));
  }

  String holds(LiveColumn column) {
    return column.same(column.live(), "p." + column.after());
  }

  /**
   * A query for the images that match several rows of a keyless table, unless the plan deletes all
   * of those. It cannot tell which of them to write.
   */
  String twins() {
    return Template.of(
            """
            select image
            from (select image, count(*) as present from ({alike}) alike group by 1) found
            join (select {image} as image, count(*) filter (where not had) as deleted from {planned} where has group by 1) plan using (image)
            where present > 1 and present > deleted
            """)
        .with("alike", alike(LiveColumn::after, "has"))
        .with("image", image(LiveColumn::after))
        .with("planned", planned.table())
        .fill();
  }

  /**
   * The {@code id} of each row that is not as the plan would have it, with the {@code cells} that
   * differ, and its {@code leaf} and {@code place} in the table. A missing row lacks its existence.
   */
  public String differences() {
    var mask = planned.mask;
    if (planned.source.isKeyless() && planned.places == null) {
      return Template.of(
              """
              select id, {existence} as cells, null::oid as leaf, null::tid as place
              from {planned}
              where had and not exists (select from ({alike}) alike where image = {image})
              """)
          .with("existence", mask.existence())
          .with("planned", planned.table())
          .with("alike", alike(planned::target, "had"))
          .with("image", image(planned::target))
          .fill();
    }
    return Template.of(
            """
            select *
            from (select p.id, case when live.ctid is null then {existence} else p.changed & {wrongCells} end as cells,
                         live.tableoid as leaf, live.ctid as place
                  from {planned} left join {source} live on {isWritten}) compared
            where cells <> {noCells}
            """)
        .with("existence", mask.existence())
        .with("wrongCells", wrongCells())
        .with("planned", rows("had", "had"))
        .with("source", planned.source.from())
        .with("isWritten", isWritten())
        .with("noCells", mask.none())
        .fill();
  }

  private String wrongCells() {
    return planned.mask.where(
        planned.source.columns(column -> !column.isGenerated() && column.isReadable()),
        column -> "not " + column.same(column.live(), "p." + column.before()));
  }

  /**
   * The {@code id}, {@code leaf} and {@code place} of each updated row, and the {@code cells}
   * outside the plan that have changed in it.
   */
  public String sideEffects() {
    return Template.of(
            "select p.id, ~p.changed & {movedCells} as cells, live.tableoid as leaf, live.ctid as place from {planned} join {source} live on {isWritten}")
        .with(
            "movedCells",
            planned.mask.where(
                planned.source.columns(column -> column.isLogged() && !column.isGenerated()),
                column -> "not " + holds(column)))
        .with("planned", rows(Action.UPDATE.rows, "had"))
        .with("source", planned.source.from())
        .with("isWritten", isWritten())
        .fill();
  }

  private String isWritten() {
    return planned.places == null ? hasKey(column -> "p." + column.before()) : matches();
  }

  /** The ids of the rows to delete that are still there, unless another is to have their key. */
  public String survivors() {
    return "select p.id from %s where %s"
        .formatted(
            join(Action.DELETE.rows),
            planned.places != null
                ? "true"
                : "not exists (select from %s heir where heir.had and %s)"
                    .formatted(planned.table(), hasKey(column -> "heir." + column.before())));
  }

  /**
   * Those of the unwritten rows that have changed, gone or appeared: the {@code id}, {@code had}
   * and {@code has}, whether it {@code is_present}, the planned {@code cells} that have changed,
   * and those that are still {@code wrong}.
   */
  public Workspace.Table moved(String rows) {
    var mask = planned.mask;
    var source = planned.source;
    var query =
        Template.of(
                """
                select * from (
                  select id, had, has, cells is not null as is_present, coalesce(cells, {existence}) as cells, wrong
                  from (select id, had, has from {planned} where has and {rows}) plan
                  left join (select p.id, p.changed & {movedCells} as cells, p.changed & {wrongCells} as wrong from {pairs}) found using (id)) compared
                where cells <> {noCells}
                """)
            .with("existence", mask.existence())
            .with("planned", planned.table())
            .with("rows", rows)
            .with(
                "movedCells",
                mask.where(
                    planned.compared().stream().filter(LiveColumn::isLogged).toList(),
                    column -> "not " + holds(column)))
            .with("wrongCells", wrongCells())
            .with(
                "pairs",
                join(source.isKeyless() && planned.places == null ? "has" : "has and " + rows))
            .with("noCells", mask.none())
            .fill();
    if (!source.isKeyless()) {
      query +=
          Template.of(
                  """
                  union all
                  select p.id, had, has, true, {existence}, {allCells} from {planned} join {source} live on {hasOldKey}
                  where not exists (select from {all} holder where holder.has and {hasHoldersKey})
                  """)
              .with("existence", mask.existence())
              .with("allCells", mask.everything())
              .with("planned", rows("not has and " + rows, rows))
              .with("source", source.from())
              .with("hasOldKey", hasKey(column -> "p." + column.before()))
              .with("all", planned.table())
              .with("hasHoldersKey", hasKey(column -> "holder." + column.after()))
              .fill();
    }
    return planned.workspace.create(query);
  }

  private String image(Function<LiveColumn, String> value) {
    return planned.source.identify(value).get(0);
  }

  /**
   * The rows of a keyless table that have the image of a planned row. An index spares reading all.
   */
  private String alike(Function<LiveColumn, String> value, String rows) {
    var narrowed =
        planned.source.identity().stream()
            .filter(column -> column.isPlain() && column.isRequired())
            .max(Comparator.comparing(LiveColumn::isIndexed))
            .map(
                column ->
                    Template.of(
                            "{live} operator(pg_catalog.=) any (select {value} from {planned} where {rows})")
                        .with("live", column.live())
                        .with("value", value.apply(column))
                        .with("planned", planned.table())
                        .with("rows", rows)
                        .fill());
    return Template.of(
            """
            select * from (select live.tableoid as leaf, live.ctid as place, {liveImage} as image from {source} live where {narrowed} offset 0) candidates
            where image in (select {image} from {planned} where {rows})
            """)
        .with("liveImage", image(LiveColumn::live))
        .with("source", planned.source.from())
        .with("narrowed", narrowed.orElse("true"))
        .with("image", image(value))
        .with("planned", planned.table())
        .with("rows", rows)
        .fill();
  }
}
