package dev.hindsight.undo;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs the statements that change the application's rows, and checks how many each changed. */
final class Writer {
  private final Scratch scratch;
  private final Scratch.@Nullable Table written;

  /**
   * Without a table, each row is written only if it holds what the plan expects. With one, all rows
   * have been locked and checked, and the table gets the place of each new row version.
   */
  Writer(Scratch scratch, Scratch.@Nullable Table written) {
    this.scratch = scratch;
    this.written = written;
  }

  /** Locks the rows against every writer or, unless they give up a key, lets new children in. */
  static void lock(Sheet sheet, String rows, boolean isChecked) {
    var finder = new Finder(sheet);
    var referenced =
        sheet.source.incoming().stream()
            .flatMap(reference -> sheet.source.named(reference.parent().terms().columns()).stream())
            .toList();
    var keepsKeys = "had and not " + sheet.touches(referenced);
    for (var mode : List.of("update", "no key update")) {
      var some =
          "has and %s and %s(%s)".formatted(rows, mode.equals("update") ? "not " : "", keepsKeys);
      long missed =
          sheet.scratch.session.number(
              "select (select count(*) from %s where %s) - count(*) from (select from %s where %s for %s of live) locked"
                  .formatted(
                      sheet.table,
                      some,
                      finder.join(some),
                      isChecked ? finder.isAsExpected(sheet.source.columns(), List.of()) : "true",
                      mode));
      if (isChecked && missed != 0) {
        throw new Stale(sheet.source.name());
      }
    }
  }

  /** Writes those rows of the batches in one statement: deletes, then updates, then inserts. */
  void write(List<Batch> batches, String rows) {
    var statements = new ArrayList<String>();
    var counts = new LinkedHashMap<Batch, Long>();
    for (var batch : batches.stream().sorted(Comparator.comparing(Batch::action)).toList()) {
      var sheet = batch.sheet();
      var totals = rows.equals("true") ? sheet.totals() : sheet.totals(rows);
      if (totals.of(batch.action()) > 0) {
        var together =
            batches.stream()
                .filter(other -> other.sheet() == sheet)
                .map(other -> other.action().rows)
                .collect(joining(" or ", "(", ") and " + rows));
        // The parts of a statement run in no order unless each reads the one before.
        var turn =
            statements.isEmpty()
                ? "true"
                : "(select count(*) from \"__$%s\") >= 0".formatted(statements.size() - 1);
        statements.add(
            statement(batch, totals, batch.action().rows + " and " + rows, together)
                + " and "
                + turn);
        counts.put(batch, totals.of(batch.action()));
      }
    }
    var actual = run(statements).iterator();
    counts.forEach(
        (batch, expected) -> {
          long found = actual.next();
          var name = batch.sheet().source.name();
          if (found != expected) {
            throw written == null
                ? new Stale(name)
                : Sql.refusal(
                    "a trigger on %s let only %s of %s rows be written"
                        .formatted(name, found, expected),
                    "Nothing was changed. Disable the trigger for the time being, or leave the table out with --ignore.");
          }
        });
  }

  private List<Long> run(List<String> statements) {
    if (statements.isEmpty() || (statements.size() == 1 && written == null)) {
      return statements.stream().map(scratch.session::update).toList();
    }
    var names = IntStream.range(0, statements.size()).mapToObj(i -> "\"__$" + i + "\"").toList();
    return scratch
        .session
        .listPlain(
            "with %s%s select array[%s] as counts"
                .formatted(
                    IntStream.range(0, names.size())
                        .mapToObj(
                            i ->
                                "%s as (%s returning %s)"
                                    .formatted(
                                        names.get(i),
                                        statements.get(i),
                                        written == null ? "true" : "live.tableoid, live.ctid"))
                        .collect(joining(", ")),
                    written == null
                        ? ""
                        : ", noted as (insert into %s %s)"
                            .formatted(written, Sql.union(names, name -> "table " + name)),
                    Sql.list(names, name -> "(select count(*) from " + name + ")")),
            row -> Sql.numbers(row, "counts"))
        .get(0);
  }

  /** It ends in a WHERE clause. */
  private String statement(Batch batch, Sheet.Totals totals, String rows, String together) {
    var sheet = batch.sheet();
    var source = sheet.source;
    var finder = new Finder(sheet);
    Function<List<Column>, String> found =
        columns ->
            "%s where %s and %s"
                .formatted(
                    finder.rows(rows, together),
                    finder.matches(),
                    written == null
                        ? finder.isAsExpected(
                            columns,
                            batch.action() == Action.DELETE ? columns : totals.alwaysUpdated())
                        : "true");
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
          "insert into %s as live (%s) overriding system value select %s from %s where %s"
              .formatted(
                  source.name(),
                  Sql.list(columns, Column::quoted),
                  Sql.list(columns, Column::before),
                  sheet.table,
                  rows);
    };
  }

  private static String assignment(Column column, Sheet.Totals totals) {
    return totals.alwaysUpdated().contains(column)
        ? "%s = p.%s".formatted(column.quoted(), column.before())
        : "%s = case when %s then p.%s else %s end"
            .formatted(column.quoted(), column.isIn("p.changed"), column.before(), column.live());
  }
}
