package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.SavedValues;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Gives a dropped column's values to the new column that has its name. To history those are two
 * columns. Here the old one is read as the new one's past, so later writes to a cell are conflicts.
 * That goes on for undos of earlier changes, once the drop has been undone in this way.
 */
final class InheritedColumns implements Restructuring {
  /** Rows that had NULL, so that the drop did not change them, and that have a default now. */
  private record Blanks(ColumnDrop drop, String rows, long count) {}

  private final Workspace workspace;
  private final Session session;
  private final List<ColumnDrop> drops;
  private final Request request;
  private final Commits commits;
  private final List<Blanks> blanks = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  InheritedColumns(Workspace workspace, List<ColumnDrop> drops, Request request, Commits commits) {
    this.workspace = workspace;
    session = workspace.session;
    this.drops = drops;
    this.request = request;
    this.commits = commits;
  }

  private List<ColumnDrop> selected() {
    return drops.stream().filter(ColumnDrop::isDropSelected).toList();
  }

  @Override
  public void prepare() {
    selected().forEach(drop -> drop.requireNoWiderReading(session));
    if (!selected().isEmpty()) {
      Pieces.ofColumns(workspace, selected()).run(Pieces.VERIFIES);
    }
  }

  @Override
  public LiveTable adjust(LiveTable table) {
    var columns = new ArrayList<>(table.columns());
    for (var drop : drops) {
      if (drop.instance() == table.instance().id()) {
        columns.replaceAll(
            column -> column.name().equals(drop.name()) ? inherit(table, column, drop) : column);
      }
    }
    return table.having(columns);
  }

  private LiveColumn inherit(LiveTable table, LiveColumn heir, ColumnDrop drop) {
    var conversion =
        FormerValues.conversion(session, drop.instance(), drop.heir(), drop.storedType());
    var values =
        new FormerValues(
            session, table.instance(), drop.stored(), commits.first(), drop.droppedAt());
    var obstacle = obstacle(heir, drop);
    if (obstacle.isEmpty()
        && !(values.fit(conversion) && values.keepMeaning(heir, drop.composite()))) {
      obstacle =
          Optional.of(
              "has the type %s, which cannot hold all the old values".formatted(heir.type()));
    }
    if (obstacle.isPresent() && drop.isDropSelected()) {
      throw Sql.refusal(
          "cannot bring back the values of %s: the column that has its name now %s"
              .formatted(drop.label(), obstacle.get()),
          "Nothing was changed. Rename that column first, and the old one comes back beside it.");
    }
    return obstacle.isPresent()
        ? heir
        : heir.taking(
            new SavedValues(
                drop.droppedAt(),
                false,
                new SavedValues.Predecessor(
                    table.mask().width() - drop.ordinal(), drop.stored(), conversion, null)));
  }

  private Optional<String> obstacle(LiveColumn heir, ColumnDrop drop) {
    if (heir.isGenerated() || drop.isGenerated()) {
      return Optional.of("cannot take them, as one of the two is generated");
    }
    if (heir.isBroken() || heir.isAlwaysIdentity() || heir.keyPlace() > 0 || drop.wasKey()) {
      return Optional.of(
          "cannot take them, as it is a key or has values that history does not know");
    }
    return session.text(
        """
        select 'cannot take them, as the old one was added or rewritten after the first selected transaction'
        from cdc_internal.visible_instances instance, pg_catalog.unnest(fields) field
        where instance_id = ? and ordinal = ? and (cdc_internal.added_at(instance_id, ordinal) >= ? or exists (
          select from cdc_internal.obstacles(instance.name, ?, null, goes_back => true) where column_name = field.name))
        limit 1
        """,
        drop.instance(),
        drop.ordinal(),
        commits.first().bytes(),
        commits.first().bytes());
  }

  @Override
  public void check(Draft draft) {
    blanks.clear();
    notes.clear();
    for (var drop : selected()) {
      var table = draft.scope().source(drop.table());
      var heir = table.named(List.of(drop.name())).get(0);
      var fill = heir.fill();
      notes.add(
          "%s has been added again, so only its values come back, and it keeps its present definition"
              .formatted(drop.label()));
      if (drop.isRequired() || fill == null || fill.literal() == null) {
        continue;
      }
      boolean canBlank = !heir.isRequired() && !table.isKeyless() && !request.hasCondition();
      if (canBlank) {
        var rows = untouched(table, heir, drop);
        blanks.add(
            new Blanks(
                drop,
                rows,
                session.number(
                    "select count(*) from %s live where %s".formatted(table.from(), rows))));
      }
      if (!canBlank || hasMovedKeys(drop)) {
        notes.add(
            "where %s was NULL, %s keep %s, which the new column gave them"
                .formatted(
                    drop.label(), canBlank ? "rows whose key has changed" : "rows", fill.shown()));
      }
    }
  }

  /** The condition that a row has been there since the drop, and had no value in either column. */
  private static String untouched(LiveTable table, LiveColumn heir, ColumnDrop drop) {
    return Template.of(
            """
            pg_catalog.num_nulls({live}) = 0 and not exists (
              select from {changes} change
              where "__$start_lsn" >= {drop} and ("__$operation" in (1, 2) or {hadValue} or {wasWritten} and not {isUndo})
                and {isSameRow})
            """)
        .with("live", heir.live())
        .with("changes", drop.table().instance().changeTable())
        .with("drop", drop.droppedAt().literal())
        .with("hadValue", ColumnDrop.isChanged(drop.ordinal()))
        .with("isUndo", "\"__$start_lsn\" in (select start_lsn from cdc_internal.reversals)")
        .with("wasWritten", ColumnDrop.isChanged(drop.heir()))
        .with(
            "isSameRow",
            table.sameIdentity(
                table.identify(LiveColumn::live),
                table.identify(column -> column.fromHistory("change"))))
        .fill();
  }

  private boolean hasMovedKeys(ColumnDrop drop) {
    return session.test(
        """
        select exists (select from %s where "__$start_lsn" >= %s and "__$operation" in (1, 2)
                       group by "__$start_lsn", "__$seqval" having count(*) > 1)
        """
            .formatted(drop.table().instance().changeTable(), drop.droppedAt().literal()));
  }

  @Override
  public void finish() {
    for (var each : blanks) {
      session.script(
          "update %s live set %s = null where %s"
              .formatted(each.drop().table().name(), each.drop().quoted(), each.rows()));
    }
  }

  @Override
  public List<Plan.Step> steps() {
    return blanks.stream()
        .filter(each -> each.count() > 0)
        .map(
            each ->
                new Plan.Step(
                    "create",
                    "the NULLs of " + each.drop().label(),
                    List.of("%,d %s".formatted(each.count(), each.count() == 1 ? "row" : "rows"))))
        .toList();
  }

  @Override
  public List<String> warnings() {
    return List.copyOf(notes);
  }

  @Override
  public List<Lsn> commits() {
    return selected().stream().map(ColumnDrop::undone).toList();
  }

  @Override
  public List<Integer> instances() {
    return selected().stream().map(ColumnDrop::instance).distinct().toList();
  }
}
