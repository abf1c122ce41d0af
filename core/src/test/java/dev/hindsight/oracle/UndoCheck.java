package dev.hindsight.oracle;

import static java.util.stream.Collectors.toSet;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.oracle.Prediction.Verdict;
import dev.hindsight.undo.ConflictException;
import dev.hindsight.undo.Outcome;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Undo;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Previews and applies a request, and holds both against the model. */
final class UndoCheck {
  static final List<String> VERDICTS =
      List.of(
          "abort applied",
          "abort blocked",
          "abort blocked by trigger",
          "abort break",
          "abort not undoable",
          "abort nothing to do",
          "skip applied",
          "overwrite applied",
          "overwrite blocked",
          "cascade applied",
          "cascade blocked by trigger");

  static final List<String> REASONS =
      List.of(
          "changed since",
          "key reused",
          "moved since",
          "half a move",
          "other half",
          "unique",
          "exclusion",
          "check",
          "no partition",
          "partition left",
          "missing parent",
          "children",
          "swept",
          "transformed",
          "skipped part",
          "other parts");

  private static final int MOST_READINGS = 20_000;

  private final Application application;
  private final History history;
  private final Undo undo;
  private final Tally tally;

  /**
   * What Hindsight did.
   *
   * @param verdict null if it is none that the model could predict
   * @param outcome null unless it was applied
   */
  private record Result(
      Verdict verdict, Outcome outcome, List<Row> rows, Set<String> suspects, String account) {}

  UndoCheck(Application application, Undo undo, Tally tally) {
    this.application = application;
    this.history = application.history;
    this.undo = undo;
    this.tally = tally;
  }

  Verdict check(Ask ask) {
    var request = ask.request(history.schema);
    var command = request.command() + " --apply";
    var result = run(request);
    var readings = new Readings();
    var first = Model.predict(history, ask, result.suspects(), readings);
    var prediction = first;
    for (int i = 0; !agrees(prediction, result); i++) {
      if (i == MOST_READINGS || !readings.next()) {
        throw new Disagreement(command, history, describe(first, result));
      }
      prediction = Model.predict(history, ask, result.suspects(), readings);
    }
    readings.taken().forEach(latitude -> tally.count("latitude", words(latitude)));
    count(ask, prediction);
    if (result.outcome() != null && result.outcome().undoId() != null) {
      application.recordEntry(
          Script.hindsight(command, history), result.outcome().undoId(), prediction);
    } else if (application.hasUnrecordedWrites()) {
      throw new Disagreement(command, history, "It wrote rows, and made no entry in the journal.");
    }
    return prediction.verdict();
  }

  private Result run(Request request) {
    Plan plan = null;
    String previewed;
    try {
      plan = undo.preview(request);
      previewed = plan.isBlocked() ? SqlState.CONFLICT : "clean";
    } catch (HindsightException e) {
      previewed = e.sqlState();
    }
    Disagreement.unless(
        Difference.between(List.copyOf(history.rows.values()), application.rows()),
        request.command(),
        history);
    Outcome outcome = null;
    String applied = "done";
    String detail = "";
    try {
      outcome = undo.apply(request, plan == null ? null : plan.hash());
      plan = outcome.plan();
      detail = conflicts(outcome.plan()) + " rewritten " + outcome.rewritten();
    } catch (HindsightException e) {
      applied = e.sqlState();
      plan = e instanceof ConflictException blocked ? blocked.plan() : null;
      detail = e instanceof ConflictException blocked ? conflicts(blocked.plan()) : e.getMessage();
    }
    return new Result(
        verdict(previewed, applied),
        outcome,
        application.rows(),
        plan == null ? Set.of() : suspects(plan),
        "preview %s, apply %s %s".formatted(previewed, applied, detail));
  }

  private static Verdict verdict(String previewed, String applied) {
    if (previewed.equals("clean")) {
      return switch (applied) {
        case "done" -> Verdict.APPLIED;
        case SqlState.CONFLICT -> Verdict.BLOCKED_BY_TRIGGER;
        default -> null;
      };
    }
    return switch (previewed.equals(applied) ? applied : "") {
      case SqlState.CONFLICT -> Verdict.BLOCKED;
      case SqlState.NOT_UNDOABLE -> Verdict.NOT_UNDOABLE;
      case SqlState.BREAK -> Verdict.BREAK;
      default -> null;
    };
  }

  private static Set<String> suspects(Plan plan) {
    return plan.conflicts().stream()
        .filter(each -> each.reason().startsWith("a trigger may tie it"))
        .map(each -> each.table() + " " + each.row())
        .collect(toSet());
  }

  private static String conflicts(Plan plan) {
    return plan.conflicts().stream()
        .map(each -> "%s %s: %s".formatted(each.table(), each.row(), each.reason()))
        .toList()
        .toString();
  }

  private static boolean agrees(Prediction prediction, Result result) {
    return prediction.verdict() == result.verdict()
        && Difference.between(prediction.rows(), result.rows()).isEmpty()
        && (result.outcome() == null
            || result.outcome().rewritten().stream()
                .map(each -> each.table().replace("public.", "") + "." + each.column())
                .toList()
                .containsAll(prediction.stamped()));
  }

  private static String describe(Prediction prediction, Result result) {
    return "Expected: %s %s rewritten %s\nActual: %s\n%s"
        .formatted(
            words(prediction.verdict()),
            prediction.conflicts(),
            prediction.stamped(),
            result.account(),
            Difference.between(prediction.rows(), result.rows()));
  }

  private void count(Ask ask, Prediction prediction) {
    boolean isIdle = prediction.verdict() == Verdict.APPLIED && prediction.written().isEmpty();
    tally.count(
        "verdict",
        words(ask.mode()) + " " + (isIdle ? "nothing to do" : words(prediction.verdict())));
    tally.count("request", ask.kind());
    prediction.conflicts().stream()
        .map(Conflict::reason)
        .distinct()
        .forEach(reason -> tally.count("conflict", reason));
    if (!ask.tables().isEmpty() && ask.tables().size() < history.schema.tables.size()) {
      tally.count("option", "tables");
    }
    if (ask.where() != null) {
      tally.count("option", "where");
    }
    if (!ask.ignored().isEmpty() || !ask.ignoredTables().isEmpty()) {
      tally.count("option", "ignore");
    }
    if (!ask.supplied().isEmpty()) {
      tally.count("option", "set");
    }
  }

  private static String words(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
