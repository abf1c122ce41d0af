package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** Polls a contender's target and notes when each inserted id can first be read there. */
final class Watcher {
  private static final Duration STALL_LIMIT = Duration.ofMinutes(2);

  private final Session session;
  private final Contender contender;
  private final Contender.Running running;
  private final Map<Long, Long> seenAt = new HashMap<>();
  private long firstUnseen;

  Watcher(Session session, Contender contender, Contender.Running running, long firstId) {
    this.session = session;
    this.contender = contender;
    this.running = running;
    firstUnseen = firstId;
    session.script("set enable_seqscan = off; set plan_cache_mode = force_generic_plan");
  }

  /** Polls every millisecond until the condition holds. */
  void until(BooleanSupplier isDone) throws IOException, InterruptedException {
    var query = "select id from %s where id between ? and ?".formatted(contender.target());
    long advancedAt = System.nanoTime();
    while (!isDone.getAsBoolean()) {
      var ids = session.list(query, row -> row.getLong(1), firstUnseen, Long.MAX_VALUE);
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
