package dev.hindsight.undo.apply;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.Leftovers;
import dev.hindsight.undo.plan.LiveJoins;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Bisection;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds out which of the plan's rows depend on the {@link Leftovers} through triggers. Each
 * leftover is reversed in a savepoint that is rolled back. If taking out a skipped order line
 * changes the order's total, that total depends on it.
 */
final class LeftoverTrials {
  /** How many leftovers of a table are tried while its triggers have not written to the plan's. */
  private static final int SAMPLE = 1000;

  private static final Pattern REFUSED = Pattern.compile("(22|23|27|44|P0)...|42501|428C9");

  /**
   * Reversals that are tried together.
   *
   * @param stays whether they are left out, and the plan does not delete their rows either
   */
  private record Turn(boolean isLeftOut, boolean stays, long number) {
    String rows() {
      return "is_left_out = %s and stays = %s and turn = %s".formatted(isLeftOut, stays, number);
    }
  }

  private final Draft draft;
  private final TriggerFindings findings;
  private final Map<PlannedRows, Long> tried = new HashMap<>();

  /** The numbers of the changes that stay, and whose reversal the table refused. */
  private final Map<PlannedRows, List<Long>> refused = new LinkedHashMap<>();

  LeftoverTrials(Draft draft, TriggerFindings findings) {
    this.draft = draft;
    this.findings = findings;
  }

  /** Whether there is more to try, given what is known by now. */
  boolean areDue() {
    return draft.plan().all().stream().anyMatch(planned -> due(planned) > tried(planned));
  }

  private long due(PlannedRows planned) {
    long count = draft.leftovers().count(planned);
    return count > SAMPLE && !findings.writesToPlan(planned) ? SAMPLE : count;
  }

  private long tried(PlannedRows planned) {
    return tried.getOrDefault(planned, 0L);
  }

  /** Tries those that are due, while nothing of the plan has been written. */
  void tryOut(PlannedTables plan) {
    if (!areDue()) {
      return;
    }
    plan.all().stream()
        .filter(planned -> planned.source.isKeyless())
        .forEach(planned -> new LiveJoins(planned).pin());
    for (var planned : draft.plan().all()) {
      while (tried(planned) < due(planned)) {
        tryUpTo(plan, planned, due(planned));
      }
    }
    plan.all().forEach(PlannedRows::reread);
  }

  private void tryUpTo(PlannedTables plan, PlannedRows planned, long last) {
    var reversals = reversals(planned, draft.leftovers().table(planned), tried(planned) + 1, last);
    var turns =
        planned.workspace.session.listPlain(
            "select distinct is_left_out, stays, turn from %s order by 1 desc, 2 desc, 3"
                .formatted(reversals.table()),
            row -> new Turn(row.getBoolean(1), row.getBoolean(2), row.getLong(3)));
    for (var turn : turns) {
      var isOfKind = turn.rows();
      Bisection.search(
          planned.workspace.session.listPlain(
              "select distinct id from %s where %s order by 1"
                  .formatted(reversals.table(), isOfKind),
              row -> row.getLong(1)),
          rows -> !tryOut(plan, reversals, rows + " and " + isOfKind, turn.stays()),
          number -> {
            if (turn.isLeftOut()) {
              refused.computeIfAbsent(planned, unused -> new ArrayList<>()).add(number);
            }
          });
    }
    tried.put(planned, last);
  }

