package dev.hindsight.capture;

import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Wait;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;

/** Reads the capture job's state and stores its batches. {@link Writers} orders the calls. */
final class Store {
  /** Where capture goes on. The time is in the log's unit: microseconds since 2000. */
  record Start(
      String slot, int epoch, long position, long lastTime, long nextXid, List<Route> routes) {}

  /** How far the log reached at some time. */
  private record Probe(OffsetDateTime time, long position) {}

  private static final long LONGEST_PAUSE = TimeUnit.SECONDS.toNanos(10);

  private final Session session;
  private final Goal goal;
  private final WaitLog waits;
  private final Bell bell;
  private int epoch;
  private volatile long position;
  private volatile Orders orders;
  private volatile Postponements postponed = Postponements.NONE;
  private volatile OpenSegments segments = OpenSegments.FIRST;
  private volatile long lastStaged = System.nanoTime();
  private @Nullable Probe probe;
  private long lastAnswer;
  private long nextLook = System.nanoTime();

  Store(Session session, Goal goal, Consumer<String> waitListener) {
    waits = new WaitLog(waitListener);
    this.session = session;
    this.goal = goal;
    bell = new Bell(session, goal.isStream());
    orders = Orders.read(session);
  }

  Start open(long timeline) {
    var start =
        session.inTransaction(
            () ->
                session.one(
                    """
                    select slot_name, epoch, stored_position, next_xid,
                           (extract(epoch from last_commit_time - '2000-01-01Z') * 1e6)::bigint
                    from cdc_internal.open_capture(?)
                    """,
                    row ->
                        new Start(
                            row.getString(1),
                            row.getInt(2),
                            LogSequenceNumber.valueOf(row.getString(3)).asLong(),
                            row.getLong(5),
                            Long.parseLong(row.getString(4)),
                            Route.load(session, null, null)),
                    timeline));
    epoch = start.epoch();
    position = start.position();
    postponed = Postponements.read(session);
    findSegments();
    return start;
  }

  /** Starting below the slot silently starts at the slot, so look again once the slot is ours. */
  boolean slotIsAhead() {
    return session.test(
        "select confirmed_flush_lsn > ?::pg_lsn from cdc_internal.slot", pgLsn(position));
  }

  /** What is durably stored. Any thread may ask. */
  long position() {
    return position;
  }

  /** The settings as they were last read. Any thread may ask. */
  Orders orders() {
    return orders;
  }

  /** Any thread may ask. */
  Postponements postponed() {
    return postponed;
  }

  /** Whether rows have had to be staged in the last minute. Any thread may ask. */
  boolean hasStagedLately() {
    return !postponed.unbuilt().isEmpty()
        || System.nanoTime() - lastStaged < TimeUnit.MINUTES.toNanos(1);
  }

  /** Tries the postponed change tables again, and moves some of the rows of those that are free. */
  void resumePostponed() {
    session.execute("select cdc_internal.resume_postponed()");
    rereadPostponed(session);
  }

  /** Readers hear of rows that have been moved into their change table, as of any others. */
  private void rereadPostponed(Session on) {
    var before = postponed;
    postponed = Postponements.read(on);
    if (before.isMoving() || !before.equals(postponed)) {
      wakeReaders(on);
    }
  }

  /** Only the store's own session has the bell. After the spare's batch, its next turn rings. */
  private void wakeReaders(Session on) {
    bell.owe();
    if (on.equals(session)) {
      bell.ringIfOwed();
    }
  }

  Session session() {
    return session;
  }

  /** Commits the batch's rows together with the position that they lead up to. */
  void write(Session on, Batch batch, long end) {
    batch.entries.forEach(dated -> awaitVisible(dated.event().xid()));
    batch.saves.stream().map(dated -> dated.event().xid()).distinct().forEach(this::awaitVisible);
    try {
      commit(new BatchWriter(on, batch, postponed, segments, false), end);
    } catch (HindsightException e) {
      if (!Refusals.include(e)) {
        throw e;
      }
      if (batch.format == CopyFormat.BINARY) {
        throw new NeedsText();
      }
      lastStaged = System.nanoTime();
      commit(new BatchWriter(on, batch, postponed, segments, true), end);
    }
  }

