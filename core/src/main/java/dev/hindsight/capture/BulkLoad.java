package dev.hindsight.capture;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.toMap;

import dev.hindsight.database.HindsightException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stores the batches of a backlog in one transaction. The busiest tables' rows go into new
 * segments, which are indexed and attached just before the commit, so no reader meets one without
 * indexes.
 *
 * <p>The reading thread offers batches while the storing one {@linkplain #run runs}.
 */
final class BulkLoad {
  private static final Logger LOG = LoggerFactory.getLogger(BulkLoad.class);

  /** It holds locks while it waits for a batch, and the server cannot see that wait. */
  private static final long PATIENCE = MILLISECONDS.toNanos(750);

  /** The log's last stretch may hold nothing to capture, so a load ends this far before it. */
  private static final long MARGIN = 1 << 20;

  /** A lost connection, another job, a stop, an upgrade, or an instance that was disabled. */
  private static final Pattern NOT_ITS_FAULT = Pattern.compile("08|57P|40|HS|42P01");

  /** A batch, and the position that it leads up to. */
  record Part(Batch batch, long end) {}

  private final Store store;

  /** What the store has to know after the commit: the last changes, and any heartbeat. */
  private final List<Part> telling = new ArrayList<>();

  private final int[] instances;
  private final long goal;
  private volatile boolean isOpen = true;
  private @Nullable Part offered;

  private BulkLoad(Store store, int[] instances, long goal) {
    this.store = store;
    this.instances = instances;
    this.goal = goal;
  }

  /**
   * One that begins with this part, if that pays for an instance which has a fifth of it or more.
   */
  static Optional<BulkLoad> plan(Store store, Part first) {
    var rows = first.batch().rows();
    long size = rows.stream().mapToLong(of -> of.buffer.size()).sum();
    var planned =
        store
            .session()
            .list(
                "select * from cdc_internal.plan_bulk_load(?::integer[], ?, ?::pg_lsn)",
                row -> Map.entry(row.getInt(1), LogSequenceNumber.valueOf(row.getString(2))),
                rows.stream()
                    .filter(of -> 5 * of.buffer.size() >= size)
                    .mapToInt(of -> of.route.instance)
                    .toArray(),
                size,
                Store.pgLsn(first.end()));
    var instances = planned.stream().mapToInt(Map.Entry::getKey).toArray();
    return planned.stream()
        .findFirst()
        .filter(any -> store.postponed().isEmpty())
        .map(any -> new BulkLoad(store, instances, any.getValue().asLong() - MARGIN));
  }

  /** Whether a batch can be part of one. */
  static boolean takes(Batch batch) {
    return batch.hasOnlyRows() && batch.format == CopyFormat.BINARY;
  }

  /** Whether a batch that ended here would be its last. */
  boolean endsAt(long position) {
    return isOpen && position >= goal;
  }

  /** Takes the batch over, unless the load has ended. */
  synchronized boolean offer(Part part, Runnable whileWaiting) {
    while (isOpen && offered != null) {
      pause(PATIENCE);
      whileWaiting.run();
    }
    if (!isOpen) {
      return false;
    }
    offered = part;
    notifyAll();
    return true;
  }

  /** Lets it commit what it has been given. */
  synchronized void end() {
    isOpen = false;
    notifyAll();
  }

  /**
   * Stores this batch and those that are offered, and closes them. Returns false if the segments
   * were not worth it, in which case they are stored all the same.
   */
  boolean run(Part first) {
    try {
      boolean wasWorthIt = store.session().inTransaction(() -> load(first));
      telling.forEach(part -> store.stored(store.session(), part.batch(), part.end()));
      store.findSegments();
      return wasWorthIt;
    } catch (HindsightException e) {
      if (NOT_ITS_FAULT.matcher(e.sqlState()).lookingAt()) {
        throw e;
      }
      // The batches are gone. Text takes the ordinary way, which succeeds or meets the real error.
      LOG.info("A backlog could not be loaded in bulk: {}", e.problem());
      throw new NeedsText();
    } finally {
      first.batch().close();
      end();
      var left = take();
      if (left != null) {
        left.batch().close();
      }
    }
  }

  private boolean load(Part first) {
    var tables = begin();
    long position = store.position();
    for (var part = first; part != null; part = take()) {
      try (var batch = part.batch()) {
        if (tables.isEmpty() || part.end() >= goal || batch.heartbeat != null) {
          end();
        }
        store.send(batch, position, part.end(), tables);
      }
      position = part.end();
      if (part.batch().tally.transactions() > 0) {
        telling.removeIf(earlier -> earlier.batch().heartbeat == null);
      }
      telling.add(part);
    }
    var targets = tables.keySet().stream().mapToInt(id -> id).toArray();
    return targets.length > 0
        && store.session().test("select cdc_internal.end_bulk_load(?::integer[])", targets);
  }

  private Map<Integer, String> begin() {
    return store
        .session()
        .list(
            "select * from cdc_internal.begin_bulk_load(?::integer[])",
            row -> Map.entry(row.getInt(1), row.getString(2)),
            instances)
        .stream()
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private synchronized @Nullable Part take() {
    long deadline = System.nanoTime() + PATIENCE;
    while (isOpen && offered == null && deadline - System.nanoTime() > 0) {
      pause(deadline - System.nanoTime());
    }
    var part = offered;
    offered = null;
    isOpen &= part != null;
    notifyAll();
    return part;
  }

  private void pause(long nanos) {
    try {
      NANOSECONDS.timedWait(this, nanos);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException();
    }
  }
}
