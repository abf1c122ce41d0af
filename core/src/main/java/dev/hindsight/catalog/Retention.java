package dev.hindsight.catalog;

import dev.hindsight.database.Session;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How long history is to be kept.
 *
 * @param interval as SQL reads it; null for what the schema's rule or else the database has
 */
public record Retention(@Nullable String interval) {
  public static final long MOST_MINUTES = 52_594_800;

  /**
   * What setting it means for one table. The times are in words.
   *
   * @param isDone false if the table was spared, and keeps its former retention
   */
  public record Change(
      String table, String former, String wanted, boolean isShorter, boolean isDone) {}

  /**
   * Gives it to a table. That has to be captured.
   *
   * @param spared instances that are left as they are if theirs would get shorter
   */
  public List<Change> giveToTable(Session session, String table, Collection<Instance> spared) {
    session.execute("select cdc_internal.require_owner()");
    return change(session, "?, null", ids(Instance.of(session, List.of(table))), spared);
  }

  /** The same for a schema's rule, and for those of its tables that have none of their own. */
  public List<Change> giveToSchema(Session session, String schema, Collection<Instance> spared) {
    return change(session, "null, cdc_internal.require_rule(?)", schema, spared);
  }

  /** What giving a retention would do, which is then taken back. */
  public static List<Change> rehearse(Session session, Supplier<List<Change>> giving) {
    return session.inTransaction(
        () -> {
          session.script("savepoint rehearsal");
          var changes = giving.get();
          session.script("rollback to rehearsal");
          return changes;
        });
  }

  private List<Change> change(
      Session session, String subject, Object argument, Collection<Instance> spared) {
    return session.list(
        """
        select distinct source_table, coalesce(cdc_internal.retention_words(former), 'good'),
               coalesce(cdc_internal.retention_words(wanted), 'good'), wanted < former, is_done
        from cdc_internal.change_retention(%s, ?::interval, ?)
        join cdc_internal.visible_instances on instance_id = target
        order by 1
        """
            .formatted(subject),
        row ->
            new Change(
                row.getString(1),
                row.getString(2),
                row.getString(3),
                row.getBoolean(4),
                row.getBoolean(5)),
        argument,
        interval,
        ids(spared));
  }

  /** In words and by table, the retentions that were set by name for any of the instances. */
  public static Map<String, String> ofTheirOwn(Session session, Collection<Instance> instances) {
    var times = new TreeMap<String, String>();
    session.list(
        """
        select source_table, cdc_internal.retention_words(minutes)
        from cdc_internal.instance_retentions
        join cdc_internal.visible_instances using (instance_id)
        where instance_id = any(?) and set_for = 'table'
        """,
        row -> times.put(row.getString(1), row.getString(2)) == null,
        (Object) ids(instances));
    return times;
  }

  private static int[] ids(Collection<Instance> instances) {
    return instances.stream().mapToInt(Instance::id).toArray();
  }
}
