package dev.hindsight.undo.apply;

import dev.hindsight.undo.Outcome;
import dev.hindsight.undo.plan.LiveJoins;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One trial of a plan on tables with triggers.
 *
 * <p>All rows are locked and checked first, so whatever differs later is the work of this
 * transaction. Triggers get to act as they would for the application. Then each planned value is
 * compared, and written again if need be. One that still differs is a conflict, unless it is a
 * {@linkplain Stamps stamp}.
 */
final class TriggerReconciler {
  /** A visible row whose writer is still in progress is our own. */
  static final String IS_OURS =
      "case when age(live.xmin) <= 0 then"
          + " pg_xact_status((pg_current_xact_id()::text::bigint - age(live.xmin))::text::xid8) = 'in progress' end";

  /** Correcting one table can set off triggers that disturb the next. */
  private static final int CORRECTIONS = 3;

  final ObservingWriter observer;
  final Stamps stamps = new Stamps();

  /**
   * The {@code id}, {@code leaf}, {@code place} and writer, {@code born}, of each row at the start.
   */
  final Workspace.Table held;

  private final Workspace workspace;
  private final PlannedTables plan;
  private final TriggerFindings findings;

  /**
   * The {@code cells} in which the triggers' values stay, and whether that leaves nothing to write.
   */
  private final Workspace.Table rewritten;

  /**
   * The {@code cells} to which triggers gave other values than the plan has, before it was written.
   */
  private final Workspace.Table disputed;

  TriggerReconciler(Workspace workspace, PlannedTables plan, TriggerFindings findings) {
    this.workspace = workspace;
    this.plan = plan;
    this.findings = findings;
    observer = new ObservingWriter(workspace, plan, findings.routes);
    rewritten =
        workspace.create(
            "select 0::bigint as row_id, null::varbit as cells, true as is_done where false");
    disputed = workspace.create("select 0::bigint as id, null::varbit as cells where false");
    held =
        workspace.create(
            "select 0::bigint as id, ''::bytea as lsn, 0::oid as leaf, null::tid as place, null::xid as born where false");
    for (var planned : plan.all()) {
      Writer.lock(planned, "true", held);
      if (planned.source.isKeyless()) {
        planned.places =
            workspace.createAnalyzed(
                "select id, leaf, place from %s left join %s using (id)"
                    .formatted(planned.table(), held));
      }
    }
  }

  /** Writes those rows of the batches, but for any that triggers have seen to already. */
  void write(List<WriteBatch> batches, String rows) {
    var remaining = rows;
    for (var batch : batches) {
      if (batch.size() > 0 && observer.hasTouched(batch.planned())) {
        giveWay(batch.planned(), batch.action().rows + " and " + rows);
        remaining =
            rows
                + " and not exists (select from %s where row_id = id and is_done)"
                    .formatted(rewritten);
      }
    }
    var before = Map.copyOf(observer.byTriggers());
    observer.write(batches, remaining);
    observer.runDeferred();
    for (var child : plan.all()) {
      long table = child.source.oid();
      var added =
          observer.byTriggers(table).minus(before.getOrDefault(table, ObservingWriter.Writes.NONE));
      if (added.inserts() > 0 && added.updates() == 0) {
        batches.stream()
            .filter(batch -> batch.action() == Action.INSERT && batch.size() > 0)
            .forEach(batch -> evictNewChildren(batch.planned(), rows, child.source));
      }
    }
  }

  private void giveWay(PlannedRows planned, String rows) {
    var moved = new LiveJoins(planned).moved(rows);
    findings.noteKept(planned, moved);
    workspace.session.update(
        "insert into %s select id, cells & wrong from %s where has and is_present"
            .formatted(disputed, moved));
    workspace.session.script(
        Template.of(
                """
                insert into {rewritten}
                select id, case when has and is_present then cells & ~wrong else {existence} end,
                       not (has and is_present) or had and wrong = {noCells}
                from {moved};
                analyze {rewritten}
                """)
            .with("rewritten", rewritten)
            .with("existence", planned.mask.existence())
            .with("noCells", planned.mask.none())
            .with("moved", moved)
            .fill());
  }

