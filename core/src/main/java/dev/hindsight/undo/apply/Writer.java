package dev.hindsight.undo.apply;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.plan.LiveJoins;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.StalePlan;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs the statements that change the application's rows, and counts them. */
public final class Writer {
  private final Workspace workspace;
  private final Workspace.@Nullable Table written;

  /**
   * Without a table, each row is written only if it holds what the plan expects. With one, all rows
   * have been locked and checked, and the table gets the id and place of each new row version.
   */
  Writer(Workspace workspace, Workspace.@Nullable Table written) {
    this.workspace = workspace;
    this.written = written;
  }

  /**
   * Locks the rows against every writer or, unless they give up a key, lets new children in.
   *
   * @param held if given, they must hold what the plan expects, and it gets a row for each
   */
  public static void lock(PlannedRows planned, String rows, Workspace.@Nullable Table held) {
    var finder = new LiveJoins(planned);
    var referenced =
        planned.source.incoming().stream()
            .flatMap(
                reference -> planned.source.named(reference.parent().terms().columns()).stream())
            .toList();
    var keepsKeys = "had and not " + planned.touches(referenced);
    for (var mode : List.of("update", "no key update")) {
      var some =
          "has and %s and %s(%s)".formatted(rows, mode.equals("update") ? "not " : "", keepsKeys);
      var locked =
          "select p.id, p.lsn, live.tableoid, live.ctid, live.xmin from %s where %s for %s of live"
              .formatted(
                  finder.join(some),
                  finder.isAsExpected(planned.source.columns(), List.of()),
                  mode);
      var session = planned.workspace.session;
      if (held == null) {
        planned.workspace.exists(
            "select from %s for %s of live".formatted(finder.join(some), mode));
      } else if (session.update("insert into %s %s".formatted(held, locked))
          != session.number("select count(*) from %s where %s".formatted(planned.table(), some))) {
        throw new StalePlan(planned.source.name());
      }
    }
  }

  /**
   * Writes those rows of the batches in one statement: deletes, then updates, then inserts. Returns
   * how many rows each wrote.
   */
  Map<WriteBatch, Long> write(List<WriteBatch> batches, String rows) {
    var statements = new ArrayList<String>();
    var counts = new LinkedHashMap<WriteBatch, Long>();
    for (var batch : batches.stream().sorted(Comparator.comparing(WriteBatch::action)).toList()) {
      var planned = batch.planned();
      var totals = rows.equals("true") ? planned.totals() : planned.totals(rows);
      if (totals.of(batch.action()) > 0) {
        var together =
            batches.stream()
                .filter(other -> other.planned() == planned)
                .map(other -> other.action().rows)
                .collect(joining(" or ", "(", ") and " + rows));
        // The parts of a statement run in no order unless each reads the one before.
        var turn =
            statements.isEmpty()
                ? "true"
                : "(select count(*) from \"__$%s\") >= 0".formatted(statements.size() - 1);
        statements.add(statement(batch, totals, rows, together, turn));
        counts.put(batch, totals.of(batch.action()));
      }
    }
    Supplier<List<Long>> run = () -> run(statements, List.copyOf(counts.keySet()), rows);
    boolean readsHistory =
        batches.stream().anyMatch(batch -> batch.planned().uncopied().isPresent());
    var actual = (readsHistory ? workspace.inStoredOrder(run) : run.get()).iterator();
    counts.replaceAll(
        (batch, expected) -> {
          long found = actual.next();
          if (written == null && found != expected) {
            throw new StalePlan(batch.planned().source.name());
          }
          return found;
        });
    return counts;
  }

  private List<Long> run(List<String> statements, List<WriteBatch> batches, String rows) {
    if (statements.isEmpty() || (statements.size() == 1 && written == null)) {
      return statements.stream().map(workspace.session::update).toList();
    }
    var parts = new ArrayList<String>();
    var counts = new ArrayList<String>();
    for (int i = 0; i < statements.size(); i++) {
      var name = "\"__$" + i + "\"";
      var batch = batches.get(i);
      boolean isNoted = written != null && batch.action() != Action.DELETE;
      var id = batch.action() == Action.INSERT ? "" : "p.id, ";
      parts.add(
          "%s as (%s returning %s)"
              .formatted(
                  name, statements.get(i), isNoted ? id + "live.tableoid, live.ctid" : "true"));
      if (isNoted) {
        parts.add(
            "noted%s as (insert into %s %s)"
                .formatted(
                    i, written, id.isEmpty() ? inOrder(batch, rows, name) : "table " + name));
      }
      counts.add("(select count(*) from " + name + ")");
    }
    return workspace
        .session
        .listPlain(
            "with %s select array[%s] as counts"
                .formatted(String.join(", ", parts), String.join(", ", counts)),
            row -> Sql.numbers(row, "counts"))
        .get(0);
  }

