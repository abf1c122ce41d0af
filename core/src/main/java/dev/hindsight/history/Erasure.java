package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/**
 * Takes rows out of a table's history for good: each row of which any version meets a condition,
 * under all keys that it has had. The table itself is not touched.
 *
 * @param catchUp returns once everything committed before the call is captured
 * @param where the caller's own SQL condition on the captured columns
 * @param key the one key that it stands for, if any; that gets a marker even if it has no history
 */
public record Erasure(
    Session session, Instance instance, Runnable catchUp, String where, List<String> key) {
  /** How much it covers. A table without a key has no keys to count. */
  public record Size(long keys, long changes) {}

  /** One for each instance that holds rows of the table: its own and its partitions'. */
  public static List<Erasure> of(Session session, String table, Runnable catchUp, String where) {
    return instances(session, table).stream()
        .map(instance -> new Erasure(session, instance, catchUp, where, List.of()))
        .toList();
  }

  /** As {@link #of}, for the row that has or had a value, as text, in each column of the key. */
  public static List<Erasure> ofKey(
      Session session, String table, Runnable catchUp, Map<String, String> typed) {
    catchUp.run();
    return instances(session, table).stream()
        .map(
            instance -> {
              var history = new RowHistory(session, instance);
              var key = history.resolve(typed);
              return new Erasure(session, instance, catchUp, history.condition(key), key);
            })
        .toList();
  }

  private static List<Instance> instances(Session session, String table) {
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
    var size =
        session
            .listPlain(
                """
                select key_count, change_count,
                       case when %s and key_count + change_count > 0 then cdc_internal.request_erasure(%s, ids, absent) end
                from (select %s as ids, %s::text[] as absent offset 0) matched, cdc_internal.size_of_erasure(%2$s, ids, absent)
                """
                    .formatted(isForReal, instance.id(), changes, absentKey()),
                row -> new Size(row.getLong(1), row.getLong(2)))
            .get(0);
    if (!key.isEmpty() && size.keys() == 0) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "that row is still in %s, and has no change in history".formatted(instance.source()),
          "Delete it, or change one of its values, and then forget it.");
    }
    return size;
  }

  /** An expression for the key's text, which is null if a marker would hide a row of the table. */
  private String absentKey() {
    if (key.isEmpty()) {
      return "null";
    }
    var columns = Column.keyOf(Column.of(session, instance));
    var texts = new StringJoiner(", ", "array[", "]");
    var isPresent = new StringJoiner(" and ");
    for (int i = 0; i < key.size(); i++) {
      var column = columns.get(i);
      var literal = session.literal(key.get(i));
      var stored = literal + "::" + column.storedType();
      // A cast cuts and rounds, and might arrive at somebody else's key.
      if (session.number("select (%s = %s)::integer".formatted(stored, literal)) == 0) {
        throw new HindsightException(
            SqlState.INVALID_PARAMETER,
            "column %s cannot hold that value".formatted(column.name()),
            "Give the key as the table had it.");
      }
      texts.add(stored + "::text");
      isPresent.add(column.source() + " = " + literal + column.sourceCast());
    }
    return session
        .text(
            "select source_table from cdc_internal.visible_instances where instance_id = ? and source is not null",
            instance.id())
        .map(
            table ->
                "(select %s where not exists (select from %s where %s))"
                    .formatted(texts, table, isPresent))
        .orElse(texts.toString());
  }
}
