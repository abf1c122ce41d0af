package dev.hindsight.sync;

import dev.hindsight.sync.TableChoice.Pick;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The tables that have failed in a sync that keeps going. DuckDB has no savepoints, so a failure
 * rolls the round back, and it starts over without that table. The order of the tables keeps that
 * from costing more than one further pass, however many fail.
 */
final class Setbacks {
  /** A table rests for so many times as long as it took to fail, and the others get the time. */
  private static final int REST = 10;

  private record Setback(Sync.Failure failure, long retryAtNanoTime) {}

  private final Map<Pick.Key, Setback> failed = new HashMap<>();
  private final Set<Pick.Key> leftOut = new HashSet<>();
  private final Set<Pick.Key> passed = new HashSet<>();

  void beginRound() {
    passed.clear();
    leftOut.clear();
    long now = System.nanoTime();
    failed.forEach(
        (key, setback) -> {
          if (now - setback.retryAtNanoTime() < 0) {
            leftOut.add(key);
          }
        });
  }

  /** Those to try: first the ones that failed in earlier rounds, last those that passed in this. */
  List<Pick> inOrder(List<Pick> picks) {
    return picks.stream()
        .filter(pick -> !leftOut.contains(pick.key()))
        .sorted(
            Comparator.comparing((Pick pick) -> passed.contains(pick.key()))
                .thenComparing(pick -> !failed.containsKey(pick.key())))
        .toList();
  }

  void pass(Pick pick) {
    passed.add(pick.key());
    failed.remove(pick.key());
  }

  void fail(Pick pick, Sync.Failure failure, long startNanoTime) {
    long now = System.nanoTime();
    failed.put(pick.key(), new Setback(failure, now + REST * (now - startNanoTime)));
    leftOut.add(pick.key());
  }

  Set<Pick.Key> keys() {
    return Set.copyOf(failed.keySet());
  }

  Stream<Sync.Failure> among(List<Pick> picks) {
    return picks.stream()
        .flatMap(pick -> Stream.ofNullable(failed.get(pick.key())))
        .map(Setback::failure);
  }
}
