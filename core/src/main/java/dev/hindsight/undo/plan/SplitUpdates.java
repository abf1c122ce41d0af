package dev.hindsight.undo.plan;

import dev.hindsight.database.Remedy;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;

/** Replaces updates that cannot be run as such with a delete and an insert. */
public final class SplitUpdates {
  private static final long SECOND_HALF = RowImages.IDS / 2;

  private SplitUpdates() {}

  /** The id that both halves of a row have in common. */
  public static String wholeId(String id) {
    return "(%s & ~%s::bigint)".formatted(id, SECOND_HALF);
  }

  /** UPDATE cannot set a column that is GENERATED ALWAYS AS IDENTITY. */
  static void identities(PlannedRows planned) {
    var columns = planned.source.columns(LiveColumn::isAlwaysIdentity);
    if (planned.totals().moves(Action.UPDATE, columns)) {
      rows(planned, planned.touches(columns), "an identity column of theirs has changed");
    }
  }

  public static void rows(PlannedRows planned, String rows, String cause) {
    var updates = Action.UPDATE.rows + " and " + rows;
    var columns = planned.source.columns();
    for (var column : planned.source.columns(each -> !each.isGenerated() && !each.isLogged())) {
      var lost = "%s and not coalesce(%s, false)".formatted(updates, column.isIn("unknown"));
      if (planned.workspace.exists("select from %s where %s".formatted(planned.table(), lost))) {
        throw Sql.refusal(
            "rows of %s would have to be deleted and inserted, because %s, and that would lose column %s"
                .formatted(planned.source.name(), cause, column.quoted()),
            "Put those rows back by hand, and leave them out.",
            Remedy.FILTER_ROWS);
      }
    }
    planned.edit(
        Template.of(
                """
                with deleted as (
                  update {planned} set had = false, changed = {allCells}, touched = {allCells} where {updates} returning *
                )
                insert into {planned} (id, pick, lsn, seqval, had, has, changed, touched, unknown, mark, {columns})
                select id + {secondHalf}, pick, lsn, seqval, true, false, changed, touched, unknown, mark, {values} from deleted
                """)
            .with("planned", planned.table())
            .with("allCells", planned.mask.everything())
            .with("updates", updates)
            .with("columns", Sql.list(columns, LiveColumn::before))
            .with("secondHalf", SECOND_HALF)
            .with("values", Sql.list(columns, planned::target))
            .fill());
  }
}
