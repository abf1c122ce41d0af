package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.SavedValues;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Brings dropped columns back. Each is first added bare, and takes up its old place in history. The
 * ordinary stages then write its values, since the drop is in history as updates to NULL. Defaults,
 * constraints, indexes and grants follow.
 *
 * <p>Adding a column would lock the table, so a preview only pretends to have done that.
 */
final class ReturningColumns implements Restructuring {
  /** The stages of {@code cdc_internal.dropped_column_pieces}. */
  private static final String IS_BARE = "stage <= 20";

  private static final String GIVES_DEFAULT = "stage between 21 and 26";

  private final Session session;
  private final List<ColumnDrop> drops;
  private final Request request;
  private final Commits commits;
  private final boolean isForReal;
  private final Pieces pieces;

  /** What the rows get for which history has no value, as SQL. */
  private final Map<ColumnDrop, String> fillers = new LinkedHashMap<>();

  private final List<String> notes = new ArrayList<>();

  ReturningColumns(
      Workspace workspace,
      List<ColumnDrop> drops,
      Request request,
      Commits commits,
      boolean isForReal) {
    this.drops = drops;
    this.request = request;
    this.commits = commits;
    this.isForReal = isForReal;
    session = workspace.session;
    pieces = Pieces.ofColumns(workspace, drops);
  }

  @Override
  public void prepare() {
    for (var drop : drops) {
      drop.table().requireHistory(session, commits.first());
      drop.requireNoWiderReading(session);
      if (request.hasCondition() && drop.isRequired()) {
        throw Sql.refusal(
            "cannot bring back %s for only some rows, as it is NOT NULL".formatted(drop.label()),
            "Nothing was changed. Undo its drop without a condition, or leave the column out.",
            Remedy.IGNORE_TABLE);
      }
    }
    if (isForReal) {
      add(IS_BARE, false);
    } else {
      pieces.run(IS_BARE + " and (detail ->> 'needed' is not null or " + Pieces.VERIFIES + ")");
    }
  }

  /** Runs pieces that add columns, which the event triggers then know for the dropped ones. */
  private void add(String condition, boolean areGenerated) {
    var added = drops.stream().filter(drop -> drop.isGenerated() == areGenerated).toList();
    session.execute(
        "select pg_catalog.set_config('hindsight.returning_columns', pg_catalog.to_jsonb(?::text[])::text, true)",
        (Object)
            added.stream()
                .map(drop -> HexFormat.of().formatHex(drop.droppedAt().bytes()) + drop.name())
                .toArray(String[]::new));
    pieces.run(condition);
    session.script("set local hindsight.returning_columns = ''");
    for (var drop : added) {
      if (!drop.is(session, "live")) {
        throw Sql.refusal(
            "cannot bring back %s: it would not be the column that history has"
                .formatted(drop.label()),
            "Nothing was changed. If its type has been made anew, make that as it was.");
      }
    }
  }

  private List<ColumnDrop> writtenIn(LiveTable table) {
    return drops.stream()
        .filter(drop -> drop.instance() == table.instance().id() && !drop.isGenerated())
        .toList();
  }

  @Override
  public LiveTable adjust(LiveTable table) {
    var own = writtenIn(table).stream().map(ColumnDrop::name).toList();
    for (var drop : drops) {
      boolean isShared =
          drop.table().oid() == table.oid() || drop.table().ancestors().contains(table.oid());
      if (isShared && !drop.isGenerated() && !own.contains(drop.name())) {
        throw Sql.refusal(
            "cannot bring back %s: the undo reads %s, which did not capture it"
                .formatted(drop.label(), table.instance().name()),
            "Nothing was changed. Name the instance %s.".formatted(drop.table().instance().name()));
      }
    }
    var columns = new ArrayList<>(table.columns(column -> !own.contains(column.name())));
    for (var drop : writtenIn(table)) {
      columns.add(
          LiveColumn.dropped(session, table, drop.ordinal(), commits.first())
              .taking(new SavedValues(drop.undone(), !isForReal, null)));
    }
    return table.having(columns);
  }

