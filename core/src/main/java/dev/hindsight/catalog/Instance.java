package dev.hindsight.catalog;

import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A capture instance: one history of one table.
 *
 * @param source the table's qualified name, quoted for SQL
 * @param alias the same without the schema, by which a user's condition may refer to it
 * @param changeTable the view of its changes, quoted for SQL
 */
public record Instance(int id, String name, String source, String alias, String changeTable) {
  /** The table's instances, oldest first. Fails if the session may know of none. */
  public static List<Instance> of(Session session, Table table) {
    return query(session, "cdc_internal.require_instances(?, ?)", table.schema(), table.name());
  }

  /** The instances of the tables, which are written as in SQL. */
  public static List<Instance> of(Session session, List<String> tables) {
    return tables.stream()
        .flatMap(table -> of(session, Table.parse(session, table)).stream())
        .distinct()
        .toList();
  }

  /** The table's only instance, or the one of that name. */
  public static Instance choose(Session session, Table table, @Nullable String name) {
    return query(
            session, "cdc_internal.choose_instance(?, ?, ?)", table.schema(), table.name(), name)
        .get(0);
  }

  /** Fails with {@link SqlState#UNDEFINED_TABLE} if the session may know of none by that name. */
  public static Instance named(Session session, String name) {
    return query(session, "cdc_internal.require_instance(?, ?)", name, SqlState.UNDEFINED_TABLE)
        .get(0);
  }

  /** Every instance that the session may know of. */
  public static List<Instance> all(Session session) {
    return query(session, "cdc_internal.visible_instances");
  }

  /** The oldest instance of each table, by the table's OID. */
  static Map<Long, Instance> bySource(Session session) {
    var sources = new HashMap<Integer, Long>();
    session.list(
        "select instance_id, source::oid from cdc_internal.visible_instances",
        row -> sources.put(row.getInt(1), row.getLong(2)) == null);
    var oldest = new HashMap<Long, Instance>();
    all(session)
        .forEach(instance -> oldest.putIfAbsent(sources.getOrDefault(instance.id(), 0L), instance));
    return oldest;
  }

  /** Every instance whose history the session may read. */
  public static List<Instance> readable(Session session) {
    return query(
        session, "cdc_internal.visible_instances where cdc_internal.is_reader(instance_id)");
  }

  static List<Instance> query(Session session, String from, @Nullable Object... arguments) {
    return session.list(
        """
        select instance_id, name, source_table, pg_catalog.quote_ident(source_name), change_table_name
        from\s"""
            + from
            + " order by instance_id",
        row ->
            new Instance(
                row.getInt(1),
                row.getString(2),
                row.getString(3),
                row.getString(4),
                row.getString(5)),
        arguments);
  }

  /** Fails unless the session may read its history. */
  public void requireReadable(Session session) {
    session.execute("select cdc_internal.require_reader(?, ?)", id, name);
  }

  /** The disk space of its history, in words. */
  public String size(Session session) {
    return session
        .text("select pg_catalog.pg_size_pretty(cdc_internal.history_size(?))", id)
        .orElseThrow();
  }

  /** Stops capturing into this instance and discards its history. */
  public void disable(Session session) {
    session.execute("select cdc_internal.require_owner()");
    session.execute("select cdc_internal.disable_instance(?)", id);
  }

  /** Has the session warned of each consumer that has not read all of its changes. */
  public void warnOfUnread(Session session) {
    session.execute("select cdc_internal.warn_of_unread(?, null)", id);
  }

  /** Fails if {@link #disable} would be refused. */
  public void requireDisposable(Session session) {
    session.execute("select cdc_internal.require_owner()");
    session.execute("select cdc_internal.require_unused(array[?])", id);
  }
}
