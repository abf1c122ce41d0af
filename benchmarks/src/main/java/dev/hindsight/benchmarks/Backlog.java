package dev.hindsight.benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;

/** The changes to the table {@code orders} that wait in every contender's slot. */
record Backlog(long inserts, long updates, long deletes) {
  static final List<String> COLUMNS =
      List.of(
          "id",
          "customer_id",
          "quantity",
          "revision",
          "amount",
          "status",
          "note",
          "updated_at",
          "paid",
          "token");

  static Backlog write(Server server, Workload workload, long seed) {
    try (var session = server.connect(Server.SOURCE_DATABASE)) {
      session.execute("set synchronous_commit = off");
      return session.one(
          "call write_backlog(?, ?, ?)",
          row ->
              new Backlog(row.getLong("inserts"), row.getLong("updates"), row.getLong("deletes")),
          workload.changes(),
          workload.transactionRows(),
          new SplittableRandom(seed).nextDouble());
    }
  }

  /** So long that only a contender that is stuck runs out of it. */
  Duration timeLimit() {
    return Duration.ofSeconds(60 + (inserts + updates + deletes) / 1_000);
  }

  /** The id of the row that the last change inserted. */
  long lastId() {
    return inserts;
  }
}