  /** An INSERT cannot return the row that it read, so the two are matched by their order. */
  private static String inOrder(WriteBatch batch, String rows, String inserted) {
    return Template.of(
            """
            select id, leaf, place
            from (select *, row_number() over () from {inserted}) inserted(leaf, place, number)
            join (select id, row_number() over (order by id) as number from {planned} where {isInsert} and {rows}) plan using (number)
            """)
        .with("inserted", inserted)
        .with("planned", batch.planned().table())
        .with("isInsert", batch.action().rows)
        .with("rows", rows)
        .fill();
  }

  private String statement(
      WriteBatch batch, RowImages.Totals totals, String some, String together, String turn) {
    var rows = batch.action().rows + " and " + some;
    var planned = batch.planned();
    var source = planned.source;
    var finder = new LiveJoins(planned);
    var history = planned.uncopied().filter(selected -> written == null && some.equals("true"));
    Function<List<LiveColumn>, Optional<String>> fromHistory =
        columns ->
            history.map(
                selected ->
                    "(%s) p"
                        .formatted(
                            selected.toWrite(batch.action(), needed(batch, totals, columns))));
    Function<List<LiveColumn>, String> found =
        columns ->
            "%s where %s and %s and %s"
                .formatted(
                    fromHistory.apply(columns).orElseGet(() -> finder.rows(rows, together)),
                    finder.matches(),
                    written == null
                        ? finder.isAsExpected(
                            columns,
                            batch.action() == Action.DELETE ? columns : totals.alwaysUpdated())
                        : "true",
                    turn);
    var columns = source.columns(column -> !column.isGenerated());
    return switch (batch.action()) {
      case DELETE -> "delete from %s live using %s".formatted(source.from(), found.apply(columns));
      case UPDATE -> {
        var updated = columns.stream().filter(totals.updated()::contains).toList();
        yield "update %s live set %s from %s"
            .formatted(
                source.from(),
                Sql.list(updated, column -> assignment(column, totals)),
                found.apply(updated));
      }
      case INSERT ->
          Template.of(
                  "insert into {source} as live ({columns}) overriding system value select {values} from {planned} where {isItsTurn}{order}")
              .with("source", source.name())
              .with("columns", Sql.list(columns, LiveColumn::quoted))
              .with("values", Sql.list(columns, LiveColumn::before))
              .with(
                  "planned",
                  fromHistory
                      .apply(columns)
                      .orElseGet(
                          () -> "(select * from %s where %s) p".formatted(planned.table(), rows)))
              .with("isItsTurn", turn)
              .with("order", written == null ? "" : " order by id")
              .fill();
    };
  }

  /** What a statement that writes or compares these columns reads of a planned row. */
  private static List<String> needed(
      WriteBatch batch, RowImages.Totals totals, List<LiveColumn> columns) {
    var names = new LinkedHashSet<String>();
    if (batch.action() != Action.DELETE) {
      columns.forEach(column -> names.add(column.before()));
    }
    if (batch.action() != Action.INSERT) {
      columns.forEach(column -> names.add(column.after()));
      batch.planned().source.identity().forEach(column -> names.add(column.after()));
    }
    if (batch.action() == Action.UPDATE && !totals.alwaysUpdated().containsAll(columns)) {
      names.add("changed");
    }
    return List.copyOf(names);
  }

  private static String assignment(LiveColumn column, RowImages.Totals totals) {
    return totals.alwaysUpdated().contains(column)
        ? "%s = p.%s".formatted(column.quoted(), column.before())
        : "%s = case when %s then p.%s else %s end"
            .formatted(column.quoted(), column.isIn("p.changed"), column.before(), column.live());
  }
}
