package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * How many rows changed in each step of a stretch of time.
 *
 * @param start the first step holds what committed after this
 * @param steps only those in which something changed
 * @param isComplete false if only the newest transactions were counted
 */
public record Activity(
    Instant start, int stepSeconds, int stepCount, List<Step> steps, boolean isComplete) {
  private static final int MOST_STEPS = 150;
  private static final int DAY = 86_400;
  private static final int[] ROUND_STEPS = {
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200
  };

  /**
   * One step's changes.
   *
   * @param place from 0
   * @param largest the most rows that one transaction changed in one table
   */
  public record Step(
      int place, long inserts, long updates, long deletes, long largest, Lsn largestLsn) {}

  /** Widens the stretch to whole steps of a round length. A table counts once. */
  public static Activity between(
      Session session, List<Instance> instances, Instant from, Instant to) {
    var frame = empty(from, to);
    return frame.with(
        session.list(
            "select * from cdc_internal.activity_between(?, ?, ?, ?) order by step",
            Activity::step,
            counted(instances).mapToInt(Instance::id).toArray(),
            frame.start.atOffset(ZoneOffset.UTC),
            frame
                .start
                .plusSeconds((long) frame.stepCount * frame.stepSeconds)
                .atOffset(ZoneOffset.UTC),
            frame.stepSeconds),
        true);
  }

  /**
   * The changes of the transactions that the log lists. The summary does not count by actor or
   * size, so this reads each of them, up to the log's limit.
   */
  public static Activity of(Session session, Log log, Instant from, Instant to) {
    var frame = empty(from, to);
    var listed = new AtomicLong();
    var steps =
        session.listPlain(
            """
            select least(greatest(pg_catalog.ceil((extract(epoch from commit_time) - %s) / %s) - 1, 0), %s)::integer,
                   sum(inserts), sum(updates), sum(deletes), max(row_count), (array_agg(start_lsn order by row_count desc))[1], count(*)
            from %s
            cross join lateral (
              select sum((value -> 'inserts')::bigint), sum((value -> 'updates')::bigint), sum((value -> 'deletes')::bigint)
              from pg_catalog.jsonb_each(changes)
              where key = any(array[%s]::text[])) counts(inserts, updates, deletes)
            group by 1
            order by 1
            """
                .formatted(
                    frame.start.getEpochSecond(),
                    frame.stepSeconds,
                    frame.stepCount - 1,
                    log.call(session, null),
                    counted(log.instances())
                        .map(instance -> session.literal(instance.name()))
                        .collect(Collectors.joining(", "))),
            row -> {
              listed.addAndGet(row.getLong(7));
              return step(row);
            });
    return frame.with(
        steps.stream().filter(step -> step.largest() > 0).toList(), listed.get() < log.limit());
  }

  private static Activity empty(Instant from, Instant to) {
    long shortest = Duration.between(from, to).toSeconds() / MOST_STEPS + 1;
    int step =
        IntStream.of(ROUND_STEPS)
            .filter(seconds -> seconds >= shortest)
            .findFirst()
            .orElse((int) Math.min(shortest / DAY + 1, 20_000) * DAY);
    long first = Math.floorDiv(from.getEpochSecond(), step);
    long last = Math.max(first, Math.floorDiv(to.minusNanos(1).getEpochSecond(), step));
    return new Activity(
        Instant.ofEpochSecond(first * step), step, (int) (last - first + 1), List.of(), true);
  }

  private Activity with(List<Step> found, boolean hasAll) {
    return new Activity(start, stepSeconds, stepCount, found, hasAll);
  }

  /** The first instance of each table. */
  private static Stream<Instance> counted(List<Instance> instances) {
    var tables = new HashSet<String>();
    return instances.stream().filter(instance -> tables.add(instance.source()));
  }

  private static Step step(ResultSet row) throws SQLException {
    return new Step(
        row.getInt(1),
        row.getLong(2),
        row.getLong(3),
        row.getLong(4),
        row.getLong(5),
        Lsn.of(row.getBytes(6)));
  }
}
