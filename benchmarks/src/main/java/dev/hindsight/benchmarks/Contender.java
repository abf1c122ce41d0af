package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.util.Optional;
import java.util.OptionalLong;

/** One way to drain a backlog from a replication slot into a table. */
interface Contender {
  /** A contender at work. Closing stops it. */
  interface Running extends AutoCloseable {
    void requireAlive() throws IOException;

    /** Describes the problem with whatever the contender has logged. */
    BenchmarkException failure(String problem) throws IOException;

    OptionalLong peakResidentBytes() throws IOException;

    @Override
    void close() throws IOException;
  }

  /** Runs before any contender has a slot, so that none decodes another's setup. */
  void createTarget() throws IOException;

  void createSlot() throws IOException, InterruptedException;

  /** What the name of its slot starts with. */
  String slotPrefix();

  Running start() throws IOException;

  /** The database that holds the target. */
  String targetDatabase();

  /** The table or view in which the source's rows arrive, with an index on {@code id}. */
  String target();

  /** False while it has work left, such as an index to build. Looking must cost next to nothing. */
  default boolean mayBeDone(Session session, Backlog backlog) {
    return true;
  }

  /** Runs while it is still at work, after the clock has stopped. */
  default void finish(Session session) {}

  /** Fails unless the target holds exactly what the backlog should have put there. */
  void verify(Session source, Backlog backlog);

  /** The target, if it records every change rather than the latest state. */
  Optional<ChangeTable> changeTable();
}
