package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tries a user's condition on the row versions in a change table. It tells the versions that it can
 * judge from those in which the condition reads a value that history lacks: such a value is stored
 * as NULL, but {@code email = 'x'} might have held. The queries are for a {@link Search}, unless
 * the caller gives them another form.
 *
 * @param from the change table, or a query in brackets with its columns
 * @param name what the condition calls the table
 */
record Trial(List<Cells> columns, String from, String name, String condition) {
  private static final String IS_MARKER = "cdc.is_forgotten(\"__$update_mask\")";

  /** A column, and where it is not known: see {@code cdc_internal.unknown_cells}. */
  record Cells(
      String quoted,
      @Nullable String lost,
      @Nullable String pending,
      @Nullable String outdated,
      @Nullable String absent) {
    static List<Cells> of(Session session, Instance instance) {
      return session.list(
          "select * from cdc_internal.unknown_cells(?)",
          row ->
              new Cells(
                  row.getString("quoted"),
                  row.getString("lost"),
                  row.getString("pending"),
                  row.getString("outdated"),
                  row.getString("absent")),
          instance.id());
    }

    private Stream<String> falseNulls() {
      return given(lost, pending, absent);
    }
  }

  /** The changes that meet the condition by values that they are known to have had. */
  String met() {
    return met(Search::changes, condition);
  }

  /** The same, in a query that is made from a relation and a condition on it. */
  String met(BinaryOperator<String> query) {
    return met(query, "true");
  }

  private String met(BinaryOperator<String> query, String candidates) {
    return watching(
        query,
        cells ->
            Stream.concat(
                Stream.of(cells.quoted + " is null and " + IS_MARKER), cells.falseNulls()),
        candidates,
        "case when %s then not %s else false end");
  }

  /**
   * Those that meet it both with a NULL for what is unknown and with a value. They may meet it by
   * their other columns, of which a later version says nothing.
   */
  Optional<String> metPerhaps() {
    return among(Cells::falseNulls)
        .map(
            rows ->
                Search.changes(
                    versions(
                        cells -> given(cells.pending),
                        (cells, isUnknown) ->
                            "case when %s then (select %s from %s sample where %2$s is not null limit 1) else %2$s end"
                                .formatted(isUnknown, cells.quoted, from),
                        "case when %s then %s else false end".formatted(condition, rows)),
                    condition));
  }

  /** Those in which it reads a value that no version of the row shows. */
  Optional<String> lost() {
    return lost(Search::changes);
  }

  Optional<String> lost(BinaryOperator<String> query) {
    return reading(query, cells -> given(cells.lost));
  }

  /** Those in which it reads a value from before a migration of its column. */
  Optional<String> pending() {
    return reading(Search::changes, cells -> given(cells.pending, cells.outdated));
  }

  private Optional<String> reading(
      BinaryOperator<String> query, Function<Cells, Stream<String>> unknown) {
    return among(unknown)
        .map(rows -> watching(query, unknown, rows, "case when %s then %s else %2$s end"));
  }

  /**
   * Runs the condition and notices whether it read an unknown cell: each such cell is wrapped in a
   * call that notes the row version in a setting. The verdict is a template that takes the
   * condition and then the test for that note. It is a CASE, so that they run in that order.
   */
  private String watching(
      BinaryOperator<String> query,
      Function<Cells, Stream<String>> unknown,
      String rows,
      String verdict) {
    var version =
        "('%s' || pg_catalog.encode(\"__$start_lsn\" || \"__$seqval\", 'hex') || \"__$operation\"::text)"
            .formatted(UUID.randomUUID());
    return query.apply(
        versions(
            unknown,
            (cells, isUnknown) ->
                "case when (%s) and cdc_internal.note_unknown(%s) then %s else %3$s end"
                    .formatted(isUnknown, version, cells.quoted),
            rows),
        verdict.formatted(
            condition,
            "(pg_catalog.current_setting('hindsight.unknown_version', true) is not distinct from %s)"
                .formatted(version)));
  }

  /** Some rows, with an expression in place of each column that can be unknown. */
  private String versions(
      Function<Cells, Stream<String>> unknown,
      BiFunction<Cells, String, String> expression,
      String rows) {
    return """
        (select "__$start_lsn", "__$end_lsn", "__$seqval", "__$operation", "__$update_mask", "__$command_id", %s
         from %s %s where %s) %3$s"""
        .formatted(
            columns.stream()
                .map(
                    cells ->
                        anyOf(unknown.apply(cells))
                            .map(test -> expression.apply(cells, test) + " as " + cells.quoted)
                            .orElse(cells.quoted))
                .collect(joining(", ")),
            from,
            name,
            rows);
  }

  /** The condition that a version has an unknown cell, if any can. */
  private Optional<String> among(Function<Cells, Stream<String>> unknown) {
    return anyOf(columns.stream().flatMap(unknown))
        .map(test -> "not %s and (%s)".formatted(IS_MARKER, test));
  }

  private static Optional<String> anyOf(Stream<String> tests) {
    return Optional.of(tests.collect(joining(" or "))).filter(test -> !test.isEmpty());
  }

  private static Stream<String> given(@Nullable String... tests) {
    return Stream.of(tests).filter(Objects::nonNull);
  }
}
