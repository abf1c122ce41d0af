package dev.hindsight.feed;

import java.util.concurrent.TimeUnit;

/** Paces a consumer's acknowledgements of commits that had nothing for it, as each is a write. */
final class QuietCommits {
  private static final long INTERVAL = TimeUnit.SECONDS.toNanos(1);

  private long next = System.nanoTime();

  /** True at most once a second. */
  boolean areDue() {
    long now = System.nanoTime();
    if (now - next < 0) {
      return false;
    }
    next = now + INTERVAL;
    return true;
  }
}
