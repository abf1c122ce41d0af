package dev.hindsight.undo.schema;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.workspace.Template;
import org.jspecify.annotations.Nullable;

/**
 * Says that a column is to get the values that a drop saved.
 *
 * @param isMissing whether the table does not have the column yet, as in a preview
 * @param predecessor the dropped column, if it is another one whose name this one has taken
 */
public record SavedValues(Lsn droppedAt, boolean isMissing, @Nullable Predecessor predecessor) {
  /**
   * The dropped column whose name this one has taken.
   *
   * @param bit its index in a mask
   * @param stored its name in the change table, quoted
   * @param conversion the literal name of the type into which its values have to be converted
   * @param tableEnd the last change of its table, if it was dropped with that
   */
  public record Predecessor(
      int bit, String stored, @Nullable String conversion, @Nullable Place tableEnd) {
    String valueIn(String row) {
      return conversion == null
          ? row + "." + stored
          : "cdc_internal.convert_exactly(%s.%s, %s)".formatted(row, stored, conversion);
    }
  }

  /** A column's value in a row of the change table: up to the drop, that of its predecessor. */
  String fromHistory(String row, String own, String type, String collation) {
    return predecessor == null
        ? own
        : Template.of(
                "(case when {isEarlier} or {row}.{stored} is not null then {former}::{type} else {own} end)::{type}{collation}")
            .with("collation", collation)
            .with("row", row)
            .with("isEarlier", isEarlier(row, predecessor.tableEnd()))
            .with("stored", predecessor.stored())
            .with("former", predecessor.valueIn(row))
            .with("type", type)
            .with("own", own)
            .fill();
  }

  private String isEarlier(String row, @Nullable Place tableEnd) {
    var lsn = row + ".\"__$start_lsn\"";
    return tableEnd == null
        ? lsn + " < " + droppedAt.literal()
        : tableEnd.isAtOrAfter(lsn, row + ".\"__$seqval\"");
  }

  /** Narrows the condition that an image lacks the column's value. */
  String isUnknownAt(String lsn, String own) {
    return predecessor == null ? own : "(%s and %s > %s)".formatted(own, lsn, droppedAt.literal());
  }
}
