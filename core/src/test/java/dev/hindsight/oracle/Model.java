package dev.hindsight.oracle;

import static java.util.stream.Collectors.toSet;

import dev.hindsight.oracle.Conflict.Kind;
import dev.hindsight.oracle.Prediction.Verdict;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Selection;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Predicts one request, under one reading of the rules. This is where the conflict modes differ.
 */
final class Model {
  private final History history;
  private final Ask ask;
  private final Set<String> suspects;
  private final Readings readings;

  private final Set<Integer> addedCommits = new HashSet<>();
  private final Set<Integer> skipped = new HashSet<>();
  private final List<Conflict> passed = new ArrayList<>();
  private Timeline timeline;
  private Reversal reversal;

  /** Whether all that a preview can see has been dealt with. */
  private boolean isPreviewClean;

  private Model(History history, Ask ask, Set<String> suspects, Readings readings) {
    this.suspects = suspects;
    this.history = history;
    this.ask = ask;
    this.readings = readings;
  }

  /** The suspects are for {@link Latitude#UNTRIED}, each as a table's name and a row's key. */
  static Prediction predict(History history, Ask ask, Set<String> suspects, Readings readings) {
    return new Model(history, ask, suspects, readings).predict();
  }

  private Prediction predict() {
    while (true) {
      timeline = new Timeline(history, ask, addedCommits, readings);
      if (crossesBreak() || asksOnlyForRotation()) {
        return Prediction.unchanged(Verdict.BREAK, history, List.of());
      }
      reversal = new Reversal(timeline, readings);
      var draft = new Draft(timeline, reversal, skipped, readings);
      var conflicts = open(draft);
      if (lacksValues(conflicts)) {
        return Prediction.unchanged(Verdict.NOT_UNDOABLE, history, conflicts);
      }
      if (conflicts.isEmpty()) {
        return applied(draft);
      }
      passed.addAll(conflicts);
      if (!getPast(conflicts)) {
        return Prediction.unchanged(
            isPreviewClean ? Verdict.BLOCKED_BY_TRIGGER : Verdict.BLOCKED, history, conflicts);
      }
    }
  }

  private boolean crossesBreak() {
    int start = history.commits.get(timeline.firstCommit() - 1).lastStep();
    return history.schema.tables.stream()
        .filter(table -> table.brokenAt > start && !ask.ignoredTables().contains(table))
        .anyMatch(
            table ->
                (ask.tables().contains(table) && ask.choice().concerns(table))
                    || table.breaks.stream().anyMatch(step -> isInWholeCommit(step, table))
                    || history.changesOf(table).stream().anyMatch(this::isCovered));
  }

  /** Whether it names transactions that did nothing to a table but take a partition away. */
  private boolean asksOnlyForRotation() {
    return ask.selection() instanceof Selection.Transactions
        && history.schema.tables.stream()
            .filter(table -> !ask.ignoredTables().contains(table))
            .filter(
                table ->
                    history.changesOf(table).stream()
                        .noneMatch(change -> timeline.commits.contains(change.commit())))
            .anyMatch(
                table ->
                    table.rotatedAt.values().stream()
                        .anyMatch(
                            step ->
                                isInWholeCommit(step, table)
                                    || (ask.tables().contains(table)
                                        && ask.choice().concerns(table)
                                        && ask.commits().contains(commitOf(step)))));
  }

  private int commitOf(int step) {
    return history.commits.stream()
        .filter(each -> each.lastStep() >= step)
        .findFirst()
        .orElseThrow()
        .number();
  }

  /**
   * Whether the step is in a transaction of which all tables are undone, as far as this one goes.
   */
  private boolean isInWholeCommit(int step, Table table) {
    int commit = commitOf(step);
    return addedCommits.contains(commit) || isReadUnnamed(table, commit);
  }

  private boolean isReadUnnamed(Table table, int commit) {
    return ask.tables().isEmpty() && ask.commits().contains(commit) && ask.choice().concerns(table);
  }

