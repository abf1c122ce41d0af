package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What TRUNCATE and drops have destroyed and history still holds, as far as a role may read it. */
public final class RecycleBin {
  /** What went. */
  public enum Kind {
    TABLE,
    PARTITION,
    COLUMN,
    ROWS
  }

  /**
   * One thing that a transaction destroyed. Undoing that for the instance's table brings it back.
   *
   * @param name the table's, the partition's or the column's, quoted for SQL
   * @param isBack whether the table, partition or column has been brought back
   * @param undoId the newest entry of the journal that undid the transaction in this table, if that
   *     stands. It may have left some of the rows out.
   */
  public record Item(
      Lsn lsn, Instance instance, Kind kind, String name, boolean isBack, @Nullable Long undoId) {}

  private RecycleBin() {}

  /** The items of the newest so many transactions that committed before an LSN, newest first. */
  public static List<Item> before(Session session, List<Instance> instances, Lsn lsn, int limit) {
    return session.list(
        """
        with wanted as (
          select instance_id, place::integer, source_table
          from rows from (pg_catalog.unnest(?::integer[]), pg_catalog.unnest(?::text[])) with ordinality wanted(instance_id, source_table, place)
        ), tables as materialized (
          select instance_id, dropped_lsn, case when is_source then 'table' else 'partition' end, name, returned_lsn is not null
          from cdc_internal.dropped_tables
        ), items(instance_id, lsn, kind, name, is_back) as (
          table tables
          union all
          select instance_id, dropped_lsn, 'column', pg_catalog.quote_ident(name), returned_lsn is not null from cdc_internal.column_drops
          union all
          select instance_id, start_lsn, 'rows', null, false
          from cdc_internal.saved_deletes
          where (instance_id, start_lsn) not in (select instance_id, dropped_lsn from tables)
        ), listed as (
          select distinct on (lsn, source_table, kind, name) *, pg_catalog.dense_rank() over (order by lsn desc) as age
          from items
          join wanted using (instance_id)
          where lsn < ?
          order by lsn desc, source_table, kind, name, instance_id
        )
        select lsn, place - 1, kind, coalesce(name, source_table), is_back,
               (select max(undo_id)
                from cdc_internal.reversals
                join cdc.undos using (start_lsn)
                where instance_id = listed.instance_id and reversed_by is null
                  and (lsn between undone_from and undone_to or lsn = any(undone)))
        from listed
        where age <= ?
        order by lsn desc, source_table, kind desc, name
        """,
        row ->
            new Item(
                Lsn.of(row.getBytes(1)),
                instances.get(row.getInt(2)),
                Kind.valueOf(row.getString(3).toUpperCase(Locale.ROOT)),
                row.getString(4),
                row.getBoolean(5),
                row.getObject(6, Long.class)),
        instances.stream().mapToInt(Instance::id).toArray(),
        instances.stream().map(Instance::source).toArray(String[]::new),
        lsn.bytes(),
        limit);
  }

  /** How much it saves, in words that go on from "it saves". */
  public static String describe(Session session) {
    return session.one(
        "select pg_catalog.pg_size_pretty(size_limit), unsaved_drops = 'refuse' from cdc.recycle_bin",
        row ->
            "up to %s a statement; past that, %s"
                .formatted(
                    row.getString(1),
                    row.getBoolean(2)
                        ? "TRUNCATE and drops are refused"
                        : "TRUNCATE is refused and a drop is a break"));
  }
}
