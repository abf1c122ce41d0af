package dev.hindsight.console;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.ConflictException;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;

/**
 * A plan that someone has been shown.
 *
 * @param address where they saw it
 */
record Preview(Query address, Request request, String hash) {
  /**
   * Applies that plan and no other. A browser can show other options than the page came with, as
   * after going back, so it has to be what those ask for.
   *
   * @param shown the options as they stood when the plan was confirmed
   */
  PageModel apply(Visit visit, Query shown) {
    if (shown.has("mode")
        && !new UndoForm(visit, shown).request(request.selection()).equals(request)) {
      return new ProblemPage(
          409,
          "The options have changed since the preview",
          "Nothing was changed, because the plan was made for other options than the page showed.",
          null,
          shown);
    }
    try {
      var outcome = visit.hindsight.apply(request, hash);
      return new AppliedPage(request, outcome);
    } catch (HindsightException e) {
      if (e instanceof ConflictException blocked && blocked.isFromTriggers()) {
        return PreviewPage.blocked(visit, this, blocked.plan());
      }
      if (e.is(SqlState.PLAN_CHANGED) || e.is(SqlState.CONFLICT)) {
        return new ProblemPage(
            409,
            "The rows have changed since the preview",
            "Nothing was changed, because the plan is no longer the one that you confirmed.",
            request.selection() instanceof Selection.Since
                ? "A rewind takes in every new write to its tables. While they are busy, filter the rows, or undo a window instead."
                : null,
            address);
      }
      if (e.is(SqlState.LOCK_NOT_AVAILABLE)) {
        return ProblemPage.of(e).retryAt(address);
      }
      throw e;
    }
  }
}