  /** Whether the request has to read the change, if only to test its condition. */
  private boolean isCovered(Change change) {
    return timeline.isSelected(change) || isReadUnnamed(change.table(), change.commit());
  }

  /** The conflicts to deal with next: history's, then the constraints', then the triggers'. */
  private List<Conflict> open(Draft draft) {
    var conflicts = new ArrayList<Conflict>();
    for (var conflict : reversal.conflicts) {
      if (ask.mode() == OnConflict.OVERWRITE && conflict.kind() == Kind.SOFT) {
        passed.add(conflict);
      } else if (!skipped.contains(conflict.row())) {
        conflicts.add(conflict);
      }
    }
    for (var move : reversal.ties) {
      var rows = List.of(move.delete().row(), move.insert().row());
      if (rows.stream().anyMatch(skipped::contains)) {
        rows.stream()
            .filter(row -> !skipped.contains(row))
            .forEach(row -> conflicts.add(new Conflict(row, "other half", Kind.FIRM, List.of())));
      }
    }
    var ruled = draft.conflicts();
    var foreseen = ruled.stream().filter(conflict -> conflict.kind() != Kind.LATE).toList();
    if (conflicts.isEmpty()) {
      conflicts.addAll(foreseen);
    }
    if (conflicts.isEmpty()) {
      isPreviewClean = true;
      conflicts.addAll(ruled);
      conflicts.addAll(suspected(draft));
    }
    return conflicts;
  }

  private List<Conflict> suspected(Draft draft) {
    boolean isAnyLeft =
        timeline.changes.stream()
            .filter(change -> timeline.commits.contains(change.commit()))
            .filter(change -> !timeline.isWhollySelected(change) || skipped.contains(change.row()))
            .anyMatch(change -> TriggerRules.writesElsewhere(history.schema, change.table()));
    if (suspects.isEmpty() || !isAnyLeft || !readings.takes(Latitude.UNTRIED)) {
      return List.of();
    }
    return draft.targets.keySet().stream()
        .filter(id -> suspects.contains(draft.now.getOrDefault(id, draft.rows.get(id)).label()))
        .map(id -> new Conflict(id, "untried", Kind.LATE, List.of()))
        .toList();
  }

  private boolean lacksValues(List<Conflict> conflicts) {
    return reversal.targets.entrySet().stream()
            .anyMatch(each -> each.getValue().lacksValues() && !skipped.contains(each.getKey()))
        && (conflicts.isEmpty()
            || readings.choose(Latitude.MISSING_IN_CONFLICT, addedCommits.size(), 2) == 0);
  }

  /** Skips the rows or adds their causes, and says whether that changed anything. */
  private boolean getPast(List<Conflict> conflicts) {
    return switch (ask.mode()) {
      case ABORT, OVERWRITE -> false;
      case SKIP -> skipped.addAll(conflicts.stream().map(Conflict::row).toList());
      case CASCADE ->
          addedCommits.addAll(
              conflicts.stream()
                  .flatMap(conflict -> conflict.causes().stream())
                  .map(Change::commit)
                  .toList());
    };
  }

  private Prediction applied(Draft draft) {
    var rows = new TreeMap<>(draft.rows);
    var written = new TreeMap<Integer, Row>();
    var stamped = new TreeSet<String>();
    draft.targets.forEach(
        (id, target) -> {
          var now = draft.now.get(id);
          var row = draft.rows.get(id);
          written.put(timeline.twins.original(id), row);
          if (row != null) {
            rows.put(id, Stamps.expect(now, target, row));
          }
          if (row != null
              && now != null
              && !target.cells().contains(Change.EXISTENCE)
              && Stamps.isUpdated(now, row)) {
            target.table().columns().stream()
                .filter(column -> column.isStamp() && target.cells().contains(column.id))
                .forEach(column -> stamped.add(target.table() + "." + column.name));
          }
        });
    var takenBack =
        timeline.selected().stream()
            .filter(change -> !skipped.contains(change.row()))
            .map(Change::index)
            .collect(toSet());
    return new Prediction(
        Verdict.APPLIED, List.copyOf(rows.values()), passed, takenBack, written, stamped);
  }
}
