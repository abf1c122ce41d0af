package dev.hindsight.capture;

import static dev.hindsight.capture.LogTime.timestamp;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.time.OffsetDateTime;
import org.jspecify.annotations.Nullable;

/** What a batch has seen, for its row in sys.dm_cdc_log_scan_sessions. Times are the log's. */
final class Tally {
  private Lsn start = Lsn.LOWEST;
  private Lsn end = Lsn.LOWEST;
  private int shapes;
  private long started;
  private long messages;
  private long changeRows;
  private int markers;
  private int transactions;
  private Lsn lastLsn = Lsn.LOWEST;
  private long lastTime;
  private long firstChange;
  private Lsn lastChangeLsn = Lsn.LOWEST;
  private long lastChangeTime;

  void countMessage() {
    if (messages++ == 0) {
      started = System.nanoTime();
    }
  }

  /** Counts a commit, which is a marker if it left no change rows. */
  void countCommit(Lsn lsn, long firstPosition, long rows) {
    lastLsn = lsn;
    if (rows == 0) {
      markers++;
      return;
    }
    if (transactions++ == 0) {
      firstChange = firstPosition;
    }
    changeRows += rows;
    lastChangeLsn = lsn;
  }

  void date(Lsn lsn, long time) {
    lastTime = time;
    if (lsn.equals(lastChangeLsn)) {
      lastChangeTime = time;
    }
  }

  /** The commits that changed captured rows. */
  int transactions() {
    return transactions;
  }

  boolean hasCommits() {
    return transactions + markers > 0;
  }

  Lsn lastLsn() {
    return lastLsn;
  }

  @Nullable OffsetDateTime lastTime() {
    return hasCommits() ? timestamp(lastTime) : null;
  }

  /** Ends the counting, with the batch's stretch of the log and the shapes that it adopts. */
  void close(Lsn start, Lsn end, int shapes) {
    this.start = start;
    this.end = end;
    this.shapes = shapes;
  }

  /** The sum of two closed tallies, both of which have transactions. */
  Tally followedBy(Tally next) {
    var sum = new Tally();
    sum.close(start, next.end, shapes + next.shapes);
    sum.started = started;
    sum.firstChange = firstChange;
    sum.messages = messages + next.messages;
    sum.changeRows = changeRows + next.changeRows;
    sum.markers = markers + next.markers;
    sum.transactions = transactions + next.transactions;
    sum.lastLsn = next.lastLsn;
    sum.lastTime = next.lastTime;
    sum.lastChangeLsn = next.lastChangeLsn;
    sum.lastChangeTime = next.lastChangeTime;
    return sum;
  }

  void record(Session session) {
    boolean hasChanges = transactions > 0;
    if (hasChanges || shapes > 0) {
      session.execute(
          "select cdc_internal.record_scan(?, ?, ?, ?, ?, ?, ?, ?, ?, ?::bytea, ?::bytea, ?::timestamptz)",
          (System.nanoTime() - started) / 1e9,
          start.bytes(),
          end.bytes(),
          transactions,
          lastLsn.bytes(),
          lastTime(),
          messages,
          shapes,
          changeRows,
          hasChanges ? new Lsn(end.epoch(), firstChange).bytes() : null,
          hasChanges ? lastChangeLsn.bytes() : null,
          hasChanges ? timestamp(lastChangeTime) : null);
    } else if (hasCommits()) {
      session.execute("select cdc_internal.note_empty_scan(?)", lastTime());
    }
  }
}
