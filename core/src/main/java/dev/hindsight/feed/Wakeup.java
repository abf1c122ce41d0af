package dev.hindsight.feed;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.history.Window;
import java.time.Duration;

/**
 * Lets a reader sleep until capture has stored more. It holds no transaction meanwhile.
 *
 * <p>It listens for the job's NOTIFY, and only during a wait: a listener that is busy with
 * something else would keep the server's queue from shrinking. A pooler and a standby deliver no
 * notifications, so there it looks at the newest LSN instead.
 */
public final class Wakeup {
  /** A busy database stores hundreds of batches a second, and a reader need not see each alone. */
  private static final long LEAST_GAP = MILLISECONDS.toNanos(20);

  private static final int POLL_MILLIS = 50;

  /** A thread that waits on a socket notices no interrupt. */
  private static final int SLICE_MILLIS = 200;

  /**
   * The job leaves a NOTIFY out sooner than wait for it, so a listener still looks now and then.
   */
  private static final int SLICES_PER_LOOK = 5;

  private final Session session;
  private final boolean canListen;
  private long lastReturn = System.nanoTime() - LEAST_GAP;

  /** The session must be outside a transaction during each wait. */
  public Wakeup(Session session) {
    this.session = session;
    canListen =
        session.ownBackend(null) != 0 && !session.test("select pg_catalog.pg_is_in_recovery()");
  }

  /**
   * Returns as soon as a later commit than this one is captured, and at the latest after so long.
   * The reader may still find nothing in its own tables.
   */
  public void await(Lsn seen, Duration longest) throws InterruptedException {
    long start = System.nanoTime();
    long patience = NANOSECONDS.convert(longest);
    NANOSECONDS.sleep(Math.min(patience, lastReturn + LEAST_GAP - start));
    if (!canListen) {
      while (millisLeft(start, patience) > 0 && !hasPassed(seen)) {
        Thread.sleep(Math.min(POLL_MILLIS, millisLeft(start, patience)));
      }
    } else if (!hasPassed(seen)) {
      listen(seen, start, patience);
    }
    lastReturn = System.nanoTime();
  }

  private void listen(Lsn seen, long start, long patience) throws InterruptedException {
    session.script("listen hindsight");
    try {
      for (int slice = 0; slice % SLICES_PER_LOOK != 0 || !hasPassed(seen); slice++) {
        int millis = (int) Math.min(SLICE_MILLIS, millisLeft(start, patience));
        if (Thread.interrupted()) {
          throw new InterruptedException();
        } else if (millis == 0 || session.driver(own -> own.getNotifications(millis)).length > 0) {
          return;
        }
      }
    } finally {
      if (!session.isClosed()) {
        session.script("unlisten hindsight");
        session.driver(own -> own.getNotifications());
      }
    }
  }

  private boolean hasPassed(Lsn seen) {
    return Window.lastCaptured(session).compareTo(seen) > 0;
  }

  private static long millisLeft(long start, long patience) {
    return Math.max(0, NANOSECONDS.toMillis(patience - (System.nanoTime() - start)));
  }
}
