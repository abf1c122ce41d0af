package dev.hindsight.undo.select;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;

/** The caller's SQL condition on rows. It sees the columns whose every value history has. */
record RowCondition(Workspace workspace, Commits commits, String where) {
  private static final int CROSSED_SHOWN = 5;

  /** Picks the selected changes of the rows that meet it before or after any of those. */
  Picks.Crossings pick(Picks.Loaded table) {
    var changes = table.changes();
    var columns = changes.source.columns(LiveColumn::isReliable);
    var selected = commits.selects("lsn");
    Workspace.Table matches;
    try {
      // A line break ends any comment.
      matches =
          workspace.createAnalyzed(
              Template.of(
                      """
                      select id, sum(side) as sides
                      from (select "__$id" as id, 1 as side from {before} where ({condition}
                            )
                            union all
                            select "__$id", 2 from {after} where ({condition}
                            )) matches
                      group by id
                      """)
                  .with(
                      "before", changes.images(columns, LiveColumn::before, "had and " + selected))
                  .with("condition", where)
                  .with("after", changes.images(columns, LiveColumn::after, "has and " + selected))
                  .fill());
    } catch (HindsightException e) {
      throw blame(changes.source.name(), e);
    }
    var chained = table.chains().join(changes);
    changes.edit(
        Template.of(
                """
                update {changes} set pick = 0
                where {isSelected} and id in (select id from {chained} chained where chain in (select chain from {chained} matched join {matches} using (id)))
                """)
            .with("changes", changes.table())
            .with("isSelected", selected)
            .with("chained", chained)
            .with("matches", matches)
            .fill());
    var chains = table.chains().table();
    var unmatched =
        chains == null
            ? null
            : workspace.asCaptured(
                () ->
                    workspace.create(
                        Template.of(
                                """
                        select chain from {changes} changes join {chains} using (id)
                        where pick is not null and not {isDependent} and {isCompared} and not exists (select from {matches} where id = changes.id)
                        """)
                            .with("changes", changes.table())
                            .with("chains", chains)
                            .with("isDependent", commits.depends("lsn"))
                            .with("isCompared", changes.touches(changes.compared()))
                            .with("matches", matches)
                            .fill()));
    return workspace
        .session
        .listPlain(
            Template.of(
                    """
                    with crossed as (select * from {chained} changes join {matches} using (id) where had and has and sides < 3)
                    select count(distinct chain) filter (where sides = 2), count(distinct chain) filter (where sides = 1),
                           array(select distinct on (chain) {label} from crossed order by chain limit {shown}) as labels
                    from crossed
                    """)
                .with("chained", chained)
                .with("matches", matches)
                .with("label", changes.label())
                .with("shown", CROSSED_SHOWN)
                .fill(),
            row ->
                new Picks.Crossings(
                    row.getLong(1), row.getLong(2), Sql.strings(row, "labels"), unmatched))
        .get(0);
  }

  /** Words a statement's failure as the condition's, if it can be that. */
  static HindsightException blame(String table, HindsightException failure) {
    if (!failure.sqlState().matches("42...|22...")) {
      return failure;
    }
    boolean lacksName = failure.sqlState().matches("42703|42P01");
    return new HindsightException(
        failure.sqlState(),
        "cannot test the condition on %s: %s".formatted(table, failure.problem()),
        lacksName
            ? "It can use the captured columns that have had no break since. Name only the tables that it fits, and if need be take their children along."
            : "Correct the condition.",
        lacksName ? Remedy.TAKE_CHILDREN : Remedy.CORRECT_FILTER,
        failure);
  }
}
