package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.history.Column;
import dev.hindsight.history.Filter;
import dev.hindsight.history.Moment;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads what an address or a form of the Undo pages asks for. */
record UndoForm(Visit visit, Query query) {
  /** How the names of filters start: those on rows, and those on a change's old and new values. */
  static final List<String> FILTER_PREFIXES = List.of("", "old-", "new-");

  /** Null while nothing is selected. */
  @Nullable Selection selection() {
    if (Stream.of("lsn", "from", "rewind", "redo").filter(query::has).count() > 1
        || (query.has("to") && !query.has("from"))
        || (query.has("actor") && (query.has("rewind") || query.has("redo")))) {
      throw Query.invalid(
          "the selection is unclear",
          "Give transactions, or a window with its start, or a moment to rewind to.");
    }
    if (query.has("lsn")) {
      return new Selection.Transactions(
          List.of(), query.given("lsn").stream().map(visit::lsn).toList());
    }
    if (query.has("from")) {
      // An open end is closed now, so that what commits after the preview stays out of the plan.
      var now = visit.now();
      var to = query.has("to") ? visit.readMoment(query.text("to")) : null;
      boolean isOpen = to == null || (to instanceof Moment.At at && at.time().isAfter(now));
      return new Selection.Between(
          visit.readPastMoment(query.text("from")), isOpen ? new Moment.At(now) : to);
    }
    if (query.has("rewind")) {
      return new Selection.Since(visit.readPastMoment(query.text("rewind")));
    }
    return query.has("redo") ? new Selection.Redo(query.number("redo", 0)) : null;
  }

  Request request(Selection selection) {
    if (selection instanceof Selection.Since && !query.has("table")) {
      throw Query.invalid("a rewind needs its tables", "Choose at least one.");
    }
    var columns = columns();
    var onOld = query.filters("old-");
    var onNew = query.filters("new-");
    if (columns.isEmpty() && !(query.filters().isEmpty() && onOld.isEmpty() && onNew.isEmpty())) {
      throw Query.invalid("filters need exactly one table", "Choose the table first.");
    }
    return new Request(
        selection,
        tables().stream().map(Instance::source).toList(),
        Filter.where(visit.session, columns, query.filters()),
        query.has("actor") ? query.text("actor") : null,
        query.has("mode") ? Query.choice(OnConflict.class, query.text("mode")) : OnConflict.ABORT,
        query.given("ignore").stream().map(String::strip).distinct().toList(),
        supplied(),
        new ChangeFilter(
            query.given("column").stream().map(String::strip).sorted().toList(),
            query.has("only") ? Query.choice(ChangeFilter.Kind.class, query.text("only")) : null,
            Filter.when(visit.session, columns, onOld, onNew)),
        new Request.Breadth(List.of(), query.has("children")));
  }

  private Map<String, String> supplied() {
    var supplied = new HashMap<String, String>();
    var missing = query.all("missing");
    for (int i = 0; i < Math.min(missing.size(), query.all("fill").size()); i++) {
      if (!missing.get(i).isBlank()) {
        supplied.put(missing.get(i).strip(), sql(query.all("fill").get(i)));
      }
    }
    return supplied;
  }

  /** A value is text, but for NULL. The text NULL is typed in quotes. */
  private String sql(String value) {
    if (value.isEmpty()) {
      return "default";
    }
    return value.strip().matches("(?i)null|'null'") ? value.strip() : visit.session.literal(value);
  }

  /** The named tables, each once and in the order of their names. */
  List<Instance> tables() {
    return oneForEachTable(query.given("table").stream().map(visit::instance));
  }

  /** Those that filters can name: of the one table that was named, or none. */
  List<Column> columns() {
    var tables = tables();
    return tables.size() == 1 ? Column.of(visit.session, tables.get(0)) : List.of();
  }

  Controls controls() {
    return new Controls(
        query,
        oneForEachTable(Stream.concat(tables().stream(), visit.instances().stream())),
        tables(),
        columns());
  }

  private static List<Instance> oneForEachTable(Stream<Instance> instances) {
    var first = new TreeMap<String, Instance>();
    instances.forEach(instance -> first.putIfAbsent(instance.source(), instance));
    return List.copyOf(first.values());
  }

  /** The address of the preview that a form asks for, without the form's unused lines. */
  static Query address(Query form) {
    var address = new Query("/undo", form.parameters()).without("csrf", "ticket");
    for (var prefix : FILTER_PREFIXES) {
      address = withoutBlankLines(address, prefix + "col", prefix + "val", prefix + "op");
    }
    address = withoutBlankLines(address, "missing", "fill");
    for (var name : List.of("ignore", "column", "only")) {
      address = address.withAll(name, address.given(name));
    }
    return address;
  }

  /** A line is a value of each parameter, and is blank if those of the first two are. */
  private static Query withoutBlankLines(Query form, String... names) {
    int lines = form.all(names[0]).size();
    if (Stream.of(names).anyMatch(name -> form.all(name).size() != lines)) {
      return form;
    }
    var used =
        IntStream.range(0, lines)
            .filter(i -> !(form.all(names[0]).get(i) + form.all(names[1]).get(i)).isBlank())
            .boxed()
            .toList();
    var kept = form;
    for (var name : names) {
      kept = kept.withAll(name, used.stream().map(form.all(name)::get).toList());
    }
    return kept;
  }
}
