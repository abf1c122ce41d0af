package dev.hindsight.undo.apply;

import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Checks that restored parents' totals count the children that they come back with.
 *
 * <p>Say an undo restores an order that someone else has deleted since. History has its total, but
 * the lines that went with it stay away. The one state that is known to be right is the last: the
 * values with which it was deleted, and the children that it had then. So that state is made again
 * in a savepoint, and those children are exchanged for the plan's. If triggers then come to another
 * value than the plan has, the row conflicts. A value that does not return when the children are
 * exchanged once more is no total, but something like a time.
 */
final class RestoredTotals {
  private final PlannedRows planned;
  private final Workspace workspace;
  private final List<Children> children;
  private final List<LiveColumn> columns;

  /** The rows in doubt, each with the values that it was deleted with as its image from after. */
  private final PlannedRows parents;

  private RestoredTotals(PlannedRows planned, PlannedRows parents, List<Children> children) {
    this.planned = planned;
    this.parents = parents;
    this.children = children;
    workspace = planned.workspace;
    var linked = new LinkedHashSet<String>();
    children.forEach(each -> linked.addAll(each.reference().parent().terms().columns()));
    columns =
        planned.source.columns(
            column ->
                column.isLogged()
                    && column.isReadable()
                    && !column.isGenerated()
                    && column.keyPlace() == 0
                    && !linked.contains(column.name()));
  }

  /**
   * One for each table with restored rows that have children with triggers, if others have changed
   * those rows or children since.
   */
  static List<RestoredTotals> inDoubt(Draft draft) {
    var found = new ArrayList<RestoredTotals>();
    for (var planned : draft.plan().all()) {
      if (planned.totals().of(Action.INSERT) == 0
          || planned.source.incoming().isEmpty()
          || draft.plan().all().stream().allMatch(each -> each.others == null)) {
        continue;
      }
      var workspace = planned.workspace;
      var doubtful =
          workspace.createAnalyzed(
              "select * from %s where %s and (%s or %s)"
                  .formatted(
                      planned.table(),
                      Action.INSERT.rows,
                      draft.conflicts().includes(),
                      Children.haveChanged(draft.plan(), planned)));
      if (doubtful.rows() == 0) {
        continue;
      }
      var parents = workspace.asCaptured(() -> asDeleted(planned, doubtful));
      var children =
          parents.table().rows() == 0
              ? List.<Children>of()
              : workspace.asCaptured(() -> Children.of(draft, planned, parents));
      if (!children.isEmpty()) {
        parents.delete(
            "not exists (select from (%s) known(parent) where parent = id)"
                .formatted(Sql.union(children, each -> each.parentIds(draft.plan(), parents))));
        if (parents.totals().all() > 0) {
          found.add(new RestoredTotals(planned, parents, children));
        }
      }
    }
    return found;
  }

  private static PlannedRows asDeleted(PlannedRows planned, Workspace.Table rows) {
    return planned.draft(
        Template.of(
                """
                select p.id, p.lsn, p.seqval, true as had, true as has, p.changed, {images}
                from {rows} p
                join {changeTable} change on "__$start_lsn" = p.lsn and "__$seqval" = p.seqval and "__$operation" = 1
                where not exists (select from {changeTable} where "__$start_lsn" = p.lsn and "__$seqval" = p.seqval and "__$operation" = 2)
                """)
            .with(
                "images",
                Sql.list(
                    planned.source.columns(),
                    column ->
                        "p.%s, %s as %s"
                            .formatted(
                                column.before(), column.fromHistory("change"), column.after())))
            .with("rows", rows)
            .with("changeTable", planned.source.instance().changeTable())
            .fill());
  }

