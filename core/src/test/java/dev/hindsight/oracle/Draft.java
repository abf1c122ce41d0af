package dev.hindsight.oracle;

import dev.hindsight.undo.OnConflict;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/** The tables as they would be if all planned rows but the skipped ones went back. */
final class Draft {
  final Map<Integer, Row> now;
  final Map<Integer, Row> rows;
  final Map<Integer, Target> targets = new TreeMap<>();
  final Map<Integer, Target> skipped = new TreeMap<>();

  private final Timeline timeline;
  private final Set<Integer> skippedRows;
  private final Readings readings;

  Draft(Timeline timeline, Reversal reversal, Set<Integer> skippedRows, Readings readings) {
    this.timeline = timeline;
    this.skippedRows = skippedRows;
    this.readings = readings;
    now = timeline.now;
    rows = new TreeMap<>(now);
    reversal.targets.forEach(
        (id, target) -> {
          if (skippedRows.contains(id)) {
            skipped.put(id, target);
          } else if (target.row() != null || now.containsKey(id)) {
            targets.put(id, target);
            rows.compute(id, (unused, row) -> target.row());
          }
        });
    timeline.history.schema.rules.forEach(rule -> rule.complete(this));
  }

  List<Conflict> conflicts() {
    return timeline.history.schema.rules.stream()
        .flatMap(rule -> rule.check(this).stream())
        .toList();
  }

  Map<Integer, Row> rowsOf(Table table) {
    var found = new TreeMap<>(rows);
    found.values().removeIf(row -> row.table() != table);
    return found;
  }

  /** Whether the undo inserts the row, or gives one of these columns another value. */
  boolean writes(int id, List<String> columns) {
    var target = targets.get(id);
    var present = now.get(id);
    return target != null
        && (present == null
            || columns.stream()
                .anyMatch(
                    column ->
                        !rows.get(id).get(column).equals(present.get(column))
                            && (target.cells().contains(column)
                                || !isForeignKey(target.table(), column))));
  }

  private boolean isForeignKey(Table table, String column) {
    return timeline.history.schema.rules(ForeignKey.class).stream()
        .anyMatch(key -> key.child() == table && key.column().equals(column));
  }

  /** Whether the selection says what the cell is to hold, even if it is what it holds now. */
  boolean places(int id, String column) {
    if (skippedRows.contains(id)) {
      return false;
    }
    var changes = timeline.standing(id, column, false, -1);
    return (targets.containsKey(id) && targets.get(id).cells().contains(column))
        || (!changes.isEmpty() && timeline.isSelected(changes.get(changes.size() - 1), column));
  }

  /** Whether the row conflicts because a selected transaction's change to the cell stays. */
  boolean goesPartOfTheWay(int id, String cell) {
    return timeline.changesOf(id).stream()
            .filter(change -> timeline.commits.contains(change.commit()))
            .anyMatch(change -> change.touches(cell) && !timeline.isSelected(change, cell))
        && readings.choose(Latitude.PART_OF_THE_WAY, id, 2) == 1;
  }

  /** Whether the request takes back some of what the change did to these cells, and leaves some. */
  boolean splits(Change change, List<String> cells) {
    return cells.stream()
            .filter(change::touches)
            .map(cell -> timeline.isSelected(change, cell))
            .distinct()
            .count()
        > 1;
  }

  /** Of two planned rows that cannot both go back, whether the first conflicts. */
  boolean givesWay(int one, int other) {
    var pair = List.of(Math.min(one, other), Math.max(one, other));
    int winner = readings.choose(Latitude.RIVALS, pair, 3);
    return winner == 0 || pair.get(winner - 1) == other;
  }

  /** What a cascade blames for a broken constraint: the latest unselected change of this kind. */
  List<Change> causes(Predicate<Change> kind) {
    var found =
        timeline.changes.stream()
            .filter(kind)
            .filter(change -> !timeline.isWhollySelected(change))
            .toList();
    var since = found.stream().filter(change -> change.commit() >= timeline.firstCommit()).toList();
    if (since.size() > 1
        && timeline.ask.mode() == OnConflict.CASCADE
        && readings.takes(Latitude.EVERY_CAUSE)) {
      return since;
    }
    return found.isEmpty() ? found : List.of(found.get(found.size() - 1));
  }

  /** Whether a selected transaction wrote the row, be it part of the request or not. */
  boolean isWrittenBySelection(int id) {
    return timeline.changesOf(id).stream()
        .anyMatch(each -> timeline.commits.contains(each.commit()));
  }
}
