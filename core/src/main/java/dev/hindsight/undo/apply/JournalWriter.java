package dev.hindsight.undo.apply;

import dev.hindsight.database.Session;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Sql;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Records an undo in the journal, in the transaction that makes its writes. */
public final class JournalWriter {
  private JournalWriter() {}

  /**
   * To be called after the last write. Returns the id of the entry.
   *
   * @param restructured the instances whose tables it created, altered or dropped
   * @param stamps the columns in which triggers had the last word
   */
  public static long record(
      Session session,
      Draft draft,
      List<Integer> restructured,
      String command,
      Map<PlannedRows, Set<LiveColumn>> stamps) {
    var commits = draft.commits();
    // A filter on changes may pass over whole transactions, which are then not taken back.
    var chosen = draft.scope().changeFilter().isEmpty() ? commits.chosen() : draft.transactions();
    boolean isSpan = chosen == null;
    var lists = Stream.of(chosen, commits.dependent()).filter(Objects::nonNull).toList();
    return session.one(
        "select cdc_internal.record_undo(?, ?, ?, ?::bigint, ?::bytea, ?::bytea, %s, ?::jsonb)"
            .formatted(
                lists.isEmpty()
                    ? "'{}'"
                    : "array(" + Sql.union(lists, list -> "table " + list) + ")"),
        row -> row.getLong(1),
        commits.range().pinned().words().get(0),
        command,
        Stream.concat(
                draft.tables().stream().map(table -> table.table().instance().id()),
                restructured.stream())
            .distinct()
            .toArray(Integer[]::new),
        commits.range().reverses(),
        isSpan ? commits.first().bytes() : null,
        isSpan ? commits.range().last().bytes() : null,
        "{"
            + Sql.list(stamps.entrySet(), entry -> ordinals(entry.getKey(), entry.getValue()))
            + "}");
  }

  private static String ordinals(PlannedRows planned, Set<LiveColumn> columns) {
    return "\"%s\": [%s]"
        .formatted(
            planned.source.instance().id(),
            Sql.list(columns, column -> Integer.toString(planned.mask.ordinal(column))));
  }
}
