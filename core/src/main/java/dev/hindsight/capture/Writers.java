package dev.hindsight.capture;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does the store's work behind the reader's back, and finishes it in the order given.
 *
 * <p>One server process cannot keep up with a backlog, so there a full batch starts on a second
 * connection while the one before it is still being copied. It commits only after that one has. A
 * large backlog goes into a {@link BulkLoad} instead.
 */
final class Writers implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Writers.class);
  private static final Future<?> DONE = CompletableFuture.completedFuture(null);

  /** The time between a bulk load that came to nothing and the next. */
  private static final long LOAD_PAUSE = SECONDS.toNanos(10);

  private final Store store;
  private final Supplier<Session> connector;
  private final Runnable whileWaiting;
  private final ExecutorService threads = Executors.newFixedThreadPool(2, Writers::thread);
  private @Nullable Session spare;
  private boolean hasTriedSpare;

  private Future<?> last = DONE;
  private Future<?> beforeLast = DONE;
  private boolean lastMayBeOverlapped;
  private boolean lastIsOnSpare;
  private @Nullable BulkLoad load;
  private volatile long nextLoad = System.nanoTime();

  /** The caller's thread runs {@code whileWaiting} twice a second whenever it has to wait. */
  Writers(Store store, Supplier<Session> connector, Runnable whileWaiting) {
    this.store = store;
    this.connector = connector;
    this.whileWaiting = whileWaiting;
  }

  private static Thread thread(Runnable work) {
    var thread = new Thread(work, "hindsight-writer");
    thread.setDaemon(true);
    return thread;
  }

  boolean isIdle() {
    return last.isDone();
  }

  /** Whether a bulk load is waiting for its last batch, and that may end here. */
  boolean endsLoad(long position) {
    return load != null && load.endsAt(position);
  }

  boolean isLoading() {
    return load != null;
  }

  /** Lets a bulk load commit what it has been given, and does not wait for that. */
  void endLoad() {
    if (load != null) {
      load.end();
      load = null;
    }
  }

  /** Throws whatever the work so far has failed with. */
  void awaitIdle() {
    endLoad();
    await(beforeLast);
    await(last);
  }

  /** Takes the batch over, and closes it. */
  void write(Batch batch, long end, boolean isFull) {
    try {
      if (BulkLoad.takes(batch) && loads(new BulkLoad.Part(batch, end), isFull)) {
        return;
      }
      // A postponement must not end beside a batch that still stages rows for it.
      boolean mayOverlap =
          batch.hasOnlyRows() && lastMayBeOverlapped && store.postponed().isEmpty();
      var second = isFull && mayOverlap && !isIdle() ? spare() : null;
      if (second == null) {
        run(() -> writeAndClose(batch, () -> store.write(store.session(), batch, end)));
      } else {
        await(beforeLast);
        var session = lastIsOnSpare ? store.session() : second;
        var predecessor = last;
        start(
            () -> writeAndClose(batch, () -> store.writeBehind(predecessor, session, batch, end)));
        lastIsOnSpare = !lastIsOnSpare;
      }
      lastMayBeOverlapped = batch.hasOnlyRows();
    } catch (RuntimeException e) {
      batch.close();
      throw e;
    }
  }

  /** Whether the part has joined a bulk load, or begun one. */
  private boolean loads(BulkLoad.Part part, boolean isFull) {
    if (load != null && load.offer(part, whileWaiting)) {
      return true;
    }
    if (load != null) {
      awaitIdle();
    }
    if (!isFull || System.nanoTime() - nextLoad < 0) {
      return false;
    }
    var planned = call(() -> BulkLoad.plan(store, part)).orElse(null);
    nextLoad = System.nanoTime() + LOAD_PAUSE;
    if (planned == null) {
      return false;
    }
    run(
        () -> {
          if (planned.run(part)) {
            nextLoad = System.nanoTime();
          }
        });
    load = planned;
    return true;
  }

  private static void writeAndClose(Batch batch, Runnable write) {
    try (batch) {
      write.run();
    }
  }

  /** Starts work on the store's own connection, once all before it is done. */
  void run(Runnable work) {
    awaitIdle();
    start(work);
    lastIsOnSpare = false;
    lastMayBeOverlapped = false;
  }

  <T> T call(Callable<T> work) {
    awaitIdle();
    return await(threads.submit(work));
  }

  private void start(Runnable work) {
    beforeLast = last;
    last = threads.submit(work);
  }

  private @Nullable Session spare() {
    if (!hasTriedSpare) {
      hasTriedSpare = true;
      try {
        spare = connector.get();
      } catch (HindsightException e) {
        LOG.info("Catching up on one connection, as a second was refused: {}", e.getMessage());
      }
    }
    return spare;
  }

  private <T> T await(Future<T> future) {
    while (true) {
      try {
        return future.get(500, MILLISECONDS);
      } catch (TimeoutException e) {
        whileWaiting.run();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new CancellationException();
      } catch (ExecutionException e) {
        throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
      }
    }
  }

  @Override
  public void close() {
    endLoad();
    threads.shutdown();
    if (spare != null) {
      spare.close();
    }
  }
}
