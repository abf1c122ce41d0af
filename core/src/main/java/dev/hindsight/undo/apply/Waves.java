package dev.hindsight.undo.apply;

import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.plan.RowDependencies;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * Writes batches in which some rows hand unique values to others. Each wave takes the rows that no
 * longer wait. Rows that wait in a ring, or in a long line, first move to spare values.
 */
final class Waves {
  private static final int LONG_LINE = 20;

  private final Workspace workspace;
  private final PlannedTables plan;
  private final SpareValues spares;
  private final BiConsumer<List<WriteBatch>, String> write;
  private final Workspace.Table pending;
  private final String isPending;

  Waves(
      Workspace workspace,
      PlannedTables all,
      List<WriteBatch> batches,
      SpareValues.Mover mover,
      BiConsumer<List<WriteBatch>, String> write) {
    this.workspace = workspace;
    this.write = write;
    plan = new PlannedTables(batches.stream().map(WriteBatch::planned).distinct().toList());
    pending =
        workspace.createAnalyzed(
            Sql.union(
                batches,
                batch ->
                    "select id from %s where %s and %s"
                        .formatted(batch.planned().table(), batch.action().rows, all.unwritten())));
    isPending = "id in (select id from %s)".formatted(pending);
    spares = new SpareValues(all, plan, mover, pending);
  }

  void run() {
    boolean isDone = false;
    while (!isDone) {
      isDone = runUntilParked();
    }
  }

  /** Whether all rows are written. If not, some have been parked and the waits have changed. */
  private boolean runUntilParked() {
    var handOvers = RowDependencies.handOvers(plan);
    var waits = RowDependencies.store(workspace, RowDependencies.among(plan, handOvers, isPending));
    var due = workspace.create("select id from %s limit 0".formatted(pending));
    var batches = plan.all().stream().flatMap(planned -> WriteBatch.of(planned).stream()).toList();
    for (int wave = 1; workspace.exists("table " + pending); wave++) {
      workspace.session.script("truncate " + due);
      long count =
          workspace.session.update(
              "insert into %s table %s except (%s)"
                  .formatted(
                      due,
                      pending,
                      RowDependencies.behind(
                          "select waiter from %s where strict is not null".formatted(waits),
                          waits)));
      if (count == 0 || wave == LONG_LINE) {
        var contested =
            workspace.session.listPlain(
                "select distinct strict from %s where strict is not null order by 1"
                    .formatted(waits),
                row -> row.getInt(1));
        for (int index : contested) {
          var holders = "id in (select holder from %s where strict = %s)".formatted(waits, index);
          if (spares.park(handOvers.get(index), holders)) {
            return false;
          }
        }
        if (count == 0) {
          for (int index : contested) {
            if (spares.split(
                handOvers.get(index),
                "id in (select holder from %s where strict = %s)".formatted(waits, index))) {
              return false;
            }
          }
          var handOver = handOvers.get(contested.get(0));
          throw Sql.refusal(
              "no order of writes puts the rows of %s back: they have to trade their values in %s, and no spare value fits meanwhile"
                  .formatted(handOver.planned().source.name(), handOver.unique().name()),
              "Nothing was changed. Undo the transactions one at a time, newest first, or those rows by hand.");
        }
      }
      workspace.session.script("analyze " + due);
      write.accept(batches, "id in (select id from %s)".formatted(due));
      workspace.session.script(
          Template.of(
                  "delete from {pending} where id in (table {due}); delete from {waits} where holder in (table {due})")
              .with("pending", pending)
              .with("due", due)
              .with("waits", waits)
              .fill());
    }
    return true;
  }
}
