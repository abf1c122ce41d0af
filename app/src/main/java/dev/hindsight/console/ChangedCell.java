package dev.hindsight.console;

import dev.hindsight.history.ChangedValue;
import org.jspecify.annotations.Nullable;

/**
 * A cell before and after a change, as a list shows it. Long values are cut to where they differ.
 *
 * @param whole the page with all of them, or null if nothing is cut
 */
public record ChangedCell(@Nullable String before, @Nullable String after, @Nullable Query whole) {
  /** Takes the values' starts, with one character more than a list shows. */
  static ChangedCell of(
      Visit visit, ChangedValue cell, @Nullable String before, @Nullable String after) {
    if (!Words.isLonger(before, PageModel.LONGEST) && !Words.isLonger(after, PageModel.LONGEST)) {
      return new ChangedCell(before, after, null);
    }
    var whole = ValuePage.address(cell);
    if (before == null
        || after == null
        || !before.regionMatches(0, after, 0, PageModel.LONGEST / 2)) {
      return new ChangedCell(before, after, whole);
    }
    return cell.nearDifference(visit.session, PageModel.LONGEST + 1)
        .map(near -> new ChangedCell("…" + near.before(), "…" + near.after(), whole))
        .orElse(new ChangedCell(before, after, whole));
  }
}
