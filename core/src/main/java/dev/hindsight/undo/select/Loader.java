package dev.hindsight.undo.select;

import dev.hindsight.database.Remedy;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;

/**
 * Loads a table's selected changes, and the others that touched the same rows. If each is the only
 * change to its row, they stay in history until something needs them in a table.
 */
record Loader(Workspace workspace, LiveTable source, List<LiveColumn> ignored, Commits commits) {
  /** An image of each column twice, and a few more, have to fit into a table. */
  private static final int MOST_COLUMNS = 780;

  /** Loads them, and picks those whose {@code lsn} meets the condition. */
  LoadedChanges load(String picked) {
    if (source.columns().size() > MOST_COLUMNS) {
      throw Sql.refusal(
          "%s has more than %s columns".formatted(source.name(), MOST_COLUMNS),
          "Put its rows back from the table as it was.",
          Remedy.READ_AS_OF);
    }
    var pairs = new ChangePairs(source, ignored);
    var selected = new SelectedChanges(workspace, pairs, commits, picked);
    var changes = new LoadedChanges(workspace, source, ignored, selected);
    var others = new OtherChanges(workspace, pairs, selected, commits);
    if (selected.count() == 0 || !others.addTo(changes)) {
      var totals = selected.totalsIfSingle();
      totals.ifPresent(changes::setTotals);
      if (totals.isPresent() && !selected.isCopied() && canStay(selected)) {
        workspace.beforeSavepoint(selected::copy);
        return changes;
      }
    }
    selected.copy();
    return changes;
  }

  /** Whether they will read the same, quickly and without fail, in the undo's other statements. */
  private boolean canStay(SelectedChanges selected) {
    if (source.isKeyless()
        || commits.containsWithoutJoin("lsn").isEmpty()
        || source.columns().stream()
            .anyMatch(column -> column.versions().size() > 1 || column.saved() != null)) {
      return false;
    }
    var mayBeText =
        source.columns(
            column ->
                column.isLogged() && !column.isPlain() && !column.bareType().equals("numeric"));
    if (mayBeText.isEmpty()) {
      return true;
    }
    if (!workspace.readsAsCaptured()) {
      return false;
    }
    selected.convert(mayBeText);
    return true;
  }
}
