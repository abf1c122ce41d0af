package dev.hindsight.console;

import dev.hindsight.history.Activity;
import dev.hindsight.history.CommitTimes;
import dev.hindsight.history.Log;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The changes in a stretch of time.
 *
 * @param peaks the transactions that stand out in it, largest first
 */
public record Chart(Activity activity, List<Log.Entry> peaks) {
  private static final int PEAKS = 5;
  private static final int FEWEST_ROWS_OF_A_PEAK = 10;

  /** How many transactions are read one by one for a chart that is filtered by actor or size. */
  public static final int MOST_FILTERED = 50_000;

  /** Follows the log's filters. Takes null for the start of history, or for now. */
  static Chart of(Visit visit, Log log, @Nullable Instant from, @Nullable Instant to) {
    var now = visit.now();
    var end = to == null || to.isAfter(now) ? now : to;
    var oldest = CommitTimes.oldest(visit.session).orElse(end);
    var start =
        Collections.min(
            List.of(from == null || from.isBefore(oldest) ? oldest.minusNanos(1000) : from, end));
    var activity =
        log.actor() == null && log.minRows() == null
            ? Activity.between(visit.session, log.instances(), start, end)
            : Activity.of(visit.session, log.upTo(log.to(), MOST_FILTERED), start, end);
    var largest =
        activity.steps().stream()
            .filter(step -> step.largest() >= FEWEST_ROWS_OF_A_PEAK)
            .sorted(Comparator.comparingLong(Activity.Step::largest).reversed())
            .limit(PEAKS)
            .map(Activity.Step::largestLsn)
            .toList();
    return new Chart(
        activity,
        Log.writes(visit.session, log.instances(), largest).stream()
            .filter(entry -> entry.time().isAfter(start) && !entry.time().isAfter(end))
            .sorted(Comparator.comparingLong(Log.Entry::rows).reversed())
            .toList());
  }

  /** JSON: for each step with changes, its place and its inserts, updates and deletes. */
  public String steps() {
    return activity.steps().stream()
        .map(step -> List.of(step.place(), step.inserts(), step.updates(), step.deletes()))
        .toList()
        .toString();
  }

  public long total(ToLongFunction<Activity.Step> kind) {
    return activity.steps().stream().mapToLong(kind).sum();
  }
}
