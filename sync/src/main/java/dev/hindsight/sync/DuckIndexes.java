package dev.hindsight.sync;

import dev.hindsight.catalog.Table;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * DuckDB cannot rename, retype or drop a column of a table with an index, nor after dropping the
 * index in the same transaction. So the table is made anew, and gets its indexes at the end.
 */
final class DuckIndexes implements Indexes {
  private static final String OF_TABLE =
      " where database_name = ? and lower(schema_name) = lower(?) and lower(table_name) = lower(?)";

  /** In SQL as DuckDB writes it: a type in a cast, a string, a function, or else a name. */
  private static final Pattern TOKEN =
      Pattern.compile(
          " AS [^)]*\\)|'(?:[^']|'')*+'|(\"(?:[^\"]|\"\")*+\"|[\\p{L}_][\\p{L}\\p{N}_$]*+)(\\()?");

  /** A CREATE statement, up to its first parenthesis. */
  private static final Pattern HEAD = Pattern.compile("(?:\"[^\"]*+\"|[^\"(])*+");

  private record Index(String name, boolean isUnique, String keys, @Nullable String comment) {}

  private final Warehouse warehouse;
  private final Session session;
  private final String schema;
  private final String table;
  private final List<Index> indexes;

  private DuckIndexes(Warehouse warehouse, Table table, List<Index> indexes) {
    this.warehouse = warehouse;
    session = warehouse.session();
    schema = table.schema();
    this.table = warehouse.qualified(table);
    this.indexes = new ArrayList<>(indexes);
  }

  /** Leaves the table as it is, but without its indexes. */
  static Indexes lift(Warehouse warehouse, Table table) {
    Object[] name = {DuckWarehouse.CATALOG, table.schema(), table.name()};
    var found =
        warehouse
            .session()
            .list(
                "select index_name, is_unique, sql, comment from duckdb_indexes()" + OF_TABLE,
                row ->
                    new Index(
                        row.getString(1),
                        row.getBoolean(2),
                        body(row.getString(3)),
                        row.getString(4)),
                name);
    if (found.isEmpty()) {
      return UNTOUCHED;
    }
    var lifted = new DuckIndexes(warehouse, table, found);
    lifted.rebuild(name);
    return lifted;
  }

  private void rebuild(Object[] name) {
    var definition =
        session.one(
            "select sql, comment from duckdb_tables()" + OF_TABLE,
            row ->
                "create table %s %s %s"
                    .formatted(
                        table, body(row.getString(1)), comment("table " + table, row.getString(2))),
            name);
    var comments =
        session.list(
            "select column_name, comment from duckdb_columns()" + OF_TABLE,
            row ->
                comment(
                    "column " + table + "." + CommonSql.name(row.getString(1)), row.getString(2)),
            name);
    session.script(
        """
        create temporary table "__$rows" as from %1$s;
        drop table %1$s;
        %2$s %3$s
        insert into %1$s from "__$rows";
        drop table "__$rows"
        """
            .formatted(table, definition, String.join("", comments)));
  }

  private static String body(String statement) {
    return HEAD.matcher(statement).replaceFirst("");
  }

  private static String comment(String object, @Nullable String text) {
    return text == null ? "" : "comment on %s is %s;".formatted(object, CommonSql.string(text));
  }

  @Override
  public void renameColumn(String from, String to) {
    indexes.replaceAll(
        index ->
            new Index(
                index.name(),
                index.isUnique(),
                TOKEN
                    .matcher(index.keys())
                    .replaceAll(
                        token ->
                            Matcher.quoteReplacement(
                                isColumn(token, from) ? CommonSql.name(to) : token.group())),
                index.comment()));
  }

  @Override
  public void dropColumn(String name) {
    indexes.removeIf(
        index -> TOKEN.matcher(index.keys()).results().anyMatch(token -> isColumn(token, name)));
  }

  private static boolean isColumn(MatchResult token, String column) {
    var name = token.group(1);
    return name != null
        && token.group(2) == null
        && name.equalsIgnoreCase(name.startsWith("\"") ? CommonSql.name(column) : column);
  }

  @Override
  public void restore() {
    for (var index : indexes) {
      var qualified = warehouse.qualified(new Table(schema, index.name()));
      session.script(
          "create %sindex %s on %s %s %s"
              .formatted(
                  index.isUnique() ? "unique " : "",
                  CommonSql.name(index.name()),
                  table,
                  index.keys(),
                  comment("index " + qualified, index.comment())));
    }
  }
}
