package dev.hindsight.console;

import dev.hindsight.catalog.Status;
import dev.hindsight.database.Session;
import dev.hindsight.history.CommitTimes;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The captured tables and the consumers that a session may know of. */
public record Inventory(List<TableFigures> tables, List<ConsumerLag> consumers) {
  /** An instance. Its history has no start until capture has reached its enabling. */
  public record TableFigures(
      String table,
      String instance,
      @Nullable Instant historyFrom,
      long bytes,
      long breaks,
      long retentionMinutes) {}

  /** How a consumer stands in one instance. */
  public record ConsumerLag(
      String name,
      String instance,
      double lagSeconds,
      boolean hasFallenBehind,
      @Nullable Instant acknowledged) {}

  static Inventory of(Session session) {
    return new Inventory(
        session.list(
            """
            select source_table, capture_instance, history_from, history_bytes, breaks, retention_minutes
            from (%s) tables
            left join (select capture_instance, count(*) as breaks from cdc.breaks group by 1) broken using (capture_instance)
            order by 1, 2
            """
                .formatted(Status.TABLES),
            row ->
                new TableFigures(
                    row.getString(1),
                    row.getString(2),
                    CommitTimes.read(row, 3),
                    row.getLong(4),
                    row.getLong(5),
                    row.getLong(6))),
        session.list(
            """
            select consumer, capture_instance, extract(epoch from lag), has_fallen_behind, acknowledged_at
            from cdc.consumers
            order by 1, 2
            """,
            row ->
                new ConsumerLag(
                    row.getString(1),
                    row.getString(2),
                    row.getDouble(3),
                    row.getBoolean(4),
                    CommitTimes.read(row, 5))));
  }

  public long bytes() {
    return tables.stream().mapToLong(TableFigures::bytes).sum();
  }
}
