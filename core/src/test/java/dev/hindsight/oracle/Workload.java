package dev.hindsight.oracle;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Makes up the application's statements. In a template each {@code #} is a small number, so that
 * keys and unique values meet often; every {@code @} is the same one; and {@code ;;} parts two
 * statements that succeed or fail together.
 */
final class Workload {
  static final int LARGEST = 5;

  /**
   * Tied to no other by a foreign key or a trigger. The twins of "tally" allow too many readings.
   */
  private static final List<String> TRUNCATED =
      List.of("item", "seat", "booking", "box", "event", "trace", "doc", "page", "login");

  private final Schema schema;
  private final Dice dice;
  private boolean hasWideUpdates;

  Workload(Schema schema, Dice dice) {
    this.schema = schema;
    this.dice = dice;
  }

  /**
   * Statements that succeed or fail together.
   *
   * @param truncated the table that they empty, or null
   */
  record Work(List<String> statements, Table truncated) {}

  Work next() {
    var table = dice.pick(schema.tables);
    if (hasWideUpdates && dice.oneIn(3)) {
      return new Work(wideUpdate(table), null);
    }
    int kind = dice.between(1, 20);
    return kind == 12 && TRUNCATED.contains(table.name)
        ? new Work(List.of("truncate " + table), table)
        : new Work(write(table, kind), null);
  }

  /** Makes a good part of the statements updates of several columns. */
  Workload withWideUpdates() {
    hasWideUpdates = true;
    return this;
  }

  private List<String> write(Table table, int kind) {
    if (kind <= 5 && !schema.statements.isEmpty()) {
      return fill(dice.pick(schema.statements));
    } else if (kind <= 10) {
      return insertInto(table);
    } else if (kind <= 12) {
      return fill("delete from %s where %s".formatted(table, dice.oneIn(5) ? "id < #" : "id = #"));
    }
    var column = dice.pick(written(table));
    var update = "update %s set %s = ".formatted(table, column.name);
    if (kind == 13 && !column.isText() && !column.sample.contains("range")) {
      return fill(
          "%1$s%2$s + 10 where id %% 10 = @;; %1$s%2$s - 10 where id %% 10 = @"
              .formatted(update, column.name));
    }
    var rows =
        column.id.equals("id") ? "id = #" : dice.pick(List.of("id = #", "id = #", "id <= #"));
    return fill(update + column.sample + " where " + rows);
  }

  private List<String> wideUpdate(Table table) {
    var columns = Stream.generate(() -> dice.pick(written(table))).limit(3).distinct().toList();
    return fill(
        "update %s set %s where id %s #"
            .formatted(
                table,
                columns.stream()
                    .map(each -> each.name + " = " + each.sample)
                    .collect(joining(", ")),
                columns.stream().anyMatch(each -> each.id.equals("id")) ? "=" : "<="));
  }

  List<String> insertInto(Table table) {
    var columns = written(table);
    return fill(
        "insert into %s (%s) values (%s)"
            .formatted(
                table,
                columns.stream().map(column -> column.name).collect(joining(", ")),
                columns.stream().map(column -> column.sample).collect(joining(", "))));
  }

  private static List<Column> written(Table table) {
    return table.columns().stream().filter(column -> column.sample != null).toList();
  }

  private List<String> fill(String template) {
    return List.of(
        Pattern.compile("#")
            .matcher(template.replace("@", "" + dice.between(1, LARGEST)))
            .replaceAll(found -> "" + dice.between(1, LARGEST))
            .split(";; ", -1));
  }
}