  /**
   * Copies the batch's rows while its predecessor is being written, and commits after it. If that
   * goes wrong in any way it starts over in turn, which succeeds or meets the real error. It holds
   * its locks only for a while: the server cannot see this wait, so it would miss a deadlock.
   */
  void writeBehind(Future<?> predecessor, Session on, Batch batch, long end) {
    try {
      on.transaction(
          () -> {
            new BatchWriter(on, batch, postponed, segments, false).write();
            await(predecessor, 1);
            advance(on, batch, position, end);
            record(on, batch);
          });
    } catch (HindsightException | CompletionException e) {
      await(predecessor, Long.MAX_VALUE);
      write(on, batch, end);
      return;
    }
    stored(on, batch, end);
  }

  /**
   * Adds a batch to the open transaction of a {@link BulkLoad}, which has its own tables for some.
   */
  void send(Batch batch, long start, long end, Map<Integer, String> tables) {
    advance(session, batch, start, end);
    new BatchWriter(session, batch, postponed, segments.with(tables), false).write();
    record(session, batch);
  }

  void findSegments() {
    segments = OpenSegments.read(session);
  }

  private static void await(Future<?> predecessor, long seconds) {
    try {
      predecessor.get(seconds, TimeUnit.SECONDS);
    } catch (ExecutionException | TimeoutException | InterruptedException e) {
      throw new CompletionException(e);
    }
  }

  private void commit(BatchWriter writer, long end) {
    var on = writer.session();
    var batch = writer.batch();
    on.transaction(
        () -> {
          advance(on, batch, position, end);
          writer.write();
          // Whoever waits for the batch then finds a change table whole that has come free.
          if (postponed.isMoving() || (batch.heartbeat != null && !postponed.isEmpty())) {
            on.execute("select cdc_internal.resume_postponed()");
          }
          record(on, batch);
        });
    stored(on, batch, end);
    if (!batch.adoptions.isEmpty() || !postponed.isEmpty()) {
      rereadPostponed(on);
    }
  }

  /**
   * Also rereads the settings, since under load there are few idle moments for that. It fails once
   * an incompatible release is installed, so that nothing more is stored in the old way.
   */
  private void advance(Session on, Batch batch, long start, long end) {
    orders =
        on
            .list(
                "select orders.* from cdc_internal.advance_position(?, ?::pg_lsn, ?::pg_lsn, ?::timestamptz, ?, ?::bigint),"
                    + " cdc_internal.capture_orders orders where "
                    + Installation.IS_COMPATIBLE,
                Orders::of,
                epoch,
                pgLsn(start),
                pgLsn(end),
                batch.tally.lastTime(),
                goal.isStream(),
                goal.roundId())
            .stream()
            .findFirst()
            .orElseThrow(() -> Installation.incompatibility(on));
  }

  private void record(Session on, Batch batch) {
    batch.doubts.record(on);
    batch.scans.forEach(scan -> scan.record(on));
  }

  void stored(Session on, Batch batch, long end) {
    position = end;
    if (batch.tally.hasCommits()) {
      probe = null;
    }
    var heartbeat = batch.heartbeat;
    if (heartbeat != null) {
      on.execute(
          "select cdc_internal.note_heartbeat(?, ?)", heartbeat.began(), heartbeat.lastChange());
    }
    // A mere heartbeat wakes nobody, or readers that stand in for the job would never rest.
    if (batch.tally.transactions() > 0 || !batch.hasOnlyRows() || !batch.breaks.isEmpty()) {
      wakeReaders(on);
    }
  }

  /** Writes a heartbeat if a session waits for one, unless the last such is still on its way. */
  void answerWaiters() {
    bell.ringIfOwed();
    if (position > lastAnswer) {
      session
          .text("select cdc_internal.heartbeat_if_awaited()")
          .ifPresent(barrier -> lastAnswer = LogSequenceNumber.valueOf(barrier).asLong());
    }
  }

  Optional<Route> findShape(long xid, int instance, int version) {
    awaitVisible(xid);
    return Route.load(session, instance, version).stream().findFirst();
  }

  Set<Integer> usurpedFields(Route route) {
    return Set.copyOf(
        session.list(
            "select * from cdc_internal.usurped_fields(?, ?)",
            row -> row.getInt(1),
            route.instance,
            route.version));
  }

