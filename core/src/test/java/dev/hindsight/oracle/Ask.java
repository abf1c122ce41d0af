package dev.hindsight.oracle;

import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A request, in the model's terms.
 *
 * @param kind undo, window, rewind or redo
 * @param commits the numbers of the selected transactions
 * @param tables the named ones, or none
 * @param where null for all rows
 * @param supplied the values of {@code --set}
 */
record Ask(
    String kind,
    Selection selection,
    Set<Integer> commits,
    List<Table> tables,
    Condition where,
    List<Table> ignoredTables,
    Set<Column> ignored,
    Map<Column, String> supplied,
    OnConflict mode,
    ChangeChoice choice,
    Request.Breadth breadth) {

  /** One for all changes of its rows. */
  Ask(
      String kind,
      Selection selection,
      Set<Integer> commits,
      List<Table> tables,
      Condition where,
      List<Table> ignoredTables,
      Set<Column> ignored,
      Map<Column, String> supplied,
      OnConflict mode) {
    this(
        kind,
        selection,
        commits,
        tables,
        where,
        ignoredTables,
        ignored,
        supplied,
        mode,
        ChangeChoice.ALL,
        Request.Breadth.NONE);
  }

  /** A condition that holds on any table. */
  record Condition(String sql, Predicate<Row> holds) {}

  Ask in(OnConflict other) {
    return new Ask(
        kind,
        selection,
        commits,
        tables,
        where,
        ignoredTables,
        ignored,
        supplied,
        other,
        choice,
        breadth);
  }

  Ask choosing(ChangeChoice other) {
    return new Ask(
        kind,
        selection,
        commits,
        tables,
        where,
        ignoredTables,
        ignored,
        supplied,
        mode,
        other,
        breadth);
  }

  /** All tables are in one schema, so to the model naming that is naming none. */
  Ask reaching(List<Table> named, Condition condition, Request.Breadth other) {
    return new Ask(
        kind,
        selection,
        commits,
        named,
        condition,
        ignoredTables,
        ignored,
        supplied,
        mode,
        choice,
        other);
  }

  /** Whether it is for this table, by name or by naming none. */
  boolean names(Table table) {
    return (tables.isEmpty() || tables.contains(table)) && !ignoredTables.contains(table);
  }

  Request request(Schema schema) {
    var request =
        Request.of(selection, tables.stream().map(table -> table.name).toArray(String[]::new))
            .onConflict(mode)
            .filtering(choice.filter(schema))
            .inSchemas(breadth.schemas().toArray(String[]::new));
    if (breadth.takesChildren()) {
      request = request.withChildren();
    }
    if (where != null) {
      request = request.where(where.sql());
    }
    for (var table : schema.tables) {
      if (ignoredTables.contains(table)) {
        request = request.ignoring("public." + table);
      }
      for (var column : table.everyColumn) {
        var name = table + "." + column.name;
        // DroppedColumnCheck brings those back.
        if (ignored.contains(column) || column.isDropped) {
          request = request.ignoring(name);
        }
        if (supplied.containsKey(column)) {
          request = request.supplying(name, "'" + supplied.get(column) + "'");
        }
      }
    }
    return request;
  }
}
