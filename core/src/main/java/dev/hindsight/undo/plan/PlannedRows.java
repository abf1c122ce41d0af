package dev.hindsight.undo.plan;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.KeyExpression;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.select.SelectedChanges;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rows that an undo will write to one table. To write one is to find the row that has its image
 * from after, and to give it the image from before.
 *
 * <p>For a row that changed once, the change already says that. So the plan takes over the table of
 * the loaded changes, with no copy. {@link Fold} merges the changes of each other row into one, and
 * fills two more columns: {@code touched}, the cells that the selected changes wrote even if they
 * cancel out, and {@code mark}, a hash of the changes.
 */
public final class PlannedRows extends RowImages {
  /** Uncaptured or generated columns whose values have been worked out for every row. */
  final Set<LiveColumn> completed = new HashSet<>();

  /** Columns with values to write that do not come from history. */
  public final Set<LiveColumn> invented = new HashSet<>();

  /** Columns whose missing values a preview leaves empty, as their default may act on something. */
  public final Set<LiveColumn> postponed = new HashSet<>();

  /**
   * While triggers are watched and it has no key: the {@code leaf} and {@code place} of each row.
   */
  public Workspace.@Nullable Table places;

  /**
   * The unpicked changes of the folded rows: the row's {@code id}, the {@code lsn}, the {@code
   * cells} and whether it {@code is_later} than a picked one. Null if no row was folded.
   */
  public final Workspace.@Nullable Table others;

  /** The ids of updates that became a delete and an insert while they were being written. */
  public final List<Workspace.Table> splits = new ArrayList<>();

  /** The changes must have been folded, and are not to be used again. */
  PlannedRows(LoadedChanges changes, Workspace.@Nullable Table others) {
    super(changes);
    this.others = others;
  }

  private PlannedRows(Workspace workspace, LiveTable source, Workspace.Table table) {
    super(workspace, source, List.of(), () -> table, null);
    others = null;
  }

  /** Other rows for the same source, with writes that are no part of the plan. */
  public PlannedRows draft(String query) {
    var draft = new PlannedRows(workspace, source, workspace.createAnalyzed(query));
    draft.completed.addAll(completed);
    return draft;
  }

  /** A query for those rows as updates that change nothing yet. */
  public String unchanged(String rows) {
    return Template.of(
            "select id, lsn, true as had, true as has, {noCells} as changed, {noCells} as touched, {images} from {planned} where has and {rows}")
        .with("noCells", mask.none())
        .with(
            "images",
            Sql.list(
                source.columns(),
                column -> "%s as %s, %1$s".formatted(column.after(), column.before())))
        .with("planned", table())
        .with("rows", rows)
        .fill();
  }

  /** Whether both images of every row hold the real values of these columns. */
  boolean knows(List<String> columns) {
    return source.named(columns).stream()
        .allMatch(column -> column.isLogged() || completed.contains(column));
  }

  /** To be called when edits have been rolled back. */
  public void reread() {
    setTotals(null);
    places = null;
    splits.clear();
  }

  /** Drops the updates that have nothing to write. */
  public void dropIdle() {
    if (totals().of(Action.UPDATE) > 0
        && Collections.disjoint(totals().alwaysUpdated(), compared())) {
      var idle = "had and has and not " + touches(compared());
      if (uncopied().isEmpty()
          || workspace.summarize(
              "select count(*) > 0 from %s where %s".formatted(outline(), idle),
              row -> row.getBoolean(1))) {
        delete(idle);
      }
    }
  }

  /**
   * Tells this plan from any other. History never changes, so the changes that a row is made of say
   * what is written. A mask counts without its width, which can grow when the apply adds a column.
   */
  public String digest() {
    return workspace.summarize(
        Template.of(
                """
                select pg_catalog.concat_ws(' ', sum(size), sum(marks * pg_catalog.hash_array_extended(
                         array[pg_catalog.ltrim(pg_catalog.substr(cells, 5), pg_catalog.int4send(0)), boolsend(had), boolsend(has)], 0)))
                from (select bit_send(changed & {compared}) as cells, had, has, count(*) as size, sum(coalesce(mark, {fingerprint})) as marks
                      from {planned}
                      group by 1, 2, 3) kinds
                """)
            .with("compared", mask.of(compared()))
            .with("fingerprint", FINGERPRINT)
            .with("planned", outline())
            .fill(),
        row -> row.getString(1));
  }

  private String outline() {
    return uncopied().map(SelectedChanges::outline).orElseGet(() -> table().name());
  }

  /** The triggers and rules that its actions set off. */
  public List<LiveTable.Trigger> fired() {
    return source.triggers().stream()
        .filter(
            trigger ->
                trigger.events().stream().anyMatch(event -> totals().of(Action.valueOf(event)) > 0))
        .toList();
  }

  /** The condition that the row will not have in those columns what it has now. */
  public String moves(List<LiveColumn> columns) {
    return "(had <> has or %s and not %s)"
        .formatted(
            touches(columns),
            Sql.all(columns, column -> column.same(target(column), column.after())));
  }

  /** The value that the row will have. */
  String target(LiveColumn column) {
    return ignored.contains(column)
        ? "(case when has then %s else %s end)".formatted(column.after(), column.before())
        : column.before();
  }

  /** The ids and values of those of the rows that will exist. */
  public String wanted(KeyExpression terms, String rows) {
    return terms.query(
        "\"__$id\" as id, ",
        images(source.named(terms.columns()), this::target, "had and " + rows));
  }

  /** The ids and values of those of the rows that exist now. */
  public String held(KeyExpression terms, String rows) {
    return terms.query(
        "\"__$id\" as id, ",
        images(source.named(terms.columns()), LiveColumn::after, "has and " + rows));
  }

  /** The values that rows are to take. */
  String taken(KeyExpression terms, String rows) {
    return wanted(terms, rows + " and " + moves(source.named(terms.columns())));
  }

  /** The values that rows are to give up. */
  public String vacated(KeyExpression terms, String rows) {
    return held(terms, rows + " and " + moves(source.named(terms.columns())));
  }
}
