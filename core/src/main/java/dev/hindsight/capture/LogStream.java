package dev.hindsight.capture;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.pgoutput.Decoder;
import dev.hindsight.pgoutput.Message;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationStream;

/** The replication connection. Only one thread may use it. */
final class LogStream implements AutoCloseable {
  // Held for as long as the stream runs: pgjdbc closes a connection that nothing refers to.
  private final Session session;
  private final int walsenderPid;
  private @Nullable PGReplicationStream stream;
  private final Session.Work<Connection, Optional<ByteBuffer>> reader =
      connection -> Optional.ofNullable(stream().readPending());

  LogStream(Database database) {
    session = JobSessions.replication(database);
    walsenderPid = session.driver(connection -> connection.getBackendPID());
  }

  long timeline() {
    return session.one("IDENTIFY_SYSTEM", row -> row.getLong(2));
  }

  int walsenderPid() {
    return walsenderPid;
  }

  /** Streams the transactions whose commit records start at or after the position. */
  void start(String slot, long position, CopyFormat format) {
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
                    .withSlotOption("publication_names", "hindsight")
                    .withSlotOption("binary", format == CopyFormat.BINARY)
                    .withStatusInterval(10, TimeUnit.SECONDS)
                    // The driver would otherwise confirm positions that are not stored.
                    .withAutomaticFlush(false)
                    .start());
  }

  /** The next message, or null if none comes within about a millisecond. */
  @Nullable Message poll() {
    try {
      return session.jdbc(reader).map(Decoder::decode).orElse(null);
    } catch (OutOfMemoryError e) {
      // One array holds the whole change, and failing to get it leaves the heap as it was.
      throw tooLarge(
          "this process's heap of %d MB".formatted(Runtime.getRuntime().maxMemory() >> 20),
          "Run again with a heap of twice its old and new row together, as in"
              + " HINDSIGHT_JAVA_OPTS=-Xmx2g",
          e);
    } catch (HindsightException e) {
      throw e.is(SqlState.LIMIT_EXCEEDED)
          ? tooLarge(
              "the 1 GB that PostgreSQL can send of an old and a new row together",
              "To go on after a gap, run \"hindsight pause --now --apply\" and \"hindsight resume\".",
              e)
          : e;
    }
  }

  private static HindsightException tooLarge(String limit, String fix, Throwable cause) {
    return new HindsightException(
        SqlState.LIMIT_EXCEEDED,
        "the change of one row is too large for " + limit,
        "Nothing was skipped, and the slot keeps WAL meanwhile. " + fix,
        cause);
  }

  /** The last message's position, or between transactions how far the server has read. */
  long position() {
    return stream().getLastReceiveLSN().asLong();
  }

  /** Lets the server discard its log up to a stored position, and shows that we are alive. */
  void confirm(long stored) {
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
    session.close();
  }
}