  /**
   * For each leftover, a write that should make a trigger change what it keeps. An update sets its
   * cells to other values than they have now. An insert or a delete removes the row if it is there,
   * and adds it if not. A statement writes a row only once, so each set of its cells has a {@code
   * turn}. If another row has taken a deleted one's key, a further turn exchanges the two.
   */
  private static PlannedRows reversals(
      PlannedRows planned, Workspace.Table pile, long first, long last) {
    var source = planned.source;
    Function<LiveColumn, String> latest =
        column ->
            "(case when p.has then p.%s else p.%s end)".formatted(column.after(), column.before());
    Function<LiveColumn, String> live =
        column -> column.isReadable() ? column.live() : "null::" + column.bareType();
    var reversals =
        planned.draft(
            Template.of(
                    """
                    select *, dense_rank() over (partition by planned, is_left_out order by variant <> 'plain', changed) as turn from (
                      select distinct on (p.number, kind.variant) p.number as id, p.id as planned, kind.variant, p.lsn,
                             p.is_left_out, p.is_left_out and not exists (select from {planned} gone where gone.id = p.id and not gone.had) as stays,
                             live.ctid is null or p.had and p.has or kind.variant = 'in' as had, live.ctid is not null and kind.variant <> 'in' as has,
                             case when live.ctid is not null and p.had and p.has then p.changed else {allCells} end as changed, {images}
                      from {leftovers} p left join {source} live on {hasKey}
                      join (values ('plain'), ('out'), ('in')) kind(variant)
                        on kind.variant = 'plain' or {canReplace} and p.is_left_out and not p.has and live.ctid is not null
                      where p.number between {first} and {last} and {hasFired}) reversals
                    where (variant = 'out' or {firesTrigger}) and {isWritable}
                    """)
                .with("planned", planned.table())
                .with("canReplace", !source.isKeyless() && source.hasTrigger(Action.INSERT))
                .with("allCells", planned.mask.everything())
                .with(
                    "images",
                    Sql.list(
                        source.columns(),
                        column ->
                            Template.of(
                                    "case when not p.had or kind.variant <> 'in' and {holdsOld} then p.{after} else p.{before} end as {before}, {live} as {after}")
                                .with(
                                    "holdsOld",
                                    "live.ctid is not null and "
                                        + column.same(live.apply(column), "p." + column.before()))
                                .with("after", column.after())
                                .with("before", column.before())
                                .with("live", live.apply(column))
                                .fill()))
                .with("leftovers", pile)
                .with("source", source.from())
                .with("hasKey", new LiveJoins(planned).hasKey(latest))
                .with("first", first)
                .with("last", last)
                .with("hasFired", hasFired(source))
                .with(
                    "firesTrigger",
                    Stream.of(Action.values())
                        .map(action -> action.rows + " and " + source.hasTrigger(action))
                        .collect(joining(" or ")))
                .with(
                    "isWritable", planned.touches(source.columns(column -> !column.isGenerated())))
                .fill());
    planned.workspace.session.script("create index on %s (id)".formatted(reversals.table()));
    return reversals;
  }

  /** The condition that a leftover can have set off a trigger. It may stand for several changes. */
  private static String hasFired(LiveTable source) {
    return source.hasTrigger(Action.UPDATE)
        ? "true"
        : "(p.has and %s or p.had and %s)"
            .formatted(source.hasTrigger(Action.INSERT), source.hasTrigger(Action.DELETE));
  }

  /** Says whether the table took the writes. */
  private boolean tryOut(PlannedTables plan, PlannedRows reversals, String rows, boolean stays) {
    var workspace = reversals.workspace;
    return workspace
        .rehearse(
            REFUSED,
            () -> {
              var observer = new ObservingWriter(workspace, plan, findings.routes);
              observer.write(WriteBatch.of(reversals), rows);
              observer.runDeferred();
              for (var planned : plan.all()) {
                if (observer.hasTouched(planned)) {
                  var others = untried(planned, reversals);
                  findings.noteTried(
                      planned, new LiveJoins(planned).moved(others), reversals.source, stays);
                }
              }
              plan.all().stream()
                  .filter(planned -> !planned.source.equals(reversals.source))
                  .filter(planned -> observer.byTriggers(planned.source.oid()).updates() > 0)
                  .filter(findings::overwritesUnkept)
                  .forEach(planned -> lookBeyondPlan(plan, planned, reversals, rows));
              return true;
            })
        .isPresent();
  }

  /**
   * The condition that a planned row is not itself being reversed. An anti-join would be expected
   * to leave no row, and so lead to a nested loop.
   */
  private static String untried(PlannedRows planned, PlannedRows reversals) {
    return planned.source.equals(reversals.source)
        ? "id in (table %s)"
            .formatted(
                planned.workspace.createAnalyzed(
                    "select id from %s except select planned from %s"
                        .formatted(planned.table(), reversals.table())))
        : "true";
  }

  /**
   * Finds the kept columns by the rows that triggers have just written, be they planned or not. If
   * a line has moved to another order since, only that order shows that the total is kept.
   */
  private void lookBeyondPlan(
      PlannedTables plan, PlannedRows planned, PlannedRows reversals, String rows) {
    var workspace = planned.workspace;
    var source = planned.source;
    var table =
        new SideEffects.Table(source.oid(), source.name(), source.from(), true, List.of(), true);
    workspace
        .rehearse(
            REFUSED,
            () -> {
              var cells = new WatchedCells(workspace, List.of(table));
              var observer = new ObservingWriter(workspace, plan, findings.routes);
              observer.write(
                  WriteBatch.of(reversals).stream().map(batch -> batch.reversed(rows)).toList(),
                  "true");
              observer.runDeferred();
              cells.keep(true);
              return cells.columns(table);
            })
        .ifPresent(
            names ->
                findings.noteKept(
                    planned,
                    planned.compared().stream()
                        .filter(column -> names.contains(column.name()))
                        .toList()));
  }

  /** For each table with changes that stay and could not be tried, a query for them. */
  Map<PlannedRows, String> untestable() {
    var found = new LinkedHashMap<PlannedRows, String>();
    refused.forEach(
        (planned, numbers) ->
            found.put(
                planned,
                "select * from %s where number in (%s)"
                    .formatted(draft.leftovers().table(planned), Sql.ids(numbers))));
    return found;
  }
}
