package dev.hindsight.oracle;

import static dev.hindsight.oracle.Change.EXISTENCE;

import dev.hindsight.oracle.Column.Role;
import dev.hindsight.oracle.Conflict.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Takes each selected row back, cell by cell, and finds who else has changed those cells. */
final class Reversal {
  final Map<Integer, Target> targets = new TreeMap<>();
  final List<Conflict> conflicts = new ArrayList<>();

  /** Pairs of rows that may be one row that moved, and are skipped together. */
  final List<Move> ties = new ArrayList<>();

  private final Timeline timeline;
  private final Readings readings;

  /** One cell's selected changes, and the others' changes after the first of them. */
  private record Cell(String id, List<Change> selected, List<Change> others) {
    Change first() {
      return selected.get(0);
    }

    Change last() {
      return selected.get(selected.size() - 1);
    }

    boolean cancelsOut() {
      int last = last().index();
      return Timeline.cancelOut(selected, id)
          && others.stream().allMatch(each -> each.index() > last);
    }
  }

  Reversal(Timeline timeline, Readings readings) {
    this.timeline = timeline;
    this.readings = readings;
    timeline.selected().stream().map(Change::row).distinct().forEach(this::reverse);
    Move.among(timeline.changes).forEach(this::consider);
  }

  private Map<String, Cell> cells(int row, Table table) {
    var cells = new LinkedHashMap<String, Cell>();
    addCell(cells, row, EXISTENCE, false);
    for (var column : table.columns()) {
      if (column.role != Role.GENERATED && !timeline.ask.ignored().contains(column)) {
        addCell(cells, row, column.id, column.isStamp());
      }
    }
    return cells;
  }

  private void addCell(Map<String, Cell> cells, int row, String id, boolean isStamp) {
    var selected =
        timeline.changesOf(row).stream()
            .filter(change -> timeline.isSelected(change, id) && change.touches(id))
            .toList();
    if (!selected.isEmpty()) {
      int first = selected.get(0).index();
      var others =
          timeline.standing(row, id, isStamp, first).stream()
              .filter(change -> change.index() > first && !timeline.isSelected(change, id))
              .toList();
      cells.put(id, new Cell(id, selected, others));
    }
  }

  private void reverse(int row) {
    var table = timeline.changesOf(row).get(0).table();
    var cells = cells(row, table);
    var existence = cells.get(EXISTENCE);
    if (table.isPartitioned()
        && table.rotatedAt.containsKey(timeline.changesOf(row).get(0).image().number(Table.ZONE))) {
      conflicts.add(new Conflict(row, "partition left", Kind.FIRM, List.of()));
    }
    if (cells.values().stream().allMatch(cell -> isIdle(cell, table))) {
      return;
    }
    if (existence == null
        || (!existence.first().isInsert()
            && existence.cancelsOut()
            && readings.takes(Latitude.REPLACED_ROW))) {
      cells.values().removeIf(cell -> isIdle(cell, table));
    }
    if (existence != null && existence.first().isInsert()) {
      boolean isUpdatedAfter =
          cells.values().stream().anyMatch(cell -> cell.last().index() > existence.last().index());
      if ((existence.cancelsOut() && !isUpdatedAfter) || !timeline.now.containsKey(row)) {
        return;
      }
      targets.put(row, new Target(table, null, cells.keySet()));
    } else {
      targets.put(row, new Target(table, restored(row, table, cells), cells.keySet()));
      if (existence != null && table.hasKey()) {
        conflict(row, "key reused", Kind.SOFT, reuses(existence.first()));
      }
    }
    var others = cells.values().stream().flatMap(cell -> cell.others().stream()).toList();
    conflict(row, "changed since", Kind.SOFT, others);
  }

  private boolean isIdle(Cell cell, Table table) {
    return cell.cancelsOut()
        && (cell.first().isInsert()
            || table.columns().stream()
                .noneMatch(column -> column.id.equals(cell.id()) && !isKnown(column, cell.first()))
            || !readings.takes(Latitude.CANCELLED_BEFORE_BREAK));
  }

  /** The row as it is, or as it last was, with the old values of these cells. */
  private Row restored(int row, Table table, Map<String, Cell> cells) {
    var changes = timeline.changesOf(row);
    var now = timeline.now.get(row);
    var values = new LinkedHashMap<String, String>();
    for (var column : table.columns()) {
      var cell = cells.get(column.id);
      if (cell == null && now != null) {
        values.put(column.id, now.get(column.id));
      } else {
        // An ignored column of a restored row gets its old value too.
        var source =
            changes.stream()
                .filter(
                    change -> timeline.isSelected(change, column.id) && change.touches(column.id))
                .filter(
                    change ->
                        cell != null
                            || change.isDelete()
                            || (cells.containsKey(EXISTENCE) && isKnown(column, change)))
                .findFirst()
                .filter(change -> cell != null || timeline.ask.ignored().contains(column))
                .orElse(changes.get(changes.size() - 1));
        // The last change of a row that left with its partition can be its insert.
        values.put(
            column.id,
            isKnown(column, source)
                ? source.images().get(0).get(column.id)
                : timeline.ask.supplied().getOrDefault(column, column.earlierValue()));
      }
    }
    return new Row(table, values);
  }

  private boolean isKnown(Column column, Change source) {
    int start = timeline.history.commits.get(source.commit() - 1).lastStep();
    return column.isKnownAt(source.step())
        && (column.brokenAt <= start || !readings.takes(Latitude.WHOLE_TRANSACTION_BROKEN));
  }

  /** Other rows that others have inserted under the key of a deleted one. */
  private List<Change> reuses(Change delete) {
    return timeline.changes.stream()
        .filter(
            change ->
                change.isInsert()
                    && change.row() != delete.row()
                    && change.after().hasKeyOf(delete.before())
                    && isOthers(change, delete.index()))
        .filter(
            change ->
                timeline.history.commits.get(change.commit()).entry() == null
                    || timeline.now.containsKey(change.row())
                    || !readings.takes(Latitude.KEY_FREE_AGAIN))
        .toList();
  }

  /** Whether an insert or a delete comes after this index, is not selected, and counts. */
  private boolean isOthers(Change change, int after) {
    return change.index() > after
        && !timeline.isSelected(change)
        && timeline.standing(change.row(), EXISTENCE, false, after).contains(change);
  }

  private void consider(Move move) {
    var kind = move.isFirm() ? Kind.FIRM : Kind.SOFT;
    boolean isDeleteSelected = timeline.isSelected(move.delete());
    boolean isInsertSelected = timeline.isSelected(move.insert());
    if (isDeleteSelected && isInsertSelected) {
      ties.add(move);
    } else if (isDeleteSelected || isInsertSelected) {
      var own = isDeleteSelected ? move.delete() : move.insert();
      var other = isDeleteSelected ? move.insert() : move.delete();
      conflict(own.row(), "half a move", kind, List.of(other));
    } else if (timeline.wouldChoose(move)) {
      conflicts.add(new Conflict(move.delete().row(), "updated by a move", kind, List.of()));
    } else {
      int row = move.delete().row();
      var cells = cells(row, move.delete().table()).values();
      if (cells.stream()
          .anyMatch(cell -> !cell.cancelsOut() && isOthers(move.delete(), cell.first().index()))) {
        targets.putIfAbsent(row, new Target(move.delete().table(), null, Set.of()));
        conflict(row, "moved since", kind, List.of(move.delete()));
      }
    }
  }

  private void conflict(int row, String reason, Kind kind, List<Change> causes) {
    if (!causes.isEmpty()) {
      conflicts.add(new Conflict(row, reason, kind, causes));
    }
  }
}
