package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.List;

/**
 * Brings dropped tables and partitions back. They are first built bare and captured again, so that
 * the ordinary stages can put their rows in. Foreign keys, triggers, policies and grants follow.
 *
 * <p>A preview builds them too. It leaves out what would lock another table: foreign keys, and
 * attaching a partition to a table that is in use.
 */
final class ReturningTables implements Restructuring {
  private static final String IS_EARLY = "stage < 50";

  /** As {@code cdc_internal.undo_checks} calls it. */
  private static final String BOUNDS = "the bounds of every partition";

  private final Workspace workspace;
  private final Session session;
  private final List<Drop> drops;
  private final boolean isForReal;
  private final Pieces pieces;
  private final PendingReferences references;
  private final List<Pieces> muted = new ArrayList<>();

  /** The condition that a piece attaches a partition to a table that was never gone. */
  private final String joinsLiveTable;

  ReturningTables(Workspace workspace, List<Drop> drops, Commits commits, boolean isForReal) {
    this.workspace = workspace;
    this.drops = drops;
    this.isForReal = isForReal;
    session = workspace.session;
    for (var table : Drop.captorsOf(drops)) {
      table.hold(session);
      table.requireHistory(session, commits.first());
    }
    pieces =
        Pieces.of(
            workspace,
            "cdc_internal.begin_return('{%s}')"
                .formatted(Sql.list(drops, drop -> Long.toString(drop.id()))));
    references = new PendingReferences(pieces);
    joinsLiveTable =
        "(kind = 'attachment' and detail ->> 'table' not in (select label from %s where kind = 'table'))"
            .formatted(pieces.table());
  }

  @Override
  public void prepare() {
    pieces.run(IS_EARLY + " and not " + joinsLiveTable);
    requireParents();
    if (isForReal) {
      pieces.run(joinsLiveTable);
    }
    session.execute("select cdc_internal.continue_capture()");
    references.resolve();
    if (isForReal) {
      refuseIfDetached("select min(name) from cdc_internal.unreturned() name");
      // Attaching has given them the triggers of their parent.
      muted.add(
          Pieces.muting(
              workspace,
              "select label::regclass from %s where %s".formatted(pieces.table(), joinsLiveTable)));
    } else {
      // A missing role or function shows now. Stage 61 can alter triggers that attaching brings.
      workspace.tryOut(
          () -> pieces.run("stage >= 50 and stage <> 61 and detail ->> 'parent' is null"));
    }
  }

  private void requireParents() {
    refuseIfDetached(
        "select min(label) from %s where %s and pg_catalog.to_regclass(detail ->> 'table') is null"
            .formatted(pieces.table(), joinsLiveTable));
  }

  /** Takes a query for the name of a partition, or for null. */
  private void refuseIfDetached(String query) {
    session
        .text(query)
        .ifPresent(
            name -> {
              throw Sql.refusal(
                  "cannot bring back %s: the table that it was a partition of is gone"
                      .formatted(name),
                  "Nothing was changed. Undo the drop of that table too.");
            });
  }

  @Override
  public LiveTable adjust(LiveTable table) {
    boolean lacksPartition =
        !isForReal
            && Drop.instancesOf(drops.stream().filter(Drop::isPartition).toList())
                .contains(table.instance().id());
    return table.constrainedBy(
        table.checks().stream()
            .filter(check -> !(lacksPartition && check.description().equals(BOUNDS)))
            .toList(),
        references.addedTo(table));
  }

  @Override
  public void check(Draft draft) {
    references.findOrphans(draft);
  }

  @Override
  public void finish() {
    session.script("set constraints all immediate");
    muted.forEach(restoring -> restoring.run("true"));
    pieces.run("not " + IS_EARLY);
  }

  @Override
  public List<Plan.Step> steps() {
    return session.listPlain(
        Template.of(
                """
                select coalesce(detail ->> 'needed', 'table') || ' ' || label, case when kind = 'table' then array(
                  select pg_catalog.format('%s %s', number, case
                    when number = 1 or part in ('statistics', 'row security') then part when part = 'index' then 'indexes'
                    when part = 'policy' then 'policies' else part || 's' end)
                  from (select 'column', (made.detail ->> 'columns')::bigint, 0::bigint
                        union all
                        select replace(kind, 'identity', 'sequence'), count(*), min(ordinality)
                        from {pieces}
                        where definition_id = made.definition_id and detail ->> 'needed' is null
                          and kind in ('default', 'identity', 'sequence', 'constraint', 'index', 'foreign key', 'trigger', 'rule',
                                       'policy', 'grant', 'comment')
                        group by 1) parts(part, number, place)
                  order by place) else '{}' end as parts
                from {pieces} made
                where kind in ('table', detail ->> 'needed')
                order by kind = 'table', ordinality
                """)
            .with("pieces", pieces.table())
            .fill(),
        row -> new Plan.Step("create", row.getString(1), Sql.strings(row, "parts")));
  }

  @Override
  public List<String> warnings() {
    var warnings = new ArrayList<>(references.warnings());
    warnings.addAll(Losses.warnings(drops, Drop::losses));
    return warnings;
  }

  @Override
  public List<Lsn> commits() {
    return drops.stream().map(Drop::undone).toList();
  }

  @Override
  public List<Integer> instances() {
    return Drop.instancesOf(drops);
  }
}
