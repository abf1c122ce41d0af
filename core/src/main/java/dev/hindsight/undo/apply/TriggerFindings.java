package dev.hindsight.undo.apply;

import dev.hindsight.database.Session;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.LiveJoins;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * What running the triggers has shown, and what follows from it for the plan.
 *
 * <p>A value is <em>kept</em> if the triggers of another row write it, as they do an order's total.
 * Its old value is right only if everything that it counts goes back too. If not, the plan leaves
 * it to the triggers, and a row that would come or go with such a value is a conflict.
 *
 * <p>Trials are rolled back, so their findings wait here until {@link #revise} is called.
 */
final class TriggerFindings {
  private record Blame(PlannedRows planned, List<Long> ids, String reason, boolean isFirm) {}

  final TriggerRoutes routes = new TriggerRoutes();
  final LeftoverTrials trials;

  private final Draft draft;
  private final Session session;
  private final PartialTotals partialTotals;
  private final Map<PlannedRows, Set<LiveColumn>> kept = new HashMap<>();
  private final List<Blame> blames = new ArrayList<>();
  private final Map<PlannedRows, List<Long>> abandoned = new HashMap<>();
  private Map<PlannedRows, String> suspects = Map.of();
  private boolean hasNewKept;

  TriggerFindings(Session session, Draft draft) {
    this.session = session;
    this.draft = draft;
    trials = new LeftoverTrials(draft, this);
    partialTotals = new PartialTotals(draft, routes);
  }

  List<LiveColumn> keptIn(PlannedRows planned) {
    return List.copyOf(kept.getOrDefault(planned, Set.of()));
  }

  boolean keepsValuesIn(PlannedRows planned) {
    return !keptIn(planned).isEmpty();
  }

  boolean writesToPlan(PlannedRows writer) {
    return draft.plan().all().stream()
        .anyMatch(
            planned ->
                planned.totals().all() > 0
                    && routes.writersOf(planned.source).contains(writer.source));
  }

  /** Notes those of the rows as conflicts. */
  void blame(PlannedRows planned, String ids, String reason, boolean isFirm) {
    var found = session.listPlain(ids, row -> row.getLong(1));
    if (!found.isEmpty()) {
      blames.add(new Blame(planned, found, reason, isFirm));
    }
  }

  /** Takes what {@link LiveJoins#moved} found after leftovers of the writer were tried. */
  void noteTried(PlannedRows planned, Workspace.Table moved, LiveTable writer, boolean stays) {
    noteKept(planned, moved);
    partialTotals.noteReached(planned, moved);
    // What a foreign key took along says nothing about triggers.
    boolean cascades =
        planned.source.outgoing().stream().anyMatch(reference -> reference.onDelete().writes());
    if (stays) {
      blame(
          planned,
          "select id from %s where had <> has and (is_present or not %s)"
              .formatted(moved, cascades),
          countsIn(List.of(writer)),
          true);
    }
  }

  static String countsIn(List<LiveTable> writers) {
    return "a trigger ties it to a change to %s that stays"
        .formatted(Sql.list(writers, LiveTable::name));
  }

  static String mayCountIn(LiveTable writer) {
    return "a trigger may tie it to a change to %s that stays".formatted(writer.name());
  }

  /** Whether the plan writes over later changes to columns that are not known to be kept. */
  boolean overwritesUnkept(PlannedRows planned) {
    var columns = new ArrayList<>(Mask.among(planned.compared(), draft.clashes().get(planned)));
    columns.removeAll(keptIn(planned));
    return !columns.isEmpty()
        && planned.workspace.exists(
            "select from %s where %s and %s and %s"
                .formatted(
                    planned.table(),
                    Action.UPDATE.rows,
                    planned.touches(columns),
                    draft.conflicts().includes()));
  }

  /** Takes columns that other rows' triggers have changed. Keys and references are never kept. */
  void noteKept(PlannedRows planned, List<LiveColumn> changed) {
    var isLinked = new HashSet<String>();
    planned.source.outgoing().forEach(each -> isLinked.addAll(each.child().terms().columns()));
    hasNewKept |=
        kept.computeIfAbsent(planned, unused -> new LinkedHashSet<>())
            .addAll(
                changed.stream()
                    .filter(column -> column.keyPlace() == 0 && !isLinked.contains(column.name()))
                    .toList());
  }

  /** Takes rows of the plan, with the {@code cells} that other rows' triggers have changed. */
  void noteKept(PlannedRows planned, Workspace.Table moved) {
    var source = planned.source;
    noteKept(
        planned,
        Mask.among(
            source.columns(),
            session
                .text("select bit_or(cells)::text from %s where is_present".formatted(moved))
                .orElse(null)));

    // What children do to a parent that comes back is for RestoredTotals to judge.
    if (routes.writersOf(source).stream()
        .anyMatch(
            writer ->
                !writer.equals(source)
                    && writer.referencesTo(source).isEmpty()
                    && source.referencesTo(writer).isEmpty())) {
      var ids =
          session.listPlain(
              "select id from %s where is_present and had <> has and %s"
                  .formatted(moved, draft.conflicts().includes()),
              row -> row.getLong(1));
      if (!ids.isEmpty()) {
        abandoned.computeIfAbsent(planned, unused -> new ArrayList<>()).addAll(ids);
      }
    }
  }

  /**
   * Takes rows in which triggers came to other values than history has. History is right if nothing
   * that they count has changed since. Otherwise either could be, as with a maximum.
   */
  void noteDisagreement(PlannedRows planned, Workspace.Table ids) {
    for (var writer : routes.writersOf(planned.source)) {
      if (!planned.source.referencesTo(writer).isEmpty() || writer.triggers().isEmpty()) {
        continue;
      }
      var references = writer.referencesTo(planned.source);
      var doubtful =
          references.isEmpty()
              ? "select id from %s where exists (%s)"
                  .formatted(planned.table(), draft.causes().standing(writer, List.of()))
              : Sql.union(
                  references,
                  reference ->
                      referred(
                          planned,
                          reference,
                          draft
                              .causes()
                              .standing(
                                  writer, writer.named(reference.child().terms().columns()))));
      var tied = planned.workspace.asCaptured(() -> planned.workspace.createAnalyzed(doubtful));
      blame(
          planned,
          "select id from %s where (id in (table %s) or %s) and not %s"
              .formatted(
                  ids,
                  tied,
                  Children.haveChanged(draft.plan(), planned),
                  draft.conflicts().includes()),
          "a trigger on %s, which has changed since, gives it other values than it had"
              .formatted(writer.name()),
          false);
    }
  }

  /** The ids of the planned rows to which a query's rows refer. */
  static String referred(PlannedRows planned, ForeignKey reference, String children) {
    var terms = reference.parent().terms();
    return "select id from (%s union all %s) parent where %s"
        .formatted(
            planned.held(terms, "true"),
            planned.wanted(terms, "true"),
            terms.in("parent", reference.child().terms().query("", "(" + children + ") children")));
  }

  /**
   * Takes up the changes that stay and could not be tried, and says whether any is new. It is for
   * the end of a trial, when the plan's own writes have shown where triggers write.
   */
  boolean noteUntested() {
    var known = suspects;
    suspects = trials.untestable();
    return !suspects.equals(known);
  }

  /** Whether the plan has to be revised, so that the trial is of no use. */
  boolean hasNews() {
    return !blames.isEmpty()
        || !abandoned.isEmpty()
        || (hasNewKept
            && (!draft.conflicts().isEmpty()
                || kept.keySet().stream().anyMatch(this::hasOvertaken)
                || draft.plan().all().stream().anyMatch(draft.leftovers()::hasLeftOut)));
  }

  /** Brings the plan into line with the findings, and says whether that changed it. */
  boolean revise() {
    var conflicts = draft.conflicts();
    boolean isChanged = false;
    for (var blame : blames) {
      isChanged |=
          conflicts.blame(
              blame.planned(),
              "id in (%s)".formatted(Sql.ids(blame.ids())),
              blame.reason(),
              blame.isFirm());
    }
    for (var untestable : suspects.entrySet()) {
      for (var planned : draft.plan().all()) {
        isChanged |= suspect(planned, untestable.getKey(), untestable.getValue());
      }
    }
    for (var planned : draft.plan().all()) {
      isChanged |= leaveToTriggers(planned);
      isChanged |=
          keepsValuesIn(planned)
              && conflicts.blame(
                  planned,
                  Action.INSERT.rows + " and " + isOvertaken(planned),
                  "a trigger ties it to changes of which only some are undone",
                  true);
    }
    blames.clear();
    abandoned.clear();
    hasNewKept = false;
    return isChanged;
  }

  /**
   * Where a change that stays could not be tried, any row that it may have reached is a conflict.
   */
  private boolean suspect(PlannedRows planned, PlannedRows writer, String changes) {
    var source = writer.source;
    var references = source.referencesTo(planned.source);
    if (!routes.mayReach(source, planned.source)
        || (references.isEmpty()
            && (planned == writer || !planned.source.referencesTo(source).isEmpty()))) {
      return false;
    }
    var rows =
        references.isEmpty()
            ? "(touched is not null or lsn in (select lsn from (%s) changes))".formatted(changes)
            : "id in (%s)"
                .formatted(
                    Sql.union(
                        references,
                        reference ->
                            referred(planned, reference, images(source, reference, changes))));
    return draft
        .conflicts()
        .blame(
            planned,
            rows + (keepsValuesIn(planned) ? " and had <> has" : ""),
            mayCountIn(source),
            true);
  }

  static String images(LiveTable source, ForeignKey reference, String changes) {
    var columns = source.named(reference.child().terms().columns());
    return Sql.union(
        List.<Function<LiveColumn, String>>of(LiveColumn::before, LiveColumn::after),
        side ->
            "select %s from (%s) changes"
                .formatted(
                    Sql.list(columns, column -> side.apply(column) + " as " + column.quoted()),
                    changes));
  }

  /**
   * The condition that a row's kept values were also changed by a transaction that the plan undoes
   * only in other tables. That happens when a cascade reaches a table that was not named.
   */
  private String isOvertaken(PlannedRows planned) {
    return planned.others == null
        ? "false"
        : "id in (select id from %s where lsn in (table %s) and %s)"
            .formatted(
                planned.others,
                draft.transactions(),
                planned.mask.overlaps("cells", keptIn(planned)));
  }

  private boolean hasOvertaken(PlannedRows planned) {
    return planned.workspace.exists(
        "select from %s where had and %s".formatted(planned.table(), isOvertaken(planned)));
  }

  private boolean leaveToTriggers(PlannedRows planned) {
    var columns = keptIn(planned);
    long left = 0;
    if (abandoned.containsKey(planned)) {
      left += planned.delete("id in (%s)".formatted(Sql.ids(abandoned.get(planned))));
    }
    if (!columns.isEmpty()) {
      left +=
          planned.edit(
              Template.of(
                      "update {planned} set changed = changed & ~{kept} where {isUpdate} and {touchesKept} and {isLeft}")
                  .with("planned", planned.table())
                  .with("kept", planned.mask.of(columns))
                  .with("isUpdate", Action.UPDATE.rows)
                  .with("touchesKept", planned.touches(columns))
                  .with(
                      "isLeft",
                      "(%s or %s or %s)"
                          .formatted(
                              partialTotals.include(planned),
                              draft.conflicts().includes(),
                              isOvertaken(planned)))
                  .fill());
      planned.dropIdle();
    }
    if (left > 0) {
      draft
          .warnings()
          .add(
              "not every change to %s is undone, so what triggers keep in %s is left to them"
                  .formatted(
                      Sql.list(routes.writersOf(planned.source), LiveTable::name),
                      planned.source.name()));
    }
    return left > 0;
  }
}
