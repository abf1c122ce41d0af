package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Writes the queries for an instance's changes. They have no parameters, so COPY can run them.
 *
 * @param function the query function, quoted for SQL
 * @param columns the captured columns, quoted for SQL
 * @param values those columns for a select list. A numeric has its precision and scale there, which
 *     the change table leaves open and a typed file needs.
 * @param where the caller's own SQL condition on those columns
 */
public record Changes(
    Instance instance,
    String function,
    List<String> columns,
    List<String> values,
    boolean isNet,
    @Nullable String where) {
  /** Fails if the session may not read the instance, or wants net changes and it has no key. */
  public static Changes of(
      Session session, Instance instance, boolean isNet, @Nullable String where) {
    var function = function(session, instance, isNet);
    var fields =
        session.list(
            """
            select quoted, case when stored_type like 'numeric(%' then pg_catalog.format('%s::%s as %1$s', quoted, stored_type)
                                else quoted end
            from cdc_internal.visible_instances, pg_catalog.unnest(fields) field, pg_catalog.quote_ident(field.name) quoted
            where instance_id = ?
            order by id
            """,
            row -> Map.entry(row.getString(1), row.getString(2)), instance.id());
    return new Changes(
        instance,
        function,
        fields.stream().map(Map.Entry::getKey).toList(),
        fields.stream().map(Map.Entry::getValue).toList(),
        isNet,
        where);
  }

  /** The same, and keeps the columns as they are until the caller's transaction ends. */
  public static Changes locked(
      Session session, Instance instance, boolean isNet, @Nullable String where) {
    instance.requireReadable(session);
    session.script("select from %s limit 0".formatted(instance.changeTable()));
    return of(session, instance, isNet, where);
  }

  static String function(Session session, Instance instance, boolean isNet) {
    return session
        .text(
            "select cdc_internal.require_query_function(?, ?, ?)",
            instance.id(),
            instance.name(),
            isNet ? "net" : "all")
        .orElseThrow();
  }

  /** The query function's own columns, with each change's commit time after its LSN. */
  public String exact(Window window) {
    return select(
        window,
        "\"__$start_lsn\", \"__$commit_time\", %s\"__$operation\", \"__$update_mask\""
            .formatted(isNet ? "" : "\"__$seqval\", "));
  }

  /** The same rows for people: the LSN as it can be typed, the time, and the operation in words. */
  public String readable(Window window) {
    return select(window, readableStart(""));
  }

  private String readableStart(String table) {
    return """
        '0x' || encode("__$start_lsn", 'hex') as lsn, "__$commit_time" as committed, %s
        case when cdc.is_forgotten("__$update_mask") then 'forget'
             else (array['delete', 'insert', 'before', '%s'])["__$operation"] end as change\
        """
        .formatted(table, isNet ? "update" : "after");
  }

  /**
   * The changes of several instances, in the order in which they were made. For programs, the only
   * column is a JSON object: an {@link #exact} row, after {@code __$table}. For people, it is
   * {@link #readable}, with the table's name, and with its columns as one object.
   */
  public static String merged(Session session, Map<Changes, Window> parts, boolean isForPeople) {
    return "select %s from (%s) merged order by \"__$lsn\", \"__$place\", \"__$step\""
        .formatted(
            isForPeople ? "lsn, committed, \"table\", change, \"row\"" : "\"row\"",
            parts.entrySet().stream()
                .map(part -> part.getKey().part(session, part.getValue(), isForPeople))
                .collect(Collectors.joining(" union all ")));
  }

  private String part(Session session, Window window, boolean isForPeople) {
    var shown =
        isForPeople
            ? "%s, (select pg_catalog.to_json(\"__$values\") from (select %s) \"__$values\")"
                .formatted(readableStart("\"__$table\" as \"table\","), String.join(", ", columns))
            : "pg_catalog.to_json(\"__$row\")";
    return """
        select "__$start_lsn" as "__$lsn", %s as "__$place", "__$operation" as "__$step", %s as "row"
        from (select %s::text as "__$table", * from (%s) changes) "__$row"
        """
        .formatted(
            isNet ? instance.id() : "\"__$seqval\"",
            shown,
            session.literal(instance.source()),
            exact(window));
  }

  private String select(Window window, String leading) {
    var first = window.first().literal();
    var last = window.last().literal();
    var rows =
        "%s(%s, %s, '%s')"
            .formatted(function, first, last, isNet ? "all with mask" : "all update old");
    var matches = "true";
    if (where != null) {
      // Both images of an update are shown if either matches. A line break ends any comment.
      var test =
          isNet ? "(%s\n)" : "bool_or((%s\n)) over (partition by \"__$start_lsn\", \"__$seqval\")";
      rows =
          "(select *, %s as \"__$matches\" from %s %s)"
              .formatted(test.replace("%s", Condition.tidy(where)), rows, instance.alias());
      matches = "\"__$matches\"";
    }
    return """
        select %s, %s
        from %s changes
        left join (select start_lsn as "__$commit", tran_end_time as "__$commit_time"
                   from cdc.lsn_time_mapping
                   where start_lsn between %s and %s) times on "__$commit" = "__$start_lsn"
        where %s
        order by "__$start_lsn"%s
        """
        .formatted(
            leading,
            String.join(", ", values),
            rows,
            first,
            last,
            matches,
            isNet ? "" : ", \"__$seqval\", \"__$operation\"");
  }
}
