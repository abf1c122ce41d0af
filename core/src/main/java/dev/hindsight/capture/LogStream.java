package dev.hindsight.capture;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.pgoutput.Decoder;
import dev.hindsight.pgoutput.Message;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationStream;

/** The replication connection. Only one thread may use it. */
final class LogStream implements AutoCloseable {
  static final List<String> EVERYTHING = List.of("hindsight");

  private static final String OUT_OF_MEMORY = "53200";
  private static final String UNDEFINED_OBJECT = "42704";

  // Held for as long as the stream runs: pgjdbc closes a connection that nothing refers to.
  private final Session session;
  private final int walsenderPid;
  private boolean readsSpares;
  private boolean hasFailed;
  private @Nullable PGReplicationStream stream;
  private final Session.Work<Connection, Optional<ByteBuffer>> reader =
      connection -> Optional.ofNullable(stream().readPending());

  LogStream(Database database) {
    session = JobSessions.replication(database);
    walsenderPid = (int) session.number("select pg_catalog.pg_backend_pid()");
  }

  long timeline() {
    return session.one("IDENTIFY_SYSTEM", row -> row.getLong(2));
  }

  int walsenderPid() {
    return walsenderPid;
  }

  /** Streams the transactions whose commit records start at or after the position. */
  void start(String slot, long position, CopyFormat format, List<String> publications) {
    readsSpares = !publications.equals(EVERYTHING);
    stream =
        session.driver(
            connection ->
                connection
                    .getReplicationAPI()
                    .replicationStream()
                    .logical()
                    .withSlotName(slot)
                    .withStartPosition(LogSequenceNumber.valueOf(position))
                    .withSlotOption("proto_version", 1)
                    .withSlotOption("publication_names", String.join(",", publications))
                    .withSlotOption("binary", format == CopyFormat.BINARY)
                    .withStatusInterval(10, TimeUnit.SECONDS)
                    // The driver would otherwise confirm positions that are not stored.
                    .withAutomaticFlush(false)
                    .start());
  }

  /** The next message, or null if none comes within a millisecond, or ten after a long silence. */
  @Nullable Message poll() {
    try {
      return session.jdbc(reader).map(Decoder::decode).orElse(null);
    } catch (OutOfMemoryError e) {
      hasFailed = true;
      // One array holds the whole change, and failing to get it leaves the heap as it was.
      throw new Unsendable(
          OUT_OF_MEMORY,
          "the change of one row is too large for this process's heap of %d MB"
              .formatted(Runtime.getRuntime().maxMemory() >> 20),
          e);
    } catch (HindsightException e) {
      hasFailed = true;
      throw Refusals.include(e) || (readsSpares && e.is(UNDEFINED_OBJECT))
          ? new Unsendable(e.sqlState(), "PostgreSQL cannot send a change: " + e.problem(), e)
          : e;
    }
  }

  /** The last message's position, or between transactions how far the server has read. */
  long position() {
    return stream().getLastReceiveLSN().asLong();
  }

  /** Lets the server discard its log up to a stored position, and shows that we are alive. */
  void confirm(long stored) {
    if (hasFailed) {
      return;
    }
    stream().setFlushedLSN(LogSequenceNumber.valueOf(stored));
    stream().setAppliedLSN(LogSequenceNumber.valueOf(stored));
    session.jdbc(
        connection -> {
          stream().forceUpdateStatus();
          return true;
        });
  }

  private PGReplicationStream stream() {
    return Objects.requireNonNull(stream, "not started");
  }

  /** Drops the connection. Ending the stream politely would read the rest of a transaction. */
  @Override
  public void close() {
    try {
      session.close();
    } catch (HindsightException e) {
      // The server has hung up first, which is no reason to end the job.
      session.abort();
    }
  }
}
