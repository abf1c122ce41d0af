package dev.hindsight.oracle;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** History as one request sees it: which changes are selected, and which others count. */
final class Timeline {
  final History history;
  final Ask ask;
  final Twins twins;
  final List<Change> changes;
  final Map<Integer, Row> now = new TreeMap<>();

  /** The selected transactions, and those that a cascade has added. */
  final Set<Integer> commits = new HashSet<>();

  private final Readings readings;
  private final List<Commit> entries;
  private final Set<Integer> selected = new HashSet<>();

  /** Those of the selected changes that go back only in the chosen columns. */
  private final Set<Integer> partial = new HashSet<>();

  /** The rows that the request names, whichever of their changes it chooses. */
  private final Set<Integer> picked = new HashSet<>();

  private final Map<Integer, List<Change>> byRow = new TreeMap<>();

  /**
   * Reads the history for a request.
   *
   * @param whole the transactions that a cascade has added
   */
  Timeline(History history, Ask ask, Set<Integer> whole, Readings readings) {
    this.history = history;
    this.ask = ask;
    this.readings = readings;
    commits.addAll(ask.commits());
    commits.addAll(whole);
    twins = new Twins(history, commits, readings);
    changes = twins.changes;
    history.rows.forEach((id, row) -> now.put(twins.alias(id), row));
    changes.forEach(
        change -> byRow.computeIfAbsent(change.row(), id -> new ArrayList<>()).add(change));
    select(whole);
    entries = new ArrayList<>(history.entries());
    Collections.reverse(entries);
  }

  /**
   * Selects the changes of the rows that the request names, and what foreign keys did because of
   * them.
   */
  private void select(Set<Integer> whole) {
    var candidates =
        changes.stream()
            .filter(
                each ->
                    commits.contains(each.commit()) && !ask.ignoredTables().contains(each.table()))
            .toList();
    var followers = new HashSet<Change>();
    var kin = ask.breadth().takesChildren() ? new Kin(history, changes, ask) : null;
    candidates.stream()
        .filter(kin == null ? this::isNamed : kin::includes)
        .forEach(change -> picked.add(change.row()));
    for (int size = -1; size != selected.size(); ) {
      size = selected.size();
      for (var change : candidates) {
        if (whole.contains(change.commit())) {
          selected.add(change.index());
        } else if (followers.contains(change)
            || ((kin == null ? picked.contains(change.row()) : kin.includes(change))
                && passes(change))) {
          selected.add(change.index());
          if (!followers.contains(change)) {
            partial.add(change.index());
          }
          followers.addAll(followers(change));
        }
      }
    }
  }

  /** The condition on changes is for the named tables, and not for their children. */
  private boolean passes(Change change) {
    return ask.names(change.table())
        ? ask.choice().passes(change)
        : ask.choice().passesButForCondition(change);
  }

  private boolean isNamed(Change change) {
    return ask.commits().contains(change.commit())
        && (ask.tables().isEmpty() || ask.tables().contains(change.table()))
        && (ask.where() == null || change.images().stream().anyMatch(ask.where().holds()));
  }

  /** The next change of each row that referred to the key which this change gave up. */
  private List<Change> followers(Change parent) {
    var followers = new ArrayList<Change>();
    for (var key : history.schema.rules(ForeignKey.class)) {
      var seen = new HashSet<Integer>();
      for (var later : changes.subList(parent.index() + 1, changes.size())) {
        if (later.step() == parent.step()
            && isSelected(parent, key.key())
            && later.touches(key.column())
            && seen.add(later.row())
            && key.links(parent, later)) {
          followers.add(later);
        }
      }
    }
    return followers;
  }

  int firstCommit() {
    return Collections.min(commits);
  }

  boolean isSelected(Change change) {
    return selected.contains(change.index());
  }

  boolean isSelected(Change change, String cell) {
    return isSelected(change)
        && (!partial.contains(change.index()) || ask.choice().takes(change.table(), cell));
  }

