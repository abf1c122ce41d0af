package dev.hindsight.undo.plan;

import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.select.PartialUpdates;
import dev.hindsight.undo.select.RowChains;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Workspace;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Selected changes that the plan does not simply take back, in tables with triggers: those that are
 * left out, and under overwrite those whose rows others have changed since.
 *
 * <p>Say a transaction added two lines to an order, and a trigger raised its total. If only one
 * line is undone, the total's old value is no longer right. Only running the triggers shows what
 * depends on the other line, so it is kept here until the plan is applied.
 */
public final class Leftovers {

  /** A table's leftovers. Their {@code number} counts from 1. */
  private static final class Pile {
    final Workspace.Table table;
    long size;
    boolean hasLeftOut;

    Pile(Workspace.Table table) {
      this.table = table;
    }
  }

  private final boolean isForReal;
  private final boolean overwrites;
  private final Map<LiveTable, Pile> piles = new LinkedHashMap<>();

  /** A preview runs no triggers, and so keeps nothing. */
  Leftovers(boolean isForReal, OnConflict mode) {
    this.isForReal = isForReal;
    overwrites = mode == OnConflict.OVERWRITE;
  }

  /** Keeps those of the rows, which stay as they are. */
  void keep(RowImages images, String rows) {
    add(
        images,
        "select id, lsn, had, has, changed, %s from %s where %s"
            .formatted(images.imageColumns(), images.table(), rows),
        true);
  }

  /** The same for changes. Each takes the id of its row, which may be in the plan for others. */
  void keep(LoadedChanges changes, RowChains chains, String rows) {
    add(
        changes,
        "select %s as id, lsn, had, has, changed, %s from %s chained where %s"
            .formatted(
                PartialUpdates.wholeId("chain"),
                changes.imageColumns(),
                chains.join(changes),
                rows),
        true);
  }

  /** Keeps a query's changes, whose rows others have changed since, if the plan overwrites. */
  void keepDisturbed(RowImages images, String query) {
    if (overwrites) {
      add(images, query, false);
    }
  }

  private void add(RowImages images, String query, boolean isLeftOut) {
    if (!isForReal || images.source.triggers().isEmpty()) {
      return;
    }
    var numbered =
        "select row_number() over () + %s as number, %s as is_left_out, * from (%s) found";
    var pile =
        piles.computeIfAbsent(
            images.source,
            unused ->
                new Pile(images.workspace.create(numbered.formatted(0, true, query) + " limit 0")));
    long added =
        images.workspace.session.update(
            "insert into " + pile.table + " " + numbered.formatted(pile.size, isLeftOut, query));
    pile.size += added;
    pile.hasLeftOut |= isLeftOut && added > 0;
  }

  public long count(RowImages images) {
    var pile = piles.get(images.source);
    return pile == null ? 0 : pile.size;
  }

  /**
   * Holds them, if there are any. They have a {@code number}, and {@code is_left_out} if they stay.
   */
  public Workspace.Table table(RowImages images) {
    return Objects.requireNonNull(piles.get(images.source)).table;
  }

  /** Whether selected changes to the table stay. */
  public boolean hasLeftOut(RowImages images) {
    var pile = piles.get(images.source);
    return pile != null && pile.hasLeftOut;
  }
}
