package dev.hindsight.database;

import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Lets bytes gather for a millisecond after a read that has emptied the socket.
 *
 * <p>A walsender sends each row by itself. A reader that keeps up would be woken for every one,
 * which costs both sides more than the row does.
 */
final class PacedInput extends FilterInputStream {
  private static final long PAUSE = TimeUnit.MILLISECONDS.toNanos(1);
  private static final int BUFFER = 64 << 10;

  private long nextRead = System.nanoTime();

  private PacedInput(InputStream socket) {
    super(socket);
  }

  /** The buffer makes every read a large one, even where TLS asks for one record at a time. */
  static InputStream of(InputStream socket) {
    return new BufferedInputStream(new PacedInput(socket), BUFFER);
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    LockSupport.parkNanos(nextRead - System.nanoTime());
    int count = in.read(bytes, offset, length);
    if (count < Math.min(length, BUFFER)) {
      nextRead = System.nanoTime() + PAUSE;
    }
    return count;
  }
}
