package dev.hindsight.undo.select;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Moment;
import dev.hindsight.history.Window;
import dev.hindsight.undo.Selection;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A selection's commits, settled once, so that what commits while the undo runs is never among
 * them.
 *
 * @param pinned says the same whenever it is read
 * @param only the commits, or none for all from the first to the last
 * @param reverses the journal's entry that it takes back
 */
public record CommitRange(
    Selection pinned, Lsn first, Lsn last, List<Lsn> only, @Nullable Long reverses) {
  public static CommitRange of(Session session, Selection selection) {
    if (selection instanceof Selection.Transactions each) {
      return single(
          selection,
          Stream.concat(
                  each.xids().stream().map(xid -> commitOf(session, xid)),
                  each.lsns().stream().map(lsn -> requireCommit(session, lsn)))
              .toList(),
          null);
    }
    if (selection instanceof Selection.Redo redo) {
      return redo(session, redo.undoId());
    }
    if (selection instanceof Selection.SinceBefore before) {
      var window = new Window(commitOf(session, before.xid()), Window.lastCaptured(session));
      return whole(selection, window);
    }
    if (selection instanceof Selection.Since since) {
      var window = Window.captured(session, since.moment(), null);
      return whole(new Selection.Since(window.start()), window);
    }
    var between = (Selection.Between) selection;
    var window = Window.captured(session, between.from(), between.to());
    return whole(new Selection.Between(window.start(), new Moment.Commit(window.last())), window);
  }

  /** For a redo, how many of the entry's instances have been disabled since; otherwise none. */
  long disabledCount(Session session) {
    return reverses == null
        ? 0
        : session.one(
            "select cdc_internal.disabled_count(?)", row -> row.getLong(1), (Object) first.bytes());
  }

  private static CommitRange whole(Selection pinned, Window window) {
    return new CommitRange(pinned, window.first(), window.last(), List.of(), null);
  }

  private static CommitRange single(Selection pinned, List<Lsn> commits, @Nullable Long reverses) {
    if (commits.isEmpty()) {
      throw unknown("no transaction was named");
    }
    return new CommitRange(
        pinned,
        Collections.min(commits),
        Collections.max(commits),
        commits.size() == 1 ? List.of() : commits,
        reverses);
  }

  private static Lsn commitOf(Session session, long xid) {
    return session
        .list(
            "select start_lsn from cdc_internal.commits where xid = ?::text::xid8 order by start_lsn desc limit 1",
            row -> Lsn.of(row.getBytes(1)),
            xid)
        .stream()
        .findFirst()
        .orElseThrow(
            () ->
                unknown(
                    "transaction %s is not in history: it changed no captured table, has not committed, or is past retention"
                        .formatted(xid)));
  }

  private static Lsn requireCommit(Session session, Lsn lsn) {
    if (!session.test(
        "select exists (select from cdc_internal.commits where start_lsn = ?)",
        (Object) lsn.bytes())) {
      throw unknown(
          "no transaction in history committed at %s, or it is past retention".formatted(lsn));
    }
    return lsn;
  }

  private static CommitRange redo(Session session, @Nullable Long undoId) {
    return session
        .list(
            """
            select undo_id, start_lsn, is_captured
            from cdc.undos
            where start_lsn is not null
              and coalesce(undo_id = ?::bigint, action <> 'redo' and is_captured and (reversed_by is null or reversed_part is not null))
            order by start_lsn desc
            limit 1
            """,
            row -> entry(row.getLong(1), Lsn.of(row.getBytes(2)), row.getBoolean(3)),
            undoId)
        .stream()
        .findFirst()
        .orElseThrow(
            () ->
                new HindsightException(
                    SqlState.INVALID_PARAMETER,
                    undoId == null
                        ? "there is no undo or rewind left to redo"
                        : "there is no undo #" + undoId,
                    "The journal (cdc.undos) lists those that are within retention and that your role may read."));
  }

  private static CommitRange entry(long id, Lsn commit, boolean isCaptured) {
    if (!isCaptured) {
      throw new HindsightException(
          SqlState.TABLE_NOT_CAPTURED,
          "cannot redo #%s: its tables have been disabled since".formatted(id),
          "Disabling discarded their history, which a redo needs.");
    }
    return single(new Selection.Redo(id), List.of(commit), id);
  }

  private static HindsightException unknown(String problem) {
    return new HindsightException(
        SqlState.INVALID_PARAMETER,
        problem,
        "cdc.transactions lists the transactions.",
        Remedy.LIST_TRANSACTIONS);
  }
}
