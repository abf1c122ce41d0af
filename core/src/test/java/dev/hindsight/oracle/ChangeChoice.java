package dev.hindsight.oracle;

import dev.hindsight.oracle.Column.Role;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.ChangeFilter.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * A request's filter on changes, in the model's terms.
 *
 * @param columns none for whole changes
 * @param only null for every kind
 * @param when null for every change
 */
record ChangeChoice(Set<Column> columns, Kind only, Condition when) {
  static final ChangeChoice ALL = new ChangeChoice(Set.of(), null, null);

  /** A condition that can be tested on any table. */
  record Condition(String sql, Predicate<Change> holds) {}

  /** Makes up one that has to do with these changes. It is never {@link #ALL}. */
  static ChangeChoice among(List<Change> changes, Ask ask, Schema schema, Dice dice) {
    var updates = changes.stream().filter(change -> !written(change, ask).isEmpty()).toList();
    var update = updates.isEmpty() ? null : dice.pick(updates);
    var when =
        dice.oneIn(2)
            ? condition(update == null ? dice.pick(changes) : update, schema, dice)
            : null;
    if (update != null && dice.oneIn(2)) {
      var other = dice.oneIn(3) ? dice.pick(updates) : update;
      var columns =
          List.of(update, other).stream()
              .distinct()
              .map(change -> dice.pick(written(change, ask)))
              .collect(Collectors.toSet());
      return new ChangeChoice(columns, dice.oneIn(4) ? Kind.UPDATE : null, when);
    }
    return new ChangeChoice(
        Set.of(), when == null || dice.oneIn(3) ? kindOf(dice.pick(changes)) : null, when);
  }

  /** The columns that the request could choose, of those that an update changed. */
  private static List<Column> written(Change change, Ask ask) {
    return change.table().columns().stream()
        .filter(column -> change.isUpdate() && change.touches(column.id))
        .filter(column -> column.role != Role.GENERATED && !column.isStamp())
        .filter(column -> !ask.ignored().contains(column))
        .toList();
  }

  /** Through JSON, a column is NULL in a table that lacks it. */
  private static Condition condition(Change example, Schema schema, Dice dice) {
    int bound = dice.between(1, Workload.LARGEST);
    var options =
        new ArrayList<>(
            List.of(
                new Condition(
                    "new.id <= " + bound,
                    change -> !change.isDelete() && change.after().number("id") <= bound),
                new Condition(
                    "old.id >= " + bound,
                    change -> !change.isInsert() && change.before().number("id") >= bound)));
    for (var column : example.table().columns()) {
      var name = column.name;
      boolean isKnown =
          schema.tables.stream()
              .flatMap(table -> table.columns().stream())
              .filter(each -> each.name.equals(name))
              .allMatch(each -> each.brokenAt == 0 && each.role != Role.GENERATED);
      if (isKnown && example.touches(column.id)) {
        options.add(
            new Condition(
                "to_jsonb(old) ->> '%s' <> to_jsonb(new) ->> '%1$s'".formatted(name),
                change -> {
                  var values = List.of(value(change.before(), name), value(change.after(), name));
                  return !values.contains(Row.NULL) && !values.get(0).equals(values.get(1));
                }));
        var value = value(example.after(), name);
        if (value.matches("v?\\d+")) {
          options.add(
              new Condition(
                  "to_jsonb(new) ->> '%s' = '%s'".formatted(name, value),
                  change -> value(change.after(), name).equals(value)));
        }
      }
    }
    return dice.pick(options);
  }

  private static String value(Row row, String name) {
    var id = row == null ? null : row.table().ids().get(name);
    return id == null ? Row.NULL : row.get(id);
  }

  private static Kind kindOf(Change change) {
    return change.isInsert() ? Kind.INSERT : change.isDelete() ? Kind.DELETE : Kind.UPDATE;
  }

  /** Whether any change to the table could pass. */
  boolean concerns(Table table) {
    return columns.isEmpty() || table.columns().stream().anyMatch(columns::contains);
  }

  boolean passes(Change change) {
    return passesButForCondition(change) && (when == null || when.holds().test(change));
  }

  boolean passesButForCondition(Change change) {
    return (only == null || only == kindOf(change))
        && (columns.isEmpty()
            || (change.isUpdate()
                && change.table().columns().stream()
                    .anyMatch(column -> columns.contains(column) && change.touches(column.id))));
  }

  /** Whether this cell of a change that passes goes back. */
  boolean takes(Table table, String cell) {
    return columns.isEmpty()
        || table.columns().stream()
            .anyMatch(column -> column.id.equals(cell) && columns.contains(column));
  }

  ChangeFilter filter(Schema schema) {
    var names = new ArrayList<String>();
    for (var table : schema.tables) {
      table.columns().stream()
          .filter(columns::contains)
          .forEach(column -> names.add(table + "." + column.name));
    }
    return new ChangeFilter(names, only, when == null ? null : when.sql());
  }
}
