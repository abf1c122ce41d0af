package dev.hindsight.undo.plan;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.KeyExpression;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Finds the rows of a plan that the tables' constraints would refuse, or that would harm others.
 */
public final class Constraints {

  private final Workspace workspace;
  private final PlannedTables plan;
  private final Causes causes;
  private final Conflicts conflicts;

  public Constraints(Workspace workspace, PlannedTables plan, Causes causes, Conflicts conflicts) {
    this.workspace = workspace;
    this.plan = plan;
    this.causes = causes;
    this.conflicts = conflicts;
  }

  /** Adds them to the conflicts, and says whether there were any. */
  boolean check() {
    boolean found = false;
    for (var planned : plan.all()) {
      for (var unique : planned.source.uniques()) {
        found |= checkUnique(planned, unique);
      }
    }
    return checkAllButUniques() || found;
  }

  public boolean checkAllButUniques() {
    boolean found = false;
    for (var planned : plan.all()) {
      found |= new RowChecks(workspace, conflicts).check(planned);
    }
    for (var reference : plan.references()) {
      found |= checkParents(reference);
      found |= checkChildren(reference);
    }
    return found;
  }

  private boolean checkUnique(PlannedRows planned, LiveTable.Unique unique) {
    var terms = unique.terms();
    if (!RowDependencies.isChecked(planned, unique)
        || !PlannedTables.moves(planned, terms, Action.INSERT, Action.UPDATE)) {
      return false;
    }
    var taken = planned.taken(terms, RowDependencies.contenders(planned, unique));
    var vacated = planned.vacated(terms, "true");
    var live = terms.query("", planned.source.from());
    if (unique.isExclusion()) {
      return add(
          planned,
          Template.of(
                  """
                  select taken.* from ({taken}) taken join ({live}) live on {excludes}
                  where not exists (select from ({vacated}) vacated where row({vacatedValues})::text = row({liveValues})::text)
                  union all
                  select taken.* from ({taken}) taken join ({rivals}) live on {excludes} and taken.id <> live.id
                  """)
              .with("taken", taken)
              .with("live", live)
              .with("excludes", terms.equal("taken", "live"))
              .with("vacated", vacated)
              .with("vacatedValues", terms.names("vacated."))
              .with("liveValues", terms.names("live."))
              .with("rivals", RowDependencies.searchable(planned, unique, taken))
              .fill(),
          "another row excludes it by " + unique.name(),
          terms,
          () -> causes.ofOverlap(planned.source, terms));
    }
    return add(
        planned,
        Template.of(
                """
                select * from ({taken}) taken where {isHeld} and not {isVacated}
                union all
                select * from ({taken}) taken where {hasRival}
                """)
            .with("taken", taken)
            .with("isHeld", terms.in("taken", live))
            .with("isVacated", terms.in("taken", vacated))
            .with(
                "hasRival",
                terms.in(
                    "taken",
                    "select %s from (%s) rivals group by %1$s having count(*) > 1"
                        .formatted(terms.names(), taken)))
            .fill(),
        "another row has its value in " + unique.name(),
        terms,
        () -> causes.ofHolder(planned.source, terms));
  }

  /** Rows that would refer to a parent that is gone, or that the plan takes away. */
  private boolean checkParents(ForeignKey reference) {
    var terms = reference.child().terms();
    boolean found = false;
    for (var planned : plan.moving(reference.child(), Action.INSERT, Action.UPDATE)) {
      if (!reference.parent().isVisible()) {
        continue;
      }
      var wanted =
          "select * from (%s) wanted where "
              .formatted(
                  planned.wanted(terms, planned.touches(planned.source.named(terms.columns()))));
      var taken = plan.taken(reference, "true");
      if (taken != null) {
        wanted += "not " + terms.in("wanted", taken) + " and ";
      }
      var reason =
          "the row of %s that it refers to would be missing".formatted(reference.parent().table());
      Supplier<Optional<String>> history = () -> causes.ofMissingParent(reference.parent());
      var gone = wanted + "not " + terms.in("wanted", reference.parent().live());
      found |= add(planned, gone, reason, terms, history);
      var vacated = plan.vacated(reference, "true");
      if (vacated != null) {
        found |= add(planned, wanted + terms.in("wanted", vacated), reason, terms, history, true);
      }
    }
    return found;
  }

