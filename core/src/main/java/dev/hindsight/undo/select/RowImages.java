package dev.hindsight.undo.select;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A temporary table that holds, for some rows of one source table, an image from before and one
 * from after. {@link LoadedChanges} has one for each change, and the planned rows one for each row.
 * The table may not be filled until {@link #table} is first called.
 *
 * <p>Its columns:
 *
 * <ul>
 *   <li>{@code id}, which is unique among all such tables of an undo;
 *   <li>{@code lsn} and {@code seqval}, which name the change;
 *   <li>{@code had} and {@code has}: whether the row existed before, and whether it did after;
 *   <li>each source column twice, as {@link LiveColumn#before} and {@link LiveColumn#after};
 *   <li>{@code changed} and {@code unknown}: {@link Mask}s of the cells that changed, and of those
 *       whose old value history lacks;
 *   <li>{@code pick}, which is null unless the change is to be undone.
 * </ul>
 */
public abstract class RowImages {
  /** Each source table's ids have a block of this size. */
  public static final long IDS = 1L << 40;

  /** Tells a change from every other. */
  public static final String FINGERPRINT = "pg_catalog.hash_array_extended(array[lsn, seqval], 0)";

  /**
   * How many rows have each action.
   *
   * @param updated the columns that some update writes
   * @param alwaysUpdated those that every update writes
   */
  public record Totals(
      Map<Action, Long> rows, List<LiveColumn> updated, List<LiveColumn> alwaysUpdated) {
    public long of(Action action) {
      return rows.getOrDefault(action, 0L);
    }

    public long all() {
      return rows.values().stream().mapToLong(count -> count).sum();
    }

    /** Whether rows with that action exist, and give any of the columns another value. */
    public boolean moves(Action action, List<LiveColumn> columns) {
      return of(action) > 0 && (action != Action.UPDATE || !Collections.disjoint(updated, columns));
    }
  }

  public final Workspace workspace;
  public final LiveTable source;
  public final Mask mask;
  public final List<LiveColumn> ignored;

  private final Supplier<Workspace.Table> table;
  private final @Nullable SelectedChanges origin;
  private @Nullable Totals totals;
  private boolean isReworked;

  protected RowImages(
      Workspace workspace,
      LiveTable source,
      List<LiveColumn> ignored,
      Supplier<Workspace.Table> table,
      @Nullable SelectedChanges origin) {
    this.workspace = workspace;
    this.source = source;
    this.ignored = ignored;
    this.table = table;
    this.origin = origin;
    mask = source.mask();
  }

  /** Takes over the other's table, and what is known of it. */
  protected RowImages(RowImages other) {
    this(other.workspace, other.source, other.ignored, other.table, other.origin);
    totals = other.totals;
    isReworked = other.isReworked;
  }

  /** Copies the rows from history, if they are still there. */
  public Workspace.Table table() {
    return table.get();
  }

  /**
   * Present as long as the rows are only in history. Each is then a selected change, and the only
   * change to its row.
   */
  public Optional<SelectedChanges> uncopied() {
    return Optional.ofNullable(origin).filter(selected -> !selected.isCopied());
  }

  /** A relation for one pass that needs no copy, as it joins nothing and ignores the ids. */
  public String scan() {
    return uncopied().map(SelectedChanges::scan).orElseGet(() -> table().name());
  }

  /** A query for the first few rows. Their ids serve only to tell them apart. */
  public String first(int count) {
    return uncopied()
        .map(selected -> selected.first(count))
        .orElseGet(() -> "select * from %s limit %s".formatted(table(), count));
  }

  /** With null, the rows are counted again when that is next needed. */
  protected void setTotals(@Nullable Totals totals) {
    this.totals = totals;
  }

  /** Both images of every column. */
  public String imageColumns() {
    return Sql.list(source.columns(), column -> column.before() + ", " + column.after());
  }

  /** Runs a statement that changes its rows, and returns how many. */
  public long edit(String sql) {
    long count = workspace.session.update(sql);
    if (count > 0) {
      totals = null;
      isReworked = true;
    }
    return count;
  }

  /** False as long as each of its rows is a change as it was loaded. */
  public boolean isReworked() {
    return isReworked;
  }

  public long delete(String rows) {
    return edit("delete from %s where %s".formatted(table(), rows));
  }

  /** Gathers statistics for the columns by which it is joined. */
  public void analyze() {
    analyze(workspace, source, table());
  }

  static void analyze(Workspace workspace, LiveTable source, Workspace.Table table) {
    var joined =
        new LinkedHashSet<>(source.isKeyless() ? List.<LiveColumn>of() : source.identity());
    source.uniques().forEach(unique -> joined.addAll(source.named(unique.terms().columns())));
    source
        .references()
        .forEach(reference -> joined.addAll(source.named(reference.child().terms().columns())));
    workspace.session.script(
        "analyze %s (id, had, has, pick, touched%s)"
            .formatted(
                table,
                joined.stream()
                    .map(column -> ", " + column.before() + ", " + column.after())
                    .collect(joining())));
  }

  public Totals totals() {
    if (totals == null) {
      totals = totals("true");
    }
    return totals;
  }

  public Totals totals(String rows) {
    return workspace
        .session
        .listPlain(
            """
            select count(*) filter (where not had), count(*) filter (where had and has), count(*) filter (where not has),
                   (bit_or(changed) filter (where had and has))::text, (bit_and(changed) filter (where had and has))::text
            from %s
            where %s
            """
                .formatted(table(), rows),
            row ->
                new Totals(
                    Map.of(
                        Action.DELETE,
                        row.getLong(1),
                        Action.UPDATE,
                        row.getLong(2),
                        Action.INSERT,
                        row.getLong(3)),
                    Mask.among(source.columns(), row.getString(4)),
                    Mask.among(source.columns(), row.getString(5))))
        .get(0);
  }

  /** The columns that an update compares and writes. */
  public List<LiveColumn> compared() {
    return source.columns(column -> !column.isGenerated() && !ignored.contains(column));
  }

  /** The condition that the plan writes any of the columns, if only with the value that it has. */
  public String touches(List<LiveColumn> columns) {
    return "(" + mask.overlaps("changed", columns) + ")";
  }

  /** Some rows under the source's own names, with nothing else in reach but {@code __$id}. */
  public String images(List<LiveColumn> columns, Function<LiveColumn, String> value, String rows) {
    return images(table().name(), columns, value, rows);
  }

  /** The same from a {@link #scan}. */
  public String images(
      String from, List<LiveColumn> columns, Function<LiveColumn, String> value, String rows) {
    return Template.of("(select id as \"__$id\"{values} from {images} where {rows}) {alias}")
        .with(
            "values",
            columns.stream()
                .map(column -> ", " + value.apply(column) + " as " + column.quoted())
                .collect(joining()))
        .with("images", from)
        .with("rows", rows)
        .with("alias", source.instance().alias())
        .fill();
  }

  /** Names a row for people. */
  public String label() {
    var columns = source.identity();
    return "left(pg_catalog.concat_ws(', ', %s), 200) collate \"C\""
        .formatted(
            Sql.list(
                columns.subList(0, Math.min(columns.size(), source.isKeyless() ? 4 : 32)),
                column ->
                    "%s || coalesce(%s, 'NULL')"
                        .formatted(
                            workspace.session.literal(column.name() + "="),
                            text(
                                "case when has then %s else %s end"
                                    .formatted(column.after(), column.before())))));
  }

  /** A value as PostgreSQL prints it, or null. */
  public static String text(String value) {
    return "(case when pg_catalog.num_nulls(%s) = 0 then pg_catalog.concat(%1$s) end collate \"C\")"
        .formatted(value);
  }
}
