package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/**
 * The commits from one LSN to another, both included. All moments become windows here. The query
 * functions check the range.
 */
public record Window(Lsn first, Lsn last) {
  /**
   * The commits after one moment, up to and including another.
   *
   * @param from null for the start of the instance's history
   * @param to null for the newest captured commit
   */
  public static Window between(
      Session session, Instance instance, @Nullable Moment from, @Nullable Moment to) {
    var whole =
        session.one(
            """
            select start_lsn, sys.fn_cdc_get_max_lsn(), cdc_internal.require_started(name, start_lsn)
            from cdc_internal.visible_instances
            where instance_id = ?
            """,
            row -> new Window(Lsn.of(row.getBytes(1)), Lsn.of(row.getBytes(2))),
            instance.id());
    return new Window(
        from == null ? whole.first() : next(session, place(session, instance, from)),
        to == null ? whole.last() : place(session, instance, to));
  }

  /**
   * The same for the whole database, and only as far as it is captured: a later time stands for the
   * newest commit, and a later LSN is refused.
   */
  public static Window captured(Session session, Moment from, @Nullable Moment to) {
    var newest = lastCaptured(session);
    var start = locateUpTo(session, from, newest);
    var end = to == null ? newest : locateUpTo(session, to, newest);
    if (start.compareTo(end) > 0) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "the window ends before it starts",
          "Give the earlier moment first.");
    }
    return new Window(next(session, start), end);
  }

  /**
   * The commits after a reader's position, up to and including another. It passes over what has
   * been cleaned up only if the table was quiet there.
   *
   * @throws HindsightException with {@link SqlState#FALLEN_BEHIND} if unread changes are gone
   */
  public static Window after(Session session, Instance instance, Lsn position, Lsn last) {
    return new Window(
        session.one(
            "select cdc_internal.first_unread(?, ?)", Window::lsn, instance.id(), position.bytes()),
        last);
  }

  /** As {@link #after}, up to the last commit that can be read of the instance. */
  public static Window following(Session session, Instance instance, Lsn position) {
    return after(
        session,
        instance,
        position,
        session.one(
            "select greatest(cdc_internal.readable_to(?), ?) from cdc_internal.require_enabled()",
            Window::lsn,
            instance.id(),
            position.bytes()));
  }

  /** Warns the session of the latest breaks in it at which changes or values are missing. */
  public void warnOfLosses(Session session, Instance instance) {
    session
        .list(
            """
            select format('changes are missing or incomplete at %s: %s', break_time, reason)
            from cdc.breaks
            where capture_instance = ?::text and start_lsn between ? and ?
              and kind in ('value', 'row', 'gap', 'truncate', 'partition', 'unseen')
            order by start_lsn desc
            limit 5
            """,
            row -> row.getString(1), instance.name(), first.bytes(), last.bytes())
        .forEach(session::warn);
  }

  /** The moment after which it begins. */
  public Moment start() {
    return new Moment.Commit(first.previous());
  }

  public boolean isEmpty() {
    return first.compareTo(last) > 0;
  }

  /** The LSN of the newest captured commit, or the lowest if there is none. */
  public static Lsn lastCaptured(Session session) {
    return session.one(
        "select coalesce(sys.fn_cdc_get_max_lsn(), ?)", Window::lsn, (Object) Lsn.LOWEST.bytes());
  }

  /** Whether everything up to the moment is captured already. */
  public static boolean isCaptured(Session session, Moment moment) {
    if (moment instanceof Moment.At at) {
      return session.test("select cdc_internal.captured_until() > ?", time(at));
    }
    return moment instanceof Moment.Commit commit
        && session.test("select ? <= sys.fn_cdc_get_max_lsn()", (Object) commit.lsn().bytes());
  }

  /** The last commit at or before the moment, or the lowest LSN if there is none. */
  public static Lsn locate(Session session, Moment moment) {
    if (moment instanceof Moment.Commit commit) {
      return commit.lsn();
    }
    if (moment instanceof Moment.LogPosition log) {
      return session.one(
          "select (select epoch from cdc_internal.progress) from cdc_internal.require_enabled()",
          row -> new Lsn(row.getInt(1), log.position()));
    }
    return session.one(
        "select coalesce(sys.fn_cdc_map_time_to_lsn('largest less than or equal', ?), ?)",
        Window::lsn,
        time((Moment.At) moment),
        Lsn.LOWEST.bytes());
  }

  /** As {@link #locate}, but a time before the instance's history is refused. */
  private static Lsn place(Session session, Instance instance, Moment moment) {
    return moment instanceof Moment.At at
        ? session.one(
            "select cdc_internal.commit_in_history(?, ?)", Window::lsn, instance.id(), time(at))
        : locate(session, moment);
  }

  private static Lsn locateUpTo(Session session, Moment moment, Lsn newest) {
    var lsn = locate(session, moment);
    if (lsn.compareTo(newest) <= 0) {
      return lsn;
    } else if (moment instanceof Moment.Commit) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "LSN %s is beyond the end of history".formatted(lsn),
          "History ends at %s.".formatted(newest));
    }
    return newest;
  }

  public static Lsn next(Session session, Lsn lsn) {
    return session.one("select sys.fn_cdc_increment_lsn(?)", Window::lsn, (Object) lsn.bytes());
  }

  private static Lsn lsn(ResultSet row) throws SQLException {
    return Lsn.of(row.getBytes(1));
  }

  private static OffsetDateTime time(Moment.At at) {
    return at.time().atOffset(ZoneOffset.UTC);
  }
}
