package dev.hindsight.capture;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Cuts a job's connection that has died without a word, so that the job reconnects.
 *
 * <p>A timeout cannot tell that from a long COPY or a wait for a lock. So when a call lasts, this
 * asks the server on a new connection. The call is dead if, three times in a row, its backend is
 * gone, is itself waiting for us and has got nothing, or cannot be reached.
 */
final class Watchdog {
  private static final Logger LOG = LoggerFactory.getLogger(Watchdog.class);
  private static final int STRIKES = 3;

  /** Null while the backend is at work, and else a text that changes whenever it hears from us. */
  private static final String STALL =
      """
      select case when activity.pid is null then 'gone'
                  when wait_event in ('ClientRead', 'ClientWrite')
                  then pg_catalog.concat(state_change, ' ', bytes_processed) end
      from (values (?)) backend(pid)
      left join pg_catalog.pg_stat_activity activity on activity.pid = backend.pid and usename = session_user
      left join pg_catalog.pg_stat_progress_copy copy on copy.pid = backend.pid
      """;

  private final Database database;
  private final Session session;
  private final int pid;
  private volatile Duration period = Duration.ofSeconds(2);
  private long lastCall;
  private Optional<String> lastStall = Optional.empty();
  private int strikes;

  Watchdog(Database database, Session session, int pid) {
    this.database = database;
    this.session = session;
    this.pid = pid;
  }

  /** Watches until the session is closed. */
  void start() {
    lookAfter(Duration.ofMillis(250));
  }

  /** Sets about how long a dead connection goes unnoticed. */
  void allow(Duration patience) {
    period = patience.dividedBy(STRIKES + 1);
  }

  private void lookAfter(Duration delay) {
    CompletableFuture.delayedExecutor(delay.toMillis(), MILLISECONDS, Watchdog::inBackground)
        .execute(this::look);
  }

  private static void inBackground(Runnable work) {
    var thread = new Thread(work, "hindsight-watchdog");
    thread.setDaemon(true);
    thread.start();
  }

  private void look() {
    if (session.isClosed()) {
      return;
    }
    long call = session.currentCall();
    var stall = call != 0 && call == lastCall ? stall() : Optional.<String>empty();
    strikes = stall.isEmpty() ? 0 : stall.equals(lastStall) ? strikes + 1 : 1;
    lastCall = call;
    lastStall = stall;
    if (strikes >= STRIKES && session.currentCall() == call) {
      LOG.warn("A connection to {} has gone silent, and is being cut", database);
      session.abort();
    } else {
      lookAfter(period);
    }
  }

  private Optional<String> stall() {
    try (var probe =
        database.open(Map.of("ApplicationName", "hindsight watchdog", "socketTimeout", "10"))) {
      return probe.text(STALL, pid);
    } catch (HindsightException e) {
      // A server that refuses one more connection may well be working for this one.
      return e.sqlState().matches("08...|57P03") ? Optional.of("unreachable") : Optional.empty();
    }
  }
}
