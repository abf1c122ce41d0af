package dev.hindsight.undo.report;

import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.ListedTables;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Finds the rows that a cascade writes beyond the request's tables and conditions. To know which
 * are within them, it picks once more, as if the later transactions had been selected too.
 */
record Overreach(Request request, Draft draft) {
  private static final int ROWS_SHOWN = 5;

  /** The caller's conditions have never been tested on the later changes, and may fail there. */
  private static final Pattern UNFIT = Pattern.compile("22...|HS402");

  List<Plan.Overreach> list() {
    var active = draft.plan().active().all();
    if (draft.commits().dependent() == null
        || active.isEmpty()
        || !(request.namesTables() || request.where() != null || !request.changes().isEmpty())) {
      return List.of();
    }
    var workspace = active.get(0).workspace;
    return workspace
        .rehearse(UNFIT, () -> beyond(workspace, draft.commits().selectingDependents(workspace)))
        .orElseGet(() -> beyond(workspace, draft.commits().withoutDependents()));
  }

  private List<Plan.Overreach> beyond(Workspace workspace, Commits commits) {
    var scope = draft.scope().over(commits, ListedTables.of(workspace, commits));
    var within = new Picks(workspace, scope, commits, stage -> {}).pick(request.where());
    return draft.plan().active().all().stream()
        .flatMap(planned -> count(planned, within).stream())
        .toList();
  }

  /** A planned row has the LSN and the seqval of one of its changes. */
  private List<Plan.Overreach> count(PlannedRows planned, List<Picks.Loaded> within) {
    var workspace = planned.workspace;
    var changes =
        within.stream()
            .filter(table -> table.table().name().equals(planned.source.name()))
            .findFirst()
            .map(
                table ->
                    "select * from (select lsn, seqval, bit_or(changed) filter (where pick is not null) over (partition by chain) as cells from %s chained) picked where cells is not null"
                        .formatted(table.chains().join(table.changes())))
            .orElse(
                "select lsn, seqval, changed as cells from %s where false"
                    .formatted(planned.table()));
    var own = workspace.createAnalyzed(changes);
    workspace.session.script("create index on %s (lsn, seqval)".formatted(own));
    return workspace.session.listPlain(
        Template.of(
                """
                with beyond as (
                  select had, has, {label} as label from {planned} plan
                  where not exists (select from {own} own where own.lsn = plan.lsn and own.seqval = plan.seqval and {isCovered})
                )
                select count(*) filter (where not has), count(*) filter (where had and has), count(*) filter (where not had),
                       array(select label from beyond order by 1 limit {shown}) as labels
                from beyond having count(*) > 0
                """)
            .with("label", planned.label())
            .with("planned", planned.table())
            .with("own", own)
            .with("isCovered", isCovered(planned))
            .with("shown", ROWS_SHOWN)
            .fill(),
        row ->
            new Plan.Overreach(
                planned.source.name(),
                row.getLong(1),
                row.getLong(2),
                row.getLong(3),
                Sql.strings(row, "labels")));
  }

  /**
   * The condition that the plan writes nothing to a row but the {@code cells} of its changes that
   * pass the filter. Stamps go with any change.
   */
  private String isCovered(PlannedRows planned) {
    if (request.changes().isEmpty()) {
      return "true";
    }
    var mask = planned.mask;
    var columns =
        planned.compared().stream()
            .filter(column -> !column.isGenerated() && !DerivedColumns.hasStampsName(column))
            .toList();
    return "(plan.changed & ~own.cells & (%s | %s)) = %s"
        .formatted(mask.of(columns), mask.existence(), mask.none());
  }
}
