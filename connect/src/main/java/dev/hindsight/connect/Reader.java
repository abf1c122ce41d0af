package dev.hindsight.connect;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.Position;
import dev.hindsight.feed.Wakeup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.storage.OffsetStorageReader;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A task's thread, which gives its feeds turns on one connection and reconnects by itself. It is
 * not the worker's thread because a snapshot is one long call.
 */
final class Reader {
  private static final Logger LOG = LoggerFactory.getLogger(Reader.class);
  private static final long LONGEST_PAUSE_MILLIS = 15_000;

  private final ConnectorSettings settings;
  private final OffsetStorageReader offsets;
  private final Outlet outlet;
  private final CaptureJob capture;
  private final Thread thread = new Thread(this::run, "hindsight-connect-reader");
  private final List<TopicFeed> feeds = new ArrayList<>();
  private volatile @Nullable Session session;
  private volatile boolean isStopped;
  private long pauseMillis;

  Reader(ConnectorSettings settings, OffsetStorageReader offsets, Outlet outlet) {
    this.settings = settings;
    this.offsets = offsets;
    this.outlet = outlet;
    capture = new CaptureJob(settings.database());
  }

  void start() {
    thread.setDaemon(true);
    thread.start();
  }

  void stop() {
    isStopped = true;
    capture.close();
    thread.interrupt();
    var open = session;
    if (open != null) {
      open.abort();
    }
  }

  private void run() {
    try {
      while (!isStopped) {
        outlet.awaitRoom();
        Thread.sleep(pauseMillis);
        connectAndRead();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (HindsightException e) {
      outlet.fail(Failures.fatal(e));
    } catch (ConnectException e) {
      outlet.fail(e);
    } catch (RuntimeException | Error e) {
      outlet.fail(new ConnectException(e));
    }
  }

  private void connectAndRead() throws InterruptedException {
    try (var opened = settings.connect()) {
      session = opened;
      Installation.require(opened);
      if (feeds.isEmpty()) {
        open(opened);
      }
      feeds.forEach(TopicFeed::reconnected);
      read(opened);
    } catch (HindsightException e) {
      if (isStopped) {
        return;
      } else if (!Failures.mayPass(e)) {
        throw e;
      }
      pauseMillis = Math.min(Math.max(2 * pauseMillis, 100), LONGEST_PAUSE_MILLIS);
      LOG.warn("Trying again in {} ms: {}", pauseMillis, ConnectorWording.INSTANCE.of(e));
    }
  }

  private void open(Session session) {
    var names = settings.assignedInstances();
    var instances = names.stream().map(name -> Instance.named(session, name)).toList();
    var stored = Offset.stored(offsets, settings, names);
    stored.values().forEach(offset -> offset.position().require(session));
    settings.consumer(session).register(instances);
    if (stored.size() < names.size()) {
      catchUp(session);
    }
    feeds.addAll(
        instances.stream()
            .map(
                each ->
                    new TopicFeed(
                        session, settings, each, stored.get(each.name()), outlet, this::catchUp))
            .toList());
  }

  /** The capture job may be down for a while, and this role need not be able to stand in. */
  private void catchUp(Session session) {
    try {
      capture.catchUp(session);
    } catch (HindsightException e) {
      throw new HindsightException(
          SqlState.NOT_READY, "waiting for capture, as " + e.problem(), e.hint(), e.remedy(), null);
    }
  }

  private void read(Session session) throws InterruptedException {
    long lastUpkeep = System.nanoTime();
    var pending = new LinkedHashSet<TopicFeed>();
    var wakeup = new Wakeup(session);
    Lsn seen = null;
    while (!isStopped) {
      var newest = Position.latest(session).lsn();
      boolean isUpkeep = System.nanoTime() - lastUpkeep > settings.upkeepInterval().toNanos();
      pending.addAll(isUpkeep || seen == null ? feeds : changed(session, seen, newest));
      seen = newest;
      for (var feed : List.copyOf(pending)) {
        outlet.awaitRoom();
        if (feed.isAt(newest) || !feed.advance(session, newest)) {
          pending.remove(feed);
        }
      }
      pauseMillis = 0;
      if (isUpkeep) {
        acknowledge(session);
        lastUpkeep = System.nanoTime();
      }
      if (pending.isEmpty()) {
        wakeup.await(newest, settings.pollInterval());
      }
    }
  }

  /**
   * Spares the database a look at every quiet table in every round. It moves no position, and each
   * feed has a turn at the next upkeep anyway.
   */
  private List<TopicFeed> changed(Session session, Lsn after, Lsn last) {
    if (after.equals(last)) {
      return List.of();
    }
    var names =
        session.list(
            """
            with recent as (
              select changes from cdc.transactions where start_lsn > ? and start_lsn <= ? limit 1000
            )
            select pg_catalog.jsonb_object_keys(changes) from recent
            union
            select capture_instance from cdc.change_tables where (select count(*) from recent) = 1000
            """,
            row -> row.getString(1),
            after.bytes(),
            last.bytes());
    return feeds.stream().filter(feed -> names.contains(feed.instance().name())).toList();
  }

  /** A restart goes on from the offsets that Kafka has stored, so only they let history go. */
  private void acknowledge(Session session) throws InterruptedException {
    var stored = Offset.stored(offsets, settings, settings.assignedInstances());
    var groups = new HashMap<Lsn, List<Instance>>();
    for (var feed : feeds) {
      var offset = stored.get(feed.instance().name());
      outlet.awaitRoom();
      feed.nudge(offset);
      if (offset != null) {
        groups.computeIfAbsent(feed.spent(offset), lsn -> new ArrayList<>()).add(feed.instance());
      }
    }
    groups.forEach((lsn, instances) -> settings.consumer(session).acknowledge(instances, lsn));
  }
}
