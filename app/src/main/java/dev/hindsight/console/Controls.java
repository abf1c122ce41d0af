package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.history.Column;
import java.util.List;
import java.util.stream.Stream;

/**
 * What the controls that narrow an undo offer, and how they are set.
 *
 * @param instances one for each table that could be named
 * @param named those of them that were
 * @param columns those that filters can name: of the one table that was named, or none
 */
public record Controls(
    Query query, List<Instance> instances, List<Instance> named, List<Column> columns) {
  /** The same controls, with nothing chosen. */
  Controls blank() {
    return new Controls(Query.to(query.path()), instances, List.of(), List.of());
  }

  /** The hidden fields that keep the selection while the options change. */
  public Query selection() {
    return query.carry(query.path(), "lsn", "from", "to", "rewind", "redo", "actor");
  }

  /** Whether any option is set, other than the mode and the tables. */
  public boolean hasMoreOptions() {
    return Stream.of("children", "ignore", "missing", "col").anyMatch(query::has);
  }

  public boolean choosesChanges() {
    return Stream.of("column", "only", "old-col", "new-col").anyMatch(query::has);
  }

  /** The names, as in SQL, of the columns that can be ticked and of those that are. */
  public List<String> columnChoices() {
    return Stream.concat(
            columns.stream().filter(Column::isKnown).map(Column::source), chosenColumns().stream())
        .distinct()
        .toList();
  }

  public List<String> chosenColumns() {
    return query.given("column").stream().map(String::strip).toList();
  }
}
