package dev.hindsight.console;

import dev.hindsight.capture.StandInRefused;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import org.jspecify.annotations.Nullable;

/**
 * Why something could not be done, and what to do about it.
 *
 * @param retry where to try again, if going back will not do
 */
public record ProblemPage(
    int httpStatus, String title, String problem, @Nullable String hint, @Nullable Query retry)
    implements PageModel {
  private static final String UNCHANGED = "Nothing was changed.";

  static ProblemPage of(HindsightException failure) {
    var state = failure.sqlState();
    var problem = Words.sentence(failure.problem());
    if (failure instanceof StandInRefused) {
      return new ProblemPage(503, "Capture has stopped", UNCHANGED, Words.fix(failure), null);
    }
    if (failure.is(SqlState.INSUFFICIENT_PRIVILEGE) || state.startsWith("28")) {
      return new ProblemPage(403, "Your role may not do this", problem, Words.fix(failure), null);
    }
    if (isOutage(failure)) {
      return outage("Reload this page when it is back.");
    }
    return new ProblemPage(400, "That did not work", problem, Words.fix(failure), null);
  }

  /**
   * Also says whether anything was written.
   *
   * @param hasBegun false if it failed before it had a connection
   */
  static ProblemPage ofAction(HindsightException failure, boolean hasBegun, Query form) {
    boolean isUndo = form.path().equals("/undo");
    var page = of(failure);
    if (isOutage(failure)) {
      page =
          outage(
              !hasBegun
                  ? "Nothing was changed. Try again when it is back."
                  : isUndo
                      ? "The connection was lost midway. An undo is all or nothing: when the database is back, the Journal lists it if it was applied."
                      : "The connection was lost midway. When the database is back, Settings shows whether the change was made.");
    } else if ((isUndo || !hasBegun) && !(page.problem + page.hint).contains(UNCHANGED)) {
      page =
          new ProblemPage(
              page.httpStatus, page.title, page.problem + " " + UNCHANGED, page.hint, null);
    }
    return isUndo ? page.retryAt(form) : page;
  }

  private static boolean isOutage(HindsightException failure) {
    return failure.sqlState().matches("(08|57P).*");
  }

  private static ProblemPage outage(String hint) {
    return new ProblemPage(
        503,
        "The database does not answer",
        "It may be down or restarting, or the network to it may have failed.",
        hint,
        null);
  }

  static ProblemPage missing(String problem, String hint) {
    return new ProblemPage(404, "Not found", problem, hint, null);
  }

  static ProblemPage cancelled(boolean wasAction) {
    return wasAction
        ? new ProblemPage(
            200,
            "Cancelled",
            "The work was stopped.",
            "An undo is all or nothing: the journal lists it if it had already committed.",
            null)
        : new ProblemPage(200, "Cancelled", "The work was stopped.", UNCHANGED, null);
  }

  ProblemPage retryAt(Query address) {
    return new ProblemPage(httpStatus, title, problem, hint, address);
  }

  @Override
  public String template() {
    return "problem";
  }
}
