package dev.hindsight.feed;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Session;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * The table that an instance captures, as it stands now.
 *
 * @param name its latest name
 * @param isStarted whether capture has reached the instance's enabling
 */
public record SourceTable(
    Instance instance, String database, Table name, boolean isDropped, boolean isStarted) {
  /** Empty if the instance has been disabled, or the session may no longer know of it. */
  public static Optional<SourceTable> of(Session session, Instance instance) {
    return of(session, List.of(instance)).stream().findFirst();
  }

  /** Those of the instances that are still there, oldest first. */
  public static List<SourceTable> of(Session session, List<Instance> instances) {
    var byId = new HashMap<Integer, Instance>();
    instances.forEach(instance -> byId.put(instance.id(), instance));
    return session.list(
        """
        select pg_catalog.current_database(), source_schema, source_name, source is null, start_lsn is not null, instance_id
        from cdc_internal.visible_instances
        where instance_id = any(?)
        order by instance_id
        """,
        row ->
            new SourceTable(
                Objects.requireNonNull(byId.get(row.getInt(6))),
                row.getString(1),
                new Table(row.getString(2), row.getString(3)),
                row.getBoolean(4),
                row.getBoolean(5)),
        (Object) instances.stream().mapToInt(Instance::id).toArray());
  }

  /**
   * Whether a name that it had leads to other rows now. A view of the table does not, as when one
   * stands in for it after a rename.
   */
  public boolean hasLostName(Session session, Table former) {
    return session.test(
        """
        select exists (
          select
          from cdc_internal.visible_instances, pg_catalog.pg_class other
          join pg_catalog.pg_namespace on pg_namespace.oid = relnamespace
          where instance_id = ? and nspname = ?::name and relname = ?::name
            and relkind in ('r', 'p', 'f', 'm', 'v') and not relispartition and other.oid <> source::oid
            and not (relkind = 'v' and exists (
              select
              from pg_catalog.pg_rewrite
              join pg_catalog.pg_depend on classid = pg_rewrite.tableoid and objid = pg_rewrite.oid
              where ev_class = other.oid and refclassid = other.tableoid and refobjid = source::oid)))
        """,
        instance.id(),
        former.schema(),
        former.name());
  }
}
