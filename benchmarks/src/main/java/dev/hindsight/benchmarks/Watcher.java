package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** Polls a contender's target and notes when each inserted row can first be read there. */
final class Watcher {
  private static final Duration STALL_LIMIT = Duration.ofMinutes(2);

  private final Session session;
  private final String query;
  private final LongSupplier lastRow;
  private final Contender.Running running;
  private final Map<Long, Long> seenAt = new HashMap<>();
  private long firstUnseen;

  /** It watches for the rows after the present last one. */
  Watcher(
      Session session,
      SourceTable table,
      Contender contender,
      Contender.Running running,
      LongSupplier lastRow) {
    this.session = session;
    this.lastRow = lastRow;
    query =
        """
        select n from generate_series(?, ?) n
        where order_key(n) = any(array(select id from %s where %s))
        """
            .formatted(contender.target(), table.rowsBetween());
    this.running = running;
    firstUnseen = lastRow.getAsLong() + 1;
    session.script("set enable_seqscan = off; set plan_cache_mode = force_generic_plan");
  }

  /** Polls every millisecond until the condition holds. */
  void until(BooleanSupplier isDone) throws IOException, InterruptedException {
    long advancedAt = System.nanoTime();
    while (!isDone.getAsBoolean()) {
      long last = lastRow.getAsLong();
      var ids = session.list(query, row -> row.getLong(1), firstUnseen, last, firstUnseen, last);
      long now = System.nanoTime();
      ids.forEach(id -> seenAt.putIfAbsent(id, now));
      while (seenAt.containsKey(firstUnseen)) {
        firstUnseen++;
        advancedAt = now;
      }
      running.requireAlive();
      if (now - advancedAt > STALL_LIMIT.toNanos()) {
        throw running.failure("did not deliver the row " + firstUnseen);
      }
      Thread.sleep(1);
    }
  }

  boolean hasSeenUpTo(long id) {
    return firstUnseen > id;
  }

  /** The delays in ascending order, given when each id committed, by {@link System#nanoTime}. */
  List<Double> millisSince(Map<Long, Long> committedAt) {
    return seenAt.entrySet().stream()
        .filter(seen -> committedAt.containsKey(seen.getKey()))
        .map(seen -> (seen.getValue() - committedAt.getOrDefault(seen.getKey(), 0L)) / 1e6)
        .sorted()
        .toList();
  }
}
