package dev.hindsight.undo;

import dev.hindsight.database.HindsightException;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** Writes a plan, in the caller's transaction, and makes sure that it came out as planned. */
final class Applier {
  private final Scratch scratch;
  private final Sheets sheets;
  private final boolean isWhole;
  private final Consumer<String> progress;

  Applier(Scratch scratch, Draft draft, Consumer<String> progress) {
    isWhole = draft.isWhole();
    this.scratch = scratch;
    this.progress = progress;
    sheets =
        new Sheets(
            draft.sheets().all().stream().filter(sheet -> sheet.totals().all() > 0).toList());
  }

  List<Outcome.Rewrite> apply() {
    var steps = new Schedule(sheets).steps();
    // Triggers get the database's time zone, as the application's writes do, and not this
    // machine's.
    scratch.session.script(
        "set constraints all deferred; select set_config('timezone', cdc_internal.default_time_zone(), true)");
    sheets
        .all()
        .forEach(
            sheet ->
                protectChildren(
                    sheets, sheet, "true", reference -> new Stale(reference.child().table())));
    boolean hasTriggers =
        sheets.all().stream().anyMatch(sheet -> !sheet.source.triggers().isEmpty());
    var watch = hasTriggers ? new Watch(scratch, sheets, isWhole) : null;
    var writer = watch == null ? new Writer(scratch, null) : watch.writer;
    BiConsumer<List<Batch>, String> write = watch == null ? writer::write : watch::write;
    for (var step : steps) {
      progress.accept("Writing " + Sql.list(step.batches(), Applier::describe));
      if (step.needsWaves()) {
        new Waves(scratch, sheets, step.batches(), writer, write).run();
      } else {
        write.accept(step.batches(), "true");
      }
    }
    progress.accept("Verifying");
    scratch.session.script("set constraints all immediate");
    if (watch != null) {
      return watch.finish();
    }
    // Without triggers, only a cascade can change a row after it was written and counted.
    if (sheets.references().stream()
            .anyMatch(
                reference ->
                    reference.onUpdate().writes()
                        && !sheets.moving(reference.parent(), Action.UPDATE).isEmpty())
        || steps.stream().anyMatch(Schedule.Step::needsWaves)) {
      sheets.all().forEach(sheet -> requireNone(sheet, new Finder(sheet).differences()));
    }
    return List.of();
  }

  private static String describe(Batch batch) {
    return "%,d %s%s to %s"
        .formatted(
            batch.size(),
            batch.action().name().toLowerCase(Locale.ROOT),
            batch.size() == 1 ? "" : "s",
            batch.sheet().source.name());
  }

  /**
   * Locks the rows whose going would cascade, which keeps new children out, and then looks for any.
   */
  static void protectChildren(
      Sheets sheets, Sheet sheet, String rows, Function<Reference, HindsightException> failure) {
    for (var reference : sheet.source.incoming()) {
      if (Constraints.endangersChildren(sheet, reference)) {
        Constraints.requireVisible(sheet, reference);
        Writer.lock(
            sheet,
            rows + " and " + sheet.moves(sheet.source.named(reference.parent().terms().columns())),
            false);
        if (sheet.scratch.exists(Constraints.strandedParents(sheets, sheet, reference, rows))) {
          throw failure.apply(reference);
        }
      }
    }
  }

  static void requireNone(Sheet sheet, String differences) {
    sheet
        .scratch
        .session
        .listPlain(
            "select %s from %s where id = (select min(id) from (%s) differences)"
                .formatted(sheet.label(), sheet.table, differences),
            row -> row.getString(1))
        .forEach(
            label -> {
              throw Sql.refusal(
                  "row %s of %s did not come out as planned: a trigger or a cascade changed it again"
                      .formatted(label, sheet.source.name()),
                  "Nothing was changed. Undo the transactions one at a time, newest first, or leave the row out with --where.");
            });
  }
}