  /** Settles what becomes of the rows that came after the drop. */
  @Override
  public void check(Draft draft) {
    fillers.clear();
    notes.clear();
    for (var drop : drops.stream().filter(drop -> !drop.isGenerated()).toList()) {
      var supplier = draft.scope().supplier(drop.table().name(), drop.name());
      long lacking = drop.isRequired() ? countNulls(draft, drop) : 0;
      if (lacking == 0) {
        noteLaterRows(drop);
        continue;
      }
      if (supplier.isEmpty() && !drop.hasDefault()) {
        throw Sql.refusal(
            "%s is NOT NULL without a default, and history has no value for %s, as for those inserted after the drop"
                .formatted(drop.label(), rows(lacking)),
            "Say what to write.",
            Remedy.SUPPLY_VALUE);
      }
      supplier.ifPresent(draft::noteUse);
      fillers.put(drop, supplier.map(request.supplied()::get).orElse("default"));
      notes.add(
          "history has no value of %s for %s, as for those inserted after the drop; that becomes %s"
              .formatted(
                  drop.label(),
                  rows(lacking),
                  supplier.isEmpty() ? "its default" : "what you set"));
    }
  }

  private static String rows(long count) {
    return count == 1 ? "1 row" : "%,d rows".formatted(count);
  }

  private void noteLaterRows(ColumnDrop drop) {
    if (!drop.isRequired()
        && drop.hasDefault()
        && session.test(
            "select exists (select from %s where \"__$start_lsn\" > %s and \"__$operation\" = 2)"
                .formatted(drop.table().instance().changeTable(), drop.droppedAt().literal()))) {
      notes.add(
          "rows inserted after the drop of %s get NULL there, and not its default"
              .formatted(drop.label()));
    }
  }

  /** How many rows the plan leaves without a value. */
  private long countNulls(Draft draft, ColumnDrop drop) {
    Optional<PlannedRows> planned =
        draft.plan().all().stream()
            .filter(rows -> rows.source.instance().id() == drop.instance())
            .findFirst();
    return session.number(
        "select count(*) + %s from %s"
            .formatted(
                planned
                    .map(
                        rows ->
                            Template.of(
                                    "(select count(*) filter (where had and pg_catalog.num_nulls({value}) = 1) - count(*) filter (where has) from {planned})")
                                .with(
                                    "value",
                                    rows.source.named(List.of(drop.name())).get(0).before())
                                .with("planned", rows.table())
                                .fill())
                    .orElse("0"),
                drop.table().name()));
  }

  @Override
  public void finish() {
    session.script("set constraints all immediate");
    pieces.run(GIVES_DEFAULT + " and kind <> 'column'");
    // A line break ends any comment.
    fillers.forEach(
        (drop, value) ->
            session.script(
                Template.of(
                        "update {table} set {column} = {value}\n where pg_catalog.num_nulls({column}) = 1")
                    .with("table", drop.table().name())
                    .with("column", drop.quoted())
                    .with(
                        "value",
                        value.strip().equalsIgnoreCase("default") ? value : "(" + value + "\n)")
                    .fill()));
    add(GIVES_DEFAULT + " and kind = 'column'", true);
    pieces.run("stage > 26");
  }

  @Override
  public List<Plan.Step> steps() {
    var steps =
        new ArrayList<>(
            session.listPlain(
                "select kind || ' ' || label from %s where kind = detail ->> 'needed' order by ordinality"
                    .formatted(pieces.table()),
                row -> new Plan.Step("create", row.getString(1), List.of())));
    for (var drop : drops) {
      steps.add(
          new Plan.Step(
              "create",
              drop.label(),
              session.list(
                  """
                  select case when kind in ('not null', 'default', 'comment', 'identity') then kind
                              when kind = 'grant' then 'grant to ' || label
                              else kind || ' ' || pg_catalog.split_part(label, ' on ', 1) end
                  from cdc_internal.column_drops, pg_catalog.unnest(pieces) with ordinality piece
                  where (instance_id, version, ordinal) = (?, ?, ?) and detail ->> 'needed' is null
                    and kind not in ('column', 'option', 'position', 'rights')
                  group by 1
                  order by min(ordinality)
                  """,
                  row -> row.getString(1),
                  drop.instance(),
                  drop.version(),
                  drop.ordinal())));
    }
    return steps.stream().distinct().toList();
  }

  @Override
  public List<String> warnings() {
    var warnings = new ArrayList<>(notes);
    warnings.addAll(Losses.warnings(drops, ColumnDrop::losses));
    return warnings;
  }

  @Override
  public List<Lsn> commits() {
    return drops.stream().map(ColumnDrop::undone).toList();
  }

  @Override
  public List<Integer> instances() {
    return drops.stream().map(ColumnDrop::instance).distinct().toList();
  }
}
