package dev.hindsight.console;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The undos, rewinds and redos that were applied, newest first.
 *
 * @param older the next page, if there is one
 */
public record JournalPage(List<Entry> entries, @Nullable Query older) implements Page {

  /** One of them. It has no LSN until capture has reached it, and 0 stands for no other entry. */
  public record Entry(
      long id,
      String action,
      @Nullable Instant time,
      String who,
      String command,
      @Nullable String lsn,
      long reverses,
      long reversedBy) {}

  static Page load(Visit visit) {
    var found =
        visit.session.list(
            """
            select undo_id, action, applied_at, cdc_internal.who(null, db_user, array[db_role], null), command,
                   '0x' || pg_catalog.encode(start_lsn, 'hex'), reverses, reversed_by
            from cdc.undos
            where undo_id < ?
            order by undo_id desc
            limit ?
            """,
            row ->
                new Entry(
                    row.getLong(1),
                    row.getString(2),
                    Visit.time(row, 3),
                    row.getString(4),
                    row.getString(5),
                    row.getString(6),
                    row.getLong(7),
                    row.getLong(8)),
            visit.query.number("before", Long.MAX_VALUE),
            SIZE + 1);
    return new JournalPage(
        found.stream().limit(SIZE).toList(),
        found.size() > SIZE ? visit.query.with("before", found.get(SIZE - 1).id()) : null);
  }

  @Override
  public String template() {
    return "journal";
  }
}
