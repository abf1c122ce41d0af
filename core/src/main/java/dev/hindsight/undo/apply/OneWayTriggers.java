package dev.hindsight.undo.apply;

import static java.util.stream.Collectors.toSet;

import dev.hindsight.undo.apply.ObservingWriter.Effect;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.Journal;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Finds the tables that triggers update when a row comes but not when it goes, or the reverse.
 *
 * <p>Say a trigger adds each new payment to a balance, and nothing happens when a payment is
 * deleted. Restoring the payment would count it twice. To tell this from a total that is kept both
 * ways, the undo's inserts or deletes are reversed in a savepoint, to see what triggers then write.
 * The same table may also hold a count that is kept both ways, so its cells are compared too.
 *
 * @param transactions holds the {@code lsn} of each that the plan undoes
 */
record OneWayTriggers(
    Workspace workspace,
    PlannedTables plan,
    List<Schedule.Step> steps,
    Workspace.Table transactions) {
  /** A trigger can refuse with any SQLSTATE. Locks, cancels and server failures are no refusals. */
  static final Pattern REFUSED = Pattern.compile("(?!08|40|53|55P03|57|58|XX).....");

  /** To be called after the last write. */
  Set<Long> tables(ObservingWriter observer, SideEffects sideEffects) {
    var oneWay = new HashSet<Long>();
    var ofInserts = observer.effectsOf(Action.INSERT);
    var truncated =
        ofInserts.stream()
            .flatMap(effect -> effect.sources().stream())
            .distinct()
            .filter(this::wasTruncated)
            .toList();
    addCertain(ofInserts, effect -> !Collections.disjoint(effect.sources(), truncated), oneWay);
    for (var action : List.of(Action.INSERT, Action.DELETE)) {
      var effects = observer.effectsOf(action);
      if (tablesOf(effects, effect -> true, oneWay).isEmpty()) {
        continue;
      }
      // Comparing cells takes reading the table. Where the counters are likely to be enough, it
      // waits.
      var compared = tablesOf(effects, OneWayTriggers::hasCounterparts, oneWay);
      judge(action, effects, sideEffects.describe(compared, true), oneWay);
      var rest = tablesOf(effects, effect -> !compared.contains(effect.table()), oneWay);
      if (!rest.isEmpty()) {
        judge(action, effects, sideEffects.describe(rest, true), oneWay);
      }
    }
    return oneWay;
  }

  private static Set<Long> tablesOf(List<Effect> effects, Predicate<Effect> kind, Set<Long> but) {
    return effects.stream()
        .filter(kind)
        .map(Effect::table)
        .filter(table -> !but.contains(table))
        .collect(toSet());
  }

  private static void addCertain(List<Effect> effects, Predicate<Effect> kind, Set<Long> oneWay) {
    oneWay.addAll(tablesOf(effects, kind.and(Effect::isCertain), Set.of()));
  }

  /**
   * Whether a row that the plan restores has gone without firing its delete triggers: the last
   * time, or in a selected transaction that no undo has taken back.
   */
  private boolean wasTruncated(LiveTable source) {
    return workspace.exists(
        Template.of(
                """
                select from cdc_internal.saved_deletes saved
                where instance_id = {instance}
                  and (saved.start_lsn in (select lsn from {planned} where {isRestored})
                       or saved.start_lsn in (table {transactions}) and not {isTakenBack} and exists (
                         select from {changeTable} change join (select * from {planned} where {isRestored}) p on {isSameRow}
                         where "__$start_lsn" = saved.start_lsn and "__$operation" = 1))
                """)
            .with("instance", source.instance().id())
            .with("planned", plan.of(source).table())
            .with("isRestored", Action.INSERT.rows)
            .with("transactions", transactions)
            .with("isTakenBack", Journal.concerns(source, "saved.start_lsn"))
            .with("changeTable", source.instance().changeTable())
            .with(
                "isSameRow",
                source.sameIdentity(
                    source.identify(column -> column.fromHistory("change")),
                    source.identify(column -> "p." + column.before())))
            .fill());
  }

  private void judge(
      Action action, List<Effect> effects, List<SideEffects.Table> compared, Set<Long> oneWay) {
    if (workspace
        .rehearse(REFUSED, () -> tryReverse(action, effects, compared, oneWay))
        .isEmpty()) {
      addCertain(effects, effect -> !hasCounterparts(effect), oneWay);
    }
  }

  /**
   * Adds to {@code oneWay} the tables that triggers do not write when the action is reversed, and
   * those with a cell that moves each time the action is done, and stays each time it is reversed.
   */
  private Set<Long> tryReverse(
      Action action, List<Effect> effects, List<SideEffects.Table> compared, Set<Long> oneWay) {
    var cells =
        new WatchedCells(
            workspace, compared.stream().filter(SideEffects.Table::isVisible).toList());
    var routes = new TriggerRoutes();
    write(action, true, routes);
    addCertain(
        effects,
        effect -> Collections.disjoint(routes.writersOf(effect.table()), effect.sources()),
        oneWay);
    cells.drop(oneWay);
    if (cells.keep(false)) {
      workspace.rehearse(
          REFUSED,
          () -> {
            write(action, false, new TriggerRoutes());
            if (cells.keep(true)) {
              write(action, true, new TriggerRoutes());
              cells.keep(false);
            }
            return oneWay.addAll(cells.tables().stream().map(SideEffects.Table::oid).toList());
          });
    }
    return oneWay;
  }

  private void write(Action action, boolean isReversed, TriggerRoutes routes) {
    var observer = new ObservingWriter(workspace, plan, routes);
    var ordered = new ArrayList<>(steps);
    if (isReversed) {
      Collections.reverse(ordered);
    }
    for (var step : ordered) {
      observer.write(
          step.batches().stream()
              .filter(batch -> batch.action() == action)
              .map(batch -> isReversed ? batch.reversed("true") : batch)
              .toList(),
          "true");
    }
  }

  /**
   * If the tables refuse the reverse, all that can be said is whether as many triggers would fire.
   * Only AFTER triggers are counted, since a BEFORE trigger is often the guard that refused.
   */
  private static boolean hasCounterparts(Effect effect) {
    var action = effect.action();
    return effect.sources().stream()
        .allMatch(
            source ->
                afterTriggers(source, action.opposite())
                    >= Math.max(1, afterTriggers(source, action)));
  }

  private static long afterTriggers(LiveTable source, Action action) {
    return source.triggers().stream()
        .filter(trigger -> trigger.isAfter() && trigger.events().contains(action.name()))
        .count();
  }
}