  /**
   * A trigger takes a restored parent for a new one, and may give it children in place of its own.
   */
  private void evictNewChildren(PlannedRows parent, String rows, LiveTable child) {
    for (var reference : child.referencesTo(parent.source)) {
      var terms = reference.child().terms();
      observer.delete(
          child,
          Template.of(
                  "(live.tableoid, live.ctid) in (select leaf, place from ({children}) child where {hasRestoredParent} except select leaf, place from {written}) and {isOurs}")
              .with("children", terms.query("tableoid as leaf, ctid as place, ", child.from()))
              .with(
                  "hasRestoredParent",
                  terms.in(
                      "child",
                      parent.wanted(
                          reference.parent().terms(), Action.INSERT.rows + " and " + rows)))
              .with("written", observer.written)
              .with("isOurs", IS_OURS)
              .fill());
    }
  }

  /** To be called after the last write. What it cannot put right goes to the findings. */
  void finish() {
    observer.finishDeferred();
    var differences = new LinkedHashMap<PlannedRows, Workspace.Table>();
    boolean isCorrected = true;
    for (int round = 0; isCorrected && !findings.hasNews(); round++) {
      isCorrected = false;
      for (var planned : plan.all()) {
        var found = differences(planned);
        differences.put(planned, found);
        if (found.rows() > 0) {
          if (round == 0) {
            findings.noteKept(
                planned, workspace.create("select * from %s where not is_own".formatted(found)));
          }
          stamps.judge(planned, found, round == 0 ? "is_own" : "is_present");
          if (round < CORRECTIONS && !findings.hasNews()) {
            isCorrected |= correct(observer, planned, found, unstamped(planned), "true");
            isCorrected |= round == 0 && correctStamps(planned, found);
          }
        }
      }
    }
    if (!findings.hasNews()) {
      differences.forEach(this::judge);
      plan.all().forEach(stamps::judgeIgnored);
    }
  }

  /** {@code is_own} says that the row is as the undo's own statement left it. */
  private Workspace.Table differences(PlannedRows planned) {
    return workspace.create(
        Template.of(
                """
                select differences.*, had, has, place is not null as is_present,
                       exists (select from {written} own where own.leaf = differences.leaf and own.place = differences.place) as is_own
                from ({differences}) differences
                join {planned} using (id)
                """)
            .with("written", observer.written)
            .with("differences", new LiveJoins(planned).differences())
            .with("planned", planned.table())
            .fill());
  }

  private List<LiveColumn> unstamped(PlannedRows planned) {
    return planned.source.columns(
        column -> !column.isAlwaysIdentity() && !stamps.of(planned).contains(column));
  }

  /** A trigger may stamp only some rows. The others take their old values if they are asked to. */
  private boolean correctStamps(PlannedRows planned, Workspace.Table differences) {
    var columns = List.copyOf(stamps.of(planned));
    if (columns.isEmpty() || differences.rows() <= Stamps.SAMPLES) {
      return false;
    }
    var willing =
        workspace.rehearse(
            Stamps.REFUSED,
            () -> {
              correct(
                  new ObservingWriter(workspace, plan, findings.routes),
                  planned,
                  differences,
                  columns,
                  "true");
              return workspace.session.listPlain(
                  "select id from %s old left join (%s) new using (id) where %s"
                      .formatted(
                          differences,
                          new LiveJoins(planned).differences(),
                          planned.mask.overlaps(
                              "(old.cells & ~coalesce(new.cells, %s))"
                                  .formatted(planned.mask.none()),
                              columns)),
                  row -> row.getLong(1));
            });
    return willing
        .filter(ids -> !ids.isEmpty())
        .map(
            ids ->
                correct(
                    observer, planned, differences, columns, "id in (%s)".formatted(Sql.ids(ids))))
        .orElse(false);
  }

  /** Writes the planned values of those cells once more, and says whether there were any. */
  private static boolean correct(
      ObservingWriter observer,
      PlannedRows planned,
      Workspace.Table differences,
      List<LiveColumn> settable,
      String rows) {
    var again =
        planned.draft(
            Template.of(
                    "select id, lsn, true as had, true as has, cells & {settable} as changed, {images} from {differences} join {planned} using (id) where {rows}")
                .with("settable", planned.mask.of(settable))
                .with(
                    "images",
                    Sql.list(
                        planned.source.columns(),
                        column -> "%s, %1$s as %s".formatted(column.before(), column.after())))
                .with("differences", differences)
                .with("planned", planned.table())
                .with("rows", rows + " and " + planned.mask.overlaps("cells", settable))
                .fill());
    again.places = planned.places;
    if (again.table().rows() > 0) {
      observer.write(List.of(new WriteBatch(again, Action.UPDATE)), "true");
    }
    return again.table().rows() > 0;
  }

