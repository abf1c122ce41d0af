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

  static PageModel load(Visit visit) {
    var query = visit.query;
    var chosen = query.has("table") ? visit.named() : visit.instances();
    var from = visit.moment("from");
    var to = visit.moment("to");
    var start = from == null ? null : visit.timeOf(from);
    var end = to == null ? null : visit.timeOf(to);
    if (start != null && end != null && start.isAfter(end)) {
      throw Query.invalid("the window ends before it starts", "Give the earlier moment first.");
    }
    var log =
        new Log(
                chosen,
                from,
                to,
                query.has("actor") ? query.text("actor") : null,
                query.has("rows") ? query.number("rows", 0) : null,
                SIZE + 1)
            .forgiving(visit.session);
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

  @Override
  public String template() {
    return "transactions";
  }
}
