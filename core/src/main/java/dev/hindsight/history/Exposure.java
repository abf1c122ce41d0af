package dev.hindsight.history;

import dev.hindsight.catalog.Ownership;
import dev.hindsight.catalog.Table;
import dev.hindsight.catalog.Trouble;
import dev.hindsight.database.Session;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a mistake could not be undone although capture runs, as far as the session may know.
 *
 * @param setbacks a sentence for each table that a schema's rule covers and cannot capture
 * @param outside the first of the other tables that nothing captures; only for an owner
 * @param breaks each table's latest break of the last day that an undo cannot cross
 * @param troubles what holds capture up, or keeps it from storing a table's changes
 */
public record Exposure(
    List<String> setbacks, List<String> outside, List<FreshBreak> breaks, List<String> troubles) {
  /** How many tables {@link #outside} has at most. */
  public static final int MOST_OUTSIDE = 1000;

  /** It is in one column, or without one in whole rows. */
  public record FreshBreak(
      String table, String lsn, @Nullable Instant time, @Nullable String column, String reason) {}

  public static Exposure of(Session session) {
    return new Exposure(
        session.list(
            "select pg_catalog.format('%s is not captured, though its schema''s rule covers it: %s. %s', source_table, reason, fix) from cdc.uncaptured_tables order by 1",
            row -> row.getString(1)),
        Ownership.isHeld(session) ? outside(session) : List.of(),
        session.list(
            """
            select distinct on (source_table) source_table, '0x' || pg_catalog.encode(breaks.start_lsn, 'hex'), break_time, column_name, reason
            from cdc.breaks
            join cdc_internal.visible_instances on name = capture_instance
            where break_time > pg_catalog.now() - interval '1 day' and not is_crossable and kind <> 'start'
            order by source_table, breaks.start_lsn desc
            """,
            row ->
                new FreshBreak(
                    row.getString(1),
                    row.getString(2),
                    CommitTimes.read(row, 3),
                    row.getString(4),
                    row.getString(5))),
        Trouble.notices(session));
  }

  /** The ledgers of migration tools are better left alone. */
  private static List<String> outside(Session session) {
    return session.list(
        """
        select name
        from pg_catalog.unnest(?::text[]) with ordinality listed(name, place), pg_catalog.parse_ident(name) parts
        where not cdc_internal.is_ledger(parts[2]::name) and name not in (select source_table::text from cdc.uncaptured_tables)
        order by place
        """,
        row -> row.getString(1),
        (Object) Table.uncaptured(session, MOST_OUTSIDE).toArray(String[]::new));
  }

  public boolean isEmpty() {
    return setbacks.isEmpty() && outside.isEmpty() && breaks.isEmpty() && troubles.isEmpty();
  }
}
