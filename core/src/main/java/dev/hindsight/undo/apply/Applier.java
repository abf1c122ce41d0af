package dev.hindsight.undo.apply;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Outcome;
import dev.hindsight.undo.plan.Constraints;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.LiveJoins;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.StalePlan;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * Writes a plan, in the caller's transaction, and makes sure that it came out as planned.
 *
 * <p>Where triggers fire, each try is made in a savepoint. If it shows that the plan has to change,
 * it is rolled back and the plan is revised.
 */
public final class Applier {
  /** A plan that has been written, and where triggers had the last word. */
  public record Result(List<Outcome.Rewrite> rewrites, Map<PlannedRows, Set<LiveColumn>> stamps) {}

  /** What a total can run into if it is written before the trigger that keeps it. */
  private static final Pattern OBJECTION = Pattern.compile("22003|23514|23505|P0...");

  private final Workspace workspace;
  private final Draft draft;
  private final OnConflict mode;
  private final boolean isContested;
  private final Consumer<String> progress;
  private final TriggerFindings findings;
  private List<SideEffects.Victim> victims = List.of();

  public Applier(
      Workspace workspace,
      Draft draft,
      OnConflict mode,
      boolean isContested,
      Consumer<String> progress) {
    this.workspace = workspace;
    this.draft = draft;
    this.mode = mode;
    this.isContested = isContested;
    this.progress = progress;
    findings = new TriggerFindings(workspace.session, draft);
  }

  /** Fails if no order of writes exists. It writes to no table, and leaves the plan unusable. */
  public static void rehearse(Workspace workspace, Draft draft) {
    var plan = draft.plan().active();
    for (var step : new Schedule(plan, table -> Set.of()).steps()) {
      if (step.needsWaves()) {
        new Waves(
                workspace,
                plan,
                step.batches(),
                new SpareValues.OnPaper(workspace, draft.causes()),
                (batches, rows) -> {})
            .run();
      }
    }
  }

  /** Empty if nothing was written because the plan has changed, or has new conflicts. */
  public Optional<Result> apply() {
    var plan = draft.plan().active();
    // Triggers get the database's time zone, as the application's writes do, and not this
    // machine's.
    workspace.session.script(
        "set constraints all deferred; select set_config('timezone', cdc_internal.default_time_zone(), true)");
    plan.all().forEach(planned -> protectChildren(plan, planned));
    boolean cascades =
        plan.references().stream()
            .anyMatch(
                reference ->
                    reference.onUpdate().writes()
                        && !plan.moving(reference.parent(), Action.UPDATE).isEmpty());
    var totals = RestoredTotals.inDoubt(draft);
    if (draft.plan().all().stream().anyMatch(planned -> !planned.source.triggers().isEmpty())
        || !totals.isEmpty()
        || (cascades && hasTriggersBelow(plan))) {
      return applyWatched(plan, totals);
    }
    var steps = new Schedule(plan, table -> Set.of()).steps();
    var writer = new Writer(workspace, null);
    workspace.session.execute("select cdc_internal.sign_changes()");
    steps.forEach(step -> write(plan, step, writer::write, writer::write));
    progress.accept("Verifying");
    workspace.session.script("set constraints all immediate");
    // Without triggers, only a cascade can change a row after it was written and counted.
    if (cascades || steps.stream().anyMatch(Schedule.Step::needsWaves)) {
      plan.all().forEach(Applier::requireAsPlanned);
    }
    return Optional.of(new Result(List.of(), Map.of()));
  }

  private boolean hasTriggersBelow(PlannedTables plan) {
    return plan.all().stream()
        .anyMatch(
            planned ->
                workspace.session.test(
                    "select cdc_internal.cascades_to_triggers(?::oid)", planned.source.oid()));
  }

  private Optional<Result> applyWatched(PlannedTables plan, List<RestoredTotals> totals) {
    if (!workspace.session.test("select current_setting('track_counts')::boolean")) {
      throw Sql.refusal(
          "triggers would fire, and with track_counts off there is no telling what they write",
          "Nothing was changed. Turn track_counts on, which autovacuum needs too.");
    }
    while (true) {
      findings.trials.tryOut(plan);
      if (findings.revise()) {
        return Optional.empty();
      }
      var result = workspace.tentatively(() -> trial(plan, totals), Optional::isPresent);
      if (result.isPresent()) {
        return result;
      }
      plan.all().forEach(PlannedRows::reread);
      if (!victims.isEmpty()) {
        blameForVictims(plan);
        return Optional.empty();
      }
    }
  }

