package dev.hindsight.undo.plan;

import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.ListedTables;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.select.Scope;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A plan while it is in the database.
 *
 * @param transactions holds the {@code lsn} of each that it undoes, in whole or in part
 * @param clashes for each table, the mask of the cells that conflict in any row
 * @param recheck skips new conflicts and the rows that need them, if that is the mode
 */
public record Draft(
    Commits commits,
    ListedTables counts,
    Scope scope,
    Causes causes,
    List<Picks.Loaded> tables,
    PlannedTables plan,
    Workspace.Table transactions,
    Conflicts conflicts,
    Map<PlannedRows, String> clashes,
    Leftovers leftovers,
    Runnable recheck,
    Set<String> warnings) {

  /** Fails if cleanup may have taken rows from what has been read of a plan that is in history. */
  public void requireHistory() {
    tables.stream()
        .filter(loaded -> loaded.changes().uncopied().isPresent())
        .forEach(loaded -> loaded.table().requireHistory(counts.session(), commits.first()));
  }

  /** Says that a value which the request supplies under this name is used after all. */
  public void noteUse(String supplier) {
    warnings.remove(MissingValues.unused(supplier));
  }
}
