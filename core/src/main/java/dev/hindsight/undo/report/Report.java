package dev.hindsight.undo.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElseGet;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.structure.Structure;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Describes a draft for people, without moving more than a few of its rows out of the database. */
public final class Report {
  private static final int TRANSACTIONS_SHOWN = 5;
  private static final int SAMPLES_SHOWN = 5;
  private static final int CONFLICTS_SHOWN = 20;
  private static final int CAUSES_SHOWN = 3;
  private static final int LONGEST_VALUE = 200;

  private final Session session;
  private final Request request;
  private final Draft draft;
  private final Structure structure;
  private final List<Plan.Step> steps;
  private final List<PlannedRows> active;
  private final Map<Lsn, List<Plan.Transaction>> described = new HashMap<>();

  public Report(Session session, Request request, Draft draft, Structure structure) {
    this.session = session;
    this.request = request;
    this.draft = draft;
    this.structure = structure;
    steps = structure.steps();
    active = draft.plan().active().all();
  }

  /** The hash takes a pass over all rows, so it is left empty unless it is wanted. */
  public Plan plan(boolean wantsHash) {
    var conflicts = draft.conflicts();
    var missingGrants = MissingGrants.missing(draft.plan());
    var pinned = request.selecting(draft.commits().range().pinned());
    var derived = new DerivedColumns(draft).inConflict();
    return new Plan(
        wantsHash ? hash() : "",
        pinned.command(),
        new Overreach(request, draft).list(),
        draft.transactions().rows(),
        describe(
            "select lsn from %s order by 1 desc limit %s"
                .formatted(draft.transactions(), TRANSACTIONS_SHOWN)),
        steps,
        draft.tables().stream()
            .filter(table -> active.contains(draft.plan().of(table.changes().source)))
            .map(this::summarize)
            .toList(),
        conflicts.blocks(request.onConflict()) || !missingGrants.isEmpty(),
        session.number("select count(distinct id) from " + conflicts.table),
        conflicts(),
        conflicts.blocks(request.onConflict()) && missingGrants.isEmpty()
            ? new Options(pinned, draft, derived).list()
            : List.of(),
        derived,
        active.stream()
            .flatMap(
                planned ->
                    planned.fired().stream()
                        .map(trigger -> trigger.name() + " on " + planned.source.name()))
            .distinct()
            .toList(),
        ddl(),
        missingGrants,
        Stream.concat(structure.warnings().stream(), new Caveats(draft).list(request).stream())
            .toList());
  }

  private String hash() {
    var parts = new ArrayList<>(List.of(request.supplied().toString()));
    steps.forEach(step -> parts.add(step.toString()));
    active.forEach(planned -> parts.add(planned.source.name() + " " + planned.digest()));
    Collections.sort(parts);
    return session
        .text(
            "select left(encode(sha256(?), 'hex'), 12)", (Object) parts.toString().getBytes(UTF_8))
        .orElseThrow();
  }

  private Plan.Table summarize(Picks.Loaded table) {
    var planned = draft.plan().of(table.changes().source);
    var totals = planned.totals();
    var crossings = table.crossings();
    return new Plan.Table(
        table.table().name(),
        totals.of(Action.INSERT),
        totals.of(Action.UPDATE),
        totals.of(Action.DELETE),
        samples(planned),
        crossings.entered(),
        crossings.left(),
        crossings.rows(),
        unmatched(crossings, planned));
  }

  /** A rewind is meant to take back all of a row's changes, and a filter is the answer already. */
  private long unmatched(Picks.Crossings crossings, PlannedRows planned) {
    return crossings.unmatched() == null
            || !request.changes().isEmpty()
            || !request.selection().isUndo()
        ? 0
        : session.number(
            "select count(*) from %s where chain in (select id from %s)"
                .formatted(crossings.unmatched(), planned.table()));
  }

  /** A query for every value that the plan writes or removes. */
  public String allCells() {
    var queries =
        new ArrayList<>(
            List.of(
                "select '' as \"table\", '' as row, '' as action, '' as column, '' as now, '' as restored where false"));
    for (var planned : active) {
      queries.add(
          "select %s, label, action, name, now, restored from (%s) cells"
              .formatted(
                  session.literal(planned.source.name()),
                  cells(planned, "select * from " + planned.scan())));
    }
    return Sql.union(queries, query -> query);
  }

  private String cells(PlannedRows planned, String rows) {
    var isLeftToTrigger = new DerivedColumns(draft).leftToTriggers(planned);
    return Template.of(
            """
            select id, {label} as label, case when not had then 'delete' when has then 'update' else 'insert' end as action,
                   cell.name, case when has then cell.now end as now, case when had then cell.restored end as restored
            from ({rows}) plan, lateral (values {cells}) cell(place, name, now, restored, is_shown)
            where get_bit(changed, place) = 1 and is_shown
            """)
        .with("label", planned.label())
        .with("rows", rows)
        .with(
            "cells",
            Sql.list(
                planned.source.columns(column -> !column.isGenerated()),
                column ->
                    "(%s, %s, %s, %s, %s)"
                        .formatted(
                            column.bit(),
                            session.literal(column.name()),
                            column.isLogged() ? RowImages.text(column.after()) : "'(not captured)'",
                            "case when %s then '(a trigger may set it)' when %s then '(its default)' else %s end"
                                .formatted(
                                    isLeftToTrigger.apply(column),
                                    planned.postponed.contains(column)
                                        ? column.isIn("unknown")
                                        : "false",
                                    RowImages.text(column.before())),
                            column.isLogged() ? "true" : "had")))
        .fill();
  }

