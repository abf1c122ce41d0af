package dev.hindsight.connect;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.Position;
import dev.hindsight.history.Window;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One instance's way into its topic: a snapshot, changes, and after a break a snapshot again. */
final class TopicFeed {
  private static final Logger LOG = LoggerFactory.getLogger(TopicFeed.class);
  private static final Duration REMINDER = Duration.ofMinutes(1);

  /** While one table waits for a lock, all the task's tables do. */
  static final String BRIEF_LOCK_WAITS = "set local lock_timeout = '1s'";

  private final ConnectorSettings settings;
  private final Instance instance;
  private final Outlet outlet;
  private final Snapshot snapshot;
  private final Pages pages;

  /** The offset of the last record that the worker was given. */
  private Offset sent;

  /** As {@link #sent}, or beyond it by commits that held nothing for this instance. */
  private Offset read;

  private boolean wasLastProgress = true;
  private @Nullable Offset storedBefore;

  /** By {@link System#nanoTime}: when a table that was held up is next tried, and next logged. */
  private long nextAttempt = System.nanoTime();

  private long nextWarning = nextAttempt;

  /**
   * @param stored null to start a new feed, for which capture must have caught up
   */
  TopicFeed(
      Session session,
      ConnectorSettings settings,
      Instance instance,
      @Nullable Offset stored,
      Outlet outlet,
      Consumer<Session> catchUp) {
    this.settings = settings;
    this.instance = instance;
    this.outlet = outlet;
    snapshot = new Snapshot(settings, instance, catchUp);
    pages = new Pages(settings, instance);
    sent = stored == null ? start(session, settings, instance) : stored;
    read = sent;
  }

  private static Offset start(Session session, ConnectorSettings settings, Instance instance) {
    var topic = SentColumns.topic(session, instance);
    if (settings.takesSnapshots()) {
      return new Offset(topic, Position.latest(session), null, false, Offset.Progress.NONE);
    }
    var first = Window.between(session, instance, null, null).first();
    return new Offset(topic, Position.of(session, first), new Offset.Place(0, 0), false, null);
  }

  Instance instance() {
    return instance;
  }

  /** A failover may have lost the commits that were passed over. */
  void reconnected() {
    read = sent;
  }

  boolean isAt(Lsn newest) {
    return read.equals(read.settled(false)) && read.lsn().equals(newest);
  }

  /**
   * Sends a snapshot or a page of changes, and says whether there is more to do at once. A table
   * that is locked, or that capture has postponed, gives up its turn and has another at an upkeep.
   */
  boolean advance(Session session, Lsn newest) {
    if (System.nanoTime() - nextAttempt < 0) {
      return false;
    }
    try {
      return sendNext(session, newest);
    } catch (HindsightException e) {
      if (!e.is(SqlState.LOCK_NOT_AVAILABLE)) {
        throw e;
      }
      long now = System.nanoTime();
      nextAttempt = now + settings.upkeepInterval().toNanos() / 2;
      if (now - nextWarning >= 0) {
        nextWarning = now + REMINDER.toNanos();
        LOG.warn(
            "{} is held up, and the other tables go on: {}",
            instance.name(),
            ConnectorWording.INSTANCE.of(e));
      }
      return false;
    }
  }

  private boolean sendNext(Session session, Lsn newest) {
    if (read.snapshot() != null) {
      sendSnapshot(session);
      return true;
    }
    var page = pages.next(session, sent.position(), read, newest);
    if (!page.records().isEmpty()) {
      send(page.records());
    } else if (sent.place() != null || page.passesBreak()) {
      // An offset before a break would count as fallen behind once the break is cleaned up.
      sendProgress(page.end());
    }
    read = page.end();
    if (!page.hasMore() && read.isSnapshotDue() && snapshot.isPossible(session)) {
      read = read.with(Offset.Progress.NONE);
    }
    return page.hasMore() || read.snapshot() != null;
  }

  private void sendSnapshot(Session session) {
    var start = read;
    LOG.info("Taking a snapshot of {} at {}", instance.name(), start.lsn());
    try {
      snapshot.read(session, start, this::send);
      sendProgress(start.settled(false));
      LOG.info("The snapshot of {} is complete", instance.name());
    } catch (HindsightException e) {
      if (!e.is(SqlState.BREAK)
          && !e.is(SqlState.RANGE_TOO_LOW)
          && !e.is(SqlState.UNDEFINED_TABLE)) {
        throw e;
      }
      // The changes from here on are read first, which also judges the break or the cleanup.
      LOG.warn("The snapshot of {} has to start over: {}", instance.name(), e.problem());
      sendProgress(start.settled(true));
    }
  }

  private void send(List<SourceRecord> records) {
    outlet.put(records, settings.stallTimeout());
    sent = Offset.ofLast(records);
    read = sent;
    wasLastProgress = false;
  }

  private void sendProgress(Offset offset) {
    send(List.of(Events.progress(settings, instance, offset)));
    wasLastProgress = true;
  }

  /**
   * The worker stores no offset for a record that a transformation drops. If the stored one stands
   * still behind what was sent, a progress record moves it.
   */
  void nudge(@Nullable Offset stored) {
    if (!wasLastProgress && !sent.equals(stored) && Objects.equals(stored, storedBefore)) {
      sendProgress(read);
    }
    storedBefore = stored;
  }

  /** The newest LSN that is not needed to go on from the stored offset. */
  Lsn spent(Offset stored) {
    return (stored.equals(sent) ? read : stored).spent();
  }
}
