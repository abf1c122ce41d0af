package dev.hindsight.capture;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Decides which batch writes the rows of sys.dm_cdc_log_scan_sessions. A row costs as much as a
 * small batch, so small ones that follow a row closely share the next.
 */
final class Scans {
  private static final long LEAST_APART = MILLISECONDS.toNanos(100);

  private @Nullable Tally unwritten;
  private long lastWritten = System.nanoTime() - LEAST_APART;

  /** The rows that the batch with this tally has to write, oldest first. */
  List<Tally> add(Tally tally, boolean mayShare, long now) {
    var rows = new ArrayList<Tally>();
    if (mayShare) {
      unwritten = unwritten == null ? tally : unwritten.followedBy(tally);
      if (!isDue(now)) {
        return rows;
      }
    }
    if (unwritten != null) {
      rows.add(unwritten);
    }
    if (!mayShare) {
      rows.add(tally);
    }
    unwritten = null;
    lastWritten = now;
    return rows;
  }

  /** Whether a row has waited long enough, and needs a batch even if that is empty. */
  boolean isDue(long now) {
    return unwritten != null && now - lastWritten >= LEAST_APART;
  }
}
