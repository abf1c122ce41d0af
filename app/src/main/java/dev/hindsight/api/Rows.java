package dev.hindsight.api;

import dev.hindsight.history.AsOf;
import dev.hindsight.history.AsOfPager;
import dev.hindsight.history.Column;
import dev.hindsight.history.Lapse;
import dev.hindsight.history.RowHistory;
import dev.hindsight.history.RowSearch;
import dev.hindsight.history.Window;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the past of a table's rows. */
final class Rows {
  private static final String HISTORY = "history";
  private static final int CHANGES_OF_FOUND_ROW = 10;

  private Rows() {}

  static Map<String, @Nullable Object> history(Call call) {
    var fields = call.fields;
    var paging = Paging.of(fields, HISTORY);
    var given = fields.object("key");
    var key = new LinkedHashMap<String, String>();
    given.values().keySet().forEach(column -> key.put(column, given.value(column)));
    var from = paging.isFirst() ? null : paging.part(0, "\\p{XDigit}+");
    var page =
        call.hindsight.readRow(
            fields.text("table"),
            fields.optionalText("capture_instance"),
            history ->
                Paging.whole(
                    paging.limit(),
                    2 * call.width(call.instance()),
                    (size, longest) -> history.page(key, from, size, longest),
                    found -> values(found.changes())));
    return paging.answer(describe(page.changes()), Stream.ofNullable(page.older()).toList());
  }

  static Map<String, @Nullable Object> search(Call call) {
    var fields = call.fields;
    var paging = Paging.of(fields, "search");
    if (!fields.has("where")) {
      throw fields.fault("where", "is missing", "Give the filters by which to find rows.");
    }
    var filters = Filters.read(fields, "where");
    var after = paging.isFirst() ? null : paging.place().get(0);
    var page =
        call.hindsight.searchRows(
            fields.text("table"),
            fields.optionalText("capture_instance"),
            search ->
                Paging.whole(
                    paging.limit(),
                    2 * CHANGES_OF_FOUND_ROW * call.width(call.instance()),
                    (size, longest) ->
                        search.page(filters, after, size, CHANGES_OF_FOUND_ROW, longest),
                    found -> found.rows().stream().flatMap(row -> values(row.changes()))));
    return paging.answer(
        page.rows().stream().map(Rows::describe).toList(), Stream.ofNullable(page.next()).toList());
  }

  private static Object describe(RowSearch.Row row) {
    var older = row.older();
    return Json.object(
        "key", row.key(),
        "label", row.label(),
        "exists", row.exists(),
        "note", row.note(),
        "changes", describe(row.changes()),
        "older", older == null ? null : Paging.cursor(HISTORY, List.of(older)));
  }

  private static Stream<@Nullable String> values(List<RowHistory.Change> changes) {
    return changes.stream()
        .flatMap(change -> change.cells().stream())
        .flatMap(cell -> Stream.of(cell.before(), cell.after()));
  }

  private static List<?> describe(List<RowHistory.Change> changes) {
    return changes.stream()
        .map(
            change ->
                Json.object(
                    "lsn", change.lsn(),
                    "time", change.time(),
                    "xid", change.xid(),
                    "who", change.who(),
                    "kind", change.kind(),
                    "note", change.note(),
                    "cells", change.cells().stream().map(Rows::describe).toList()))
        .toList();
  }

  private static Object describe(RowHistory.Cell cell) {
    return Json.object("column", cell.column(), "old", cell.before(), "new", cell.after());
  }

  /** The cursor holds the moment, so that all pages of "now" or "1h ago" show the same one. */
  static Map<String, @Nullable Object> asOf(Call call) {
    var fields = call.fields;
    var instance = call.instance();
    var filters = Filters.read(fields, "where");
    var paging = Paging.of(fields, "as-of %s %s".formatted(instance.id(), fields.text("at")));
    var moment = paging.isFirst() ? call.past("at") : call.readMoment(paging.place().get(0));
    var after = paging.place().stream().skip(1).toList();
    Lapse.warn(call.session, List.of(instance));
    var table =
        new AsOf(call.session, call.login.database, instance, call.hindsight::catchUp, null);
    var page =
        Paging.whole(
            paging.limit(),
            call.width(instance),
            (size, longest) -> AsOfPager.page(table, moment, filters, after, size, longest),
            found -> found.rows().stream().flatMap(List::stream));
    call.warnings.addAll(page.caveats());
    var names = page.columns().stream().map(Column::name).toList();
    var answer =
        paging.answer(
            page.rows().stream().map(row -> Json.row(names, row)).toList(),
            page.next().isEmpty()
                ? List.of()
                : Stream.concat(Stream.of(moment.text()), page.next().stream()).toList());
    answer.put("at", moment.text());
    answer.put("lsn", Window.locate(call.session, moment).toString());
    answer.put("key", Column.keyOf(page.columns()).stream().map(Column::name).toList());
    return answer;
  }
}
