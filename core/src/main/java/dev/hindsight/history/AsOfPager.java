package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads a table as it was at a moment, a page at a time and in the order of its key. */
public final class AsOfPager {
  /**
   * Some rows, as text that is cut short outside the key.
   *
   * @param starts for each row, what a page that starts with it comes after
   * @param next what the next page comes after, or nothing if this is the last
   */
  public record Page(
      List<Column> columns,
      List<String> caveats,
      List<List<@Nullable String>> rows,
      List<List<String>> starts,
      List<String> next) {}

  private final Session session;
  private final Instance instance;
  private final AsOf.Past past;
  private final List<Column> columns;
  private final List<Column> key;
  private final int size;
  private final int longest;

  private AsOfPager(AsOf table, AsOf.Past past, int size, int longest) {
    this.size = size;
    this.longest = longest;
    session = table.session();
    instance = table.instance();
    this.past = past;
    columns = past.columns();
    key = Column.keyOf(columns);
  }

  /**
   * Reads one page.
   *
   * @param after nothing, or another page's {@code next}
   * @param longest how many characters of a value are wanted
   */
  public static Page page(
      AsOf table, Moment moment, List<Filter> filters, List<String> after, int size, int longest) {
    var pages = new ArrayList<Page>();
    table.visit(
        moment,
        false,
        past -> pages.add(new AsOfPager(table, past, size, longest).page(filters, after)));
    return pages.get(0);
  }

  private Page page(List<Filter> filters, List<String> after) {
    var where = Objects.requireNonNullElse(Filter.condition(session, columns, filters), "true");
    if (key.isEmpty()) {
      return keyless(where, after);
    }
    if (!after.isEmpty()) {
      where += " and " + compare(">", after);
    }
    var order =
        "order by %s limit %s".formatted(list(key, column -> "past." + column.stored()), size + 1);
    // Most pages lie among the next keys that the table has now, which spares reading the rest.
    var bound = presentKey(where, 2 * size);
    var rows =
        bound.isEmpty()
            ? List.<List<@Nullable String>>of()
            : read(
                past.between().apply(end(after), end(bound)),
                where + " and " + compare("<=", bound),
                order);
    if (rows.size() <= size) {
      rows = read(past.between().apply(end(after), AsOf.Past.OPEN), where, order);
    }
    var found = rows;
    return cut(
        rows,
        place ->
            place == 0
                ? after
                : key.stream()
                    .map(
                        column -> String.valueOf(found.get(place - 1).get(columns.indexOf(column))))
                    .toList());
  }

  /** Takes one row more than fits if there is one, and what the row at a place comes after. */
  private Page cut(List<List<@Nullable String>> rows, IntFunction<List<String>> start) {
    int shown = Math.min(rows.size(), size);
    return new Page(
        columns,
        past.caveats(),
        rows.subList(0, shown),
        IntStream.range(0, shown).mapToObj(start).toList(),
        rows.size() > size ? start.apply(size) : List.of());
  }

  /** Equal rows cannot be told apart, so these pages are counted. */
  private Page keyless(String where, List<String> after) {
    if (after.size() > 1 || !after.stream().allMatch(count -> count.matches("\\d{1,15}"))) {
      throw RowSearch.strangePlace(instance);
    }
    long skipped = after.isEmpty() ? 0 : Long.parseLong(after.get(0));
    var rows =
        read(
            past.query(),
            where,
            "order by row(past.*)::text collate \"C\" offset %s limit %s"
                .formatted(skipped, size + 1));
    return cut(rows, place -> List.of(Long.toString(skipped + place)));
  }

  private List<@Nullable String> presentKey(String where, int skipped) {
    if (session.test(
        "select source is null from cdc_internal.visible_instances where instance_id = ?",
        instance.id())) {
      return List.of();
    }
    return session
        .listPlain(
            "select %s from (select %s from %s) present where %s order by %s offset %s limit 1"
                .formatted(
                    list(key, column -> column.stored() + "::text"),
                    list(columns, column -> column.source() + " as " + column.stored()),
                    instance.source(),
                    where,
                    list(key, column -> "present." + column.stored()),
                    skipped),
            AsOfPager::texts)
        .stream()
        .findFirst()
        .orElse(List.of());
  }

  private List<List<@Nullable String>> read(String query, String where, String order) {
    var cells =
        list(
            columns,
            column ->
                column.keyPlace() > 0
                    ? column.stored() + "::text"
                    : "pg_catalog.left(%s::text, %s)".formatted(column.stored(), longest));
    return session.listPlain(
        "select %s from (%s) past where %s %s".formatted(cells, query, where, order),
        AsOfPager::texts);
  }

  /** One end of a range of the key's first column. */
  private String end(List<? extends @Nullable String> values) {
    return values.isEmpty() ? AsOf.Past.OPEN : session.literal(String.valueOf(values.get(0)));
  }

  private String compare(String operator, List<? extends @Nullable String> values) {
    if (values.size() != key.size()) {
      throw RowSearch.strangePlace(instance);
    }
    return "(%s) %s (%s)"
        .formatted(
            list(key, Column::stored),
            operator,
            values.stream()
                .map(value -> session.literal(String.valueOf(value)))
                .collect(joining(", ")));
  }

  private static List<@Nullable String> texts(ResultSet row) throws SQLException {
    var values = new ArrayList<@Nullable String>();
    for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
      values.add(row.getString(i));
    }
    return values;
  }

  private static String list(List<Column> columns, Function<Column, String> item) {
    return columns.stream().map(item).collect(joining(", "));
  }
}
