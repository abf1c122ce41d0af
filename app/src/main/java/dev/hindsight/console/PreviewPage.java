package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Column;
import dev.hindsight.history.Filter;
import dev.hindsight.history.Moment;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import dev.hindsight.undo.WayPast;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an undo, a rewind or a redo would do, with the options that change it.
 *
 * @param instances one for each table that could be named
 * @param columns those that filters can name: of the one table that was named, or none
 * @param plan null if it was refused, and then the refusal says why
 * @param ticket by which the plan is applied, or nothing if it cannot be
 */
public record PreviewPage(
    Query address,
    Request request,
    List<Instance> instances,
    List<Column> columns,
    @Nullable Plan plan,
    @Nullable HindsightException refusal,
    String ticket)
    implements PageModel {

  /** Offers the ways to select, while nothing is selected. */
  public record Choices(List<Instance> instances) implements PageModel {
    @Override
    public String template() {
      return "select";
    }
  }

  static PageModel load(Visit visit) {
    var query = visit.query;
    var selection = selection(visit);
    if (selection == null) {
      return new Choices(visit.instances());
    }
    var tables = visit.named();
    var columns = tables.size() == 1 ? Column.of(visit.session, tables.get(0)) : List.<Column>of();
    var request = request(visit, selection, tables, columns);
    var instances = oneForEachTable(visit);
    try {
      var plan = visit.hindsight.preview(request);
      boolean isReady = !plan.isBlocked() && !plan.isEmpty();
      var ticket = isReady ? visit.person.keep(new Preview(query, request, plan.hash())) : "";
      return new PreviewPage(query, request, instances, columns, plan, null, ticket);
    } catch (HindsightException e) {
      // The options on this page are the way past most of these.
      if (e.is(SqlState.NOT_UNDOABLE)
          || e.is(SqlState.BREAK)
          || e.is(SqlState.INSUFFICIENT_PRIVILEGE)) {
        return new PreviewPage(query, request, instances, columns, null, e, "");
      }
      throw e;
    }
  }

  /** The plan with the conflicts that applying it has shown, which no preview would. */
  static PreviewPage blocked(Visit visit, Preview preview, Plan plan) {
    var tables = Instance.of(visit.session, preview.request().tables());
    var columns =
        preview.request().tables().size() == 1
            ? Column.of(visit.session, tables.get(0))
            : List.<Column>of();
    return new PreviewPage(
        preview.address(), preview.request(), oneForEachTable(visit), columns, plan, null, "");
  }

  private static List<Instance> oneForEachTable(Visit visit) {
    var seen = new HashSet<String>();
    return visit.instances().stream().filter(each -> seen.add(each.source())).toList();
  }

  private static @Nullable Selection selection(Visit visit) {
    var query = visit.query;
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
      var to = visit.moment("to");
      boolean isOpen = to == null || (to instanceof Moment.At at && at.time().isAfter(now));
      return new Selection.Between(visit.pastMoment("from"), isOpen ? new Moment.At(now) : to);
    }
    if (query.has("rewind")) {
      if (!query.has("table")) {
        throw Query.invalid("a rewind needs its tables", "Choose at least one.");
      }
      return new Selection.Since(visit.pastMoment("rewind"));
    }
    return query.has("redo") ? new Selection.Redo(query.number("redo", 0)) : null;
  }

  private static Request request(
      Visit visit, Selection selection, List<Instance> tables, List<Column> columns) {
    var query = visit.query;
    if (!query.filters().isEmpty() && tables.size() != 1) {
      throw Query.invalid("filters need exactly one table", "Choose the table first.");
    }
    var supplied = new HashMap<String, String>();
    var missing = query.all("missing");
    for (int i = 0; i < Math.min(missing.size(), query.all("fill").size()); i++) {
      var value = query.all("fill").get(i);
      if (!missing.get(i).isBlank()) {
        supplied.put(
            missing.get(i).strip(), value.isEmpty() ? "default" : visit.session.literal(value));
      }
    }
    var request =
        new Request(
            selection,
            tables.stream().map(Instance::source).distinct().toList(),
            Filter.where(visit.session, columns, query.filters()),
            query.has("actor") ? query.text("actor") : null,
            query.has("mode")
                ? Query.choice(OnConflict.class, query.text("mode"))
                : OnConflict.ABORT,
            query.given("ignore").stream().map(String::strip).distinct().toList(),
            supplied);
    return query.has("children") ? request.withChildren() : request;
  }

  /** The address of the preview that follows the advice. */
  public String following(WayPast advice) {
    var advised = advice.applyTo(request);
    var other =
        address.with("mode", Words.name(advice.onConflict())).withAll("ignore", advised.ignored());
    return (advice.takesChildren() ? other.with("children", "on") : other).toString();
  }

  /** Undo, Rewind or Redo. */
  public static String verb(Request request) {
    var word = request.selection().words().get(0);
    return Character.toUpperCase(word.charAt(0)) + word.substring(1);
  }

  /** What is selected, in words. */
  public String scope(Words words) {
    var selection = request.selection();
    String what;
    if (selection instanceof Selection.Transactions each) {
      what = Words.count(each.lsns().size(), "chosen transaction");
    } else if (selection instanceof Selection.Between window) {
      what =
          "Changes after %s, up to %s"
              .formatted(
                  words.moment(window.from()), words.moment(Objects.requireNonNull(window.to())));
    } else if (selection instanceof Selection.Since since) {
      what = "Everything after " + words.moment(since.moment());
    } else {
      what = "What #%s changed".formatted(((Selection.Redo) selection).undoId());
    }
    return what
        + (request.tables().isEmpty() ? "" : ", in " + String.join(", ", request.tables()))
        + (request.actor() == null ? "" : ", by " + request.actor())
        + (request.where() == null ? "" : ", where " + request.where())
        + (request.breadth().takesChildren() ? ", with their children" : "");
  }

  @Override
  public String template() {
    return "preview";
  }
}
