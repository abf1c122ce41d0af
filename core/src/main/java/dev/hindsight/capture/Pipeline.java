package dev.hindsight.capture;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.PacedInput;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.pgoutput.Message;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Capture from one stream. The calling thread fills a batch from the log while the one or two
 * before it are being stored, so at most three exist.
 */
final class Pipeline implements Assembler.Catalog, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Pipeline.class);

  /** Reading the clock costs a twentieth of a row, so within a transaction it is seldom done. */
  private static final int MESSAGES_PER_LOOK = 32;

  private static final long LONGEST_READ_AHEAD = MILLISECONDS.toNanos(1);

  /** After this many empty polls, the stream is not just between two commits. */
  private static final int LULL = 10;

  /** After this silence a backlog is over, even if the log goes on with what is not captured. */
  private static final long END_OF_BACKLOG = MILLISECONDS.toNanos(120);

  private static final long TICK = MILLISECONDS.toNanos(500);

  private static final long PROBE_INTERVAL = MILLISECONDS.toNanos(25);

  /** How often it looks for sessions that are in {@code cdc.wait_for_capture}. */
  private static final long WAITERS_INTERVAL = MILLISECONDS.toNanos(40);

  /** Where batches follow each other with no gap for that, it goes before one after this long. */
  private static final long LONGEST_WAITERS_INTERVAL = MILLISECONDS.toNanos(150);

  /** Storing a position writes log, so passing a little uncaptured log is not worth storing. */
  private static final long IDLE_DISTANCE = 1 << 20;

  private final LogStream log;
  private final Store store;
  private final CopyFormat format;
  private final StopSignal stop;
  private final Assembler assembler;
  private final Writers writers;
  private final Probes probes = new Probes();
  private final CommitClock clock;
  private final Pace pace = new Pace(System.nanoTime());
  private final Scans scans = new Scans();
  private final int epoch;

  /** The longer chores of a tick. Each waits for a gap between two batches, so as to delay none. */
  private final Queue<Runnable> chores = new ArrayDeque<>();

  private long lastHandOver = System.nanoTime();
  private long handedOver;
  private boolean isStreaming;
  private boolean hasReadAhead;
  private long batches;
  private long lastTick = System.nanoTime();
  private long lastChores = lastTick;
  private long lastProbe = lastTick;
  private long lastLookForWaiters = lastTick;

  Pipeline(
      LogStream log,
      Store store,
      Store.Start start,
      CopyFormat format,
      StopSignal stop,
      Supplier<Session> connector) {
    this.log = log;
    this.store = store;
    this.format = format;
    this.stop = stop;
    epoch = start.epoch();
    handedOver = start.position();
    assembler = new Assembler(start, format, this, log::position);
    writers = new Writers(store, connector, this::whileWaiting);
    clock = new CommitClock(start.lastTime(), probes, this::localTimes);
  }

  /**
   * Runs until the goal is met or it is told to stop, or else returns the way past a transaction
   * that cannot be read. The writer is then idle.
   */
  @Nullable Detour run(Goal goal) {
    writers.run(() -> store.probe(probes));
    Detour detour = null;
    try {
      isStreaming = goal.isStream();
      follow(goal);
    } catch (Unsendable e) {
      isStreaming = false;
      detour = assembler.abandonTransaction(e);
      if (assembler.position() > handedOver) {
        handOver(assembler.position(), false);
      }
    }
    // Without a job, nobody else would.
    for (writers.awaitIdle();
        !goal.isStream() && store.postponed().isMoving();
        writers.awaitIdle()) {
      writers.run(store::resumePostponed);
    }
    log.confirm(store.position());
    return detour;
  }

  /**
   * Reads the one transaction of a detour, and stores it unless the attempt fails or is a trial.
   */
  void attempt(Detour detour, Detour.Attempt attempt) {
    writers.run(() -> store.probe(probes));
    Message.Commit commit;
    try {
      commit = readUpToCommit(detour, attempt.isTrial());
    } catch (Unsendable e) {
      detour.failed(attempt, assembler.describedTables());
      writers.awaitIdle();
      return;
    }
    if (attempt.isTrial()) {
      detour.passedTrial();
    } else {
      var lost =
          attempt.isOrdinary()
              ? List.<String>of()
              : assembler.loseAllBut(attempt.instances(), detour.sqlState());
      assembler.accept(commit);
      handOver(assembler.position(), false);
      writers.awaitIdle();
      lost.forEach(
          name -> LOG.warn("Capture goes on with a break in {}: {}", name, detour.problem()));
    }
    writers.awaitIdle();
  }

  private Message.Commit readUpToCommit(Detour detour, boolean isTrial) {
    boolean hasBegun = false;
    while (!stop.isRaised()) {
      var message = poll();
      if (message instanceof Message.Commit commit) {
        return commit;
      }
      long reached = message instanceof Message.Begin begin ? begin.commit() : log.position();
      if (!hasBegun && reached > detour.begin.commit()) {
        detour.opening().forEach(assembler::accept);
        return detour.closing();
      }
      hasBegun |= message != null;
      if (message != null && !isTrial) {
        assembler.accept(message);
      }
      if (System.nanoTime() - lastTick > TICK) {
        lastTick = System.nanoTime();
        log.confirm(store.position());
        writers.run(() -> store.requireSender(log.walsenderPid()));
      }
    }
    throw new CancellationException();
  }

  private void follow(Goal goal) {
    int emptyPolls = 0;
    long silentSince = 0;
    while (!stop.isRaised() && !isOver(goal)) {
      emptyPolls = readSome() ? 0 : Math.min(emptyPolls + 1, LULL);
      long now = System.nanoTime();
      silentSince = emptyPolls <= 1 ? now : silentSince;
      if (pace.update(now)) {
        PacedInput.allowPause(pace.readerPause());
      }
      if (now - lastLookForWaiters > LONGEST_WAITERS_INTERVAL && writers.isIdle()) {
        lookForWaiters(now);
      }
      if (!assembler.inTransaction()) {
        if (now - silentSince > END_OF_BACKLOG && writers.isLoading()) {
          endLoad();
        } else {
          handOverIfDue(goal, emptyPolls, now);
        }
      }
      if (now - lastTick > TICK) {
        tick();
      } else if (!chores.isEmpty() && writers.isIdle()) {
        writers.run(chores.remove());
      } else if (clock.needsProbes() && now - lastProbe > PROBE_INTERVAL && writers.isIdle()) {
        lastProbe = now;
        writers.run(() -> store.probe(probes));
      } else if (now - lastLookForWaiters > WAITERS_INTERVAL && writers.isIdle()) {
        lookForWaiters(now);
      }
    }
  }

  private void lookForWaiters(long now) {
    lastLookForWaiters = now;
    writers.run(store::answerWaiters);
  }

  private void endLoad() {
    if (assembler.hasCommits()) {
      handOver(assembler.position(), false);
    }
    writers.endLoad();
  }

  private void handOverIfDue(Goal goal, int emptyPolls, long now) {
    if (isFull(goal) || isDue(goal, emptyPolls, now)) {
      if (isStreaming && emptyPolls == 0 && !hasReadAhead && !assembler.isAwaited()) {
        readAhead(goal, now);
      }
      if (!assembler.inTransaction()) {
        handOver(assembler.position(), isFull(goal));
      }
    } else if (scans.isDue(now) && !assembler.hasCommits() && writers.isIdle()) {
      handOver(Math.max(handedOver, assembler.position()), false);
    }
  }

  /** Takes in the commits that have come already, which would otherwise wait for the next batch. */
  private void readAhead(Goal goal, long since) {
    hasReadAhead = true;
    PacedInput.allowPause(0);
    try {
      boolean hasMore = true;
      while (hasMore && !isFull(goal) && System.nanoTime() - since < LONGEST_READ_AHEAD) {
        hasMore = readSome();
      }
    } finally {
      PacedInput.allowPause(pace.readerPause());
    }
  }

  private boolean isFull(Goal goal) {
    return assembler.isFull(goal.maxTransactions(store.orders()));
  }

  /** Reads up to a commit, or less of a large transaction. False if the stream was silent. */
  private boolean readSome() {
    int messages = 0;
    do {
      var message = poll();
      if (message == null) {
        break;
      }
      if (message instanceof Message.Change) {
        pace.countChange();
      }
      assembler.accept(message);
    } while (++messages < MESSAGES_PER_LOOK && assembler.inTransaction());
    return messages > 0;
  }

  private boolean isOver(Goal goal) {
    return goal.isStream()
        ? !store.orders().streams() || canReturnToBinary()
        : goal.isMet(handedOver, batches);
  }

  /**
   * A stream that is text only for the sake of some past rows ends, as the binary one is faster.
   */
  private boolean canReturnToBinary() {
    return format == CopyFormat.TEXT
        && !assembler.inTransaction()
        && !assembler.hasCommits()
        && batches > 0
        && !store.hasStagedLately()
        && !assembler.needsText();
  }

  private @Nullable Message poll() {
    try {
      return log.poll();
    } catch (HindsightException e) {
      // The log can hold rows of a disabled instance, with a type that has no binary form.
      if (format == CopyFormat.BINARY && e.is(SqlState.UNDEFINED_FUNCTION)) {
        throw new NeedsText();
      }
      throw e;
    }
  }

  private boolean isDue(Goal goal, int emptyPolls, long now) {
    if (assembler.position() > goal.barrier() || writers.endsLoad(assembler.position())) {
      return true;
    }
    long waited = now - lastHandOver;
    boolean isWanted =
        assembler.isAwaited()
            || (assembler.hasCommits() && waited >= store.orders().interval().toNanos());
    boolean isDrained = emptyPolls >= (assembler.isAwaited() ? 1 : LULL);
    return goal.isStream() && isWanted && (isDrained || waited > pace.linger()) && writers.isIdle();
  }

  /** The chores give way to a busy writer, but not for ever. */
  private void tick() {
    lastTick = System.nanoTime();
    log.confirm(store.position());
    boolean isBusy = !writers.isIdle();
    if (isBusy && lastTick - lastChores < 10 * TICK) {
      return;
    }
    lastChores = lastTick;
    boolean isEmpty = !assembler.inTransaction() && !assembler.hasCommits();
    long readTo = Math.max(log.position(), assembler.position());
    if (isEmpty && readTo - handedOver >= IDLE_DISTANCE) {
      handOver(readTo, false);
    }
    probes.discardUpTo(handedOver);
    boolean isQuiet = isEmpty && assembler.hasRoutes();
    writers.run(
        () -> {
          store.requireSender(log.walsenderPid());
          store.probe(probes);
          store.keepAlive(isQuiet);
          if (isEmpty) {
            store.noteDrained(readTo);
          }
        });
    boolean hadNoGap = isBusy || !chores.isEmpty();
    chores.clear();
    chores.addAll(List.of(store::noticeUnseenDdl, store::reportWaits));
    while (hadNoGap && !chores.isEmpty()) {
      writers.run(chores.remove());
    }
  }

  private void handOver(long end, boolean isFull) {
    clock.date(assembler.batch());
    var batch = assembler.takeBatch();
    if (batch.tally.transactions() > 0) {
      batches++;
    }
    batch.tally.close(new Lsn(epoch, handedOver), new Lsn(epoch, end), batch.adoptions.size());
    boolean isRoutine = isStreaming && !isFull && batch.isOrdinary();
    batch.scans = scans.add(batch.tally, isRoutine, System.nanoTime());
    writers.write(batch, end, isFull);
    lastHandOver = System.nanoTime();
    handedOver = end;
    hasReadAhead = false;
  }

  private Map<Long, Long> localTimes(List<Commit> commits) {
    return writers.call(
        () -> {
          store.probe(probes);
          return store.localTimes(commits);
        });
  }

  @Override
  public Optional<Route> findShape(long xid, int instance, int version) {
    var route = writers.call(() -> store.findShape(xid, instance, version));
    if (format == CopyFormat.BINARY && route.isPresent() && route.get().needsText) {
      throw new NeedsText();
    }
    return route;
  }

  @Override
  public Set<Integer> usurpedFields(Route route) {
    return writers.call(() -> store.usurpedFields(route));
  }

  @Override
  public List<Integer> instancesAbove(int relation) {
    return writers.call(() -> store.instancesAbove(relation));
  }

  /** Keeps the server from timing the stream out. */
  private void whileWaiting() {
    if (stop.isRaised()) {
      throw new CancellationException();
    }
    log.confirm(store.position());
  }

  @Override
  public void close() {
    writers.close();
    assembler.close();
  }
}
