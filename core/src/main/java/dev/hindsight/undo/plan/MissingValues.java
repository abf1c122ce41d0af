package dev.hindsight.undo.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.select.Scope;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Fills in the old values that history does not have, from the request, or refuses. A column that
 * was added since already holds what the migration gave every row, which the request may override.
 */
final class MissingValues {
  private final Scope scope;
  private final Request request;
  private final boolean isForReal;
  private final Set<String> used = new HashSet<>();
  private final List<String> fills = new ArrayList<>();

  /** Unless it is for real, no volatile default is evaluated: it could advance a sequence. */
  MissingValues(Scope scope, Request request, boolean isForReal) {
    this.scope = scope;
    this.request = request;
    this.isForReal = isForReal;
  }

  void fill(PlannedRows planned) {
    var source = planned.source;
    if (source.columns().stream().noneMatch(LiveColumn::isUncertain)) {
      return;
    }
    var unknown =
        Mask.among(
            source.columns(),
            planned
                .workspace
                .session
                .text(
                    "select bit_or(unknown & changed)::text from %s where had"
                        .formatted(planned.scan()))
                .orElse(null));
    var missing =
        unknown.stream()
            .filter(
                column -> scope.supplier(source, column).isEmpty() && !keepsFill(planned, column))
            .toList();
    if (!missing.isEmpty()) {
      throw Sql.refusal(
          "history does not have all old values of %s: %s"
              .formatted(
                  source.name(), missing.stream().map(MissingValues::why).collect(joining("; "))),
          "Say what to write.",
          Remedy.SUPPLY_VALUE);
    }
    for (var column : unknown) {
      if (keepsFill(planned, column)) {
        planned.invented.add(column);
        fills.add(
            "column %s of %s was added since; unless you set it, restored rows get %s, as every row did then"
                .formatted(column.quoted(), source.name(), requireNonNull(column.fill()).shown()));
        continue;
      }
      var name = scope.supplier(source, column).orElseThrow();
      used.add(name);
      write(planned, column, name, requireNonNull(request.supplied().get(name)));
    }
  }

  private boolean keepsFill(PlannedRows planned, LiveColumn column) {
    return column.fill() != null
        && !column.isBackfilled()
        && scope.supplier(planned.source, column).isEmpty();
  }

  private static String why(LiveColumn column) {
    if (column.isBackfilled()) {
      return "column %s was added without a default, and no longer takes NULL"
          .formatted(column.quoted());
    }
    if (!column.isLogged()) {
      return "column %s is not captured".formatted(column.quoted());
    }
    return column.isBroken()
        ? "column %s was since added with a value for each row, or changed without row events"
            .formatted(column.quoted())
        : "column %s was added since".formatted(column.quoted());
  }

  private void write(PlannedRows planned, LiveColumn column, String name, String sql) {
    boolean isDefault = sql.strip().equalsIgnoreCase("default");
    var rows = "had and " + column.isIn("unknown & changed");
    planned.invented.add(column);
    if (isDefault
        && (isForReal ? !column.lockedSequences().isEmpty() : column.hasVolatileDefault())) {
      planned.postponed.add(column);
      return;
    }
    try {
      // The cast has no length, so that a value which is too long is refused and not cut.
      planned.edit(
          Template.of(
                  """
                  update {planned} set {before} = value
                  from (select "__$id", ({value}
                        )::{type} as value from {images}) supplied
                  where id = "__$id"
                  """)
              .with("planned", planned.table())
              .with("before", column.before())
              .with("value", isDefault ? column.defaultValue() : sql)
              .with("type", column.bareType())
              .with(
                  "images",
                  planned.images(
                      planned.source.columns(LiveColumn::isLogged),
                      each -> known(planned, each),
                      rows))
              .fill());
    } catch (HindsightException e) {
      throw new HindsightException(
          e.sqlState(),
          "cannot use the value given for %s in %s: %s"
              .formatted(name, planned.source.name(), e.problem()),
          e.is(SqlState.NOT_UNDOABLE)
              ? "Give a value, or an expression over the columns that history has."
              : "Correct the value.",
          e.is(SqlState.NOT_UNDOABLE) ? null : Remedy.CORRECT_VALUE,
          e);
    }
  }

  /** A column for an expression, which fails if it uses a value that history lacks. */
  private String known(PlannedRows planned, LiveColumn column) {
    return (column.isUncertain() || column.isBroken()) && !keepsFill(planned, column)
        ? Template.of(
                "(case when {isUnknown} then cdc_internal.unknown_value({name}, id)::{type} else {value} end)")
            .with(
                "isUnknown",
                column.isUncertain() ? column.isIn("unknown & changed") : column.isIn("changed"))
            .with("name", planned.workspace.session.literal(column.name()))
            .with("type", column.type())
            .with("value", planned.target(column))
            .fill()
        : planned.target(column);
  }

  static String unused(String name) {
    return "the value given for %s is not used: history has each old value that is needed"
        .formatted(name);
  }

  List<String> warnings() {
    var unused =
        request.supplied().keySet().stream()
            .filter(name -> !used.contains(name))
            .map(MissingValues::unused);
    return Stream.concat(fills.stream(), unused).toList();
  }
}
