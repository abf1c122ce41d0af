package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes the query for what happened to the rows that have had one key, a line for each changed
 * column. A row is followed to the keys that it had before and after.
 */
public final class RowHistory {
  /** A change's place in history, as hex digits that sort. */
  private static final String PLACE = "encode(\"__$start_lsn\" || \"__$seqval\", 'hex')";

  /** One key's changes from one place to another, both included. */
  private record Span(String key, String first, String last) {
    String condition() {
      return "(%s and %s collate \"C\" between '%s' and '%s')".formatted(key, PLACE, first, last);
    }
  }

  /** An insert or a delete; if it is half of a change of key, with the other key's condition. */
  private record End(String place, boolean isInsert, List<String> otherKey) {}

  private static final String BEGINNING = "0";
  private static final String FOREVER = "g";

  private final Session session;
  private final Instance instance;
  private final List<Column> columns;
  private final List<Column> key;
  private final Map<String, List<End>> ends = new HashMap<>();

  public RowHistory(Session session, Instance instance) {
    this.session = session;
    this.instance = instance;
    columns = Column.of(session, instance);
    key = Column.keyOf(columns);
  }

  /** Takes a value, as text, for each column of the key. */
  public String query(Map<String, String> keyValues) {
    return lines(changes(keyValues), "");
  }

  /**
   * Some of the changes.
   *
   * @param query as {@link #query}'s, with each change's {@code seqval} too
   * @param older where the next page goes on, or null if this is the last
   */
  public record Page(String query, @Nullable String older) {}

  /** The newest changes, or the newest from a place that another page gave. */
  public Page page(Map<String, String> keyValues, @Nullable String from, int size) {
    var changes =
        "(%s) and %s collate \"C\" <= %s"
            .formatted(changes(keyValues), PLACE, session.literal(from == null ? FOREVER : from));
    var older =
        session.listPlain(
            "select distinct %s collate \"C\" from %s where %s order by 1 desc offset %s limit 1"
                .formatted(PLACE, instance.changeTable(), changes, size),
            row -> row.getString(1));
    var next = older.isEmpty() ? null : older.get(0);
    return new Page(
        lines(
            "%s and %s collate \"C\" > '%s'"
                .formatted(changes, PLACE, next == null ? BEGINNING : next),
            ", seqval"),
        next);
  }

  private String changes(Map<String, String> keyValues) {
    return spans(condition(resolve(keyValues))).stream()
        .map(Span::condition)
        .collect(joining(" or "));
  }

  private String lines(String changes, String moreColumns) {
    var cells =
        IntStream.range(0, columns.size())
            .mapToObj(
                place ->
                    "(%s, %s, %s)"
                        .formatted(
                            place,
                            session.literal(columns.get(place).name()),
                            columns.get(place).text("change")))
            .collect(joining(", "));
    return """
        select '0x' || encode(lsn, 'hex') as lsn, commit_time as committed, xid, who,
               case when had and has then 'update' when has then 'insert' else 'delete' end as change,
               name as "column", old, new%s
        from (
          select change."__$start_lsn" as lsn, change."__$seqval" as seqval, cell.place, cell.name,
                 bool_or("__$operation" in (1, 3)) as had,
                 bool_or("__$operation" in (2, 4)) as has,
                 max(cell.value) filter (where "__$operation" in (1, 3)) as old,
                 max(cell.value) filter (where "__$operation" in (2, 4)) as new
          from (select * from %s where %s) change
          cross join lateral (values %s) cell(place, name, value)
          group by 1, 2, 3, 4
        ) cells
        cross join lateral (
          select commit_time, xid, cdc_internal.who(actor, db_user, db_roles, application_name) as who
          from cdc.transactions
          where start_lsn = lsn
          limit 1
        ) committed
        where old is distinct from new
        order by cells.lsn, seqval, place
        """
        .formatted(moreColumns, instance.changeTable(), changes, cells);
  }

  /** The latest points at which the table's rows changed without a trace in their history. */
  public List<String> breaks() {
    return session.list(
        """
        select reason || ' at ' || break_time::text from cdc.breaks
        where capture_instance = ?::text order by start_lsn desc limit 5
        """,
        row -> row.getString(1),
        instance.name());
  }

  /** The values in the order of the key. Fails unless there is one for each of its columns. */
  List<String> resolve(Map<String, String> typed) {
    var names = key.stream().map(Column::name).toArray(String[]::new);
    var values = new HashMap<String, String>();
    typed.forEach(
        (name, value) ->
            session
                .text("select cdc_internal.match_name(?, ?)", name, names)
                .ifPresent(match -> values.put(match, value)));
    if (key.isEmpty()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          instance.source() + " has no key by which to follow a row",
          "Read its changes with a condition instead.");
    }
    if (typed.size() != key.size() || values.size() != key.size()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "the key of %s is (%s)".formatted(instance.source(), String.join(", ", names)),
          "Give one value for each of those columns, and no others.");
    }
    return key.stream().map(column -> values.getOrDefault(column.name(), "")).toList();
  }

  String condition(List<String> values) {
    return IntStream.range(0, key.size())
        .mapToObj(i -> key.get(i).equalTo(session.literal(values.get(i))))
        .collect(joining(" and "));
  }

  /** The key's whole history, and the stretches that its rows spent under other keys. */
  private Set<Span> spans(String condition) {
    var found = new LinkedHashSet<>(List.of(new Span(condition, BEGINNING, FOREVER)));
    var pending = new ArrayDeque<>(found);
    while (!pending.isEmpty()) {
      var span = pending.removeFirst();
      for (var end : endsOf(span.key())) {
        boolean isWithin =
            end.place().compareTo(span.first()) >= 0 && end.place().compareTo(span.last()) <= 0;
        if (isWithin && !end.otherKey().isEmpty()) {
          var next = beyond(end);
          if (found.add(next)) {
            pending.add(next);
          }
        }
      }
    }
    return found;
  }

  /** The row's stay under the other key: up to this change from its insert, or on to its delete. */
  private Span beyond(End change) {
    var other = condition(change.otherKey());
    var places =
        endsOf(other).stream().filter(end -> end.isInsert() == change.isInsert()).map(End::place);
    return change.isInsert()
        ? new Span(
            other,
            places
                .filter(place -> place.compareTo(change.place()) < 0)
                .reduce(BEGINNING, (a, b) -> b),
            change.place())
        : new Span(
            other,
            change.place(),
            places
                .filter(place -> place.compareTo(change.place()) > 0)
                .findFirst()
                .orElse(FOREVER));
  }

  private List<End> endsOf(String condition) {
    var sql =
        """
        select %s, "__$operation" = 2,
               (select array[%s] from %s other
                where other."__$start_lsn" = change."__$start_lsn" and other."__$seqval" = change."__$seqval"
                  and other."__$operation" <> change."__$operation")
        from %3$s change
        where %s and "__$operation" <= 2
        order by "__$start_lsn", "__$seqval"
        """
            .formatted(
                PLACE,
                key.stream()
                    .map(column -> "other." + column.stored() + "::text")
                    .collect(joining(", ")),
                instance.changeTable(),
                condition);
    return ends.computeIfAbsent(condition, unused -> session.listPlain(sql, RowHistory::end));
  }

  private static End end(ResultSet row) throws SQLException {
    var other = row.getArray(3);
    var values = other == null ? List.<String>of() : Arrays.asList((String[]) other.getArray());
    // A key that its present type cannot hold is not followed.
    return new End(
        row.getString(1),
        row.getBoolean(2),
        values.stream().allMatch(Objects::nonNull) ? values : List.of());
  }
}
