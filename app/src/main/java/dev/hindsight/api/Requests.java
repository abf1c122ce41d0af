package dev.hindsight.api;

import dev.hindsight.catalog.Instance;
import dev.hindsight.history.Column;
import dev.hindsight.history.Filter;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Turns a body into the library's request. What that takes as SQL is made here, from values. */
final class Requests {
  private final Call call;
  private final Fields fields;

  private Requests(Call call) {
    this.call = call;
    fields = call.fields;
  }

  static Request read(Call call, Reversal kind) {
    var reader = new Requests(call);
    var selection =
        switch (kind) {
          case UNDO -> reader.undo();
          case REWIND -> reader.rewind();
          case REDO -> new Selection.Redo(call.fields.number("undo_id"));
        };
    return reader.supplied(reader.filtered(reader.plain(selection)));
  }

  private Selection undo() {
    boolean namesTransactions = fields.has("lsns") || fields.has("xids");
    if (namesTransactions == fields.has("from") || (namesTransactions && fields.has("to"))) {
      throw Problem.invalid(
          "the selection is unclear",
          "Give either \"lsns\" or \"xids\", or else \"from\" and perhaps \"to\".");
    }
    if (namesTransactions) {
      return new Selection.Transactions(
          fields.numbers("xids"), fields.texts("lsns").stream().map(call::lsn).toList());
    }
    // An open end is closed now, so that what commits after the preview stays out of the plan.
    return new Selection.Between(
        call.past("from"),
        Objects.requireNonNullElseGet(call.end("to"), call.hindsight::awaitCapture));
  }

  private Selection rewind() {
    if (fields.has("to") == fields.has("before_xid")) {
      throw Problem.invalid("the selection is unclear", "Give either \"to\" or \"before_xid\".");
    }
    if (!fields.has("tables") && !fields.has("schemas")) {
      throw Problem.invalid("a rewind needs its tables", "Give \"tables\" or \"schemas\".");
    }
    return fields.has("to")
        ? new Selection.Since(call.past("to"))
        : new Selection.SinceBefore(fields.number("before_xid"));
  }

  private Request plain(Selection selection) {
    var request =
        Request.of(selection, names("tables"))
            .inSchemas(names("schemas"))
            .ignoring(names("ignore"));
    if (fields.flag("with_children")) {
      request = request.withChildren();
    }
    if (fields.has("actor")) {
      request = request.by(fields.text("actor"));
    }
    if (fields.has("on_conflict")) {
      request = request.onConflict(fields.choice("on_conflict", OnConflict.class));
    }
    if (fields.has("only")) {
      request = request.only(fields.choice("only", ChangeFilter.Kind.class));
    }
    return request.columns(names("columns"));
  }

  private String[] names(String field) {
    return fields.texts(field).toArray(String[]::new);
  }

  private Request filtered(Request plain) {
    var request = plain;
    if (fields.has("where")) {
      var filters = Filters.read(fields, "where");
      var sql = Filter.where(call.session, columns(plain, filters), filters);
      request = request.where(Objects.requireNonNull(sql));
    }
    if (fields.has("when")) {
      var sides = fields.object("when").only("field", List.of("old", "new"));
      var onOld = Filters.read(sides, "old");
      var onNew = Filters.read(sides, "new");
      var columns = columns(plain, Stream.concat(onOld.stream(), onNew.stream()).toList());
      request =
          request.when(Objects.requireNonNull(Filter.when(call.session, columns, onOld, onNew)));
    }
    return request;
  }

  /**
   * Those that filters can name, each name once. The library then holds the one condition against
   * each table, as it does a command's.
   */
  private List<Column> columns(Request request, List<Filter> filters) {
    var instances = new ArrayList<>(Instance.of(call.session, request.tables()));
    instances.forEach(instance -> instance.requireReadable(call.session));
    if (request.tables().isEmpty() || fields.has("schemas")) {
      instances.addAll(call.instances());
    }
    var byName = new LinkedHashMap<String, Column>();
    for (var instance : instances) {
      for (var column : Column.of(call.session, instance)) {
        var other = byName.putIfAbsent(column.name(), column);
        if (other != null
            && !other.source().equals(column.source())
            && filters.stream().anyMatch(filter -> filter.mayName(column))) {
          throw Problem.invalid(
              "column %s has been renamed in only some of the tables".formatted(column.name()),
              "Name in \"tables\" those in which it has one name.");
        }
      }
    }
    return List.copyOf(byName.values());
  }

  private Request supplied(Request filtered) {
    var request = filtered;
    if (fields.has("set")) {
      var values = fields.object("set");
      for (var pair : values.values().entrySet()) {
        var sql =
            pair.getValue() == null ? "null" : call.session.literal(values.value(pair.getKey()));
        request = request.supplying(pair.getKey(), sql);
      }
    }
    for (var column : fields.texts("set_default")) {
      if (request.supplied().containsKey(column)) {
        throw fields.fault(
            "set_default", "gives %s a second value".formatted(column), "Give it one.");
      }
      request = request.supplying(column, "default");
    }
    return request;
  }
}