  private boolean checkChildren(ForeignKey reference) {
    boolean found = false;
    for (var planned : plan.moving(reference.parent(), Action.DELETE, Action.UPDATE)) {
      if (!reference.child().isVisible()) {
        requireVisible(planned, reference);
        continue;
      }
      found |=
          add(
              planned,
              strandedParents(plan, planned, reference, "true"),
              "rows of %s outside the plan refer to it".formatted(reference.child().table()),
              reference.parent().terms(),
              () -> causes.ofChildren(reference.child()));
    }
    return found;
  }

  /** Whether the foreign key would delete or overwrite children of some of the planned rows. */
  public static boolean endangersChildren(PlannedRows planned, ForeignKey reference) {
    var terms = reference.parent().terms();
    return (reference.onDelete().writes() && PlannedTables.moves(planned, terms, Action.DELETE))
        || (reference.onUpdate().writes()
            && !reference.carries()
            && PlannedTables.moves(planned, terms, Action.UPDATE));
  }

  public static void requireVisible(PlannedRows planned, ForeignKey reference) {
    if (!reference.child().isVisible() && endangersChildren(planned, reference)) {
      throw Sql.refusal(
          "the undo of %s could cascade into %s, and your role cannot see all rows of that"
              .formatted(planned.source.name(), reference.child().table()),
          "Use a role that may read it and is not subject to its row-level security.");
    }
  }

  /** Those of the rows that give up a value which children outside those rows refer to. */
  public static String strandedParents(
      PlannedTables plan, PlannedRows planned, ForeignKey reference, String rows) {
    var terms = reference.parent().terms();
    var childTerms = reference.child().terms();
    var taken = plan.taken(reference, rows);
    Function<Action, String> vacated =
        action -> {
          var rule = action == Action.DELETE ? reference.onDelete() : reference.onUpdate();
          return "select * from (%s) vacated where %s"
              .formatted(
                  planned.vacated(terms, rows + " and " + action.rows),
                  rule == ForeignKey.Rule.NO_ACTION && taken != null
                      ? "not " + terms.in("vacated", taken)
                      : "true");
        };
    var gone =
        Sql.union(
            reference.carries() ? List.of(Action.DELETE) : List.of(Action.DELETE, Action.UPDATE),
            vacated);
    var counts =
        new StringBuilder(
            "select gone.*, 1 as weight from gone join (%s) child on %s"
                .formatted(reference.child().live(), terms.equal("gone", "child")));
    for (var child : plan.moving(reference.child(), Action.DELETE, Action.UPDATE)) {
      counts.append(
          " union all select gone.*, -1 from gone join (%s) child on %s"
              .formatted(
                  child.held(
                      childTerms,
                      rows + " and " + child.touches(child.source.named(childTerms.columns()))),
                  terms.equal("gone", "child")));
    }
    return Template.of(
            "with gone as not materialized ({gone}) select id, {values} from ({counts}) children group by id, {values} having sum(weight) > 0")
        .with("gone", gone)
        .with("values", terms.names())
        .with("counts", counts)
        .fill();
  }

  private boolean add(
      PlannedRows planned,
      String rows,
      String reason,
      KeyExpression terms,
      Supplier<Optional<String>> history) {
    return add(planned, rows, reason, terms, history, false);
  }

  /**
   * The causes are looked for only once there is something to explain.
   *
   * @param blamesOldValue whether it also counts who gave the row the value that it goes back to,
   *     as when that made it refer to a parent whose insert is undone
   */
  private boolean add(
      PlannedRows planned,
      String rows,
      String reason,
      KeyExpression terms,
      Supplier<Optional<String>> history,
      boolean blamesOldValue) {
    if (!workspace.exists(rows)) {
      return false;
    }
    var culprits = history.get();
    return conflicts.add(
        Template.of(
                "with hit as materialized ({rows}) select hit.id, label, {reason}::text, {cause} from hit join (select id, {label} as label from {planned}) plan using (id) left join ({ownCauses}) own using (id) {otherCauses}")
            .with("rows", rows)
            .with("reason", workspace.session.literal(reason))
            .with(
                "cause",
                culprits.isEmpty()
                    ? "own.cause"
                    : (blamesOldValue ? "greatest" : "coalesce") + "(cause.lsn, own.cause)")
            .with("label", planned.label())
            .with("planned", planned.table())
            .with(
                "ownCauses",
                Causes.within(
                    planned,
                    "hit",
                    Causes.feeding(planned, terms.columns()),
                    blamesOldValue ? "true" : "is_later"))
            .with(
                "otherCauses",
                culprits
                    .map(
                        query ->
                            "left join (%s) cause on %s"
                                .formatted(query, terms.equal("hit", "cause")))
                    .orElse(""))
            .fill(),
        true);
  }
}
