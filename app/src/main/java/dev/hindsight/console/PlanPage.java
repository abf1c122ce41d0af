package dev.hindsight.console;

import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.report.Listing;
import dev.hindsight.undo.report.RowListing;
import dev.hindsight.undo.report.WholePlan;
import dev.hindsight.undo.schema.Action;
import java.util.List;
import java.util.stream.Stream;

/**
 * One page of a plan's rows, conflicts or transactions. The plan is made anew for each.
 *
 * @param total how many of them the filters let pass
 * @param start how many come before this page
 */
public record PlanPage(
    Request request,
    Plan plan,
    Part part,
    long total,
    long start,
    List<RowListing.Entry> rows,
    List<Plan.Conflict> conflicts,
    List<Plan.Transaction> transactions)
    implements PageModel {
  static final String PATH = "/undo/plan";

  /** What is listed. */
  public enum Part {
    ROWS,
    CONFLICTS,
    TRANSACTIONS;

    static Part of(Query query) {
      return query.has("part") ? Query.choice(Part.class, query.text("part")) : ROWS;
    }

    Listing<?> in(WholePlan whole) {
      return switch (this) {
        case ROWS -> whole.rows();
        case CONFLICTS -> whole.conflicts();
        case TRANSACTIONS -> whole.transactions();
      };
    }
  }

  static PageModel load(Visit visit) {
    var part = Part.of(visit.query);
    var choice = choice(visit.query);
    long start = visit.query.number("start", 0);
    var request = request(visit);
    return visit.hindsight.readPlan(
        request,
        (plan, whole) ->
            new PlanPage(
                request,
                plan,
                part,
                part.in(whole).count(choice),
                start,
                part == Part.ROWS ? whole.rows().page(choice, start, SIZE) : List.of(),
                part == Part.CONFLICTS ? whole.conflicts().page(choice, start, SIZE) : List.of(),
                part == Part.TRANSACTIONS
                    ? whole.transactions().page(choice, start, SIZE)
                    : List.of()));
  }

  static Request request(Visit visit) {
    var form = new UndoForm(visit, visit.query);
    var selection = form.selection();
    if (selection == null) {
      throw Query.invalid("nothing is selected", "Start from a preview, under Undo.");
    }
    return form.request(selection);
  }

  static Listing.Choice choice(Query query) {
    return new Listing.Choice(
        query.has("in") ? query.text("in") : null,
        query.has("action") ? Query.choice(Action.class, query.text("action")) : null,
        query.text("text"));
  }

  /** Whether the address came from the preview of another plan. */
  public static boolean isOutdated(Query query, Plan plan) {
    return query.has("plan") && !query.text("plan").equals(plan.hash());
  }

  /** The address without what narrows the list. */
  public static Query unfiltered(Query query) {
    return query.without("in", "action", "text", "start", "format");
  }

  public static Query preview(Query query) {
    return new Query("/undo", unfiltered(query).without("part", "plan").parameters());
  }

  /** The tables that can narrow the list, with the one that does. */
  public List<String> tables(Query query) {
    return Stream.of(
            plan.tables().stream().map(Plan.Table::name),
            plan.conflicts().stream().map(Plan.Conflict::table),
            query.given("in").stream())
        .flatMap(names -> names)
        .distinct()
        .sorted()
        .toList();
  }

  public long end() {
    return Math.min(start + SIZE, total);
  }

  @Override
  public String template() {
    return "plan";
  }
}
