package dev.hindsight.catalog;

import dev.hindsight.database.Session;
import java.sql.ResultSet;
import java.util.List;

/**
 * A table's name in two parts, as the SQL routines take it. They match each part exactly, or else
 * in any letter case.
 */
public record Table(String schema, String name) {
  /** Reads a name as it is written in SQL, using the session's search path. */
  public static Table parse(Session session, String written) {
    return session.one(
        "select * from cdc_internal.parse_table(?::text, pg_catalog.current_schemas(false))",
        row -> new Table(row.getString(1), row.getString(2)),
        written);
  }

  /** The first tables that are not captured, by name, as they are written in SQL. */
  public static List<String> uncaptured(Session session, int limit) {
    return uncaptured(session, limit, row -> row.getString(1));
  }

  /** All tables that are not captured, as far as the session may know, by name. */
  public static List<Table> uncaptured(Session session) {
    return uncaptured(
        session, Integer.MAX_VALUE, row -> new Table(row.getString(2), row.getString(3)));
  }

  private static <T> List<T> uncaptured(
      Session session, int limit, Session.Work<ResultSet, T> mapper) {
    return session.list(
        """
        select pg_catalog.format('%I.%I', nspname, relname), nspname, relname
        from pg_catalog.pg_class
        join pg_catalog.pg_namespace on pg_namespace.oid = relnamespace
        where relkind in ('r', 'p') and not relispartition and relpersistence = 'p'
          and nspname !~ '^(pg_.*|information_schema)$' and nspname <> all(?)
          and pg_class.oid <> all(array(select source::oid from cdc_internal.visible_instances where source is not null))
        order by 1
        limit ?
        """,
        mapper, Installation.SCHEMAS.toArray(String[]::new), limit);
  }

  /** Takes the planner's statistics afresh, as they may hold values that have been forgotten. */
  public void resample(Session session) {
    session.execute(
        "select cdc_internal.resample(pg_catalog.format('%I.%I', ?::text, ?::text)::regclass, null, null)",
        schema, name);
  }
}
