package dev.hindsight;

import dev.hindsight.capture.Jobs;
import dev.hindsight.database.Database;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The capture and cleanup jobs on threads of this process. */
final class BackgroundJobs implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Hindsight.class);

  private record Running(Jobs jobs, CompletableFuture<Void> end) {}

  private final Database database;
  private @Nullable Running running;

  BackgroundJobs(Database database) {
    this.database = database;
  }

  /** Starts them unless they are running, and returns their end. */
  synchronized CompletableFuture<Void> start() {
    if (running == null || running.end().isDone()) {
      database.requireDirect();
      var jobs = new Jobs(database);
      var end =
          CompletableFuture.runAsync(
                  jobs::run, task -> new Thread(task, "hindsight-capture").start())
              .whenComplete(
                  (unused, failure) -> {
                    if (failure != null) {
                      LOG.error("Capture has stopped", failure);
                    }
                  });
      running = new Running(jobs, end);
    }
    return running.end().copy();
  }

  /** Stops them, and waits for that. */
  @Override
  public synchronized void close() {
    if (running != null) {
      running.jobs().close();
      running.end().exceptionally(failure -> null).join();
    }
  }
}
