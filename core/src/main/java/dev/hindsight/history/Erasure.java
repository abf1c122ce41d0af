package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.List;

/**
 * Takes rows out of a table's history for good: each row of which any version meets a condition,
 * under all keys that it has had. The table itself is not touched.
 *
 * @param catchUp returns once everything committed before the call is captured
 * @param where the caller's own SQL condition on the captured columns
 */
public record Erasure(Session session, Instance instance, Runnable catchUp, String where) {
  /** How much it covers. A table without a key has no keys to count. */
  public record Size(long keys, long changes) {}

  /** One for each instance that holds rows of the table: its own and its partitions'. */
  public static List<Erasure> of(Session session, String table, Runnable catchUp, String where) {
    var named = Instance.of(session, List.of(table));
    var related =
        session.list(
            """
            select other.instance_id
            from cdc_internal.visible_instances own, cdc_internal.visible_instances other
            where own.instance_id = ? and other.source::oid = any(cdc_internal.tree(own.source))
            """,
            row -> row.getInt(1),
            named.get(named.size() - 1).id());
    return Instance.all(session).stream()
        .filter(instance -> named.contains(instance) || related.contains(instance.id()))
        .map(instance -> new Erasure(session, instance, catchUp, where))
        .toList();
  }

  public Size preview() {
    return run(false);
  }

  /** Returns once the rows are gone. */
  public Size apply() {
    var size = run(true);
    catchUp.run();
    return size;
  }

  private Size run(boolean isForReal) {
    session.execute("select cdc_internal.require_owner()");
    instance.requireReadable(session);
    catchUp.run();
    // A line break ends any comment.
    var changes =
        "array(select distinct \"__$start_lsn\" || \"__$seqval\" from %s %s where (%s\n))"
            .formatted(instance.changeTable(), instance.alias(), Condition.tidy(where));
    return session
        .listPlain(
            """
            select key_count, change_count, case when %s and change_count > 0 then cdc_internal.request_erasure(%s, ids) end
            from (select %s as ids offset 0) matched, cdc_internal.size_of_erasure(%2$s, ids)
            """
                .formatted(isForReal, instance.id(), changes),
            row -> new Size(row.getLong(1), row.getLong(2)))
        .get(0);
  }
}
