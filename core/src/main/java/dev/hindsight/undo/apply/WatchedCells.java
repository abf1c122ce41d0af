package dev.hindsight.undo.apply;

import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Cells of the rows that this transaction has written in some tables, followed through a trial.
 *
 * <p>Each look keeps only the cells that have changed since the last one, or only those that have
 * not. A row that is deleted drops out.
 */
final class WatchedCells {
  private static final String VALUES = "pg_catalog.to_jsonb(live.*)";

  private final Workspace workspace;

  /** For each table, the {@code leaf}, {@code place} and {@code cells} of the rows. */
  private final Map<SideEffects.Table, Workspace.Table> rows = new HashMap<>();

  /** Reads the tables whole, as no index leads to the rows that a transaction wrote. */
  WatchedCells(Workspace workspace, List<SideEffects.Table> tables) {
    this.workspace = workspace;
    for (var table : tables) {
      rows.put(
          table,
          workspace.create(
              "select live.tableoid as leaf, live.ctid as place, %s as cells from %s live where %s"
                  .formatted(VALUES, table.from(), TriggerReconciler.IS_OURS)));
    }
  }

  /** Returns whether any cells are left. */
  boolean keep(boolean areChanged) {
    rows.replaceAll(
        (table, earlier) ->
            workspace.create(
                Template.of(
                        """
                        select old.leaf, now.place, pg_catalog.jsonb_object_agg(cell.key, cell.value) as cells
                        from {earlier} old,
                             lateral (select live.ctid as place, {values} as cells from {source} live
                                      where live.tableoid = old.leaf and live.ctid = (select currtid2(old.leaf::regclass::text, old.place))
                                      offset 0) now,
                             pg_catalog.jsonb_each(now.cells) cell
                        where (cell.value <> old.cells -> cell.key) = {areChanged}
                        group by 1, 2
                        """)
                    .with("earlier", earlier)
                    .with("values", VALUES)
                    .with("source", table.from())
                    .with("areChanged", areChanged)
                    .fill()));
    rows.values().removeIf(left -> left.rows() == 0);
    return !rows.isEmpty();
  }

  /** Stops following the tables with these OIDs. */
  void drop(Set<Long> tables) {
    rows.keySet().removeIf(table -> tables.contains(table.oid()));
  }

  /** The names of the columns in which cells of the table are left. */
  List<String> columns(SideEffects.Table table) {
    var left = rows.get(table);
    return left == null
        ? List.of()
        : workspace.session.listPlain(
            "select distinct pg_catalog.jsonb_object_keys(cells) from " + left,
            row -> row.getString(1));
  }

  Set<SideEffects.Table> tables() {
    return rows.keySet();
  }
}
