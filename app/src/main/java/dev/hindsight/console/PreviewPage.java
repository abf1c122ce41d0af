package dev.hindsight.console;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import dev.hindsight.undo.WayPast;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What an undo, a rewind or a redo would do, with the options that change it.
 *
 * @param plan null if it was refused, and then the refusal says why
 * @param ticket by which the plan is applied, or nothing if it cannot be
 */
public record PreviewPage(
    Controls controls,
    Request request,
    @Nullable Plan plan,
    @Nullable HindsightException refusal,
    String ticket)
    implements PageModel {

  static PageModel load(Visit visit) {
    var form = new UndoForm(visit, visit.query);
    var selection = visit.query.has("edit") ? null : form.selection();
    if (selection == null) {
      return SelectPage.of(form);
    }
    var request = form.request(selection);
    var controls = form.controls();
    try {
      var plan = visit.hindsight.preview(request);
      boolean isReady = !plan.isBlocked() && !plan.isEmpty();
      var ticket = isReady ? visit.person.keep(new Preview(visit.query, request, plan.hash())) : "";
      return new PreviewPage(controls, request, plan, null, ticket);
    } catch (HindsightException e) {
      if (optionsMayHelp(e)) {
        return new PreviewPage(controls, request, null, e, "");
      }
      throw e;
    }
  }

  /** Advice that names a control has to stand beside it. */
  private static boolean optionsMayHelp(HindsightException failure) {
    var remedy = failure.remedy();
    return remedy == Remedy.IGNORE_TABLE
        || remedy == Remedy.TAKE_CHILDREN
        || remedy == Remedy.SUPPLY_VALUE
        || failure.is(SqlState.NOT_UNDOABLE)
        || failure.is(SqlState.BREAK)
        || failure.is(SqlState.INSUFFICIENT_PRIVILEGE);
  }

  /** The form of this window or rewind, filled in. Null for any other selection. */
  public @Nullable Query form() {
    var query = controls.query();
    if (!query.has("from") && !query.has("rewind")) {
      return null;
    }
    return query.with("edit", query.has("from") ? "window" : "rewind");
  }

  /** The plan with the conflicts that applying it has shown, which no preview would. */
  static PreviewPage blocked(Visit visit, Preview preview, Plan plan) {
    var controls = new UndoForm(visit, preview.address()).controls();
    return new PreviewPage(controls, preview.request(), plan, null, "");
  }

  /** The address of the whole of this plan. A window that was left open ends where it did here. */
  public Query whole() {
    var address = UndoForm.address(controls.query());
    if (request.selection() instanceof Selection.Between window) {
      address = address.with("to", Objects.requireNonNull(window.to()).text());
    }
    return new Query(PlanPage.PATH, address.parameters())
        .with("plan", Objects.requireNonNull(plan).hash());
  }

  /** What the mode does to this plan, in words. */
  public String effectOfMode() {
    var shown = Objects.requireNonNull(plan);
    if (request.onConflict() == OnConflict.CASCADE) {
      return "Later transactions that are in the way are undone too, which makes %s in all."
          .formatted(Words.count(shown.transactionCount(), "transaction"));
    }
    if (shown.conflictCount() == 0) {
      return "No row is in conflict.";
    }
    return (request.onConflict() == OnConflict.SKIP
            ? "It leaves out %s in conflict."
            : "It writes over the later changes to %s.")
        .formatted(Words.count(shown.conflictCount(), "row"));
  }

  /** The address of the preview that follows the advice. */
  public String following(WayPast advice) {
    var advised = advice.applyTo(request);
    var other =
        controls
            .query()
            .with("mode", Words.name(advice.onConflict()))
            .withAll("ignore", advised.ignored());
    return (advice.takesChildren() ? other.with("children", "on") : other).toString();
  }

  /** Undo, Rewind or Redo. */
  public static String verb(Request request) {
    var word = request.selection().words().get(0);
    return Character.toUpperCase(word.charAt(0)) + word.substring(1);
  }

  /** What is selected, in words. */
  public static String scope(Request request, Words words) {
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
        + scope(request.changes())
        + (request.breadth().takesChildren() ? ", with their children" : "")
        + (request.ignored().isEmpty() ? "" : ", without " + String.join(", ", request.ignored()));
  }

  private static String scope(ChangeFilter changes) {
    var only = changes.only();
    return (only == null ? "" : ", only %ss".formatted(Words.name(only)))
        + (changes.columns().isEmpty() ? "" : ", only " + String.join(", ", changes.columns()))
        + (changes.when() == null ? "" : ", when " + changes.when());
  }

  @Override
  public String template() {
    return "preview";
  }
}