  private List<Plan.Row> samples(PlannedRows planned) {
    var rows = new LinkedHashMap<Long, Plan.Row>();
    session.listPlain(
        "select id, label, action, name, left(now, %s), left(restored, %1$s) from (%s) cells"
            .formatted(LONGEST_VALUE, cells(planned, planned.first(SAMPLES_SHOWN))),
        row -> {
          var sample = new Plan.Row(row.getString(2), row.getString(3), new ArrayList<>());
          var cell = new Plan.Cell(row.getString(4), row.getString(5), row.getString(6));
          return rows.computeIfAbsent(row.getLong(1), id -> sample).cells().add(cell);
        });
    return List.copyOf(rows.values());
  }

  /** Those that overwriting would not settle come first. */
  private List<Plan.Conflict> conflicts() {
    var table = draft.conflicts().table;
    var names = new HashMap<Long, String>();
    draft
        .plan()
        .all()
        .forEach(
            planned -> names.put((long) planned.source.instance().id(), planned.source.name()));
    return session.listPlain(
        Template.of(
                """
                select id, min(label), pg_catalog.string_agg(distinct reason, '; '),
                       (pg_catalog.array_agg(distinct lsn order by lsn desc) filter (where lsn is not null))[:{causesShown}]::text, min(outsider)
                from {conflicts}
                where id in (select id from {conflicts} group by id order by bool_or(is_firm) desc, id limit {conflictsShown})
                group by id
                order by bool_or(is_firm) desc, id
                """)
            .with("causesShown", CAUSES_SHOWN)
            .with("conflicts", table)
            .with("conflictsShown", CONFLICTS_SHOWN)
            .fill(),
        row -> {
          var causes = row.getString(4);
          long instanceId = row.getLong(1) / RowImages.IDS;
          return new Plan.Conflict(
              requireNonNullElseGet(row.getString(5), () -> names.get(instanceId)),
              row.getString(2),
              row.getString(3),
              causes == null
                  ? List.of()
                  : describe(
                      "select pg_catalog.unnest(%s::bytea[])".formatted(session.literal(causes))));
        });
  }

  private List<Plan.Transaction> describe(String lsns) {
    return session.listPlain(lsns, row -> Lsn.of(row.getBytes(1))).stream()
        .flatMap(lsn -> described.computeIfAbsent(lsn, this::describe).stream())
        .toList();
  }

  private List<Plan.Transaction> describe(Lsn lsn) {
    return session.list(
        """
        select commits.commit_time::text, coalesce(transactions.xid, commits.xid)::text,
               cdc_internal.who(actor, db_user, db_roles, application_name),
               cdc_internal.summarize(coalesce(changes, '{}'), array(
                 select text from cdc_internal.events where events.start_lsn = commits.start_lsn group by text order by min(place))),
               exists (select from cdc_internal.reversals where reversals.start_lsn = commits.start_lsn and action <> 'redo')
        from cdc_internal.commits
        left join cdc.transactions using (start_lsn)
        where commits.start_lsn = ?
        """,
        row ->
            new Plan.Transaction(
                lsn.toString(),
                row.getString(1),
                Long.parseLong(row.getString(2)),
                row.getString(3),
                row.getString(4),
                row.getBoolean(5)),
        (Object) lsn.bytes());
  }

  private List<String> ddl() {
    var commits = draft.commits();
    return session.listPlain(
        Template.of(
                """
                select ddl_command
                from cdc.ddl_history
                join cdc.change_tables using (object_id)
                where (capture_instance = any(array[{instances}]::text[]) and ddl_lsn >= {first} or {isForAllTables} and {isSelected})
                  and not (capture_instance in (select name from cdc_internal.visible_instances where instance_id = any('{{restructured}}'))
                           and {isSelected})
                  and (object_id, ddl_lsn) not in (
                    select change_table::oid, pg_catalog.unnest(array[dropped_lsn, returned_lsn])
                    from cdc_internal.dropped_tables join cdc_internal.visible_instances using (instance_id)
                    where returned_lsn is not null)
                group by ddl_lsn, ddl_command
                order by ddl_lsn
                """)
            .with(
                "instances",
                Sql.list(draft.tables(), table -> session.literal(table.table().instance().name())))
            .with("first", commits.first().literal())
            .with("restructured", Sql.list(structure.instances(), Object::toString))
            .with("isForAllTables", !request.namesTables())
            .with("isSelected", commits.contains("ddl_lsn"))
            .fill(),
        row -> row.getString(1));
  }
}
