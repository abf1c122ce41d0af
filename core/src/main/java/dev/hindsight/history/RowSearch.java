package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows of which any version meets a condition, in history or in the table, with all that
 * happened to them. It does not wait for capture, and needs a session in autocommit.
 */
public final class RowSearch {
  private static final String UNREADABLE_VALUE = "22P02";

  /**
   * A row that was found.
   *
   * @param key its last one; empty if it has none
   * @param label that key for people, or else its last values
   * @param exists whether the table has it now
   * @param note why its changes may be incomplete
   * @param changes newest first; none if it has not changed within history
   * @param older where {@link RowHistory#page} goes on for its key, if changes were left out
   */
  public record Row(
      Map<String, String> key,
      String label,
      boolean exists,
      @Nullable String note,
      List<RowHistory.Change> changes,
      @Nullable String older) {}

  /**
   * Some of the rows.
   *
   * @param next what the next page comes after, or null if no more rows match
   */
  public record Page(List<Row> rows, @Nullable String next) {}

  /** How many rows a reader was given, and whether more match. */
  public record Count(int rows, boolean hasMore) {}

  private final Session session;
  private final Instance instance;
  private final RowHistory history;

  public RowSearch(Session session, Instance instance) {
    this.session = session;
    this.instance = instance;
    history = new RowHistory(session, instance);
  }

  /**
   * Reads one page.
   *
   * @param where the caller's own SQL condition
   * @param after null, or another page's {@code next}
   * @param mostChanges how many of each row's newest changes are wanted
   * @param longest how many characters of a value are wanted
   */
  public Page page(String where, @Nullable String after, int size, int mostChanges, int longest) {
    return search(
        where,
        after,
        size,
        (found, next) ->
            new Page(found.stream().map(row -> read(row, mostChanges, longest)).toList(), next));
  }

  Row read(FoundRow row, int mostChanges, int longest) {
    var page = history.page(changesOf(row), null, mostChanges, longest);
    return new Row(row.key(), row.label(), row.exists(), row.note(), page.changes(), page.older());
  }

  /** The same for callers whose users must not write SQL. Without filters, every row matches. */
  public Page page(
      List<Filter> filters, @Nullable String after, int size, int mostChanges, int longest) {
    var where = Filter.where(session, Column.of(session, instance), filters);
    return page(Objects.requireNonNullElse(where, "true"), after, size, mostChanges, longest);
  }

  /**
   * Gives the reader a query for people, which holds during the call: the lines of {@link
   * RowHistory#query} for the first so many rows, and one line for a row without changes.
   */
  public Count read(String where, int limit, Consumer<String> reader) {
    return search(
        where,
        null,
        limit,
        (found, next) -> {
          var rows = new ArrayList<String>();
          for (var row : found) {
            rows.add(
                "(%s, %s, '%s', %s, %s)"
                    .formatted(
                        rows.size() + 1,
                        session.literal(row.label()),
                        row.exists() ? "present" : "deleted",
                        row.note() == null ? "null" : session.literal(row.note()),
                        changesOf(row)));
          }
          rows.add("(null::integer, null, null, null, null::text[], null::bytea[])");
          reader.accept(
              """
              select number as "row", label as key, state, %s%s
              from (values %s) found(number, label, state, remark, key_values, places)
              left join lateral cdc_internal.history_lines(%s, key_values, places, null, null) with ordinality lines on true
              where number is not null
              order by number, ordinality
              """
                  .formatted(
                      RowHistory.READABLE,
                      history.mayMove() || links() != null
                          ? ", coalesce(note, remark) as note"
                          : "",
                      String.join(", ", rows),
                      instance.id()));
          return new Count(found.size(), next != null);
        });
  }

  private String changesOf(FoundRow row) {
    var places = row.places();
    return places == null
        ? row.key().values().stream()
            .map(session::literal)
            .collect(joining(", ", "array[", "], null::bytea[]"))
        : places.stream()
            .map(place -> "\\\\x" + place)
            .collect(joining(",", "null::text[], $${", "}$$::bytea[]"));
  }

  private <T> T search(
      String where,
      @Nullable String after,
      int size,
      BiFunction<List<FoundRow>, @Nullable String, T> reader) {
    if (size < 1) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER, "the limit is " + size, "Ask for at least one row.");
    }
    if (Condition.tidy(where).isBlank()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "the condition is empty",
          "Correct the condition.",
          Remedy.CORRECT_FILTER);
    }
    try {
      return search(new VersionsByCondition(session, instance, where, true), after, size, reader);
    } catch (HindsightException e) {
      // History can hold what the table's type no longer reads, such as an enum's former label.
      if (!e.is(UNREADABLE_VALUE)) {
        throw e;
      }
      return search(new VersionsByCondition(session, instance, where, false), after, size, reader);
    }
  }

  <T> T search(
      Versions versions,
      @Nullable String after,
      int size,
      BiFunction<List<FoundRow>, @Nullable String, T> reader) {
    return session.inTransaction(
        () -> {
          // Statistics know nothing of recent changes, so the planner must not count on few.
          session.script(
              "set transaction isolation level repeatable read, read only; set local jit = off;"
                  + "set local enable_nestloop = off; set local cursor_tuple_fraction = 1;"
                  + OutputSettings.EXACT.forTransaction());
          var found = find(versions, after, size + 1L);
          session.script("set local enable_nestloop = on");
          return found.size() > size
              ? reader.apply(found.subList(0, size), found.get(size - 1).cursor())
              : reader.apply(found, null);
        });
  }

  private List<FoundRow> find(Versions versions, @Nullable String after, long most) {
    var links = links();
    try {
      if (versions.areIncomplete()) {
        session.warn(
            "rows may be missing: the condition reads values that the history of %s does not have"
                .formatted(instance.source()));
      }
      return links == null
          ? new RowsByKey(session, instance, versions).find(after, most)
          : new RowsByLinks(session, instance, versions, links).find(after, most);
    } catch (HindsightException e) {
      // A refused cursor has no cause on the server.
      throw Condition.isAtFault(e) && e.getCause() != null
          ? new HindsightException(
              e.sqlState(),
              "cannot test the condition on %s: %s".formatted(instance.source(), e.problem()),
              "Correct the condition.",
              Remedy.CORRECT_FILTER,
              e)
          : e;
    }
  }

  private @Nullable String links() {
    return session.text("select cdc_internal.version_links(?)", instance.id()).orElse(null);
  }

  static HindsightException strangePlace(Instance instance) {
    return new HindsightException(
        SqlState.INVALID_PARAMETER,
        "that is no place in " + instance.source(),
        "Start again from the first page.");
  }
}