  List<Integer> instancesAbove(int relation) {
    return session.list(
        "select * from cdc_internal.instances_above(?::oid)",
        row -> row.getInt(1),
        Integer.toUnsignedLong(relation));
  }

  /** When replicated commits happened on this server, by their xids, as far as that can be read. */
  Map<Long, Long> localTimes(List<Commit> commits) {
    return session
        .list(
            """
            select xid, time
            from (select ?::bigint[] as starts, ?::bigint[] as xids) asked,
                 unnest(xids, cdc_internal.local_commit_times(starts, xids)) found(xid, time)
            where time is not null
            """,
            row -> Map.entry(row.getLong(1), row.getLong(2)),
            commits.stream().mapToLong(commit -> commit.message().start()).toArray(),
            commits.stream().mapToLong(Commit::xid).toArray())
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** A subscription's commits are not flushed at once, so this asks how far the log is filled. */
  void probe(Probes probes) {
    var reading = read("select clock_timestamp(), pg_current_wal_insert_lsn()");
    probes.add(reading.position(), LogTime.of(reading.time().toInstant()));
  }

  private Probe read(String query) {
    return session.one(
        query,
        row ->
            new Probe(
                row.getObject(1, OffsetDateTime.class),
                LogSequenceNumber.valueOf(row.getString(2)).asLong()));
  }

  private void awaitVisible(long xid) {
    boolean isVisible = false;
    while (!isVisible) {
      isVisible = session.test("select cdc_internal.await_commit(?::text::xid8)", xid);
    }
  }

  /**
   * Rereads the job's settings, and writes a marker if history has been quiet for five minutes or
   * the clock has gone back. As it fails once the server is shutting down, it also ends a stream
   * that would hold that up.
   */
  void keepAlive(boolean isQuiet) {
    orders = Orders.read(session);
    findSegments();
    session.execute("select cdc_internal.notice_detaching()");
    answerWaiters();
    if (!postponed.isEmpty()) {
      resumePostponed();
    }
    session.execute(
        """
        select cdc_internal.heartbeat()
        from cdc_internal.progress
        where ? and last_commit_time not between now() - interval '5 minutes' and now() + interval '2 seconds'
        """,
        isQuiet);
  }

  void reportWaits() {
    waits.look(
        () ->
            goal.isStream()
                ? Wait.all(session).stream().map(Wait::text).toList()
                : Wait.ofCapture(session));
  }

  /** A look takes longer the more columns are captured, so it gets a fixed share of the time. */
  void noticeUnseenDdl() {
    long started = System.nanoTime();
    if (started - nextLook >= 0) {
      boolean isFollowed = session.test("select cdc_internal.notice_unseen_ddl(false)");
      // Capture stands still meanwhile, so a long list of tables takes several turns.
      boolean hasMore;
      do {
        hasMore = session.test("select cdc_internal.tend_rules()");
      } while (hasMore && System.nanoTime() - started < TimeUnit.SECONDS.toNanos(1));
      long pause = hasMore ? 0 : 200 * (System.nanoTime() - started);
      nextLook = started + (isFollowed ? Math.min(pause, LONGEST_PAUSE) : LONGEST_PAUSE);
    }
  }

  /** The server ends a stream whose connection has died silently, and only this shows it. */
  void requireSender(int walsenderPid) {
    if (!session.test(
        "select exists (select from cdc_internal.slot where active_pid = ?)", walsenderPid)) {
      throw new HindsightException(
          SqlState.CONNECTION_FAILURE, "the server has ended the replication connection", null);
    }
  }

  /** Counts an empty scan, as of the last time for which nothing is known to be left to store. */
  void noteDrained(long readTo) {
    if (probe != null && readTo < probe.position()) {
      return;
    }
    if (probe != null) {
      session.execute("select cdc_internal.note_empty_scan(?)", probe.time());
    }
    probe = read("select now(), pg_current_wal_flush_lsn()");
  }

  /** Gives a walsender whose connection has been closed a second to let go of the slot. */
  void awaitRelease(int walsenderPid) {
    var held = "select count(pg_sleep(0.005)) > 0 from cdc_internal.slot where active_pid = ?";
    int attempts = 200;
    while (attempts > 0 && session.test(held, walsenderPid)) {
      attempts--;
    }
  }

  static String pgLsn(long position) {
    return LogSequenceNumber.valueOf(position).asString();
  }
}
