package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What happened to the rows that have had one key, as {@code cdc.row_history} tells it, but without
 * waiting for capture. A key is given as a value, as text, for each of its columns.
 */
public final class RowHistory {
  /**
   * An insert, an update or a delete.
   *
   * @param lsn as it can be typed
   * @param number its place in the transaction
   * @param note why it may not be this row's, if it rests on a possible move
   */
  public record Change(
      String lsn,
      long number,
      Instant time,
      String xid,
      String who,
      String kind,
      @Nullable String note,
      List<Cell> cells) {}

  /** A column that a change set. */
  public record Cell(String column, @Nullable String before, @Nullable String after) {}

  /**
   * Some of the changes, newest first.
   *
   * @param older where the next page starts, or null if this is the last
   */
  public record Page(List<Change> changes, @Nullable String older) {}

  /** The columns of {@code history_lines} for people. */
  static final String READABLE =
      """
      '0x' || encode(start_lsn, 'hex') as lsn, commit_time as committed, xid, who, change,
      column_name as "column", old_value as old, new_value as new\
      """;

  private final Session session;
  private final Instance instance;

  public RowHistory(Session session, Instance instance) {
    this.session = session;
    this.instance = instance;
  }

  /** The query for people: a line for each changed column, with a note if the rows can move. */
  public String query(Map<String, String> key) {
    return "select %s%s from cdc_internal.history_lines(%s, %s, null, null)"
        .formatted(READABLE, mayMove() ? ", note" : "", instance.id(), under(key));
  }

  boolean mayMove() {
    return session.test("select cdc_internal.partitioning_of(?) <> '{}'", instance.id());
  }

  /** The two arguments of {@code history_lines} that choose the changes under a key. */
  String under(Map<String, String> key) {
    return "cdc_internal.key_values(%s, %s), null::bytea[]".formatted(instance.id(), json(key));
  }

  /**
   * The newest changes.
   *
   * @param from null, or another page's {@code older}
   * @param longest how many characters of a value are wanted
   */
  public Page page(Map<String, String> key, @Nullable String from, int size, int longest) {
    return page(under(key), from, size, longest);
  }

  /** The same for the changes that two arguments of {@code history_lines} choose. */
  Page page(String chosen, @Nullable String from, int size, int longest) {
    var changes = new LinkedHashMap<String, Change>();
    session.listPlain(
        """
        select encode(start_lsn || seqval, 'hex') as place, '0x' || encode(start_lsn, 'hex') as lsn, commit_time, xid, who,
               change, note, column_name, pg_catalog.left(old_value, %1$s) as old, pg_catalog.left(new_value, %1$s) as new
        from cdc_internal.history_lines(%2$s, %3$s, decode(%4$s, 'hex'), %5$s)
        """
            .formatted(
                longest,
                instance.id(),
                chosen,
                from == null ? null : session.literal(from),
                size + 1L),
        row -> {
          var change =
              new Change(
                  row.getString("lsn"),
                  Long.parseLong(row.getString("place").substring(20), 16),
                  row.getObject("commit_time", OffsetDateTime.class).toInstant(),
                  row.getString("xid"),
                  row.getString("who"),
                  row.getString("change"),
                  row.getString("note"),
                  new ArrayList<>());
          return changes
              .computeIfAbsent(row.getString("place"), place -> change)
              .cells()
              .add(
                  new Cell(
                      row.getString("column_name"), row.getString("old"), row.getString("new")));
        });
    var older = changes.size() > size ? changes.keySet().iterator().next() : null;
    var newestFirst = new ArrayList<>(changes.values());
    Collections.reverse(newestFirst);
    return new Page(newestFirst.stream().limit(size).toList(), older);
  }

  /** The latest points at which the table's rows changed without a trace in their history. */
  public List<String> breaks() {
    return breaksOtherThan("");
  }

  /** As {@link #breaks}, without those of one kind. */
  public List<String> breaksOtherThan(String kind) {
    return session.list(
        "select cdc_internal.latest_breaks(?, ?)", row -> row.getString(1), instance.name(), kind);
  }

  /** The values in the order of the key. Fails unless there is one for each of its columns. */
  List<String> resolve(Map<String, String> key) {
    return session.listPlain(
        "select pg_catalog.unnest(cdc_internal.key_values(%s, %s))"
            .formatted(instance.id(), json(key)),
        row -> row.getString(1));
  }

  private String json(Map<String, String> key) {
    return key.entrySet().stream()
        .map(pair -> session.literal(pair.getKey()) + ", " + session.literal(pair.getValue()))
        .collect(joining(", ", "pg_catalog.jsonb_build_object(", ")"));
  }
}
