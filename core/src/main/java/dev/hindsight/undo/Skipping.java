package dev.hindsight.undo;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Takes conflicting rows out of a plan, with whatever would be wrong without them. */
final class Skipping {
  /** After so many rounds of finding rows by the constraints, all that wait for them go at once. */
  private static final int PATIENCE = 3;

  private final Scratch scratch;
  private final Sheets sheets;
  private final Conflicts conflicts;
  private final Set<Sheet> thinned = new LinkedHashSet<>();
  private int rounds;

  Skipping(Scratch scratch, Sheets sheets, Conflicts conflicts) {
    this.scratch = scratch;
    this.sheets = sheets;
    this.conflicts = conflicts;
  }

  void skip() {
    for (boolean hasMore = !conflicts.isEmpty(); hasMore; ) {
      if (++rounds > PATIENCE) {
        blameWaiters();
      }
      hasMore = false;
      for (var reference : sheets.references()) {
        for (var parent : sheets.at(reference.parent())) {
          for (var child : sheets.at(reference.child())) {
            hasMore |= blameFamily(reference, parent, child);
          }
        }
      }
    }
    for (var sheet : sheets.all()) {
      if (!conflicts.isEmpty() && sheet.delete(conflicts.includes()) > 0) {
        thinned.add(sheet);
      }
    }
  }

  /**
   * Children do not come back to another row that has their parent's key. Nor does a parent come
   * back without a child that a trigger has counted into it.
   */
  private boolean blameFamily(Reference reference, Sheet parent, Sheet child) {
    var terms = reference.parent().terms();
    var childTerms = reference.child().terms();
    var isSkipped = conflicts.includes();
    var returns =
        "(%s or %s)"
            .formatted(
                parent.moves(parent.source.named(terms.columns())), Mask.hasExistence("touched"));
    var refers = child.touches(child.source.named(childTerms.columns()));
    boolean found =
        blame(
            child,
            "select id from (%s) wanted where %s"
                .formatted(
                    child.wanted(childTerms, refers),
                    terms.in("wanted", parent.wanted(terms, returns + " and " + isSkipped))),
            "its row of %s is skipped".formatted(parent.source.name()));
    if (!child.source.kept(parent.source).isEmpty()) {
      found |=
          blame(
              parent,
              "select id from (%s) wanted where %s"
                  .formatted(
                      parent.wanted(terms, Action.INSERT.rows),
                      terms.in("wanted", child.wanted(childTerms, isSkipped))),
              "it counts in a row of %s that is skipped".formatted(child.source.name()));
    }
    return found;
  }

  private void blameWaiters() {
    var waits = Waits.store(scratch, Waits.among(sheets, Waits.handOvers(sheets), "true"));
    var stuck = scratch.createAnalyzed(Waits.behind("select id from " + conflicts.table, waits));
    sheets.all().forEach(sheet -> blame(sheet, "table " + stuck, "it needs a row that is skipped"));
  }

  private boolean blame(Sheet sheet, String ids, String reason) {
    return conflicts.add(
        "select id, %s, %s::text, null::bytea from %s where id in (%s) and not exists (select from %s known where known.id = %s)"
            .formatted(
                sheet.label(),
                scratch.session.literal(reason),
                sheet.table,
                ids,
                conflicts.table,
                Split.wholeId(sheet.table + ".id")),
        true);
  }

  /**
   * History's totals take back the skipped rows too. So what triggers keep from those rows' tables
   * is not written, and follows the rows that do change. Returns what is left to them, in words.
   */
  List<String> leaveToTriggers() {
    var warnings = new ArrayList<String>();
    for (var cause : thinned) {
      for (var sheet : sheets.all()) {
        if (sheet == cause || !cause.source.writes(sheet.source)) {
          continue;
        }
        var kept = cause.source.kept(sheet.source);
        long left =
            sheet.edit(
                "update %s set changed = changed & ~%s where %s and %s"
                    .formatted(
                        sheet.table, sheet.mask.of(kept), Action.UPDATE.rows, sheet.touches(kept)));
        sheet.dropIdle();
        if (sheet.source.incoming().stream()
            .noneMatch(reference -> reference.child().includes(cause.source))) {
          left += sheet.delete("had <> has");
        }
        if (left > 0) {
          warnings.add(
              "rows of %s are skipped, so what its triggers keep in %s is left to them"
                  .formatted(cause.source.name(), sheet.source.name()));
        }
      }
    }
    return warnings;
  }
}
