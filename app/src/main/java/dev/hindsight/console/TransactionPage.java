package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.history.ChangedValue;
import dev.hindsight.history.Column;
import dev.hindsight.history.Diff;
import dev.hindsight.history.Log;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One transaction, with the rows that it changed in one of its tables.
 *
 * @param instance null if it changed no rows, and the diff with it
 * @param columns those that the table had then
 */
public record TransactionPage(
    Log.Entry entry,
    List<Instance> instances,
    @Nullable Instance instance,
    @Nullable Diff diff,
    List<Column> columns,
    List<Change> changes)
    implements PageModel {

  /**
   * One row's change.
   *
   * @param cells in the order of the columns; one that was not changed has only an after
   */
  public record Change(String kind, Query timeline, List<Cell> cells) {}

  /** A cell, which only an update can have changed. */
  public record Cell(boolean isKey, boolean isChanged, ChangedCell shown) {}

  static PageModel load(Visit visit) {
    var query = visit.query;
    var entry = Log.at(visit.session, visit.instances(), visit.lsn(query.text("lsn"))).orElse(null);
    if (entry == null) {
      return ProblemPage.missing(
          "There is no such transaction in the history that your role may read.",
          "It may be past retention.");
    }
    var instance =
        query.has("table")
            ? visit.instance(query.text("table"))
            : entry.tables().stream()
                .max(Comparator.comparingLong(Log.Counts::rows))
                .map(Log.Counts::instance)
                .orElse(null);
    if (instance == null) {
      return new TransactionPage(entry, visit.instances(), null, null, List.of(), List.of());
    }
    var diff =
        Diff.of(
            visit.session,
            instance,
            entry.lsn(),
            query.filters(),
            query.number("start", 0),
            SIZE,
            LONGEST + 1);
    var columns = Column.presentAt(visit.session, instance, diff.columns(), entry.lsn());
    var changes = new ArrayList<Change>();
    for (var row : diff.rows()) {
      var before = row.before();
      var image = Objects.requireNonNull(row.after() == null ? before : row.after());
      var cells = new ArrayList<Cell>();
      for (var column : columns) {
        int place = diff.columns().indexOf(column);
        var old = before != null && row.isChanged(place) ? before.values().get(place) : null;
        var cell = new ChangedValue(instance, entry.lsn(), row.number(), column);
        cells.add(
            new Cell(
                column.keyPlace() > 0,
                row.isChanged(place),
                ChangedCell.of(visit, cell, old, image.values().get(place))));
      }
      var kind = before == null ? "insert" : row.after() == null ? "delete" : "update";
      changes.add(
          new Change(
              image.isForgotten() ? "forget" : kind,
              RowPage.address(instance, diff.columns(), image.values()),
              cells));
    }
    return new TransactionPage(entry, visit.instances(), instance, diff, columns, changes);
  }

  public Query undo() {
    return Query.to("/undo").with("lsn", entry.lsn());
  }

  public Query rewind() {
    return Query.to("/undo")
        .with("rewind", entry.lsn().previous())
        .withAll("table", entry.tables().stream().map(each -> each.instance().name()).toList());
  }

  @Override
  public String template() {
    return "transaction";
  }
}
