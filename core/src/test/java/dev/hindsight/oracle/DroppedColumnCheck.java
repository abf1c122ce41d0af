package dev.hindsight.oracle;

import dev.hindsight.oracle.Column.Role;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import dev.hindsight.undo.Undo;
import java.util.List;
import java.util.Map;

/**
 * Drops a column, lets the application go on, and undoes the drop. A row gets its value back unless
 * it has been deleted or has been given a new one, and nothing else changes. The model does not
 * follow that undo, so only a new history can come after this.
 */
record DroppedColumnCheck(Application application, Undo undo, Dice dice, Tally tally) {
  static final List<String> KINDS = List.of("returned", "added again");

  void check() {
    var history = application.history;
    var tables =
        history.schema.tables.stream().filter(each -> !each.columns(Role.FREE).isEmpty()).toList();
    if (tables.isEmpty()) {
      return;
    }
    var table = dice.pick(tables);
    var column = dice.pick(table.columns(Role.FREE));
    var before = Map.copyOf(history.rows);
    var drop = application.dropColumn(table, column);
    // Without a key, nobody can say which of two like rows a later change met.
    for (int left = table.hasKey() ? dice.between(0, 3) : 0; left > 0; left--) {
      application.transact(false);
    }
    var heir = dice.oneIn(2) ? column : application.addAgain(table, column);
    if (heir != column && table.hasKey()) {
      application.transact(false);
    }

    var request =
        Request.of(new Selection.Transactions(List.of(drop.xid()), List.of()))
            .onConflict(OnConflict.SKIP);
    undo.apply(request, undo.preview(request).hash());
    application.recordUnfollowed(Script.hindsight(request.command() + " --apply", history));
    heir.isDropped = false;
    var expected =
        history.rows.entrySet().stream()
            .map(
                each -> {
                  var row = each.getValue();
                  if (row.table() != table) {
                    return row;
                  }
                  boolean isDisturbed =
                      history.changes.stream()
                          .filter(change -> change.row() == each.getKey())
                          .filter(change -> change.commit() > drop.number())
                          .anyMatch(
                              change ->
                                  heir == column ? !change.isUpdate() : change.touches(heir.id));
                  var kept = heir == column ? Row.NULL : row.get(heir.id);
                  return row.with(
                      heir.id, isDisturbed ? kept : before.get(each.getKey()).get(column.id));
                })
            .toList();
    Disagreement.unless(
        Difference.between(expected, application.rows()), request.command() + " --apply", history);
    tally.count("dropped column", KINDS.get(heir == column ? 0 : 1));
  }
}
