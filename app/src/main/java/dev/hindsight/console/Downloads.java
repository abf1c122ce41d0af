package dev.hindsight.console;

import dev.hindsight.history.AsOf;
import dev.hindsight.history.Diff;
import java.util.ArrayList;

/** Makes a file of all the rows of which a page shows the first. Each takes that page's address. */
final class Downloads {
  private Downloads() {}

  static PageModel asOf(Visit visit) {
    var query = visit.query;
    var format = format(query);
    var instance = visit.instance(query.text("table"));
    var moment = visit.pastMoment("at");
    var name = "%s-as-of-%s".formatted(instance.name(), moment.text().replace(":", ""));
    var files = new ArrayList<Download>();
    new AsOf(visit.session, visit.person.database, instance, visit.hindsight::catchUp, null)
        .read(moment, query.filters(), rows -> files.add(write(visit, rows, name, format)));
    return files.get(0);
  }

  static PageModel transaction(Visit visit) {
    var query = visit.query;
    var format = format(query);
    var instance = visit.instance(query.text("table"));
    var lsn = visit.lsn(query.text("lsn"));
    var rows = Diff.query(visit.session, instance, lsn, query.filters());
    return write(visit, rows, "%s-transaction-%s".formatted(instance.name(), lsn), format);
  }

  static PageModel plan(Visit visit) {
    var query = visit.query;
    var format = format(query);
    var part = PlanPage.Part.of(query);
    var choice = PlanPage.choice(query);
    return visit.hindsight.readPlan(
        PlanPage.request(visit),
        (plan, whole) ->
            PlanPage.isOutdated(query, plan)
                ? new ProblemPage(
                    409,
                    "The rows have changed since the preview",
                    "The plan is no longer the one that you saw.",
                    null,
                    PlanPage.preview(query))
                : write(
                    visit,
                    part.in(whole).query(choice),
                    "plan-%s-%s".formatted(plan.hash(), Words.name(part)),
                    format));
  }

  private static FileFormat format(Query query) {
    return Query.choice(FileFormat.class, query.text("format"));
  }

  private static Download write(Visit visit, String rows, String name, FileFormat format) {
    visit.progress.accept("Writing the file");
    return new Download(visit.session, rows, name, format);
  }
}
