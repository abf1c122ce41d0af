package dev.hindsight.undo.apply;

import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.List;

/**
 * The rows of one table that refer to the parents of {@link RestoredTotals} by one foreign key.
 * Their copies have the parent's id as {@code __$parent}, and the table's own columns.
 *
 * @param former a copy of those that the parents had when they were deleted
 */
record Children(ForeignKey reference, LiveTable source, Workspace.Table former) {
  static final String IS_FOUND = "live.tableoid = found.leaf and live.ctid = found.place";

  /** Those in captured tables with triggers, be they part of the plan or not. */
  static List<Children> of(Draft draft, PlannedRows planned, PlannedRows parents) {
    var found = new ArrayList<Children>();
    for (var reference : planned.source.incoming()) {
      for (var table : draft.scope().at(reference.child())) {
        var source = draft.scope().source(table);
        if (!source.triggers().isEmpty()
            && source.named(reference.child().terms().columns()).stream()
                .allMatch(LiveColumn::isLogged)) {
          found.add(new Children(reference, source, former(reference, source, parents)));
        }
      }
    }
    return found;
  }

  /**
   * The condition that the plan gives a row a child which others have changed since. That child may
   * count for more or less than it did.
   */
  static String haveChanged(PlannedTables plan, PlannedRows parent) {
    var ids = new ArrayList<String>();
    for (var reference : parent.source.incoming()) {
      for (var child : plan.at(reference.child())) {
        if (child.others != null) {
          ids.add(
              wantedBy(
                  child,
                  "id in (select id from %s where is_later and cells <> %s)"
                      .formatted(child.others, child.mask.none()),
                  reference,
                  parent));
        }
      }
    }
    return ids.isEmpty() ? "false" : "id in (%s)".formatted(Sql.union(ids, each -> each));
  }

  private static String wantedBy(
      PlannedRows child, String rows, ForeignKey reference, PlannedRows parent) {
    var terms = reference.parent().terms();
    return "select id from (%s) parent where %s"
        .formatted(
            parent.wanted(terms, "true"),
            terms.in("parent", child.wanted(reference.child().terms(), rows)));
  }

  /** A foreign key acts after the parent's delete. Rows that were saved come in any order. */
  private static Workspace.Table former(
      ForeignKey reference, LiveTable source, PlannedRows parents) {
    var terms = reference.parent().terms();
    var referring =
        source.named(reference.child().terms().columns().subList(0, terms.expressions().size()));
    var referred = parents.source.named(terms.columns());
    var logged = source.columns(LiveColumn::isLogged);
    var images =
        Template.of(
                """
                (select "__$start_lsn", "__$seqval", {values} from {changeTable} change
                 where "__$start_lsn" in (select lsn from {parents}) and "__$operation" in (1, 3)) images
                """)
            .with(
                "values",
                Sql.list(logged, each -> each.fromHistory("change") + " as " + each.quoted()))
            .with("changeTable", source.instance().changeTable())
            .with("parents", parents.table())
            .fill();
    return parents.workspace.createAnalyzed(
        Template.of(
                """
                select p.id as "__$parent", {values}
                from {parents} p
                join ({keys}) parent using (id)
                join ({children}) child on {refers} and "__$start_lsn" = p.lsn
                where "__$seqval" > p.seqval
                   or p.lsn in (select start_lsn from cdc_internal.saved_deletes where instance_id = {instance})
                """)
            .with(
                "values",
                Sql.list(
                    source.columns(column -> column.isLogged() && !column.isGenerated()),
                    column ->
                        "%s as %s"
                            .formatted(
                                referring.contains(column)
                                    ? "p." + referred.get(referring.indexOf(column)).before()
                                    : "child.\"__$%s\"".formatted(column.bit()),
                                column.quoted())))
            .with("parents", parents.table())
            .with("keys", parents.held(terms, "true"))
            .with(
                "children",
                reference
                    .child()
                    .terms()
                    .query(
                        "\"__$start_lsn\", \"__$seqval\", %s, "
                            .formatted(
                                Sql.list(
                                    logged,
                                    each ->
                                        "%s as \"__$%s\"".formatted(each.quoted(), each.bit()))),
                        images))
            .with("refers", terms.equal("parent", "child"))
            .with("instance", source.instance().id())
            .fill());
  }

  /** A query for the ids of the parents that had any, or that the plan gives any. */
  String parentIds(PlannedTables plan, PlannedRows parents) {
    var ids = new ArrayList<>(List.of("select \"__$parent\" from " + former));
    plan.at(reference.child())
        .forEach(child -> ids.add(wantedBy(child, "true", reference, parents)));
    return Sql.union(ids, each -> each);
  }

  /**
   * A query for the rows of the table at that end which have a parent's values: the parent's {@code
   * id}, and their own {@code leaf} and {@code place}.
   */
  String located(ForeignKey.End end, LiveTable table, PlannedRows parents) {
    var terms = reference.parent().terms();
    return "select id, leaf, place from (%s) own join (%s) parent on %s"
        .formatted(
            end.terms().query("tableoid as leaf, ctid as place, ", table.from()),
            parents.wanted(terms, "true"),
            terms.equal("parent", "own"));
  }

  /** Copies those that are there now. */
  Workspace.Table present(PlannedRows parents) {
    return parents.workspace.createAnalyzed(
        "select found.id as \"__$parent\", %s from (%s) found join %s live on %s"
            .formatted(
                Sql.list(
                    source.columns(each -> !each.isGenerated()), each -> "live." + each.quoted()),
                located(reference.child(), source, parents),
                source.from(),
                IS_FOUND));
  }

  void remove(PlannedRows parents) {
    parents.workspace.session.update(
        "delete from %s live using (%s) found where %s"
            .formatted(source.from(), located(reference.child(), source, parents), IS_FOUND));
  }

  /** Inserts the rows of a copy, in place of any that have their keys. */
  void insert(Workspace.Table copy, Workspace workspace) {
    if (copy.rows() == 0) {
      return;
    }
    if (!source.isKeyless()) {
      workspace.session.update(
          "delete from %s live using %s copied where %s"
              .formatted(
                  source.from(),
                  copy,
                  source.sameIdentity(
                      source.identify(LiveColumn::live),
                      source.identify(column -> "copied." + column.quoted()))));
    }
    workspace.session.update(
        Template.of(
                "insert into {source} ({columns}) overriding system value select {columns} from {copy}")
            .with("source", source.name())
            .with(
                "columns",
                Sql.list(
                    source.columns(
                        each -> !each.isGenerated() && (each.isLogged() || !copy.equals(former))),
                    LiveColumn::quoted))
            .with("copy", copy)
            .fill());
  }
}
