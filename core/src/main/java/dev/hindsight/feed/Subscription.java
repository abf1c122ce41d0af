package dev.hindsight.feed;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.history.Window;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One table's changes for a named consumer, at least once: each poll starts after what was last
 * acknowledged. Only one thread may use it.
 *
 * <p>Several workers may subscribe under one name. What a poll gives is that worker's alone until
 * it acknowledges, polls again, closes or dies. For that time it keeps a connection.
 */
public final class Subscription implements AutoCloseable {
  /** A poll ends with the transaction in which it reaches this many rows. */
  private static final int BATCH = 10_000;

  /** Nothing tells a worker that another has given a window up. */
  private static final Duration TURN = Duration.ofMillis(100);

  private final Database database;
  private final String consumer;
  private final Instance instance;
  private final Set<Subscription> holders;
  private final QuietCommits quiet = new QuietCommits();
  private @Nullable Lsn delivered;

  /** Its open transaction has the claim on what was delivered. */
  private @Nullable Session claim;

  /**
   * Registers the consumer, which if it is new starts with the oldest change that is kept.
   *
   * @param holders has this subscription while it keeps a connection
   */
  public Subscription(
      Database database, String consumer, Instance instance, Set<Subscription> holders) {
    this.database = database;
    this.instance = instance;
    this.holders = holders;
    try (var session = database.open()) {
      var named = new NamedConsumer(session, consumer);
      named.register(List.of(instance));
      this.consumer = named.exact().name();
    }
  }

  /**
   * Gives the reader the next whole transactions, and waits at most so long for the first.
   *
   * @return how many change rows it gave
   * @throws HindsightException with HS108 at a break, and HS501 if unread changes are gone; reload
   *     the table, and then {@link #acknowledge(Lsn)} the commit of that load
   */
  public long poll(Duration wait, Consumer<Change> reader) throws InterruptedException {
    close();
    long start = System.nanoTime();
    var session = database.open();
    try {
      long count = await(new NamedConsumer(session, consumer), start, wait, reader);
      if (count > 0) {
        keep(session);
      }
      return count;
    } finally {
      if (delivered == null) {
        release(session);
      }
    }
  }

  /** If it gives changes, it leaves the transaction open that has claimed them. */
  private long await(NamedConsumer named, long start, Duration wait, Consumer<Change> reader)
      throws InterruptedException {
    var session = named.session();
    Wakeup wakeup = null;
    while (true) {
      var seen = Window.lastCaptured(session);
      session.begin();
      boolean isClaimed = named.tryToClaim(instance);
      boolean endsEarly = false;
      if (isClaimed) {
        session.script("savepoint reading");
        var window = shorten(session, named.unread(instance));
        long count = window.isEmpty() ? 0 : Change.each(session, instance, window, false, reader);
        // Only the claim stays: no snapshot, and no lock that a migration would wait for.
        session.script("rollback to savepoint reading");
        if (count > 0) {
          delivered = window.last();
          return count;
        }
        endsEarly = !window.isEmpty() && window.last().compareTo(seen) < 0;
        if (endsEarly || (!window.isEmpty() && quiet.areDue())) {
          named.acknowledge(List.of(instance), window.last());
        }
      }
      session.end(true);
      if (!endsEarly) {
        var left = wait.minusNanos(System.nanoTime() - start);
        if (left.isNegative() || left.isZero()) {
          return 0;
        }
        wakeup = wakeup == null ? new Wakeup(session) : wakeup;
        wakeup.await(seen, isClaimed || left.compareTo(TURN) < 0 ? left : TURN);
      }
    }
  }

  private Window shorten(Session session, Window window) {
    return session
        .listPlain(
            "select \"__$start_lsn\" from cdc_internal.all_changes_%s where \"__$start_lsn\" between %s and %s order by 1 offset %s limit 1"
                .formatted(
                    instance.id(), window.first().literal(), window.last().literal(), BATCH - 1),
            row -> new Window(window.first(), Lsn.of(row.getBytes(1))))
        .stream()
        .findFirst()
        .orElse(window);
  }

  /** Says that what the last poll gave has been dealt with. */
  public void acknowledge() {
    if (delivered != null) {
      acknowledge(delivered);
    }
  }

  /** Goes on after this commit, read or not. */
  public synchronized void acknowledge(Lsn lsn) {
    var session = claim;
    if (session == null || (delivered != null && lsn.compareTo(delivered) < 0)) {
      try (var own = database.open()) {
        new NamedConsumer(own, consumer).acknowledge(List.of(instance), lsn);
      }
      return;
    }
    try {
      new NamedConsumer(session, consumer).acknowledge(List.of(instance), lsn);
      session.end(true);
    } finally {
      releaseClaim();
    }
  }

  /** Gives up what the last poll gave, unless that is acknowledged. The position stays. */
  @Override
  public synchronized void close() {
    delivered = null;
    releaseClaim();
  }

  private synchronized void keep(Session session) {
    claim = session;
    holders.add(this);
  }

  private void releaseClaim() {
    var session = claim;
    if (session != null) {
      claim = null;
      holders.remove(this);
      release(session);
    }
  }

  private static void release(Session session) {
    try (session) {
      session.end(false);
    } catch (HindsightException e) {
      // The connection is lost, and the claim with it.
    }
  }
}
