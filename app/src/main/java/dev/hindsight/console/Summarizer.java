package dev.hindsight.console;

import dev.hindsight.catalog.Installation;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Activity;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the summary of activity current, on which quick charts and searches depend. */
final class Summarizer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Summarizer.class);

  private final Line line;
  private String lastFailure = "";

  Summarizer(Database database) {
    line = new Line(database);
  }

  void catchUp() {
    try {
      boolean hasMore = true;
      while (hasMore && !Thread.currentThread().isInterrupted()) {
        hasMore =
            line.use(session -> Installation.isPresent(session) && Activity.summarize(session));
      }
      lastFailure = "";
    } catch (HindsightException e) {
      boolean isNews = !e.is(lastFailure) && !e.is(SqlState.LOCK_NOT_AVAILABLE);
      if (isNews && !Thread.currentThread().isInterrupted()) {
        LOG.warn(
            "The console's summary is not being kept, and will be tried again: {}", e.getMessage());
      }
      lastFailure = e.sqlState();
    }
  }

  @Override
  public void close() {
    line.close();
  }
}
