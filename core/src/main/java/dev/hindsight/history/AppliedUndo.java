package dev.hindsight.history;

import dev.hindsight.Internal;
import dev.hindsight.database.Session;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An undo, a rewind or a redo, as the journal lists it.
 *
 * @param lsn null until capture has reached it
 * @param reverses the entry that it took back, or 0
 * @param reversedBy the entry that took it back, or 0
 * @param summary what it did, in words
 * @param isPartial whether it left changes of its transactions standing; null if that is not known
 * @param reversedPart if only some of it was taken back, how much, as in "1 of 10 rows"
 * @param isCaptured whether any of its tables is still captured
 */
public record AppliedUndo(
    long id,
    String action,
    @Nullable Instant time,
    String who,
    String command,
    @Nullable String lsn,
    long reverses,
    long reversedBy,
    String summary,
    @Nullable Boolean isPartial,
    List<Table> tables,
    @Nullable String reversedPart,
    boolean isCaptured) {

  /** Whether the entry that took it back was partial. */
  public boolean isReversedInPart() {
    return reversedPart != null;
  }

  /** Whether a redo has anything of it left to take back. */
  public boolean isRedoable() {
    return isCaptured && (reversedBy == 0 || isReversedInPart());
  }

  /** The rows that it wrote in one table. */
  public record Table(String name, long inserts, long updates, long deletes) {}

  /** A query for the newest so many, with every column of the view. */
  @Internal
  public static String exact(long limit) {
    return "select * from cdc.undos order by undo_id desc limit " + limit;
  }

  /** The same rows for people. */
  @Internal
  public static String readable(long limit) {
    return """
        select undo_id as id, pg_catalog.date_trunc('second', applied_at) as applied,
               cdc_internal.who(null, db_user, array[db_role], null) as who, summary as what,
               pg_catalog.concat('#' || reversed_by, ' (' || reversed_part || ')') as "taken back by"
        from (%s) entries
        """
        .formatted(exact(limit));
  }

  /** The newest with an id below this one, newest first. */
  @Internal
  public static List<AppliedUndo> before(Session session, long id, int limit) {
    return session.list(
        """
        select undo_id, action, applied_at, cdc_internal.who(null, db_user, array[db_role], null), command,
               '0x' || pg_catalog.encode(start_lsn, 'hex'), reverses, reversed_by, summary, is_partial,
               array(select array[each ->> 'table', each ->> 'inserts', each ->> 'updates', each ->> 'deletes']
                     from pg_catalog.jsonb_array_elements(tables) each),
               reversed_part, is_captured
        from cdc.undos
        where undo_id < ?
        order by undo_id desc
        limit ?
        """,
        row ->
            new AppliedUndo(
                row.getLong(1),
                row.getString(2),
                CommitTimes.read(row, 3),
                row.getString(4),
                row.getString(5),
                row.getString(6),
                row.getLong(7),
                row.getLong(8),
                row.getString(9),
                row.getObject(10, Boolean.class),
                Stream.of((Object[]) row.getArray(11).getArray())
                    .map(each -> table((String[]) each))
                    .toList(),
                row.getString(12),
                row.getBoolean(13)),
        id,
        limit);
  }

  private static Table table(String[] parts) {
    return new Table(
        parts[0], Long.parseLong(parts[1]), Long.parseLong(parts[2]), Long.parseLong(parts[3]));
  }
}
