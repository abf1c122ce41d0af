package dev.hindsight.connect;

import static java.util.Objects.requireNonNull;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.CommitStamp;
import dev.hindsight.feed.Position;
import dev.hindsight.feed.SourceTable;
import dev.hindsight.history.Window;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** Reads an instance's changes in bounded pages, each in a short transaction of its own. */
final class Pages {
  /**
   * @param end where the next page starts
   * @param passesBreak whether it starts at one
   */
  record Page(List<SourceRecord> records, Offset end, boolean passesBreak, boolean hasMore) {}

  /** The two rows of the last change sent, the two of the next, and one to see what follows. */
  private static final int FEWEST_ROWS = 5;

  private final ConnectorSettings settings;
  private final Instance instance;
  private final BreakPolicy breaks;
  private final Events events;
  private int limit = 1024;

  Pages(ConnectorSettings settings, Instance instance) {
    this.settings = settings;
    this.instance = instance;
    breaks = new BreakPolicy(settings, instance);
    events = new Events(settings, instance);
  }

  /**
   * @param sent the last position that Kafka was given, which a failover may have lost since
   */
  Page next(Session session, Position sent, Offset from, Lsn newest) {
    try {
      return session.inTransaction(() -> nextInTransaction(session, sent, from, newest));
    } catch (HindsightException e) {
      if (e.is(SqlState.UNDEFINED_TABLE) || e.is(SqlState.INSUFFICIENT_PRIVILEGE)) {
        if (SourceTable.of(session, instance).isEmpty()) {
          throw Failures.disabled(instance);
        }
      }
      throw e;
    }
  }

  private Page nextInTransaction(Session session, Position sent, Offset from, Lsn newest) {
    begin(session);
    sent.require(session);
    if (newest.compareTo(from.lsn()) < 0) {
      return new Page(List.of(), from, false, false);
    }
    var window = Window.after(session, instance, from.spent(), newest);
    return read(session, breaks.firstPassage(session, window, from), from, newest);
  }

  /**
   * One snapshot serves the range check and the rows, and the lock before it keeps the columns
   * still. Only a scan of the primary key can stop at the limit, whatever the statistics say.
   */
  private void begin(Session session) {
    session.script(
        """
          set transaction isolation level repeatable read;
          %s;
          lock table %s in access share mode;
          set local enable_seqscan = off;
          set local enable_bitmapscan = off;
          set local jit = off
          """
            .formatted(TopicFeed.BRIEF_LOCK_WAITS, instance.changeTable()));
  }

  private Page read(Session session, BreakPolicy.Passage passage, Offset from, Lsn newest) {
    var window = passage.window();
    var epochs = new HashMap<Integer, Position>();
    Offsets offsets =
        (lsn, place) -> {
          var epoch = epochs.computeIfAbsent(lsn.epoch(), number -> Position.of(session, lsn));
          var position = new Position(epoch.epochId(), lsn);
          return new Offset(from.topic(), position, place, passage.isSnapshotDue(), null);
        };
    var records = new ArrayList<SourceRecord>();
    var rows = rowsFrom(window, from);
    var first =
        session.list(
            "select \"__$start_lsn\" %s limit 1".formatted(rows), row -> Lsn.of(row.getBytes(1)));
    if (!first.isEmpty()) {
      // A table can get its key between the window's start and its first change, with no break.
      var shape = SentColumns.forChanges(session, instance, first.get(0));
      var changes = new ArrayList<RowChange>();
      boolean isCut = fetch(session, shape, rows, changes);
      var commits = CommitStamp.of(session, changes.stream().map(RowChange::lsn).toList());
      // Where the page is cut, its last change may lack a row. It only shows what follows.
      for (int i = 0; i < changes.size() - (isCut ? 1 : 0); i++) {
        var change = changes.get(i);
        var commit = requireNonNull(commits.get(change.lsn()));
        boolean endsCommit =
            i + 1 == changes.size() || !changes.get(i + 1).lsn().equals(change.lsn());
        var steps = change.steps(shape.hasKeyIn(change.before()));
        for (var step : steps) {
          var place = new Offset.Place(change.seqval(), step.number);
          if (from.place() == null
              || !change.lsn().equals(from.lsn())
              || place.isAfter(from.place())) {
            var offset =
                offsets.at(
                    change.lsn(), endsCommit && step == steps.get(steps.size() - 1) ? null : place);
            records.add(events.change(shape, commit, change, step, offset));
          }
        }
      }
      if (isCut) {
        return new Page(records, Offset.ofLast(records), passage.passesBreak(), true);
      }
    }
    var end = offsets.at(window.last(), null);
    return new Page(records, end, passage.passesBreak(), !window.last().equals(newest));
  }

  private interface Offsets {
    Offset at(Lsn lsn, Offset.@Nullable Place place);
  }

  /** The view has an order of its own. Stating it again would hide the limit from its plan. */
  private String rowsFrom(Window window, Offset from) {
    var place = window.first().equals(from.lsn()) ? from.place() : null;
    return """
        from %s
        where ("__$start_lsn", "__$seqval") >= (%s, decode('%020x', 'hex')) and "__$start_lsn" <= %s
        """
        .formatted(
            instance.changeTable(),
            window.first().literal(),
            place == null ? 0 : place.seqval(),
            window.last().literal());
  }

  /** Adds the next changes to the list, and says whether more may follow. */
  private boolean fetch(Session session, SentColumns shape, String from, List<RowChange> changes) {
    int most = Math.max(FEWEST_ROWS, Math.min(limit, settings.batchSize()));
    var query =
        "select %s, \"__$start_lsn\", \"__$seqval\", \"__$operation\" %s limit %s"
            .formatted(shape.selectList(), from, most);
    var budget = new Budget();
    TextRow.each(
        session,
        query,
        row -> {
          if (budget.admits(row)) {
            RowChange.add(changes, row.values());
          }
        });
    // Rows past the budget are read in vain, so the next page asks for about as many as fit.
    limit = budget.bytes > Outlet.BATCH_BYTES ? budget.rows : 2 * most;
    return budget.isSpent || budget.rows == most;
  }

  /** Counts a page's rows until they have used up a batch's bytes. */
  private static final class Budget {
    int rows;
    long bytes;
    boolean isSpent;

    boolean admits(TextRow row) {
      isSpent = bytes > Outlet.BATCH_BYTES && rows >= FEWEST_ROWS;
      if (!isSpent) {
        rows++;
        bytes += row.size();
      }
      return !isSpent;
    }
  }
}
