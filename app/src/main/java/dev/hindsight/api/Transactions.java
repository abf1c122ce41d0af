package dev.hindsight.api;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.history.Column;
import dev.hindsight.history.Diff;
import dev.hindsight.history.Log;
import dev.hindsight.history.LogFilter;
import dev.hindsight.history.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.util.RawValue;

/** Lists transactions, and the changes of one. */
final class Transactions {
  private Transactions() {}

  static Map<String, @Nullable Object> list(Call call) {
    var fields = call.fields;
    var paging = Paging.of(fields, "transactions");
    var from = call.start("from");
    var to = call.end("to");
    if (from instanceof Moment.At start
        && to instanceof Moment.At end
        && start.time().isAfter(end.time())) {
      throw Problem.invalid("\"from\" is after \"to\"", "Give the earlier moment as \"from\".");
    }
    var filter =
        new LogFilter(
            fields.texts("table"),
            from,
            paging.isFirst() ? to : before(call.lsn(paging.part(0, "0x\\p{XDigit}{20}"))),
            fields.optionalText("actor"),
            fields.has("min_rows") ? fields.number("min_rows") : null,
            paging.limit() + 1L);
    return paging.answer(
        call.hindsight.log(filter), Transactions::describe, entry -> entry.lsn().toString());
  }

  static Map<String, @Nullable Object> one(Call call) {
    return describe(find(call));
  }

  private static Moment before(Lsn commit) {
    return new Moment.Commit(commit.previous());
  }

  private static Log.Entry find(Call call) {
    var lsn = call.lsn(call.fields.text("lsn"));
    call.hindsight.tryToCatchUp(call.session, new Moment.Commit(lsn));
    return Log.at(call.session, call.instances(), lsn)
        .orElseThrow(
            () ->
                Problem.missing(
                    "the history that your role may read has no transaction at " + lsn,
                    "It may be past retention."));
  }

  private static Map<String, @Nullable Object> describe(Log.Entry entry) {
    var details = entry.details();
    return Json.object(
        "lsn", entry.lsn().toString(),
        "time", entry.time(),
        "xid", entry.xid(),
        "who", entry.who(),
        "details", details == null ? null : new RawValue(details),
        "rows", entry.rows(),
        "tables", entry.tables().stream().map(Transactions::describe).toList(),
        "events", entry.events());
  }

  private static Object describe(Log.Counts counts) {
    var instance = counts.instance();
    var table =
        Plans.counts(instance.source(), counts.inserts(), counts.updates(), counts.deletes());
    table.put("capture_instance", instance.name());
    return table;
  }

  /** Table by table, each in the order of its changes. */
  static Map<String, @Nullable Object> changes(Call call) {
    var fields = call.fields;
    var entry = find(call);
    var paging = Paging.of(fields, "changes " + entry.lsn());
    var instances =
        fields.has("table") || fields.has("capture_instance") || fields.has("where")
            ? List.of(call.instance())
            : entry.tables().stream().map(Log.Counts::instance).toList();
    var names = instances.stream().map(Instance::name).toList();
    int first = paging.isFirst() ? 0 : names.indexOf(paging.place().get(0));
    if (first < 0) {
      throw Paging.strangeCursor();
    }
    long start = paging.isFirst() ? 0 : Long.parseLong(paging.part(1, "\\d{1,18}"));
    var items = new ArrayList<>();
    for (var instance : instances.subList(first, instances.size())) {
      if (items.size() == paging.limit()) {
        return paging.answer(items, List.of(instance.name(), "0"));
      }
      var diff = read(call, instance, entry.lsn(), start, paging.limit() - items.size());
      diff.rows().forEach(row -> items.add(describe(instance, diff.columns(), row)));
      var next = diff.next();
      if (next != null) {
        return paging.answer(items, List.of(instance.name(), next.toString()));
      }
      start = 0;
    }
    return paging.answer(items, List.of());
  }

  private static Diff read(Call call, Instance instance, Lsn lsn, long start, int limit) {
    var session = call.session;
    var filters = Filters.read(call.fields, "where");
    return session.inTransaction(
        () -> {
          session.script(OutputSettings.EXACT.forTransaction());
          return Paging.whole(
              limit,
              2 * call.width(instance),
              (size, longest) -> Diff.of(session, instance, lsn, filters, start, size, longest),
              diff ->
                  diff.rows().stream()
                      .flatMap(Transactions::images)
                      .flatMap(image -> image.values().stream()));
        });
  }

  private static Stream<Diff.Image> images(Diff.Row row) {
    return Stream.of(row.before(), row.after()).filter(Objects::nonNull);
  }

  private static Object describe(Instance instance, List<Column> columns, Diff.Row row) {
    var names = columns.stream().map(Column::name).toList();
    var before = row.before();
    var after = row.after();
    return Json.object(
        "table", instance.source(),
        "capture_instance", instance.name(),
        "kind", before == null ? "insert" : after == null ? "delete" : "update",
        "old", before == null ? null : Json.row(names, before.values()),
        "new", after == null ? null : Json.row(names, after.values()),
        "changed",
            IntStream.range(0, names.size()).filter(row::isChanged).mapToObj(names::get).toList(),
        "is_forgotten", images(row).anyMatch(Diff.Image::isForgotten));
  }
}
