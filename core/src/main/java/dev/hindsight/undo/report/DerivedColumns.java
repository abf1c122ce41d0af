package dev.hindsight.undo.report;

import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.select.Journal;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Finds the columns that look like stamps or totals. It goes by names, types and history: a preview
 * runs no trigger, so it cannot know. That is good for advice, and no write may rest on it.
 */
record DerivedColumns(Draft draft) {
  private static final Pattern STAMP =
      Pattern.compile(
          "(?i)((last|date|time)_?)?(updated?|modified|changed|edited|touched)(_?(at|on|by|time|date|ts))?"
              + "|mtime|((lock|row)_?)?(version|revision)");

  private static final Pattern TIME = Pattern.compile("date|timestamp with.*");
  private static final Pattern NUMBER =
      Pattern.compile("smallint|integer|bigint|numeric|real|double precision|money");

  /** Those that conflict, each as {@code SCHEMA.TABLE.COLUMN}. */
  List<String> inConflict() {
    var names = new ArrayList<String>();
    for (var planned : draft.clashes().keySet()) {
      for (var column : clashing(planned)) {
        if (hasStampsName(column) || looksKept(planned, column)) {
          names.add(planned.source.name() + "." + column.quoted());
        }
      }
    }
    return names;
  }

  /** For a column, the condition that a trigger seems to have the last word in a planned row. */
  Function<LiveColumn, String> leftToTriggers(PlannedRows planned) {
    var stamped = stamped(planned);
    return column -> isLeftToTrigger(planned, column, stamped);
  }

  private String isLeftToTrigger(PlannedRows planned, LiveColumn column, List<LiveColumn> stamped) {
    var source = planned.source;
    var conditions = new ArrayList<>(List.of("false"));
    boolean looksStamped = hasStampsName(column) && firesBefore(source, List.of("UPDATE"));
    if (stamped.contains(column) || (looksStamped && TIME.matcher(column.bareType()).matches())) {
      conditions.add(firesBefore(source, List.of("INSERT", "UPDATE")) ? "true" : "has");
    } else if (looksStamped) {
      // The application's own column may have such a name. A stamp goes with another change.
      conditions.add(
          "has and %s and %s"
              .formatted(
                  planned.touches(source.columns(each -> !hasStampsName(each))),
                  NUMBER.matcher(column.bareType()).matches()
                      ? column.after() + " > " + column.before()
                      : column.name().matches("(?i).*by")));
    }
    if (!draft.conflicts().isEmpty()
        && Mask.among(source.columns(), draft.clashes().get(planned)).contains(column)
        && looksKept(planned, column)) {
      conditions.add("has and " + draft.conflicts().includes());
    }
    return String.join(" or ", conditions);
  }

  /** The columns that an earlier undo saw the table's triggers set on every update. */
  private static List<LiveColumn> stamped(PlannedRows planned) {
    if (!planned.source.hasTrigger(Action.UPDATE)) {
      return List.of();
    }
    var ordinals = Journal.lastStamps(planned.workspace.session, planned.source);
    return planned.source.columns(column -> ordinals.contains(planned.mask.ordinal(column)));
  }

  static boolean hasStampsName(LiveColumn column) {
    return column.keyPlace() == 0 && STAMP.matcher(column.name()).matches();
  }

  private static boolean firesBefore(LiveTable source, List<String> events) {
    return source.triggers().stream()
        .anyMatch(
            trigger ->
                !trigger.isRule() && !trigger.isAfter() && trigger.events().containsAll(events));
  }

  /** The columns that conflict through updates. To ignore one does nothing about a delete. */
  private List<LiveColumn> clashing(PlannedRows planned) {
    if (draft.conflicts().isEmpty()) {
      return List.of();
    }
    return Mask.among(
        Mask.among(
            planned.source.columns(column -> column.keyPlace() == 0), draft.clashes().get(planned)),
        planned
            .workspace
            .session
            .text("select bit_or(cells)::text from (%s) updates".formatted(laterUpdates(planned)))
            .orElse(null));
  }

  /** A query for the {@code lsn} and {@code cells} of others' updates of rows that conflict. */
  private String laterUpdates(PlannedRows planned) {
    return "select lsn, cells from %s where is_later and not %s and %s"
        .formatted(planned.others, Mask.hasExistence("cells"), draft.conflicts().includes());
  }

  /**
   * A number or a time that only ever conflicts through transactions which fired other triggers.
   */
  private boolean looksKept(PlannedRows planned, LiveColumn column) {
    var source = planned.source;
    return (NUMBER.matcher(column.bareType()).matches()
            || TIME.matcher(column.bareType()).matches())
        && draft.plan().all().stream()
            .map(each -> each.source)
            .filter(other -> !other.equals(source) && source.referencesTo(other).isEmpty())
            .filter(
                other ->
                    other.hasAfterTrigger()
                        || (!other.triggers().isEmpty() && !other.referencesTo(source).isEmpty()))
            .anyMatch(
                other ->
                    planned.workspace.session.number(
                            Template.of(
                                    """
                                    select coalesce(bool_and(exists (select from {changeTable} where "__$start_lsn" = cause.lsn)), false)::integer
                                    from (select distinct lsn from ({updates}) updates where {changesColumn}) cause
                                    """)
                                .with("changeTable", other.instance().changeTable())
                                .with("updates", laterUpdates(planned))
                                .with("changesColumn", column.isIn("cells"))
                                .fill())
                        == 1);
  }
}
