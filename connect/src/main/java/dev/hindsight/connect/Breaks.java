package dev.hindsight.connect;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.connect.Settings.OnBreak;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Window;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds where an instance's rows changed without row events, and decides what follows. */
record Breaks(Settings settings, Instance instance) {
  private static final Logger LOG = LoggerFactory.getLogger(Breaks.class);

  /** A window from one commit to another with no break but at its start, and so with one key. */
  record Stretch(Window window, boolean passesBreak, boolean isSnapshotDue) {}

  /**
   * @param keepsRows whether every row is still there under its key, so a snapshot replaces it
   */
  private record Break(String reason, boolean keepsRows) {}

  /** Fails if the window starts with a break that the settings do not allow to be passed. */
  Stretch firstStretch(Session session, Window window, Offset from) {
    var stretch =
        session.one(
            """
            with span as (
              select coalesce((select start_lsn from cdc_internal.commits where start_lsn >= ? order by 1 limit 1), ?) as low,
                     ?::bytea as high
            ), places as materialized (
              select start_lsn from cdc.breaks, span where capture_instance = ? and start_lsn between low and high
            )
            select low,
                   coalesce((select start_lsn from cdc_internal.commits
                             where start_lsn < (select start_lsn from places where start_lsn > low order by 1 limit 1)
                             order by 1 desc limit 1), high),
                   low in (select start_lsn from places)
            from span
            """,
            row ->
                Map.entry(
                    new Window(Lsn.of(row.getBytes(1)), Lsn.of(row.getBytes(2))),
                    row.getBoolean(3)),
            window.first().bytes(),
            window.first().bytes(),
            window.last().bytes(),
            instance.name());
    var start = stretch.getKey().first();
    // A break in a commit that is partly sent has been passed already.
    boolean isNew = stretch.getValue() && !start.equals(from.lsn());
    return new Stretch(
        stretch.getKey(), isNew, (isNew && pass(session, start)) || from.isSnapshotDue());
  }

  /**
   * Whether a snapshot has to follow. An erasure is a break if a row's last change is older than
   * another break, so it is as bad as the worst one before it.
   */
  private boolean pass(Session session, Lsn lsn) {
    var found =
        session.one(
            """
            with judged as (
              select breaks.start_lsn, reason, key <> '{}' as has_key,
                     column_name is null and breaks.start_lsn in (
                       select start_lsn from cdc.erasures where capture_instance = name) as is_erasure,
                     column_name is not null and column_name not in (
                       select field.name from pg_catalog.unnest(fields) field where field.ordinal = any(key)) as spares_key
              from cdc.breaks
              join cdc_internal.visible_instances on name = capture_instance
              where capture_instance = ?
            )
            select pg_catalog.string_agg(distinct reason, '; '),
                   pg_catalog.bool_and(has_key and (spares_key or is_erasure and not exists (
                     select from judged earlier
                     where earlier.start_lsn < own.start_lsn and not earlier.spares_key and not earlier.is_erasure)))
            from judged own
            where start_lsn = ?
            """,
            row -> new Break(row.getString(1), row.getBoolean(2)),
            instance.name(),
            lsn.bytes());
    var problem =
        "rows of %s changed without events at %s: %s"
            .formatted(instance.name(), lsn, found.reason());
    if (settings.onBreak() == OnBreak.MEND && !(found.keepsRows() && settings.takesSnapshots())) {
      throw new HindsightException(
          SqlState.BREAK,
          problem,
          "Everything before it has been sent. Empty the sink's copy and set %s to snapshot, or set it to warn to go on as it is."
              .formatted(Settings.ON_BREAK));
    }
    boolean isDue = settings.onBreak() != OnBreak.WARN;
    LOG.warn("Going on {} a new snapshot, though {}", isDue ? "with" : "without", problem);
    return isDue;
  }
}
