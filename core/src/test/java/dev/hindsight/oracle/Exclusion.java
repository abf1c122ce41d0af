package dev.hindsight.oracle;

import dev.hindsight.oracle.Conflict.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;

/**
 * A unique or exclusion constraint: no two rows may clash.
 *
 * @param inputs the columns from which the constrained ones are generated, if they are
 */
record Exclusion(
    Table table,
    String name,
    List<String> columns,
    List<String> inputs,
    BiPredicate<Row, Row> clashes)
    implements Rule {

  static Exclusion unique(Table table, String... columns) {
    var all = List.of(columns);
    return new Exclusion(
        table,
        "unique",
        all,
        List.of(),
        (one, other) ->
            all.stream()
                .allMatch(
                    column -> !one.isNull(column) && one.get(column).equals(other.get(column))));
  }

  static Exclusion overlap(Table table, String column) {
    return new Exclusion(
        table,
        "exclusion",
        List.of(column),
        List.of(),
        (one, other) ->
            bound(one.get(column), 0) < bound(other.get(column), 1)
                && bound(other.get(column), 0) < bound(one.get(column), 1));
  }

  Exclusion generatedFrom(String... sources) {
    return new Exclusion(table, name, columns, List.of(sources), clashes);
  }

  private static int bound(String range, int side) {
    return Integer.parseInt(range.substring(1, range.length() - 1).split(",", -1)[side]);
  }

  @Override
  public List<Conflict> check(Draft draft) {
    var conflicts = new ArrayList<Conflict>();
    var rows = draft.rowsOf(table);
    for (int one : rows.keySet()) {
      for (int other : rows.keySet()) {
        if (one != other
            && draft.writes(one, columns)
            && clashes.test(rows.get(one), rows.get(other))
            && (!draft.writes(other, columns) || draft.givesWay(one, other))) {
          conflicts.add(new Conflict(one, name, Kind.FIRM, causes(draft, one, other)));
        }
      }
    }
    return conflicts;
  }

  private List<Change> causes(Draft draft, int one, int other) {
    return draft.causes(
        change ->
            (change.row() == one || change.row() == other)
                && (columns.stream().anyMatch(change::touches) || draft.splits(change, inputs)));
  }
}