  /**
   * Empty if it has to be rolled back. Something has then been learned, so trials come to an end.
   */
  private Optional<Result> trial(PlannedTables plan, List<RestoredTotals> totals) {
    var steps = new Schedule(plan, findings.routes::goingBefore).steps();
    var sideEffects = new SideEffects(workspace, draft);
    var reconciler = new TriggerReconciler(workspace, plan, findings);
    workspace.session.execute("select cdc_internal.sign_changes()");
    for (var step : steps) {
      try {
        write(plan, step, reconciler::write, reconciler.observer::write);
      } catch (HindsightException e) {
        if (OBJECTION.matcher(e.sqlState()).matches()
            && findings.routes.tryFirst(step, reconciler.observer.writtenTo())) {
          return Optional.empty();
        }
        throw e;
      }
      if (findings.hasNews()
          || findings.routes.asksForOtherOrder(step, reconciler.observer.writtenTo())) {
        return Optional.empty();
      }
    }
    progress.accept("Verifying");
    reconciler.finish();
    if (findings.noteUntested() || findings.hasNews() || findings.trials.areDue()) {
      return Optional.empty();
    }
    totals.forEach(each -> each.check(findings, reconciler.stamps, draft.conflicts().includes()));
    var oneWay =
        new OneWayTriggers(workspace, plan, steps, draft.transactions())
            .tables(reconciler.observer, sideEffects);
    reconciler.blameSideEffects(oneWay);
    if (findings.hasNews()) {
      return Optional.empty();
    }
    victims = sideEffects.find(plan, reconciler, oneWay, !isContested);
    return victims.isEmpty()
        ? Optional.of(new Result(reconciler.rewrites(), reconciler.stamps.all()))
        : Optional.empty();
  }

  /** To skip anything, it has to be known which of the plan's rows the triggers act for. */
  private void blameForVictims(PlannedTables plan) {
    var found = new Victims(workspace, victims);
    victims = List.of();
    if (mode == OnConflict.SKIP) {
      progress.accept("Finding the rows to skip");
      workspace.tryOut(
          () -> {
            var steps = new Schedule(plan, findings.routes::goingBefore).steps();
            var reconciler = new TriggerReconciler(workspace, plan, findings);
            BiConsumer<List<WriteBatch>, String> traced =
                (batches, rows) -> {
                  found.trace(reconciler.observer, batches, rows, findings);
                  reconciler.write(batches, rows);
                };
            steps.forEach(step -> write(plan, step, traced, reconciler.observer::write));
          });
      plan.all().forEach(PlannedRows::reread);
    }
    if (!findings.revise()) {
      found.addTo(draft.conflicts());
    }
  }

  private void write(
      PlannedTables plan,
      Schedule.Step step,
      BiConsumer<List<WriteBatch>, String> inPlace,
      BiConsumer<List<WriteBatch>, String> aside) {
    progress.accept("Writing " + Sql.list(step.batches(), Applier::describe));
    if (step.needsWaves()) {
      new Waves(workspace, plan, step.batches(), new SpareValues.InTable(aside), inPlace).run();
    } else {
      inPlace.accept(step.batches(), plan.unwritten());
    }
  }

  private static String describe(WriteBatch batch) {
    return "%,d %s%s to %s"
        .formatted(
            batch.size(),
            batch.action().name().toLowerCase(Locale.ROOT),
            batch.size() == 1 ? "" : "s",
            batch.planned().source.name());
  }

  /**
   * Locks the rows whose going would cascade, which keeps new children out, and then looks for any.
   */
  private static void protectChildren(PlannedTables plan, PlannedRows planned) {
    for (var reference : planned.source.incoming()) {
      if (Constraints.endangersChildren(planned, reference)) {
        Constraints.requireVisible(planned, reference);
        Writer.lock(
            planned,
            planned.moves(planned.source.named(reference.parent().terms().columns())),
            null);
        if (planned.workspace.exists(
            Constraints.strandedParents(plan, planned, reference, "true"))) {
          throw new StalePlan(reference.child().table());
        }
      }
    }
  }

  private static void requireAsPlanned(PlannedRows planned) {
    planned
        .workspace
        .session
        .listPlain(
            "select %s from %s where id = (select min(id) from (%s) differences)"
                .formatted(planned.label(), planned.table(), new LiveJoins(planned).differences()),
            row -> row.getString(1))
        .forEach(
            label -> {
              throw Sql.refusal(
                  "row %s of %s did not come out as planned: a cascade changed it again"
                      .formatted(label, planned.source.name()),
                  "Nothing was changed. Undo the transactions one at a time, newest first, or leave the row out.",
                  Remedy.FILTER_ROWS);
            });
  }
}
