package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Status;
import dev.hindsight.history.CommitTimes;
import dev.hindsight.history.Exposure;
import dev.hindsight.history.Log;
import dev.hindsight.history.Moment;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How capture stands, and what has been changing.
 *
 * @param status null if the database is not enabled
 * @param range how far back the chart goes
 */
public record OverviewPage(
    @Nullable Status status,
    Exposure exposure,
    Inventory inventory,
    List<Instance> instances,
    String range,
    Chart chart,
    List<RecentBreak> breaks)
    implements PageModel {
  public static final List<String> RANGES = List.of("15m", "1h", "6h", "24h", "7d", "all");
  private static final int NAMED = 5;

  /** Where rows changed without a trace in their history. */
  public record RecentBreak(
      String instance, @Nullable Instant time, @Nullable String column, String reason) {}

  static PageModel load(Visit visit) {
    var range = visit.query.has("range") ? visit.query.text("range") : "24h";
    var from =
        range.equals("all")
            ? null
            : visit.timeOf(Moment.parse(visit.session, range + " ago", visit.person.clock));
    return new OverviewPage(
        visit.hindsight.status().orElse(null),
        Exposure.of(visit.session),
        Inventory.of(visit.session),
        visit.instances(),
        range,
        Chart.of(visit, new Log(visit.instances(), null, null, null, null, SIZE), from, null),
        visit.session.list(
            "select capture_instance, break_time, column_name, reason from cdc.breaks order by start_lsn desc limit 10",
            row ->
                new RecentBreak(
                    row.getString(1),
                    CommitTimes.read(row, 2),
                    row.getString(3),
                    row.getString(4))));
  }

  /** The first few of the tables that nothing captures. */
  public String outside() {
    var tables = exposure.outside();
    int more = tables.size() - NAMED;
    return String.join(", ", tables.subList(0, Math.min(NAMED, tables.size())))
        + (more <= 0
            ? ""
            : " and %s%s more"
                .formatted(tables.size() == Exposure.MOST_OUTSIDE ? "at least " : "", more));
  }

  @Override
  public String template() {
    return "overview";
  }
}
