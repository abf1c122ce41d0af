package dev.hindsight.console;

import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A connection of the jobs' role that is kept open, and opened again after a failure. */
final class Line implements AutoCloseable {
  private final Database database;
  private volatile @Nullable Session session;
  private volatile boolean isClosed;

  Line(Database database) {
    this.database = database;
  }

  /** For one thread at a time. */
  <T> T use(Function<Session, T> work) {
    var open = session;
    if (open == null || open.isClosed()) {
      open = database.open(Map.of("ApplicationName", "hindsight monitor", "socketTimeout", "8"));
      session = open;
    }
    try {
      return work.apply(open);
    } finally {
      if (isClosed) {
        open.close();
      }
    }
  }

  @Override
  public void close() {
    isClosed = true;
    var open = session;
    if (open != null) {
      open.close();
    }
  }
}
