package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.history.Log;
import dev.hindsight.history.Moment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The transactions that meet some conditions, newest first.
 *
 * @param older the next page, if there is one
 */
public record TransactionsPage(
    List<Instance> instances,
    String chosen,
    Log log,
    Chart chart,
    List<Log.Entry> entries,
    @Nullable Query older)
    implements PageModel {
  static final String UNDO_ALL = "/transactions/undo";

  static PageModel load(Visit visit) {
    var query = visit.query;
    var exact = log(visit);
    var from = exact.from();
    var to = exact.to();
    var start = from == null ? null : visit.timeOf(from);
    var end = to == null ? null : visit.timeOf(to);
    if (start != null && end != null && start.isAfter(end)) {
      throw Query.invalid("the window ends before it starts", "Give the earlier moment first.");
    }
    var log = exact.forgiving(visit.session);
    var newest =
        query.has("before") ? new Moment.Commit(visit.lsn(query.text("before")).previous()) : to;
    var entries = log.upTo(newest, SIZE + 1).entries(visit.session);
    return new TransactionsPage(
        visit.instances(),
        visit.chosen(),
        log,
        Chart.of(visit, log, start, end),
        entries.stream().limit(SIZE).toList(),
        entries.size() > SIZE ? query.with("before", entries.get(SIZE - 1).lsn()) : null);
  }

  /**
   * The address that previews undoing all that is listed, or null if no undo selects just that. An
   * undo takes no size, and only an actor's whole name.
   */
  public @Nullable Query undoAll(Query query) {
    if (log.minRows() != null || log.isActorPart() || (log.from() == null && log.actor() == null)) {
      return null;
    }
    return query.carry(log.from() == null ? UNDO_ALL : "/undo", "from", "to", "table", "actor");
  }

  /** Goes on to the preview of a window that starts with the oldest of the listed transactions. */
  static PageModel undoFromOldest(Visit visit) {
    var oldest =
        log(visit)
            .oldest(visit.session)
            .orElseThrow(
                () -> Query.invalid("no transaction matches", "It may be past retention."));
    return new Redirect(
        visit.query.carry("/undo", "to", "table", "actor").with("from", oldest.previous()));
  }

  private static Log log(Visit visit) {
    var query = visit.query;
    return new Log(
        query.has("table") ? visit.named() : visit.instances(),
        visit.moment("from"),
        visit.moment("to"),
        query.has("actor") ? query.text("actor") : null,
        query.has("rows") ? query.number("rows", 0) : null,
        SIZE + 1);
  }

  @Override
  public String template() {
    return "transactions";
  }
}