  private void judge(PlannedRows planned, Workspace.Table differences) {
    var ids = "select id from " + differences + " where ";
    if (differences.rows() > 0) {
      findings.blame(
          planned,
          ids + "not is_present",
          "a trigger keeps it out, removes it or changes its key",
          true);
      for (var column : planned.source.columns(each -> !stamps.of(planned).contains(each))) {
        findings.blame(
            planned,
            ids + column.isIn("cells"),
            "a trigger does not let %s have its old value".formatted(column.name()),
            true);
      }
      workspace.session.update(
          "insert into %s select id, cells from %s".formatted(rewritten, differences));
    }
    var doubts =
        Template.of(
                "select id from {disputed} where case when id / {idsPerTable} = {instance} then {isNoStamp} end")
            .with("disputed", disputed)
            .with("idsPerTable", RowImages.IDS)
            .with("instance", planned.source.instance().id())
            .with(
                "isNoStamp",
                planned.mask.overlaps(
                    "cells::bit(%s)".formatted(planned.mask.width()),
                    planned.source.columns(column -> !stamps.of(planned).contains(column))))
            .fill();
    if (workspace.exists(doubts)) {
      findings.noteDisagreement(planned, workspace.createAnalyzed(doubts));
    }
    if (planned.totals().of(Action.DELETE) > 0) {
      findings.blame(
          planned,
          new LiveJoins(planned).survivors(),
          "a trigger keeps it or brings it back",
          true);
    }
  }

  /** Blames the planned rows of those tables in which triggers changed cells outside the plan. */
  void blameSideEffects(Set<Long> tables) {
    for (var planned : plan.all()) {
      if (tables.contains(planned.source.oid())) {
        var columns = new ArrayList<>(planned.compared());
        columns.removeAll(stamps.of(planned));
        columns.removeAll(findings.keptIn(planned));
        findings.blame(
            planned,
            "select id from (%s) effects where %s"
                .formatted(
                    new LiveJoins(planned).sideEffects(), planned.mask.overlaps("cells", columns)),
            Victims.CHANGED,
            true);
      }
    }
  }

  /** Where the triggers' own values stay. */
  List<Outcome.Rewrite> rewrites() {
    var rewrites = new ArrayList<Outcome.Rewrite>();
    var outside = new HashMap<>(observer.byTriggers());
    for (var planned : plan.all()) {
      int known = rewrites.size();
      if (planned.source.hasTrigger(Action.UPDATE) && planned.totals().of(Action.UPDATE) > 0) {
        workspace.session.update(
            "insert into %s select id, cells from (%s) effects where cells <> %s"
                .formatted(rewritten, new LiveJoins(planned).sideEffects(), planned.mask.none()));
      }
      rewrites.addAll(
          workspace.session.listPlain(
              Template.of(
                      """
                      select name, count(distinct row_id)
                      from {rewritten}, (values (0, null), {columns}) columns(place, name)
                      where case when row_id / {idsPerTable} = {instance} then get_bit(cells::bit({width}), place) = 1 end
                      group by place, name
                      order by place desc
                      """)
                  .with("rewritten", rewritten)
                  .with(
                      "columns",
                      Sql.list(
                          planned.source.columns(),
                          column ->
                              "(%s, %s)"
                                  .formatted(
                                      column.bit(), workspace.session.literal(column.name()))))
                  .with("idsPerTable", RowImages.IDS)
                  .with("instance", planned.source.instance().id())
                  .with("width", planned.mask.width())
                  .fill(),
              row -> new Outcome.Rewrite(planned.source.name(), row.getString(1), row.getLong(2))));
      // If nothing in the plan accounts for what triggers updated, it was other rows.
      if (rewrites.size() > known
          || findings.keepsValuesIn(planned)
          || observer.byTriggers(planned.source.oid()).updates() == 0) {
        outside.remove(planned.source.oid());
      }
    }
    rewrites.addAll(
        workspace.session.list(
            "select (pg_identify_object('pg_class'::regclass::oid, id, 0)).identity, id from pg_catalog.unnest(?::oid[]) id order by 1",
            row ->
                new Outcome.Rewrite(
                    row.getString(1), null, observer.byTriggers(row.getLong(2)).all()),
            (Object) outside.keySet().toArray(Long[]::new)));
    return rewrites;
  }
}
