package dev.hindsight.undo.schema;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * What a unique index or one end of a foreign key compares. Its queries call the values v0, v1 and
 * so on.
 *
 * @param columns the names of the columns that the expressions and the predicate use
 */
public record KeyExpression(
    List<String> columns, List<String> expressions, List<String> operators, String predicate) {
  static KeyExpression read(ResultSet row) throws SQLException {
    return new KeyExpression(
        Sql.strings(row, "columns"),
        Sql.strings(row, "expressions"),
        Sql.strings(row, "operators"),
        row.getString("predicate"));
  }

  /**
   * A query for the values of the rows that meet the predicate and have no NULL, after the leading
   * columns. It tests the number of NULLs with {@code <> 1}, since the planner would expect {@code
   * = 0} to leave few rows, and join them one by one.
   */
  public String query(String leading, String from) {
    return Template.of(
            "select * from (select {leading}{values} from {from} where {predicate}) terms where {areNotNull}")
        .with("leading", leading)
        .with("values", each(", ", i -> expressions.get(i) + " as v" + i))
        .with("from", from)
        .with("predicate", predicate)
        .with("areNotNull", each(" and ", i -> "pg_catalog.num_nulls(v%s) <> 1".formatted(i)))
        .fill();
  }

  /** The same values, of the rows that meet another predicate. */
  public KeyExpression within(String other) {
    return new KeyExpression(columns, expressions, operators, other);
  }

  public boolean hasColumns(List<String> names) {
    return Set.copyOf(columns).equals(Set.copyOf(names));
  }

  public String names() {
    return names("");
  }

  public String names(String prefix) {
    return each(", ", i -> prefix + "v" + i);
  }

  public String equal(String one, String other) {
    return each(
        " and ",
        i ->
            Template.of("{one}.v{number} {operator} {other}.v{number}")
                .with("one", one)
                .with("number", i)
                .with("operator", operators.get(i))
                .with("other", other)
                .fill());
  }

  /** The condition that a query has the values of the row. */
  public String in(String row, String query) {
    return "exists (select from (%s) other where %s)".formatted(query, equal(row, "other"));
  }

  private String each(String separator, IntFunction<String> item) {
    return IntStream.range(0, expressions.size()).mapToObj(item).collect(joining(separator));
  }
}
