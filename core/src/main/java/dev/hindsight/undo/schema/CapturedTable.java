package dev.hindsight.undo.schema;

import static java.util.Objects.requireNonNull;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.workspace.Sql;
import java.util.HashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An instance that the caller may know of, and the table that it captures.
 *
 * @param columns the names of those that it has, and of captured ones that were dropped
 * @param oid 0 if the table was dropped
 * @param ancestors the tables of which it is a partition
 * @param start where its history starts, or null if capture has not got there
 * @param isWhole whether that is also where the table came into being
 */
public record CapturedTable(
    Instance instance,
    String schema,
    String table,
    List<String> columns,
    long oid,
    boolean isPartitioned,
    List<Long> ancestors,
    boolean isReadable,
    @Nullable Lsn start,
    boolean isWhole) {

  /** Quicker than the record's own, as in {@link LiveTable#hashCode}. */
  @Override
  public int hashCode() {
    return instance.id();
  }

  public static List<CapturedTable> all(Session session) {
    var instances = new HashMap<Integer, Instance>();
    Instance.all(session).forEach(instance -> instances.put(instance.id(), instance));
    return session.list(
        """
        select instance_id, source_schema, source_name, source::oid::bigint, relkind = 'p',
               cdc_internal.is_reader(instance_id), start_lsn,
               array(select attname::text from pg_attribute where attrelid = pg_class.oid and attnum > 0 and not attisdropped
                     union select field.source_name::text from pg_catalog.unnest(fields) field where field.attnum is null and not is_superseded)
                 as columns,
               coalesce((case when relispartition then cdc_internal.lineage(source) end)[2:], '{}')::bigint[] as ancestors,
               cdc_internal.is_whole(instance_id, null) as is_whole
        from cdc_internal.visible_instances
        left join pg_class on pg_class.oid = source::oid
        where instance_id = any(?)
        order by pg_catalog.cardinality(fields) desc, instance_id
        """,
        row -> {
          var start = row.getBytes(7);
          return new CapturedTable(
              requireNonNull(instances.get(row.getInt(1))),
              row.getString(2),
              row.getString(3),
              Sql.strings(row, "columns"),
              row.getLong(4),
              row.getBoolean(5),
              Sql.numbers(row, "ancestors"),
              row.getBoolean(6),
              start == null ? null : Lsn.of(start),
              row.getBoolean("is_whole"));
        },
        (Object) instances.keySet().toArray(Integer[]::new));
  }

  public String name() {
    return instance.source();
  }

  public boolean reachesBack(Lsn first) {
    return (isReadable && isWhole) || wasCapturedAt(first);
  }

  public boolean wasCapturedAt(Lsn commit) {
    return isReadable && start != null && start.compareTo(commit) <= 0;
  }

  boolean hasMigrated(Session session, Lsn since) {
    return session.test(
        "select exists (select from cdc.ddl_history where source_object_id = ?::oid and ddl_lsn >= ?)",
        oid,
        since.bytes());
  }

  /**
   * Keeps migrations out for the rest of the transaction, once capture has reached the last one.
   */
  public void hold(Session session) {
    instance.requireReadable(session);
    if (oid != 0) {
      session.script("select from " + name() + " limit 0");
    }
    if (!session.test(
        """
        select cdc_internal.added_at(instance_id, null) is not null and source_table = ?::text
        from cdc_internal.visible_instances
        where instance_id = ?
        """,
        name(),
        instance.id())) {
      throw new StalePlan(name());
    }
  }

  /**
   * Fails unless history has every change to its rows from this commit on. Cleanup raises the start
   * before it deletes, so passing this after a read shows that the read was whole.
   */
  public void requireHistory(Session session, Lsn first) {
    session
        .text(
            """
            select coalesce(sys.fn_cdc_map_lsn_to_time(start_lsn)::text, cdc_internal.lsn_text(start_lsn))
            from cdc_internal.visible_instances
            where instance_id = ? and (start_lsn > ? or cdc_internal.added_at(instance_id, null) >= ?)
              and not cdc_internal.is_whole(instance_id, null)
            """,
            instance.id(),
            first.bytes(),
            first.bytes())
        .ifPresent(
            time -> {
              throw new HindsightException(
                  SqlState.RANGE_TOO_LOW,
                  "the history of %s starts later, at %s".formatted(name(), time),
                  "Changes before that were not captured or have been cleaned up. Select only later ones, or leave the table out.",
                  Remedy.IGNORE_TABLE);
            });
  }

  public void requireLive(Session session) {
    if (oid == 0) {
      session
          .text("select cdc_internal.dropping_xid(?)::text", instance.id())
          .ifPresent(
              xid -> {
                throw new HindsightException(
                    SqlState.UNDEFINED_TABLE,
                    "%s is not captured now: transaction %s dropped it".formatted(name(), xid),
                    "Undo that transaction first, or leave the table out.",
                    Remedy.IGNORE_TABLE);
              });
      throw new HindsightException(
          SqlState.UNDEFINED_TABLE,
          "%s is not captured now: the captured table of that name was dropped".formatted(name()),
          "Enable a table of that name to capture it from then on. To see the old history, read its changes.",
          Remedy.READ_CHANGES);
    }
  }

  /** Fails if its rows, or these columns of theirs, have changed unseen since this commit. */
  public void requireUnbroken(Session session, Lsn first, List<LiveColumn> identity) {
    session
        .text(
            """
            select cdc_internal.lsn_text(start_lsn)
                     || coalesce(' (' || sys.fn_cdc_map_lsn_to_time(start_lsn)::text || ')', '') || ': ' || reason
            from cdc_internal.obstacles(?, ?, null, needs_key => not cdc_internal.has_kept_key(?, ?), goes_back => true, columns => array(
              select field.name::text collate "default" from cdc_internal.visible_instances cross join pg_catalog.unnest(fields) field
              join pg_attribute now on attrelid = source and now.attnum = field.attnum
              where instance_id = ? and not field.is_superseded and attname::text = any(?::text[])))
            where case when kind = 'replacement' then not cdc_internal.is_empty_succession(?, start_lsn) else true end
            order by start_lsn desc
            limit 1
            """,
            instance.name(),
            first.bytes(),
            instance.id(),
            first.bytes(),
            instance.id(),
            identity.stream().map(LiveColumn::name).toArray(String[]::new),
            instance.id())
        .ifPresent(
            obstacle -> {
              throw new HindsightException(
                  SqlState.BREAK,
                  "cannot undo changes to %s%s across the break at %s"
                      .formatted(name(), oid == 0 ? ", which is not captured now," : "", obstacle),
                  "The changes can still be read. To undo, select only later ones, or leave the table out.",
                  Remedy.IGNORE_TABLE);
            });
  }
}
