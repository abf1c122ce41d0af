package dev.hindsight.capture;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

/**
 * Decides how long changes gather before they are stored. A batch costs the server a commit however
 * small it is. A quiet server does not feel that, and a busy one does.
 */
final class Pace {
  private static final long LEAST_LINGER = MILLISECONDS.toNanos(1);
  private static final long MOST_LINGER = MILLISECONDS.toNanos(100);

  /** In changes a second. Above it the linger grows with the fourth power of the rate. */
  private static final double BUSY_RATE = 3_000;

  /**
   * Past the rate that gives the longest linger, and near enough that a burst is soon forgotten.
   */
  private static final double HIGHEST_RATE = 3.5 * BUSY_RATE;

  private static final long SAMPLE = MILLISECONDS.toNanos(50);
  private static final double MEMORY = MILLISECONDS.toNanos(400);

  private long sampledAt;
  private long changes;
  private double rate;
  private long linger = LEAST_LINGER;

  /** All times are those of {@link System#nanoTime}. */
  Pace(long now) {
    sampledAt = now;
  }

  void countChange() {
    changes++;
  }

  /** Takes in the changes that were counted, if it is time to, and says whether it did. */
  boolean update(long now) {
    long elapsed = now - sampledAt;
    if (elapsed < SAMPLE) {
      return false;
    }
    double weight = 1 - Math.exp(-elapsed / MEMORY);
    rate = Math.min(rate + weight * (changes * 1e9 / elapsed - rate), HIGHEST_RATE);
    long wanted = (long) (LEAST_LINGER * Math.pow(Math.max(1, rate / BUSY_RATE), 4));
    linger = Math.min(wanted, MOST_LINGER);
    changes = 0;
    sampledAt = now;
    return true;
  }

  /** The time from one batch to the next, while changes keep coming. */
  long linger() {
    return linger;
  }

  /** How long the stream's bytes may wait in the socket. */
  long readerPause() {
    return linger / 10;
  }
}
