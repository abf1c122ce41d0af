package dev.hindsight.undo.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.structure.Structure;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Describes a draft for people, without moving more than a few of its rows out of the database. */
public final class Report {
  private static final int TRANSACTIONS_SHOWN = 5;
  private static final int SAMPLES_SHOWN = 5;
  private static final int CONFLICTS_SHOWN = 20;

  private final Session session;
  private final Request request;
  private final Draft draft;
  private final Structure structure;
  private final List<Plan.Step> steps;
  private final List<PlannedRows> active;
  private final RowListing rowListing;
  private final TransactionListing transactionListing;
  private final ConflictListing conflictListing;

  public Report(Session session, Request request, Draft draft, Structure structure) {
    this.session = session;
    this.request = request;
    this.draft = draft;
    this.structure = structure;
    steps = structure.steps();
    active = draft.plan().active().all();
    rowListing = new RowListing(session, draft);
    transactionListing = new TransactionListing(session, draft);
    conflictListing = new ConflictListing(session, draft, transactionListing);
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
        transactionListing.page(Listing.Choice.ALL, 0, TRANSACTIONS_SHOWN),
        steps,
        draft.tables().stream()
            .filter(table -> active.contains(draft.plan().of(table.changes().source)))
            .map(this::summarize)
            .toList(),
        conflicts.blocks(request.onConflict()) || !missingGrants.isEmpty(),
        session.number("select count(distinct id) from " + conflicts.table),
        conflictListing.samples(CONFLICTS_SHOWN),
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
        rowListing.samples(planned, SAMPLES_SHOWN),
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

  public WholePlan whole() {
    return new WholePlan(rowListing, conflictListing, transactionListing);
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
