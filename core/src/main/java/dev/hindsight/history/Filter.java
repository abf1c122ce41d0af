package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A condition on one column, for callers whose users must not write SQL. */
public record Filter(String column, Operator operator, String value) {
  /** How the column is compared. */
  public enum Operator {
    EQ("=", "%s = %s"),
    NE("≠", "%s is distinct from %s"),
    LT("<", "%s < %s"),
    LE("≤", "%s <= %s"),
    GT(">", "%s > %s"),
    GE("≥", "%s >= %s"),
    CONTAINS("contains", ""),
    NULL("is null", "%s is null"),
    NOT_NULL("is not null", "%s is not null");

    private final String label;
    private final String pattern;

    Operator(String label, String pattern) {
      this.label = label;
      this.pattern = pattern;
    }

    public String label() {
      return label;
    }

    private String sql(Session session, String operand, String value) {
      return this == CONTAINS
          ? Caseless.position(session, operand, value) + " > 0"
          : pattern.formatted(operand, session.literal(value));
    }
  }

  /**
   * The SQL that all filters hold, or null if there are none. Names come from the catalog, and each
   * value is one string literal, which the server reads as the column's type.
   */
  public static @Nullable String condition(
      Session session, List<Column> columns, List<Filter> filters) {
    return all(
        filters.stream()
            .map(
                filter ->
                    filter.sql(
                        session,
                        columns,
                        filter.operator == Operator.CONTAINS
                            ? Column::stored
                            : Column::comparable)));
  }

  /** The same for the rows of an undo, which have the names and types that the table has now. */
  public static @Nullable String where(
      Session session, List<Column> columns, List<Filter> filters) {
    return all(live(session, columns, filters, ""));
  }

  /**
   * The same for the changes of an undo, with filters on the old row and on the new one. An insert
   * has no old row to meet any, and a delete no new one.
   */
  public static @Nullable String when(
      Session session, List<Column> columns, List<Filter> onOld, List<Filter> onNew) {
    return all(
        Stream.concat(
            side(session, columns, onOld, "old."), side(session, columns, onNew, "new.")));
  }

  /**
   * The SQL that one of these expressions, as text and in any letter case, contains the text or, if
   * {@code isWhole}, is that text.
   */
  public static String anyHas(Session session, List<String> values, String text, boolean isWhole) {
    // Folding the case of all values at once takes a fraction of the time.
    var joined =
        values.stream()
            .map(value -> "(%s)::text collate \"default\"".formatted(value))
            .collect(joining(", ", "pg_catalog.array_to_string(array['', ", ", ''], e'\\x1f')"));
    return Operator.CONTAINS.sql(session, joined, isWhole ? '\u001f' + text + '\u001f' : text);
  }

  /** Whether its column could be this one, which has the name in some letter case. */
  public boolean mayName(Column other) {
    return column.strip().equalsIgnoreCase(other.name().strip());
  }

  /** In SQL, a row that a change does not have is all NULL. */
  private static Stream<String> side(
      Session session, List<Column> columns, List<Filter> filters, String prefix) {
    var conditions = live(session, columns, filters, prefix);
    return !filters.isEmpty() && filters.stream().allMatch(Filter::holdsForNull)
        ? Stream.concat(conditions, Stream.of("not %s* is null".formatted(prefix)))
        : conditions;
  }

  private boolean holdsForNull() {
    return operator == Operator.NE || operator == Operator.NULL;
  }

  private static Stream<String> live(
      Session session, List<Column> columns, List<Filter> filters, String prefix) {
    return filters.stream()
        .map(filter -> filter.sql(session, columns, column -> prefix + liveName(column, columns)));
  }

  /** A dropped column must not be read as the one that has taken its name. */
  private static String liveName(Column column, List<Column> columns) {
    boolean isTaken =
        columns.stream()
            .anyMatch(other -> !other.equals(column) && other.source().equals(column.source()));
    return isTaken && !column.isKnown() ? column.stored() : column.source();
  }

  private static @Nullable String all(Stream<String> conditions) {
    return conditions.reduce((one, other) -> one + " and " + other).orElse(null);
  }

  private String sql(Session session, List<Column> columns, Function<Column, String> operand) {
    var chosen = among(columns);
    if (operator != Operator.CONTAINS) {
      requireComparable(session, chosen);
    }
    return operator.sql(session, operand.apply(chosen), value);
  }

  /** Types such as json and point have no equality, or no order. */
  private void requireComparable(Session session, Column chosen) {
    var nothing = "null::" + chosen.storedType();
    try {
      session.script("select " + operator.pattern.formatted(nothing, nothing));
    } catch (HindsightException e) {
      if (!e.is(SqlState.UNDEFINED_FUNCTION)) {
        throw e;
      }
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "column %s has the type %s, which cannot be compared with %s"
              .formatted(Column.title(chosen.name()), chosen.storedType(), operator.label),
          "Filter it with “contains”, which looks at its text.",
          e);
    }
  }

  private Column among(List<Column> columns) {
    var alike = columns.stream().filter(this::mayName).toList();
    return alike.stream()
        .filter(each -> alike.size() == 1 || each.name().equals(column))
        .findFirst()
        .orElseThrow(
            () ->
                new HindsightException(
                    SqlState.INVALID_PARAMETER,
                    "there is no captured column named " + column,
                    "Choose one of: " + columns.stream().map(Column::name).collect(joining(", "))));
  }
}
