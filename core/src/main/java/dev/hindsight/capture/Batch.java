package dev.hindsight.capture;

import dev.hindsight.catalog.Lsn;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Source transactions that are stored together. It is handed over only between two of them. */
final class Batch implements AutoCloseable {
  /** Below the spool's memory limit, so a batch that has spilled is always full. */
  private static final int FULL_BYTES = Spool.MEMORY_LIMIT / 4;

  /** Saved rows take no room here, but time to move, and locks on their table until the commit. */
  private static final int BYTES_PER_SAVE = FULL_BYTES / 50;

  private static final int BYTES_PER_SAVED_ROW = 100;

  /**
   * A shape that capture has reached.
   *
   * @param seqval that of its transaction's last change before it, or 0
   * @param followsRows whether its transaction had already changed rows of the instance
   */
  record Adoption(Route route, int version, long seqval, boolean followsRows) {}

  /** Rows changed, and the log does not say how. */
  record Break(int instance, String kind, String reason) {}

  /** Changes of an instance that could not be read from the log, for this error. */
  record Loss(int instance, String sqlState) {}

  /** A ddl, undo or erasure row that awaits its LSN, and the transaction that made it. */
  record Entry(String kind, long id, long xid) {}

  /** A table of saved rows that capture has passed, and the transaction that made it. */
  record Passed(long save, long xid) {}

  /** An instance's changes in such a table. Their seqvals follow the given one. */
  record SavedRows(Route route, long save, long seqval) {}

  /** Places in the log: see {@code cdc_internal.note_heartbeat}. */
  record Heartbeat(long began, long lastChange) {}

  /** An event with the LSN of its transaction. */
  record Dated<T>(T event, Lsn lsn) {}

  /** What the open transaction has done to an instance, in whichever shapes that had. */
  private static final class Counts {
    private final int instance;
    private long inserts;
    private long updates;
    private long deletes;

    private Counts(int instance) {
      this.instance = instance;
    }
  }

  /** One route's rows. */
  static final class Rows {
    final Route route;
    final CopyBuffer buffer;
    private final Counts counts;
    private boolean isOpen;

    private Rows(Route route, CopyBuffer buffer, Counts counts) {
      this.route = route;
      this.counts = counts;
      this.buffer = buffer;
    }
  }

  private final Spool spool = new Spool();
  final CopyFormat format;
  final Tally tally = new Tally();
  final List<Commit> commits = new ArrayList<>();
  private long commitBytes;
  final CopyBuffer transactions = new CopyBuffer(spool);
  final Doubts doubts = new Doubts();
  final List<Dated<Adoption>> adoptions = new ArrayList<>();
  final List<Dated<Break>> breaks = new ArrayList<>();
  final List<Dated<Loss>> losses = new ArrayList<>();
  final List<Dated<Entry>> entries = new ArrayList<>();
  final List<Dated<Passed>> saves = new ArrayList<>();
  final List<Dated<SavedRows>> savedRows = new ArrayList<>();
  private long savedBytes;
  private final Map<Route, Rows> rows = new LinkedHashMap<>();

  /** The rows that it adds to the monitoring view: see {@link Scans}. */
  List<Tally> scans = List.of();

  /** Its last heartbeat, if it has any. Someone is probably waiting for that. */
  @Nullable Heartbeat heartbeat;

  private final Map<Integer, Counts> counts = new HashMap<>();
  private final List<Rows> openRows = new ArrayList<>();
  private final List<Counts> openCounts = new ArrayList<>();

  /** The open transaction's events, each with the list that it joins once it has an LSN. */
  private final Map<Object, Consumer<Lsn>> openEvents = new LinkedHashMap<>();

  Batch(CopyFormat format) {
    this.format = format;
  }

  /** Counts a change, and returns the buffer for its rows. */
  CopyBuffer rowsOf(Route route, int inserts, int updates, int deletes) {
    var found = rows.get(route);
    if (found == null) {
      found =
          new Rows(
              route, new CopyBuffer(spool), counts.computeIfAbsent(route.instance, Counts::new));
      rows.put(route, found);
    }
    if (!found.isOpen) {
      found.isOpen = true;
      openRows.add(found);
    }
    count(found.counts, inserts, updates, deletes);
    return found.buffer;
  }