  /** Whether all that it changed goes back. */
  boolean isWhollySelected(Change change) {
    return isSelected(change)
        && change.table().columns().stream()
            .filter(column -> column.role != Column.Role.GENERATED && change.touches(column.id))
            .allMatch(column -> isSelected(change, column.id));
  }

  /** Whether the request would choose the move if it were an update. */
  boolean wouldChoose(Move move) {
    var delete = move.delete();
    return ask.commits().contains(delete.commit())
        && (picked.contains(delete.row()) || picked.contains(move.insert().row()))
        && ask.choice()
            .passes(
                new Change(
                    delete.index(),
                    delete.commit(),
                    delete.step(),
                    delete.row(),
                    delete.before(),
                    move.insert().after(),
                    false));
  }

  List<Change> selected() {
    return changes.stream().filter(this::isSelected).toList();
  }

  List<Change> changesOf(int row) {
    return byRow.getOrDefault(row, List.of());
  }

  /**
   * Takes from a cell's changes those that count as never having happened: what a journal entry
   * took back, with the entry's own writes, if those left the cell as it was. The latest entry goes
   * first, since it may have taken back an earlier one.
   *
   * @param from the index from which changes can be dropped
   */
  List<Change> standing(int row, String cell, boolean isStamp, int from) {
    var standing = new ArrayList<>(changesOf(row));
    standing.removeIf(change -> !change.touches(cell));
    for (var entry : entries) {
      var group =
          standing.stream()
              .filter(
                  change ->
                      change.index() >= from
                          && (change.commit() == entry.number()
                              || entry.entry().takenBack().contains(change.index())))
              .toList();
      if (isWritten(entry, row, group)
          && group.get(0).commit() != entry.number()
          && standing
              .subList(
                  standing.indexOf(group.get(0)), standing.indexOf(group.get(group.size() - 1)) + 1)
              .stream()
              .noneMatch(change -> isSelected(change, cell))
          && (isStamp || cancelOut(group, cell))
          && !(leftSome(entry, standing) && readings.takes(Latitude.TAKEN_IN_PART))) {
        // An update cannot take back a delete alone: someone else has put the row there.
        boolean isDeleteLeft =
            group.stream().noneMatch(Change::isInsert) && group.get(group.size() - 1).isUpdate();
        standing.removeIf(change -> group.contains(change) && !(isDeleteLeft && change.isDelete()));
      }
    }
    return standing;
  }

  /** Whether any of these changes stays though the entry took back others of its transaction. */
  private boolean leftSome(Commit entry, List<Change> some) {
    var takenBack = entry.entry().takenBack();
    return some.stream()
        .filter(change -> !takenBack.contains(change.index()))
        .anyMatch(
            change ->
                takenBack.stream()
                    .anyMatch(index -> changes.get(index).commit() == change.commit()));
  }

  /** An entry shows what it took back by writing the cell, or the row if that had been replaced. */
  private boolean isWritten(Commit entry, int row, List<Change> group) {
    boolean isReplaced = !group.isEmpty() && !group.get(0).isUpdate();
    return group.stream().anyMatch(change -> change.commit() == entry.number())
        || (isReplaced
            && changesOf(row).stream()
                .filter(change -> change.commit() == entry.number() && change.isUpdate())
                .anyMatch(
                    change ->
                        entries.stream()
                            .noneMatch(
                                later -> later.entry().takenBack().contains(change.index()))));
  }

  /** Whether the last of these changes left the cell as the first found it. */
  static boolean cancelOut(List<Change> changes, String cell) {
    var first = changes.get(0);
    var last = changes.get(changes.size() - 1);
    boolean isRewrittenBetween =
        !first.isInsert()
            && first.table().columns().stream()
                .anyMatch(
                    column ->
                        column.id.equals(cell)
                            && first.step() < column.brokenAt
                            && column.brokenAt < last.step());
    return !isRewrittenBetween && first.valueBefore(cell).equals(last.valueAfter(cell));
  }
}
