package dev.hindsight.capture;

import dev.hindsight.catalog.WaitWatch;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes history that is past its retention, in batches, on a connection of its own. Between its
 * passes it keeps the {@link ActivitySummary}.
 */
public final class CleanupJob implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CleanupJob.class);
  private static final Duration POLL = Duration.ofSeconds(1);

  /** A started job's settings: when they were last touched, and the time between passes. */
  private record Settings(String changedAt, Duration period) {}

  private final Database database;
  private final StopSignal stop = new StopSignal();
  private final Retries retries;
  private final ActivitySummary summary = new ActivitySummary();
  private volatile @Nullable Session inPass;

  public CleanupJob(Database database) {
    this.database = database;
    retries = new Retries("Cleanup", database.wording());
  }

  /**
   * Cleans up until it is closed: every minute or every tenth of the shortest retention, and at
   * once when its settings change. It outlasts every failure, since capture matters more.
   */
  public void run() {
    while (!stop.isRaised()) {
      try (var session = open()) {
        serve(session);
      } catch (HindsightException e) {
        // The capture job meets a lost connection, a pooler, a standby or a missing installation
        // too, and says
        // so.
        boolean isShared = e.sqlState().matches("(08|25006|28|3D|3F|42|57P|HS007).*");
        stop.pause(isShared ? POLL : POLL.plus(retries.failed(e, false)));
      }
    }
  }

  /** Makes one pass, unless the job is stopped or dropped. */
  public void runOnce() {
    try (var session = open()) {
      if (settings(session).isPresent()) {
        pass(session);
      }
    }
  }

  private Session open() {
    return WaitWatch.ofLocks(
        database,
        JobSessions.ordinary(database, "hindsight cleanup"),
        wait -> LOG.warn("Cleanup is {}", wait));
  }

  private void serve(Session session) {
    Settings done = null;
    long doneAt = 0;
    while (!stop.isRaised()) {
      var settings = settings(session).orElse(null);
      if (settings != null
          && (!settings.equals(done)
              || System.nanoTime() - doneAt >= settings.period().toNanos())) {
        done = settings;
        doneAt = System.nanoTime();
        pass(session);
      }
      if (!summary.extend(session)) {
        stop.pause(POLL);
      }
    }
  }

  private void pass(Session session) {
    retries.record(session);
    inPass = session;
    try {
      session
          .onWarning(warning -> LOG.warn("Cleanup {}", warning))
          .execute("call cdc_internal.clean_up(true)");
    } catch (HindsightException e) {
      if (!stop.isRaised()) {
        throw e;
      }
    } finally {
      inPass = null;
    }
    retries.succeeded();
  }

  private static Optional<Settings> settings(Session session) {
    return session
        .list(
            """
            select changed_at, least(60, retention * 6, (select min(minutes) * 6 from cdc_internal.instance_retentions))
            from cdc.cdc_jobs
            where job_type = 'cleanup' and is_started
            """,
            row -> new Settings(row.getString(1), Duration.ofSeconds(row.getLong(2))))
        .stream()
        .findFirst();
  }

  /** Makes {@link #run} return soon, and ends a pass on the server too. Any thread may call it. */
  @Override
  public void close() {
    stop.raise();
    var session = inPass;
    if (session != null) {
      try {
        session.driver(
            connection -> {
              connection.cancelQuery();
              return true;
            });
      } catch (HindsightException e) {
        LOG.debug("The pass had already ended", e);
      }
    }
  }
}