  private void count(Counts counted, long inserts, long updates, long deletes) {
    if (counted.inserts + counted.updates + counted.deletes == 0) {
      openCounts.add(counted);
    }
    counted.inserts += inserts;
    counted.updates += updates;
    counted.deletes += deletes;
  }

  void addSave(long save, long xid) {
    savedBytes += BYTES_PER_SAVE;
    open(new Passed(save, xid), saves);
  }

  void addSavedRows(Route route, long save, long seqval, Save.Share share) {
    savedBytes += BYTES_PER_SAVED_ROW * (share.updates() + share.deletes());
    count(
        counts.computeIfAbsent(route.instance, Counts::new),
        share.inserts(),
        share.updates(),
        share.deletes());
    open(new SavedRows(route, save, seqval), savedRows);
  }

  void addAdoption(Route route, int version, long seqval) {
    boolean followsRows = openCounts.contains(counts.get(route.instance));
    open(new Adoption(route, version, seqval, followsRows), adoptions);
  }

  void addBreak(Route route, String kind, String reason) {
    open(new Break(route.instance, kind, reason), breaks);
  }

  void addUnseenDdl(Route route) {
    addBreak(route, "unseen", "the table was altered while Hindsight's event triggers were off");
  }

  void addLoss(Route route, String sqlState) {
    open(new Loss(route.instance, sqlState), losses);
  }

  void addEntry(String kind, long id, long xid) {
    open(new Entry(kind, id, xid), entries);
  }

  private <T> void open(T event, List<Dated<T>> list) {
    openEvents.putIfAbsent(event, lsn -> list.add(new Dated<>(event, lsn)));
  }

  boolean openTransactionHasEffect() {
    return !openRows.isEmpty() || !openEvents.isEmpty();
  }

  /** Ends the open transaction, and gives it a row of its own: a marker if it changed no rows. */
  void commit(Commit commit) {
    commits.add(commit);
    commitBytes += commit.size();
    tally.countCommit(commit.lsn(), commit.firstChange(), commit.changeRows());
    if (!openRows.isEmpty()) {
      var stamp = format.encode(commit.lsn());
      for (var open : openRows) {
        open.buffer.stamp(stamp);
        open.isOpen = false;
      }
      openRows.clear();
    }
    if (!openEvents.isEmpty()) {
      openEvents.values().forEach(event -> event.accept(commit.lsn()));
      openEvents.clear();
    }
  }

  /** Leaves only whole transactions. The batch can then be stored, but not added to. */
  void dropOpenTransaction() {
    for (var open : openRows) {
      if (!open.buffer.dropUnstamped()) {
        rows.remove(open.route);
      }
    }
  }

  /** What the open transaction has done, as {@link Commit#counts}. Counting then starts anew. */
  long[] takeCounts() {
    var taken = new long[4 * openCounts.size()];
    int at = 0;
    for (var open : openCounts) {
      taken[at++] = open.instance;
      taken[at++] = open.inserts;
      taken[at++] = open.updates;
      taken[at++] = open.deletes;
      open.inserts = 0;
      open.updates = 0;
      open.deletes = 0;
    }
    openCounts.clear();
    return taken;
  }

  /** Gives a commit its time. Each gets one, in their order, before the batch is stored. */
  void date(Commit commit, long time) {
    commit.writeTo(transactions, time);
    tally.date(commit.lsn(), time);
  }

  Collection<Rows> rows() {
    return rows.values();
  }

  /** Whether it changes no shape, so that its rows and the next batch's can go in side by side. */
  boolean hasOnlyRows() {
    return adoptions.isEmpty() && entries.isEmpty() && saves.isEmpty();
  }

  /** Whether it has changes of rows and nothing else, and nobody is known to wait for it. */
  boolean isOrdinary() {
    return tally.transactions() > 0 && hasOnlyRows() && heartbeat == null;
  }

  boolean isFull(int maxTransactions) {
    return spool.size() + commitBytes + savedBytes >= FULL_BYTES
        || tally.transactions() >= maxTransactions;
  }

  @Override
  public void close() {
    spool.close();
  }
}