  /** To be called after the last write. The conflicts go to the findings. */
  void check(TriggerFindings findings, Stamps stamps, String isOverwritten) {
    if (workspace
        .rehearse(
            OneWayTriggers.REFUSED, () -> exchange(findings, stamps.of(planned), isOverwritten))
        .isEmpty()) {
      children.stream()
          .filter(each -> findings.routes.mayReach(each.source(), planned.source))
          .forEach(
              each ->
                  findings.blame(
                      planned,
                      "select id from " + parents.table(),
                      TriggerFindings.mayCountIn(each.source()),
                      true));
    }
  }

  /** Returns whether the children bear on any value. */
  private boolean exchange(TriggerFindings findings, Set<LiveColumn> stamps, String isOverwritten) {
    var kept = findings.keptIn(planned);
    var asPlanned = snapshot();
    var present = children.stream().map(each -> each.present(parents)).toList();
    var former = children.stream().map(Children::former).toList();

    var moved = new LinkedHashSet<>(kept);
    children.forEach(each -> each.remove(parents));
    moved.addAll(movedSince(asPlanned));
    replaceChildren(former);
    moved.addAll(movedSince(asPlanned));
    moved.retainAll(columns);
    moved.removeAll(stamps);
    if (moved.isEmpty()) {
      return false;
    }
    workspace.session.update(
        Template.of(
                "update {source} live set {values} from {parents} p join ({places}) found using (id) where {isFound}")
            .with("source", planned.source.from())
            .with("values", Sql.list(moved, column -> column.quoted() + " = p." + column.after()))
            .with("parents", parents.table())
            .with("places", places())
            .with("isFound", Children.IS_FOUND)
            .fill());
    replaceChildren(present);
    var byTriggers = snapshot();
    replaceChildren(former);
    findings.blame(
        planned,
        Template.of(
                """
                select id from {parents} p join {asPlanned} planned using (id)
                left join {byTriggers} counted using (id) left join {again} again using (id)
                where ({differing} & ({returned} | case when {isOverwritten} then {kept} else {noCells} end)) <> {noCells}
                """)
            .with("parents", parents.table())
            .with("asPlanned", asPlanned)
            .with("byTriggers", byTriggers)
            .with("again", snapshot())
            .with(
                "differing",
                planned.mask.where(moved, each -> "not " + same(each, "planned", "counted")))
            .with("returned", planned.mask.where(moved, each -> same(each, "p", "again")))
            .with("isOverwritten", isOverwritten)
            .with("kept", planned.mask.of(kept))
            .with("noCells", planned.mask.none())
            .fill(),
        TriggerFindings.countsIn(children.stream().map(Children::source).distinct().toList()),
        true);
    return true;
  }

  private void replaceChildren(List<Workspace.Table> rows) {
    children.forEach(each -> each.remove(parents));
    for (int i = 0; i < rows.size(); i++) {
      children.get(i).insert(rows.get(i), workspace);
    }
  }

  /** A query for the {@code id}, {@code leaf} and {@code place} of the parents. */
  private String places() {
    return "select distinct * from (%s) places"
        .formatted(
            Sql.union(
                children,
                each -> each.located(each.reference().parent(), planned.source, parents)));
  }

  /** The {@code id} of each parent, with its present values as an image from after. */
  private Workspace.Table snapshot() {
    return workspace.createAnalyzed(
        "select found.id, %s from (%s) found join %s live on %s"
            .formatted(
                Sql.list(
                    planned.source.columns(LiveColumn::isReadable),
                    column -> column.live() + " as " + column.after()),
                places(),
                planned.source.from(),
                Children.IS_FOUND));
  }

  private List<LiveColumn> movedSince(Workspace.Table snapshot) {
    return Mask.among(
        columns,
        workspace
            .session
            .text(
                "select bit_or(%s)::text from %s earlier join %s later using (id)"
                    .formatted(
                        planned.mask.where(
                            columns, each -> "not " + same(each, "earlier", "later")),
                        snapshot,
                        snapshot()))
            .orElse(null));
  }

  private static String same(LiveColumn column, String one, String other) {
    return column.same(one + "." + column.after(), other + "." + column.after());
  }
}
