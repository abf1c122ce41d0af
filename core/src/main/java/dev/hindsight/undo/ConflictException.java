package dev.hindsight.undo;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;

/** Conflicts kept an undo from being applied. Nothing was changed. */
public final class ConflictException extends HindsightException {
  private static final long serialVersionUID = 1;

  private final transient Plan plan;

  private final boolean isFromTriggers;

  ConflictException(Plan plan, boolean isFromTriggers) {
    super(SqlState.CONFLICT, describe(plan), "Nothing was changed.");
    this.plan = plan;
    this.isFromTriggers = isFromTriggers;
  }

  private static String describe(Plan plan) {
    var first = plan.conflicts().get(0);
    return "row %s of %s%s: %s"
        .formatted(
            first.row(),
            first.table(),
            plan.conflictCount() == 1
                ? " conflicts"
                : " is one of %s that conflict".formatted(plan.conflictCount()),
            first.reason());
  }

  /** Whether they showed only once triggers had run, so that no preview has them. */
  public boolean isFromTriggers() {
    return isFromTriggers;
  }

  public Plan plan() {
    return plan;
  }
}
