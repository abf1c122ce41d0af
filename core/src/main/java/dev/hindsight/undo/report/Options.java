package dev.hindsight.undo.report;

import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.WayPast;
import dev.hindsight.undo.plan.Draft;
import java.util.ArrayList;
import java.util.List;

/**
 * The options that may get a blocked request past its conflicts, as far as its own draft shows.
 * None has been tried yet.
 *
 * @param request says the same whenever it is read
 * @param derived the conflicting columns that look like stamps or totals
 */
record Options(Request request, Draft draft, List<String> derived) {
  List<WayPast> list() {
    var conflicts = draft.conflicts();
    var mode = request.onConflict();
    var all = new ArrayList<WayPast>();
    if (mayLackChildren()) {
      addWithFallback(all, "Also undo the changes to these rows' children", true, List.of());
    }
    if (!derived.isEmpty()) {
      addWithFallback(all, "Leave out the columns that look derived", false, derived);
    }
    var outsiders = conflicts.onlyOutsiders();
    if (!outsiders.isEmpty()) {
      all.add(
          advice(
              "Leave out %s, whatever happens to its rows".formatted(String.join(", ", outsiders)),
              mode,
              false,
              outsiders));
    }
    if (mode != OnConflict.SKIP) {
      all.add(advice("Leave the conflicting rows, and undo the rest", OnConflict.SKIP));
    }
    // The conflicts of a cascade are those of a larger plan.
    if (mode != OnConflict.OVERWRITE && (!conflicts.hasFirm() || mode == OnConflict.CASCADE)) {
      all.add(advice("Write over the later changes", OnConflict.OVERWRITE));
    }
    if (mode != OnConflict.CASCADE && conflicts.allHaveCauses()) {
      all.add(advice("Also undo the later transactions, each as a whole", OnConflict.CASCADE));
    }
    return all;
  }

  private boolean mayLackChildren() {
    return !request.breadth().takesChildren()
        && (request.namesTables() || request.where() != null)
        && draft.conflicts().hasFirm()
        && draft.plan().all().stream().anyMatch(planned -> !planned.source.incoming().isEmpty());
  }

  /** An option that settles only some of the conflicts needs the others skipped. */
  private void addWithFallback(
      List<WayPast> all, String effect, boolean takesChildren, List<String> ignored) {
    all.add(advice(effect, request.onConflict(), takesChildren, ignored));
    if (request.onConflict() != OnConflict.SKIP) {
      all.add(
          advice(
              effect + ", and leave the rows that still conflict",
              OnConflict.SKIP,
              takesChildren,
              ignored));
    }
  }

  private WayPast advice(String effect, OnConflict mode) {
    return advice(effect, mode, false, List.of());
  }

  private WayPast advice(
      String effect, OnConflict mode, boolean takesChildren, List<String> ignored) {
    var unworded = new WayPast(effect, "", mode, takesChildren, ignored, WayPast.Certainty.UNTRIED);
    return new WayPast(
        effect,
        unworded.applyTo(request).command(),
        mode,
        takesChildren,
        ignored,
        WayPast.Certainty.UNTRIED);
  }
}
