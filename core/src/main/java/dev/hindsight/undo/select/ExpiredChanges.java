package dev.hindsight.undo.select;

import dev.hindsight.database.Session;
import dev.hindsight.undo.Selection;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.workspace.Sql;
import java.util.List;

/**
 * Tells where cleanup has taken changes that an undo would need. That can be so for one table and
 * not for the others, since each has its own retention.
 */
record ExpiredChanges(Session session, Commits commits, ListedTables listed) {
  /**
   * The names of the tables that may have changed in a window, in transactions that are gone. Those
   * which are selected one by one are still there, and list all of their tables.
   *
   * @param wantsAll whether to fail if there is such a table beside the known ones
   */
  List<String> unlisted(List<CapturedTable> known, boolean wantsAll) {
    var range = commits.range();
    if (range.pinned() instanceof Selection.Transactions
        || range.pinned() instanceof Selection.Redo) {
      return List.of();
    }
    var ids =
        session.list(
            "select cdc_internal.thinned_between(?, ?)",
            row -> row.getInt(1),
            range.first().bytes(),
            range.last().bytes());
    var tables = known.stream().filter(table -> ids.contains(table.instance().id())).toList();
    if (wantsAll && tables.size() < ids.size()) {
      throw Sql.refusal(
          "in that time, a table may have changed whose history your role may not read, or that is no longer captured",
          "Name the tables to undo just their part.");
    }
    return tables.stream().map(CapturedTable::name).toList();
  }

  /** Whether the undo's transactions changed the table, and cleanup has been there since. */
  boolean include(CapturedTable table) {
    return session.test(
        "select cdc_internal.has_expired(?, ?) and exists (%s)"
            .formatted(listed.transactions(table.instance())),
        table.instance().id(),
        commits.first().bytes());
  }
}
