package dev.hindsight;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.history.Moment;
import dev.hindsight.history.Window;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each call of the API a session, and a way to bring capture up to date. */
final class Calls implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Hindsight.class);

  /** What a command or a page of the console has all calls work with. */
  record Caller(Session session, CaptureJob job, Consumer<String> stages) {}

  private final Database database;
  private final @Nullable Caller caller;

  /** Without a caller, each call takes a connection of its own. */
  Calls(Database database, @Nullable Caller caller) {
    this.database = database;
    this.caller = caller;
  }

  void run(Consumer<Session> work) {
    with(
        session -> {
          work.accept(session);
          return true;
        });
  }

  <T> T with(Function<Session, T> work) {
    if (caller != null) {
      return work.apply(caller.session());
    }
    try (var session = database.open().onWarning(LOG::warn)) {
      return work.apply(session);
    }
  }

  void catchUp(Session session) {
    if (caller != null) {
      caller.job().catchUp(session);
      return;
    }
    try (var job = new CaptureJob(database)) {
      job.catchUp(session);
    }
  }

  /** Says whether it could, and warns if not. */
  boolean tryToCatchUp(Session session, @Nullable Moment moment) {
    try {
      catchUpTo(session, moment);
      return true;
    } catch (HindsightException e) {
      var newest =
          session.text(
              "select tran_end_time::text from cdc.lsn_time_mapping order by start_lsn desc limit 1");
      session.warn(
          "%s not shown: no capture job is running, and this process cannot stand in for it: %s"
              .formatted(
                  newest.map(time -> "changes after " + time + " are").orElse("changes are"),
                  database.wording().of(e)));
      return false;
    }
  }

  Consumer<String> stages() {
    return caller == null ? LOG::debug : caller.stages();
  }

  void catchUpTo(Session session, @Nullable Moment moment) {
    if (moment == null || !Window.isCaptured(session, moment)) {
      catchUp(session);
    }
  }

  /** Ends a caller's wait for capture. */
  @Override
  public void close() {
    if (caller != null) {
      caller.job().close();
    }
  }
}
