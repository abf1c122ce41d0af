package dev.hindsight.console;

import dev.hindsight.history.Column;
import dev.hindsight.history.Filter;
import dev.hindsight.history.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;

/**
 * Makes an address mean the same to everyone, whenever it is opened. "14:00" depends on the
 * reader's zone and "57m ago" on the hour, so the browser is sent on to an address that has the
 * instant which they stood for.
 */
final class Instants {
  /** The parameters that hold a moment, on whichever page. */
  private static final List<String> MOMENTS = List.of("at", "from", "to", "rewind");

  private static final Pattern ABSOLUTE =
      Pattern.compile(
          "(?i)\\d{4,}-\\d\\d-\\d\\d[ T]\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d(:\\d\\d){0,2})( BC)?|[+-]?infinity");

  private final Visit visit;

  private Instants(Visit visit) {
    this.visit = visit;
  }

  /** The page, or first a redirect if its address has a time that is not an instant yet. */
  static Function<Visit, PageModel> pinning(Function<Visit, PageModel> page) {
    return visit -> {
      var pinned = new Instants(visit).pinned();
      return pinned.equals(visit.query) ? page.apply(visit) : new Redirect(pinned);
    };
  }

  private Query pinned() {
    var query = visit.query;
    for (var name : MOMENTS) {
      if (query.has(name)) {
        query = query.with(name, moment(name));
      }
    }
    if (!query.has("table")) {
      return query;
    }
    for (var prefix : UndoForm.FILTER_PREFIXES) {
      if (!query.given(prefix + "col").isEmpty()) {
        var columns = columns();
        query = values(query, prefix + "val", place -> comparesTime(columns, prefix, place));
      }
    }
    if (query.has("key")) {
      var key = Column.keyOf(columns());
      query = values(query, "key", place -> place < key.size() && key.get(place).holdsInstants());
    }
    return query;
  }

  /** A table as it is now is that of the newest commit, whatever any clock says. */
  private String moment(String name) {
    var typed = visit.query.text(name);
    if (!Moment.isNow(typed)) {
      return instant(typed);
    }
    return name.equals("at")
        ? visit.hindsight.awaitCapture().text()
        : visit.words().time(visit.now());
  }

  private String instant(String typed) {
    return !ABSOLUTE.matcher(typed).matches() && visit.readMoment(typed) instanceof Moment.At at
        ? visit.words().time(at.time())
        : typed;
  }

  private boolean comparesTime(List<Column> columns, String prefix, int place) {
    var line = visit.query;
    if (place >= Math.min(line.all(prefix + "col").size(), line.all(prefix + "op").size())) {
      return false;
    }
    var operator = Query.choice(Filter.Operator.class, line.all(prefix + "op").get(place));
    var filter = new Filter(line.all(prefix + "col").get(place), operator, "");
    return operator != Filter.Operator.CONTAINS
        && columns.stream().anyMatch(column -> filter.mayName(column) && column.holdsInstants());
  }

  private List<Column> columns() {
    return Column.of(visit.session, visit.instance(visit.query.text("table")));
  }

  private Query values(Query query, String name, IntPredicate isTime) {
    var values = new ArrayList<>(query.all(name));
    for (int place = 0; place < values.size(); place++) {
      if (!values.get(place).isBlank() && isTime.test(place)) {
        values.set(place, instant(values.get(place).strip()));
      }
    }
    return query.withAll(name, values);
  }
}
