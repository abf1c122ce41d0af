package dev.hindsight.database;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.concurrent.locks.LockSupport;

/**
 * Lets a replication stream's bytes gather after a read that has emptied the socket.
 *
 * <p>A walsender sends each row by itself. A reader that keeps up would be woken for every one,
 * which costs both sides more than the row does.
 */
public final class PacedInput extends FilterInputStream {
  private static final int BUFFER = 64 << 10;
  private static final long LEAST_PAUSE = MICROSECONDS.toNanos(200);

  /** A pause in which this much comes may have filled the window, and held a distant sender up. */
  private static final int FLOOD = 32 << 10;

  private static final long FLOOD_PAUSE = MILLISECONDS.toNanos(1);

  /** The timeout with which the driver looks for a message. */
  private static final int GLANCE_MILLIS = 1;

  /** Once the stream has been silent that long, a look lasts longer, and still ends with a byte. */
  private static final long SILENCE = MILLISECONDS.toNanos(30);

  private static final int LONG_LOOK_MILLIS = 10;

  /** The driver makes the socket, and gives its user no way to reach it. */
  private static final ThreadLocal<Long> LONGEST_PAUSE = ThreadLocal.withInitial(() -> LEAST_PAUSE);

  private final Socket socket;

  /**
   * On one host a full window is a gain: the sender's rows then join into large packets, at a third
   * of the cost. They follow a window at a time, so the next pause waits until all have come.
   */
  private final boolean isLocal;

  private long emptiedAt = System.nanoTime();
  private long pause;
  private long gathered;
  private boolean isDraining;

  private PacedInput(Socket socket, InputStream bytes) {
    super(bytes);
    this.socket = socket;
    // Behind a SOCKS proxy, the host's name is not resolved.
    var address = socket.getInetAddress();
    isLocal = address != null && address.isLoopbackAddress();
  }

  /** The buffer makes every read a large one, even where TLS asks for one record at a time. */
  static InputStream of(Socket socket, InputStream bytes) {
    return new BufferedInputStream(new PacedInput(socket, bytes), BUFFER);
  }

  /**
   * Sets how long bytes may wait in the sockets that this thread reads. With 0, the driver's look
   * for a message takes only what has come, and does not wait either.
   */
  public static void allowPause(long nanos) {
    LONGEST_PAUSE.set(nanos);
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    if (LONGEST_PAUSE.get() == 0) {
      if (socket.getSoTimeout() == GLANCE_MILLIS && in.available() == 0) {
        throw new SocketTimeoutException();
      }
      return in.read(bytes, offset, length);
    }
    long waited = System.nanoTime() - emptiedAt;
    LockSupport.parkNanos((isDraining ? LEAST_PAUSE : pause) - waited);
    boolean looksLong = waited > SILENCE && gathered == 0 && socket.getSoTimeout() == GLANCE_MILLIS;
    int count = looksLong ? lookLong(bytes, offset, length) : in.read(bytes, offset, length);
    gathered += count;
    if (count < Math.min(length, BUFFER)) {
      long wanted = gathered > FLOOD && !isLocal ? Math.max(pause / 2, FLOOD_PAUSE) : pause * 2;
      pause = Math.max(LEAST_PAUSE, Math.min(wanted, LONGEST_PAUSE.get()));
      isDraining = gathered > FLOOD && isLocal;
      gathered = 0;
      emptiedAt = System.nanoTime();
    }
    return count;
  }

  private int lookLong(byte[] bytes, int offset, int length) throws IOException {
    socket.setSoTimeout(LONG_LOOK_MILLIS);
    try {
      return in.read(bytes, offset, length);
    } finally {
      socket.setSoTimeout(GLANCE_MILLIS);
    }
  }
}
