package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One page of what a transaction did to an instance's rows, each as it was before and after.
 *
 * @param next where the next page starts, or null if this is the last
 */
public record Diff(List<Column> columns, List<Row> rows, @Nullable Long next) {
  /**
   * A row's values as text, in the order of the columns. It has no before if it was inserted. The
   * number is its place in the transaction.
   */
  public record Row(long number, @Nullable Image before, @Nullable Image after) {
    /** Whether it was updated, and this cell with it. */
    public boolean isChanged(int place) {
      return before != null
          && after != null
          && !before.digests().get(place).equals(after.digests().get(place));
    }
  }

  /**
   * One version of a row.
   *
   * @param values cut short, except those of the key
   * @param digests tell values apart that differ only beyond the cut
   * @param isForgotten whether it only marks a row whose history was erased
   */
  public record Image(List<@Nullable String> values, List<String> digests, boolean isForgotten) {}

  private record Found(long number, boolean isBefore, Image image) {}

  /**
   * Fails if the session may not read the commit, or it has been cleaned up.
   *
   * @param filters a row is shown if it met them before or after
   * @param from 0, or another page's {@code next}
   * @param longest how many characters of a value are wanted
   */
  public static Diff of(
      Session session,
      Instance instance,
      Lsn lsn,
      List<Filter> filters,
      long from,
      int size,
      int longest) {
    var columns = Column.of(session, instance);
    var where = Filter.condition(session, columns, filters);
    var changes =
        "%s(%s, %2$s, 'all update old')"
            .formatted(Changes.function(session, instance, false), lsn.literal());
    var found =
        session.listPlain(
            """
            select pg_catalog.encode("__$seqval", 'hex'), "__$operation" in (1, 3),
                   cdc.is_forgotten("__$update_mask"), %1$s
            from (select distinct "__$seqval" as "__$place"
                  from (select "__$seqval" from %2$s
                        where "__$start_lsn" = %3$s and "__$seqval" >= pg_catalog.decode('%4$020x', 'hex') and %5$s
                        order by "__$start_lsn", "__$seqval"
                        limit 2 * %6$s) images
                  order by 1
                  limit %6$s) page
            cross join lateral (select * from %2$s where "__$start_lsn" = %3$s and "__$seqval" = "__$place" offset 0) change
            order by "__$place", "__$operation"
            """
                .formatted(
                    columns.stream().map(column -> cell(column, longest)).collect(joining(", ")),
                    instance.changeTable(),
                    lsn.literal(),
                    from,
                    where == null ? "true" : where,
                    size + 1),
            row -> found(row, columns.size()));
    if (found.isEmpty()) {
      // The function says so if the commit is outside the history.
      session.script("select from " + changes + " limit 1");
    }
    var rows = new LinkedHashMap<Long, Row>();
    for (var each : found) {
      var known = rows.getOrDefault(each.number(), new Row(each.number(), null, null));
      rows.put(
          each.number(),
          each.isBefore()
              ? new Row(each.number(), each.image(), known.after())
              : new Row(each.number(), known.before(), each.image()));
    }
    return new Diff(
        columns,
        rows.values().stream().limit(size).toList(),
        rows.keySet().stream().skip(size).findFirst().orElse(null));
  }

  /**
   * A query for people, for all of those rows with their whole values. An update has a line for
   * before and one for after.
   */
  public static String query(Session session, Instance instance, Lsn lsn, List<Filter> filters) {
    var where = Filter.condition(session, Column.of(session, instance), filters);
    return Changes.of(session, instance, false, where).readable(new Window(lsn, lsn));
  }

  private static String cell(Column column, int longest) {
    var text = column.text("change");
    return "%s, pg_catalog.hashtextextended(%s, 0)"
        .formatted(
            column.keyPlace() > 0 ? text : "pg_catalog.left(%s, %s)".formatted(text, longest),
            text);
  }

  private static Found found(ResultSet row, int columns) throws SQLException {
    var values = new ArrayList<@Nullable String>();
    var digests = new ArrayList<String>();
    for (int i = 0; i < columns; i++) {
      values.add(row.getString(4 + 2 * i));
      digests.add(String.valueOf(row.getString(5 + 2 * i)));
    }
    return new Found(
        Long.parseLong(row.getString(1), 16),
        row.getBoolean(2),
        new Image(values, digests, row.getBoolean(3)));
  }
}
