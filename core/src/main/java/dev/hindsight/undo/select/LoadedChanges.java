package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The selected changes to one table, with the other changes to the same rows. An update that was
 * followed by a delete is two rows here.
 */
public final class LoadedChanges extends RowImages {
  /**
   * The {@code id} of each delete that, with the insert after it, may have been an update that
   * passes the filter on changes and moved its row to another partition.
   */
  public Workspace.@Nullable Table movedUpdates;

  LoadedChanges(
      Workspace workspace, LiveTable source, List<LiveColumn> ignored, Workspace.Table table) {
    super(workspace, source, ignored, () -> table, null);
  }

  LoadedChanges(
      Workspace workspace, LiveTable source, List<LiveColumn> ignored, SelectedChanges selected) {
    super(workspace, source, ignored, selected::copy, selected);
  }

  /** The possible moves between partitions in the transactions of those changes, if any. */
  public Optional<Workspace.Table> moves(String rows) {
    return workspace
        .session
        .text(
            "select cdc_internal.moves_query(?, ?)",
            source.instance().id(),
            "\"__$start_lsn\" in (select lsn from %s where had <> has and %s)"
                .formatted(table(), rows))
        .map(workspace::createAnalyzed)
        .filter(moves -> moves.rows() > 0);
  }

  /** The condition that a change may leave another identity than it takes. */
  String changesIdentity() {
    return source.isKeyless() ? "true" : touches(source.identity());
  }
}
