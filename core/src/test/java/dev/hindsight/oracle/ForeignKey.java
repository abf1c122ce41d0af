package dev.hindsight.oracle;

import dev.hindsight.oracle.Conflict.Kind;
import java.util.ArrayList;
import java.util.List;

/**
 * A foreign key. Its action on delete makes no difference to an undo, which never lets it reach a
 * row outside the plan.
 *
 * @param actsOnDelete whether it is ON DELETE CASCADE or SET NULL
 * @param follows whether it is ON UPDATE CASCADE
 */
record ForeignKey(
    Table child, String column, Table parent, String key, boolean actsOnDelete, boolean follows)
    implements Rule {

  /** Whether the key made the later change because of the earlier one. */
  boolean links(Change earlier, Change later) {
    return earlier.table() == parent
        && later.table() == child
        && (earlier.isDelete() ? actsOnDelete : earlier.isUpdate() && follows)
        && !later.isInsert()
        && earlier.touches(key)
        && later.touches(column)
        && earlier.before().get(key).equals(later.before().get(column));
  }

  /** A child that the undo says nothing about stays with its parent, under the parent's old key. */
  @Override
  public void complete(Draft draft) {
    draft
        .rowsOf(child)
        .forEach(
            (id, row) -> {
              var holder = holderNow(draft, row);
              if (follows
                  && holder != null
                  && draft.rows.containsKey(holder)
                  && !draft.places(id, column)) {
                draft.rows.put(id, row.with(column, draft.rows.get(holder).get(key)));
              }
            });
  }

  private Integer holderNow(Draft draft, Row referring) {
    return draft.now.keySet().stream()
        .filter(id -> isParent(draft.now.get(id), referring))
        .findFirst()
        .orElse(null);
  }

  private boolean isParent(Row candidate, Row referring) {
    return candidate != null
        && candidate.table() == parent
        && candidate.get(key).equals(referring.get(column));
  }

  @Override
  public List<Conflict> check(Draft draft) {
    var conflicts = new ArrayList<Conflict>();
    draft
        .rowsOf(child)
        .forEach(
            (id, row) -> {
              if (row.isNull(column)) {
                return;
              }
              if (draft.writes(id, List.of(column))) {
                checkWritten(draft, id, row, conflicts);
              } else {
                checkStaying(draft, id, row, conflicts);
              }
            });
    return conflicts;
  }

  private void checkWritten(Draft draft, int id, Row row, List<Conflict> conflicts) {
    boolean isFound = draft.rows.values().stream().anyMatch(each -> isParent(each, row));
    // Its own parent did not come back, and the row that has the key is a stranger.
    boolean isStranger =
        draft.skipped.keySet().stream().anyMatch(each -> isKeptFrom(draft, each, row));
    if (isFound && !isStranger) {
      return;
    }
    var holder = holderNow(draft, row);
    boolean isLeaving = !isFound && holder != null && draft.targets.containsKey(holder);
    var causes = causes(draft, id, row);
    if (!isLeaving || draft.givesWay(id, holder)) {
      conflicts.add(new Conflict(id, "missing parent", Kind.FIRM, causes));
    }
    if (isLeaving && draft.givesWay(holder, id)) {
      conflicts.add(new Conflict(holder, "children", Kind.FIRM, causes));
    }
  }

  private boolean isKeptFrom(Draft draft, int skipped, Row referring) {
    var target = draft.skipped.get(skipped);
    return target.cells().contains(key)
        && isParent(target.row(), referring)
        && (target.cells().contains(Change.EXISTENCE)
            || !isParent(draft.now.get(skipped), referring));
  }

  private void checkStaying(Draft draft, int id, Row row, List<Conflict> conflicts) {
    var holder = holderNow(draft, draft.now.get(id));
    boolean isKept =
        draft.places(id, column)
            ? draft.rows.values().stream().anyMatch(each -> isParent(each, row))
            : isParent(draft.rows.get(holder), row);
    if (!isKept) {
      conflicts.add(new Conflict(holder, "children", Kind.FIRM, causes(draft, id, row)));
    }
  }

  /** What made the child refer to that key, or took the key away. */
  private List<Change> causes(Draft draft, int id, Row row) {
    return draft.causes(
        change ->
            change.row() == id
                ? change.touches(column)
                : change.touches(key) && isParent(change.before(), row));
  }
}
