package dev.hindsight.undo.select;

import static java.util.stream.Collectors.joining;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.function.Function;

/**
 * The caller's SQL condition on {@code old.*} and {@code new.*}. Like a condition on rows, it runs
 * with the caller's rights, and sees only the columns whose every value history has.
 */
record ChangeCondition(String sql) {
  /** The ids of those rows that do not meet it, in a table with the columns of the changes. */
  Workspace.Table failing(LoadedChanges changes, Workspace.Table table, String rows) {
    var columns = changes.source.columns(LiveColumn::isReliable);
    try {
      // A line break ends any comment. The offset keeps the condition away from other changes, and
      // the odd names keep ours out of its reach.
      return changes.workspace.createAnalyzed(
          Template.of(
                  """
                  select "__$id" as id
                  from (select id as "__$id"{values} from {table} where {rows} offset 0) "__$change",
                       lateral (select {before}) old, lateral (select {after}) new
                  where ({condition}
                        ) is not true
                  """)
              .with(
                  "values",
                  columns.stream()
                      .flatMap(column -> List.of(column.before(), column.after()).stream())
                      .map(image -> ", %s as \"__$%1$s\"".formatted(image))
                      .collect(joining()))
              .with("table", table)
              .with("rows", rows)
              .with("before", named(columns, LiveColumn::before))
              .with("after", named(columns, LiveColumn::after))
              .with("condition", sql)
              .fill());
    } catch (HindsightException e) {
      throw e.sqlState().matches("42...|22...") ? unusable(changes.source, e) : e;
    }
  }

  private static String named(List<LiveColumn> columns, Function<LiveColumn, String> image) {
    return Sql.list(
        columns, column -> "\"__$%s\" as %s".formatted(image.apply(column), column.quoted()));
  }

  private static HindsightException unusable(LiveTable source, HindsightException failure) {
    boolean lacksName = failure.sqlState().matches("42702|42703|42P01");
    return new HindsightException(
        failure.sqlState(),
        "cannot test the condition on the changes of %s: %s"
            .formatted(source.name(), failure.problem()),
        lacksName
            ? "It can use old.COLUMN and new.COLUMN, for the captured columns that have had no break since. Name only the tables that it fits."
            : "Correct the condition.",
        lacksName ? null : Remedy.CORRECT_CHANGE_FILTER,
        failure);
  }
}
