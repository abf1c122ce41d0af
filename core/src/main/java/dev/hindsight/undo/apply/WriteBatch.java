package dev.hindsight.undo.apply;

import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.workspace.Sql;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table's planned rows of one action, which one INSERT, UPDATE or DELETE writes. */
record WriteBatch(PlannedRows planned, Action action) {
  /** The record's own would have to be linked first, which a small undo feels. */
  @Override
  public int hashCode() {
    return planned.hashCode() + action.hashCode();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof WriteBatch batch && planned == batch.planned && action == batch.action;
  }

  static List<WriteBatch> of(PlannedRows planned) {
    return Stream.of(Action.values()).map(action -> new WriteBatch(planned, action)).toList();
  }

  /** The write that takes back this one's, for those of the rows. */
  WriteBatch reversed(String rows) {
    var reversed =
        planned.draft(
            "select id, lsn, has as had, had as has, changed, %s from %s where %s and %s"
                .formatted(
                    Sql.list(
                        planned.source.columns(),
                        column ->
                            "%s as %s, %2$s as %1$s".formatted(column.before(), column.after())),
                    planned.table(),
                    action.rows,
                    rows));
    reversed.places = planned.places;
    return new WriteBatch(reversed, action.opposite());
  }

  long size() {
    return planned.totals().of(action);
  }
}
