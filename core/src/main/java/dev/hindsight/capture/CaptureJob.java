package dev.hindsight.capture;

import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Wait;
import dev.hindsight.catalog.WaitWatch;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.sql.Connection;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fills a database's change tables from its log. Each change is stored exactly once, however the
 * job ends and however many run: one has the slot and the others wait for it.
 */
public final class CaptureJob implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CaptureJob.class);
  private static final int ATTEMPTS_TO_CATCH_UP = 8;

  /** About a minute's worth, for a caller that cannot stand in for it. */
  private static final int LOOKS_FOR_THE_JOB = 250;

  /** By this name, sys.sp_cdc_scan knows that someone will answer. */
  private static final String HOST = "hindsight run";

  /** A successor finds the batch that a dead job left open by these two names. */
  private static final String VISITOR = "hindsight capture";

  private final Database database;
  private final StopSignal stop = new StopSignal();
  private final Retries retries;
  private final Consumer<String> waitListener;
  private @Nullable Detour detour;
  private boolean needsText;
  private boolean hasConnected;
  private boolean inScan;

  public CaptureJob(Database database) {
    this(database, LOG::warn);
  }

  /** The listener is told, on any thread, what capture has been waiting for after a few seconds. */
  public CaptureJob(Database database, Consumer<String> waitListener) {
    this.database = database;
    retries = new Retries("Capture", database.wording());
    this.waitListener = waitListener;
  }

  private Session open(String name) {
    return WaitWatch.ofCapture(database, JobSessions.ordinary(database, name), waitListener);
  }

  /**
   * Does as the job's settings in the database say until it is closed, and reconnects by itself. It
   * waits while the database is disabled or paused.
   *
   * @throws HindsightException if the first connection fails, or waiting cannot mend a failure
   */
  public void run() {
    while (!stop.isRaised()) {
      try (var session = open(HOST)) {
        hasConnected = true;
        if (awaitReady(session)) {
          serve(session);
        }
      } catch (HindsightException e) {
        if (!hasConnected || !(Retries.isTransient(e) || Retries.isIntended(e))) {
          throw recorded(e);
        }
        stop.pause(retries.failed(e, inScan));
      }
    }
  }

  /** Stays connected through a pause, so that it counts as running. False if it is closed first. */
  private boolean awaitReady(Session session) {
    while (!stop.isRaised()) {
      try {
        requireReady(session);
        return true;
      } catch (HindsightException e) {
        if (!e.is(SqlState.PAUSED)) {
          throw e;
        }
        stop.pause(retries.failed(e, inScan));
      }
    }
    return false;
  }

  private void serve(Session session) {
    if (Orders.read(session).streams()) {
      capture(session, Goal.STREAM);
      return;
    }
    LOG.info("The capture job is not streaming; waiting for sp_cdc_start_job or sp_cdc_scan");
    while (!stop.isRaised() && !Orders.read(session).streams()) {
      var round = Orders.nextRound(session).orElse(null);
      if (round == null) {
        stop.pause(Duration.ofMillis(100));
      } else if (capture(session, Goal.now(session, round))) {
        session.execute("select cdc_internal.finish_round(?)", round.id());
      } else {
        return;
      }
    }
  }

  /**
   * Returns once everything that committed before the call is stored. If a job is streaming it
   * waits for that one, and otherwise it captures by itself, also if the job is stopped.
   *
   * @throws HindsightException at a gap, if it would have to capture through a pooler, and with
   *     {@link SqlState#CANCELED} if it is closed or interrupted first
   */
  public void catchUp() {
    try (var session = database.open()) {
      catchUp(session);
    }
  }

  /** The same, and spares a connection unless the session is in a transaction. */
  public void catchUp(Session session) {
    if (!session.jdbc(Connection::getAutoCommit)) {
      catchUp();
      return;
    }
    Installation.require(session);
    var goal = Goal.now(session, null);
    int polls = 0;
    var waits = new WaitLog(waitListener);
    int looks = 0;
    while (!goal.isReached(session)) {
      if (stop.isRaised()) {
        throw new HindsightException(
            SqlState.CANCELED,
            "stopped before capture had caught up",
            "Nothing is lost: the next run goes on from there.");
      }
      if (isRunning(session)) {
        waits.look(() -> Wait.ofCapture(session));
        stop.pause(Duration.ofMillis(Math.min(++polls, 10)));
        continue;
      }
      try (var own = open(VISITOR)) {
        requireReady(own);
        capture(own, goal);
      } catch (HindsightException e) {
        boolean cannotStandIn = e.is(SqlState.INSUFFICIENT_PRIVILEGE) || e.is(SqlState.POOLED);
        if (cannotStandIn && looks++ < LOOKS_FOR_THE_JOB && isBetweenStreams(session)) {
          waits.look(() -> Wait.ofCapture(session));
          stop.pause(Duration.ofMillis(200));
          continue;
        }
        if (!Retries.isTransient(e) || retries.count() >= ATTEMPTS_TO_CATCH_UP) {
          throw recorded(e.is(SqlState.INSUFFICIENT_PRIVILEGE) ? new StandInRefused(e) : e);
        }
        stop.pause(retries.failed(e, inScan));
      }
    }
  }

  private static boolean isBetweenStreams(Session session) {
    return session.test("select cdc_internal.is_job_at_work()");
  }

  /** Whether a job is reading the slot of the session's database. */
  public static boolean isRunning(Session session) {
    return session.test(
        "select exists (select from cdc_internal.slot where active and not is_foreign)");
  }

  /** Says plainly what is missing, before a replication connection is refused less plainly. */
  private void requireReady(Session session) {
    inScan = false;
    Installation.require(session);
    session.execute("select cdc_internal.require_service(), cdc_internal.require_enabled()");
    session.execute("select cdc_internal.require_primary(), cdc_internal.require_no_gap()");
    retries.record(session);
  }

  /** Whether it met the goal. If not, the session may be in use and must be closed. */
  private boolean capture(Session session, Goal goal) {
    session.execute("select cdc_internal.require_free_slot()");
    var store = new Store(session, goal, waitListener);
    try {
      int walsender;
      boolean isMet;
      try (var log = new LogStream(database)) {
        walsender = log.walsenderPid();
        isMet = stream(log, store, goal);
      }
      store.awaitRelease(walsender);
      inScan = false;
      return isMet;
    } catch (NeedsText e) {
      LOG.info("Reconnecting to read the log as text, which a captured type or value needs");
      needsText = true;
    } catch (CancellationException e) {
      close();
    } catch (HindsightException e) {
      if (!e.is(SqlState.JOB_STOPPED)) {
        throw e;
      }
    }
    return false;
  }

  private boolean stream(LogStream log, Store store, Goal goal) {
    var start = store.open(log.timeline());
    boolean asText = needsText || start.routes().stream().anyMatch(route -> route.needsText);
    var format = asText ? CopyFormat.TEXT : CopyFormat.BINARY;
    var ahead = detour != null && detour.liesAhead(start) ? detour : null;
    var attempt = ahead == null ? null : ahead.next(store.session(), start.routes());
    log.start(
        start.slot(),
        ahead == null ? start.position() : ahead.begin.commit(),
        format,
        attempt == null ? LogStream.EVERYTHING : attempt.publications());
    if (store.slotIsAhead()) {
      return false;
    }
    inScan = true;
    if (goal.isStream() && ahead == null) {
      LOG.info(
          "Capturing {} from {}", database, LogSequenceNumber.valueOf(start.position()).asString());
    }
    try (var pipeline =
        new Pipeline(
            log, store, start, format, stop, () -> JobSessions.ordinary(database, VISITOR))) {
      if (ahead != null && attempt != null) {
        pipeline.attempt(ahead, attempt);
        return false;
      }
      detour = pipeline.run(goal);
      if (detour != null) {
        LOG.warn("Capture is looking for a way past a transaction: {}", detour.problem());
        // The row may be small enough in binary.
        needsText = false;
      }
      return detour == null && !stop.isRaised();
    } finally {
      if (store.position() != start.position()) {
        needsText = false;
        retries.succeeded();
      }
    }
  }

  /** Leaves the failure that ends the job in sys.dm_cdc_errors, if that can be reached. */
  private HindsightException recorded(HindsightException failure) {
    if (hasConnected || inScan) {
      retries.remember(failure.sqlState(), database.wording().of(failure), inScan);
      try (var session = JobSessions.ordinary(database, VISITOR)) {
        retries.record(session);
      } catch (HindsightException e) {
        failure.addSuppressed(e);
      }
    }
    return failure;
  }

  /** Makes {@link #run} return soon. Any thread may call it. */
  @Override
  public void close() {
    stop.raise();
  }
}
