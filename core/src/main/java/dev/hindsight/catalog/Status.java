package dev.hindsight.catalog;

import dev.hindsight.Internal;
import dev.hindsight.database.Advice;
import dev.hindsight.database.Session;
import java.time.OffsetDateTime;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How capture stands in an enabled database.
 *
 * @param standstill why nothing is capturing and what to do, or null if a job is
 * @param gap what is missing, if the slot can no longer deliver it
 * @param behindSeconds since the last moment up to which history is known to be complete
 * @param behindBytes log that capture has not stored; an idle job leaves up to a megabyte
 * @param retainedBytes log that the slot keeps on disk
 */
public record Status(
    @Nullable Advice standstill,
    @Nullable String gap,
    @Nullable Lsn maxLsn,
    @Nullable OffsetDateTime maxTime,
    double behindSeconds,
    long behindBytes,
    long retainedBytes) {

  private static final String QUERY =
      """
      select coalesce(active, false) as job_running,
             (select cause || '. ' || fix from cdc_internal.standstill) as standstill,
             cdc_internal.gap(),
             max_lsn,
             sys.fn_cdc_map_lsn_to_time(max_lsn) as max_time,
             behind_bytes,
             retained_bytes,
             behind_seconds,
             (select pg_catalog.string_agg(finding, '; ') from cdc_internal.capture_waits()) as waiting
      from cdc_internal.lag()
      left join cdc_internal.slot on true
      left join (select start_lsn as max_lsn from cdc.lsn_time_mapping order by 1 desc limit 1) newest on true
      """;

  /** A query for the instances that the session may know of. */
  @Internal
  public static final String TABLES =
      """
      select source_table,
             name as capture_instance,
             change_table_name as change_table,
             cdc_internal.net_key(instance_id) is not null as supports_net_changes,
             sys.fn_cdc_map_lsn_to_time(start_lsn) as history_from,
             history_bytes,
             (select pg_catalog.json_agg(pg_catalog.json_build_object(
                       'name', consumer, 'lag_seconds', extract(epoch from coalesce(lag, '0')), 'has_fallen_behind', has_fallen_behind))
              from cdc.consumers where capture_instance = name) as consumers,
             is_dropped is not true as is_captured,
             notice,
             (select finding from cdc_internal.postponed where capture_instance = name) as postponed,
             (select pg_catalog.string_agg(finding, '; ') from cdc_internal.unstored where capture_instance = name) as unstored,
             cdc_internal.retention_words(minutes) as retention,
             minutes as retention_minutes,
             cdc_internal.size_at_retention(history_bytes, sys.fn_cdc_map_lsn_to_time(start_lsn), minutes) as bytes_at_retention
      from cdc_internal.visible_instances
      join cdc_internal.instance_retentions using (instance_id)
      cross join cdc_internal.history_size(instance_id) history_bytes
      left join cdc_internal.lapses using (instance_id)
      order by 1, 2
      """;

  /**
   * A query for those instances, each with the figures and the rules; one row if there are none.
   */
  @Internal
  public static final String EVERYTHING =
      """
      select *,
             (select coalesce(pg_catalog.json_agg(rule order by source_schema), '[]') from cdc.schema_rules rule) as schema_rules,
             (select coalesce(pg_catalog.json_agg(setback order by source_table), '[]') from cdc.uncaptured_tables setback)
               as uncaptured_tables
      from (%s) job
      left join (%s) tables on true
      order by source_table, capture_instance
      """
          .formatted(QUERY, TABLES);

  /** Whether nothing is capturing. */
  public boolean isStopped() {
    return gap != null || standstill != null;
  }

  /** Whether history lacks more than the last few moments, or is going to. */
  public boolean isBehind() {
    return isStopped() || behindSeconds > 30;
  }

  /** Empty if the database is not enabled. */
  public static Optional<Status> of(Session session) {
    Installation.require(session);
    return session
        .list(
            "select *, (select remedy from cdc_internal.standstill) from (%s) job".formatted(QUERY),
            row -> {
              var maxLsn = row.getBytes("max_lsn");
              var standstill = row.getString("standstill");
              return new Status(
                  standstill == null ? null : Advice.ofCode(standstill, row.getString("remedy")),
                  row.getString("gap"),
                  maxLsn == null ? null : Lsn.of(maxLsn),
                  row.getObject("max_time", OffsetDateTime.class),
                  row.getDouble("behind_seconds"),
                  row.getLong("behind_bytes"),
                  row.getLong("retained_bytes"));
            })
        .stream()
        .findFirst();
  }
}
