package dev.hindsight.capture;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Wakes the readers that wait for changes: see {@code capture/bell.sql}. A NOTIFY that cannot be
 * sent never stops capture, and is made up for later.
 */
final class Bell {
  private static final Logger LOG = LoggerFactory.getLogger(Bell.class);
  private static final long RETRY = TimeUnit.SECONDS.toNanos(1);

  private final Session session;
  private final boolean isStreaming;
  private final AtomicBoolean isOwed;
  private boolean isNotifyOwed;
  private long nextNotify = System.nanoTime();

  /** A stream starts with a ring, as its predecessor may have died between a batch and its ring. */
  Bell(Session session, boolean isStreaming) {
    this.session = session;
    this.isStreaming = isStreaming;
    isOwed = new AtomicBoolean(isStreaming);
  }

  /** Something new can be read. Any thread may say so. */
  void owe() {
    isOwed.set(true);
  }

  /** Only for the thread whose turn it is on the session, outside a transaction. */
  void ringIfOwed() {
    boolean notifies = System.nanoTime() - nextNotify >= 0;
    if (!isOwed.getAndSet(false) && !(isNotifyOwed && notifies)) {
      return;
    }
    try {
      if (!session.test("select cdc_internal.ring_bell(?, ?)", isStreaming, notifies)) {
        postpone("the server's queue is filling, as some session listens and does not read");
      } else if (notifies) {
        isNotifyOwed = false;
      }
    } catch (HindsightException e) {
      if (!e.is(SqlState.LOCK_NOT_AVAILABLE) && !e.is(SqlState.LIMIT_EXCEEDED)) {
        throw e;
      }
      postpone(e.problem());
    }
  }

  private void postpone(String cause) {
    if (!isNotifyOwed) {
      LOG.warn("Capture goes on, but cannot send a NOTIFY for now: {}", cause);
    }
    isNotifyOwed = true;
    nextNotify = System.nanoTime() + RETRY;
  }
}
