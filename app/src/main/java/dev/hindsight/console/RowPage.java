package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.history.ChangedValue;
import dev.hindsight.history.Column;
import dev.hindsight.history.Filter;
import dev.hindsight.history.RowHistory;
import dev.hindsight.history.RowHistory.Change;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What happened to one row, newest first.
 *
 * @param changes null until a key has been given
 * @param cells each change's, as they are shown
 * @param older the next page, if there is one
 * @param origin an LSN before all of its changes, if it can be rewound to that from this page
 */
public record RowPage(
    Instance instance,
    String label,
    List<Column> key,
    @Nullable List<Change> changes,
    Map<Change, List<ChangedCell>> cells,
    List<String> breaks,
    @Nullable Query older,
    @Nullable String origin)
    implements PageModel {

  /** The timeline of the row that has these values in these columns. */
  public static Query address(
      Instance instance, List<Column> columns, List<@Nullable String> values) {
    return Query.to("/row")
        .with("table", instance.name())
        .withAll(
            "key",
            Column.keyOf(columns).stream()
                .map(column -> String.valueOf(values.get(columns.indexOf(column))))
                .toList());
  }

  static PageModel load(Visit visit) {
    var query = visit.query;
    var instance = visit.instance(query.text("table"));
    var label = Words.label(instance, visit.instances());
    var columns = Column.of(visit.session, instance);
    var key = Column.keyOf(columns);
    var values = query.all("key");
    if (key.isEmpty() || values.size() != key.size()) {
      return new RowPage(instance, label, key, null, Map.of(), List.of(), null, null);
    }
    var history = new RowHistory(visit.session, instance);
    var page =
        history.page(
            IntStream.range(0, key.size())
                .boxed()
                .collect(Collectors.toMap(place -> key.get(place).name(), values::get)),
            query.has("start") ? query.text("start") : null,
            SIZE,
            LONGEST + 1);
    var older = page.older();
    return new RowPage(
        instance,
        label,
        key,
        page.changes(),
        page.changes().stream()
            .collect(Collectors.toMap(each -> each, each -> shown(visit, instance, columns, each))),
        history.breaks(),
        older == null ? null : query.with("start", older),
        origin(visit, page));
  }

  private static List<ChangedCell> shown(
      Visit visit, Instance instance, List<Column> columns, Change change) {
    var lsn = visit.lsn(change.lsn());
    var byName = columns.stream().collect(Collectors.toMap(Column::name, column -> column));
    return change.cells().stream()
        .map(
            cell -> {
              var column = Objects.requireNonNull(byName.get(cell.column()));
              var value = new ChangedValue(instance, lsn, change.number(), column);
              return ChangedCell.of(visit, value, cell.before(), cell.after());
            })
        .toList();
  }

  /** The preview that puts this row, and no other, back as it was at that LSN. */
  public Query rewind(List<String> values, String lsn) {
    return Query.to("/undo")
        .with("rewind", lsn)
        .with("table", instance.name())
        .withAll("col", key.stream().map(Column::name).toList())
        .withAll("op", Collections.nCopies(key.size(), Words.name(Filter.Operator.EQ)))
        .withAll("val", values);
  }

  /** The LSN before the oldest change, if this page ends with that and the row was there then. */
  private static @Nullable String origin(Visit visit, RowHistory.Page page) {
    if (page.older() != null || page.changes().isEmpty()) {
      return null;
    }
    var oldest = page.changes().get(page.changes().size() - 1);
    return oldest.note() == null && List.of("update", "delete").contains(oldest.kind())
        ? visit.lsn(oldest.lsn()).previous().toString()
        : null;
  }

  @Override
  public String template() {
    return "row";
  }
}
