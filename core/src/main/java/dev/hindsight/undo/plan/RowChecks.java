package dev.hindsight.undo.plan;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Bisection;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Finds the planned rows that break a rule on single rows: CHECK, NOT NULL or a partition's bounds.
 */
record RowChecks(Workspace workspace, Conflicts conflicts) {
  private static final Pattern FAILURE = Pattern.compile("(22|P0)...");

  /** Adds them to the conflicts, and says whether there were any. */
  boolean check(PlannedRows planned) {
    var checks =
        planned.source.checks().stream().filter(check -> mayBreak(planned, check)).toList();
    if (planned.totals().all() == planned.totals().of(Action.DELETE)) {
      return false;
    }
    // A restored row has been given all of its values, and an updated one may hold unknown ones.
    boolean found =
        check(
            planned,
            checks.stream().filter(check -> planned.knows(check.columns())).toList(),
            "had");
    return check(
            planned,
            checks.stream()
                .filter(check -> !planned.knows(check.columns()))
                .filter(
                    check ->
                        planned.source.named(check.columns()).stream()
                            .noneMatch(LiveColumn::isGenerated))
                .toList(),
            Action.INSERT.rows)
        || found;
  }

  /**
   * Whether the check has to be run. Old values have already passed a settled check, unless some
   * were supplied, or the plan mixes values from different times in a check of several columns.
   */
  private static boolean mayBreak(PlannedRows planned, LiveTable.Check check) {
    var columns = planned.source.named(check.columns());
    return Collections.disjoint(columns, planned.postponed)
        && (!check.isSettled()
            || !Collections.disjoint(columns, planned.invented)
            || (columns.size() > 1 && (planned.isReworked() || !planned.ignored.isEmpty())));
  }

  private boolean check(PlannedRows planned, List<LiveTable.Check> checks, String rows) {
    if (checks.isEmpty() || (planned.uncopied().isPresent() && allPass(planned, checks, rows))) {
      return false;
    }
    var found = workspace.attempt(FAILURE, () -> addBroken(planned, checks, rows));
    if (found.isPresent()) {
      return found.get();
    }
    checks.forEach(check -> addFailing(planned, check, rows));
    // The offset keeps the expressions away from those rows.
    addBroken(planned, checks, "%s and not %s offset 0".formatted(rows, conflicts.includes()));
    return true;
  }

  private boolean allPass(PlannedRows planned, List<LiveTable.Check> checks, String rows) {
    return workspace.findsNothing(
        FAILURE,
        "select from %s where %s"
            .formatted(
                planned.images(planned.scan(), planned.source.columns(), planned::target, rows),
                ofBroken(checks, check -> "true")));
  }

  /** A value for the first of the checks that a row breaks, or null. */
  private static String ofBroken(
      List<LiveTable.Check> checks, Function<LiveTable.Check, String> value) {
    return checks.stream()
        .map(check -> "when not (%s) then %s".formatted(check.expression(), value.apply(check)))
        .collect(joining(" ", "case ", " end"));
  }

  /** Finds the rows for which an expression fails, as by dividing by zero. */
  private void addFailing(PlannedRows planned, LiveTable.Check check, String rows) {
    var failing = new ArrayList<Long>();
    Bisection.search(
        workspace.session.listPlain(
            "select id from %s where %s order by 1".formatted(planned.table(), rows),
            row -> row.getLong(1)),
        some ->
            workspace
                .rehearse(
                    FAILURE,
                    () ->
                        workspace.session.number(
                            "select count(%s) from %s"
                                .formatted(
                                    check.expression(),
                                    planned.images(
                                        planned.source.columns(),
                                        planned::target,
                                        rows + " and " + some))))
                .isEmpty(),
        failing::add);
    conflicts.blame(
        planned,
        "id in (%s)".formatted(Sql.ids(failing)),
        "its old values cause an error in " + check.description(),
        true);
  }

  private boolean addBroken(PlannedRows planned, List<LiveTable.Check> checks, String rows) {
    return conflicts.add(
        Template.of(
                """
                with broken as materialized (select "__$id" as id, {rule} as rule, {cells} as checked from {images} where {rule} is not null)
                select id, {label}, 'its old values break ' || rule, cause
                from broken
                join {planned} using (id)
                left join ({causes}) causes using (id)
                where exists (select from broken)
                """)
            .with("rule", ofBroken(checks, check -> workspace.session.literal(check.description())))
            .with("cells", ofBroken(checks, check -> Causes.feeding(planned, check.columns())))
            .with("images", planned.images(planned.source.columns(), planned::target, rows))
            .with("label", planned.label())
            .with("planned", planned.table())
            .with("causes", Causes.within(planned, "broken", "checked"))
            .fill(),
        true);
  }
}
