package dev.hindsight.connect;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** Passes one batch at a time from the reading thread to the worker's, and then any failure. */
final class Outlet {
  /** A batch is closed once its rows have this much text. */
  static final int BATCH_BYTES = 8 << 20;

  private final BlockingQueue<List<SourceRecord>> batches = new LinkedBlockingQueue<>();
  private final Semaphore room = new Semaphore(1);
  private volatile @Nullable RuntimeException failure;

  /** Waits, with no transaction open, until the next batch would be accepted at once. */
  void awaitRoom() throws InterruptedException {
    room.acquire();
    room.release();
  }

  /** Fails, in a way that passes, if the worker has not taken the previous batch in time. */
  void put(List<SourceRecord> batch, Duration patience) {
    try {
      if (room.tryAcquire(patience.toMillis(), MILLISECONDS)) {
        batches.add(batch);
        return;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    throw new HindsightException(
        SqlState.CANCELED, "the worker is not taking records, so the snapshot is set aside", null);
  }

  void fail(RuntimeException cause) {
    failure = cause;
  }

  /** Returns soon also without a batch, so that the worker can pause or stop the task. */
  @Nullable List<SourceRecord> take() throws InterruptedException {
    var cause = failure;
    var batch = batches.poll(100, MILLISECONDS);
    if (batch != null) {
      room.release();
    } else if (cause != null) {
      throw cause;
    }
    return batch;
  }
}
