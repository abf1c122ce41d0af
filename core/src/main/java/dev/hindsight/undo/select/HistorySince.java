package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.CapturedTable;

/**
 * All of a table's changes since the selection began, whichever rows they were to.
 *
 * @param changes has those picked whose transactions a plan undoes whole, as far as this table goes
 */
public record HistorySince(CapturedTable table, LoadedChanges changes, RowChains chains) {
  /** Takes a table as a plan of those commits has loaded it. */
  public static HistorySince load(Picks.Loaded table, Commits commits) {
    var known = table.changes();
    var workspace = known.workspace;
    var all = commits.untilNow();
    var loader = new Loader(workspace, known.source, known.ignored, all);
    var picked = table.isWhole() ? commits.contains("lsn") : commits.depends("lsn");
    var changes = loader.load(picked);
    return new HistorySince(table.table(), changes, RowChains.of(changes, all));
  }

  /** An empty table that can hold some of the changes. */
  public LoadedChanges emptyCopy() {
    var copy = changes.workspace.create("table %s limit 0".formatted(changes.table()));
    return new LoadedChanges(changes.workspace, changes.source, changes.ignored, copy);
  }

  /** The changes, each with its {@code chain}. */
  public String chained() {
    return chains.join(changes);
  }
}
