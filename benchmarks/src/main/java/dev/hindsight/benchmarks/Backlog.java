package dev.hindsight.benchmarks;

import java.time.Duration;
import java.util.SplittableRandom;

/**
 * The changes to the table {@code orders} that wait in every contender's slot.
 *
 * @param beforeLastCommit a place in the log
 */
record Backlog(long inserts, long updates, long deletes, long beforeLastCommit) {
  static Backlog write(Server server, SourceTable table, Workload workload) {
    return write(server, table, workload, 0);
  }

  /** Spreads the changes over some time, in commits that capture sees at once, unless that is 0. */
  static Backlog write(Server server, SourceTable table, Workload workload, int seconds) {
    try (var session = server.connect(Server.SOURCE_DATABASE)) {
      session.script("set enable_seqscan = off; set plan_cache_mode = force_generic_plan");
      session.script("set synchronous_commit = " + (seconds > 0));
      return session.one(
          "call write_backlog(?, ?, ?, ?, ?, ?)",
          row -> new Backlog(row.getInt(1), row.getInt(2), row.getInt(3), row.getLong(4)),
          workload.changes(),
          workload.transactionRows(),
          table.shape.insertShare,
          table.shape.updateShare,
          (double) seconds / workload.changes(),
          new SplittableRandom(table.seed).nextDouble());
    }
  }

  long changes() {
    return inserts + updates + deletes;
  }

  /** So long that only a contender that is stuck runs out of it. */
  Duration timeLimit() {
    return Duration.ofSeconds(60 + changes() / 1_000);
  }

  /** The number of the row that the last change inserted. */
  long lastRow() {
    return inserts;
  }
}
