package dev.hindsight.sync;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Advice;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.NamedConsumer;
import dev.hindsight.feed.Position;
import dev.hindsight.feed.SourceTable;
import dev.hindsight.feed.Wakeup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps tables in a target equal to their sources. A round commits its rows and its position
 * together, at one source commit for all its tables, so it can be ended at any point and run again.
 */
public final class Sync {
  private static final int ATTEMPTS = 5;
  private static final Duration LONGEST_REST = Duration.ofSeconds(30);
  private static final Duration REST_WITHOUT_JOB = Duration.ofSeconds(1);
  private static final String RETRYING = "sync will try again: ";

  /**
   * What to copy, and how.
   *
   * @param tables written as in SQL; none for every captured table
   * @param mode null for the mode that each table has, and mirror for new ones
   * @param chosenSchema the schema for the target's tables, or empty for each source's own
   * @param reloads whether to load the tables anew, whatever their positions
   */
  public record Options(
      List<String> tables, @Nullable Mode mode, String chosenSchema, boolean reloads) {}

  /** Hears what a sync is doing. */
  public interface Listener {
    default void progress(String stage) {}

    default void warning(Advice warning) {}
  }

  /** How a table was brought up to date. */
  public enum Action {
    LOADED,
    REFRESHED,
    RELOADED
  }

  /**
   * What a round did to one table.
   *
   * @param reason why it was reloaded, or else empty
   */
  public record Outcome(String table, Action action, long rows, String reason) {}

  /** A committed round. */
  public record Result(Position position, List<Outcome> outcomes) {}

  private final Database database;
  private final Target target;
  private final Listener listener;
  private final Set<String> warnings = new HashSet<>();
  private Options options;

  public Sync(Database database, Target target, Options options, Listener listener) {
    this.database = database;
    this.target = target;
    this.options = options;
    this.listener = listener;
  }

  /**
   * Brings the target up to everything that committed before the call, and lets go of it.
   *
   * @throws HindsightException with the target's tables and positions as they were
   */
  public Result once() {
    return round(true);
  }

  /**
   * Runs rounds until it is interrupted, each as soon as something has been captured and the pause
   * is over. It outlasts a busy target, and once a round has succeeded also lost connections and a server's full disk.
   */
  public void follow(Duration pause, Consumer<Result> results) throws InterruptedException {
    boolean hasSucceeded = false;
    while (true) {
      try {
        var result = round(!hasSucceeded);
        results.accept(result);
        hasSucceeded = true;
        warnings.removeIf(warning -> warning.startsWith(RETRYING));
        Thread.sleep(pause.toMillis());
        awaitChanges(result.position());
      } catch (HindsightException e) {
        boolean isBusy = SqlState.isContention(e.sqlState()) || e.is(SqlState.BREAK);
        if (!isBusy && !(hasSucceeded && SqlState.isTransient(e.sqlState()))) {
          throw e;
        }
        warn(new Advice(RETRYING + e.getMessage(), e.remedy()));
        Thread.sleep(Math.max(1000, pause.toMillis()));
      }
    }
  }

  /** Without a job nothing would wake it, as only its own rounds capture. */
  private void awaitChanges(Position position) throws InterruptedException {
    try (var source = database.open()) {
      var longest = CaptureJob.isRunning(source) ? LONGEST_REST : REST_WITHOUT_JOB;
      new Wakeup(source).await(position.lsn(), longest);
    }
  }

  /** A migration during a round spoils its cut, and the next one is past it. */
  private Result round(boolean waits) {
    for (int attempt = 1; ; attempt++) {
      try (var source = database.open();
          var job = new CaptureJob(database)) {
        Installation.require(source);
        var result = attempt(source, job, waits || attempt > 1);
        options = new Options(options.tables(), options.mode(), options.chosenSchema(), false);
        return result;
      } catch (HindsightException e) {
        if (!e.is(SqlState.BREAK) || attempt == ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  private Result attempt(Session source, CaptureJob job, boolean waits) {
    var sources = sources(source, options.tables());
    try (var warehouse = target.open()) {
      // Catching up writes to the source, which a follower beside a running job need not do.
      if (waits
          || !CaptureJob.isRunning(source)
          || !sources.stream().allMatch(SourceTable::isStarted)) {
        listener.progress("Waiting for capture");
        job.catchUp();
      }
      var consumer = new NamedConsumer(source, consumerName(warehouse));
      var synced = new ArrayList<Instance>();
      var result =
          warehouse
              .session()
              .inTransaction(() -> fill(source, job, warehouse, sources, consumer, synced));
      listener.progress("Acknowledging");
      consumer.acknowledge(synced, result.position().lsn());
      return result;
    }
  }

  /** The instances of the tables, or with none of all tables, oldest first. */
  static List<SourceTable> sources(Session session, List<String> tables) {
    var instances = tables.isEmpty() ? Instance.all(session) : Instance.of(session, tables);
    if (instances.isEmpty()) {
      throw new HindsightException(
          SqlState.NOT_READY,
          "no table that you may read is captured",
          "First enable a table.",
          Remedy.ENABLE_TABLE);
    }
    return instances.stream().flatMap(one -> SourceTable.of(session, one).stream()).toList();
  }

  /** It is committed first, so that a first load that is killed leaves no second consumer. */
  private String consumerName(Warehouse warehouse) {
    var id =
        warehouse
            .session()
            .inTransaction(
                () -> {
                  warehouse.begin();
                  return new Ledger(warehouse).identify();
                });
    var schema = options.chosenSchema();
    return "sync-%s-%s%s".formatted(target.shortName(), id, schema.isEmpty() ? "" : "-" + schema);
  }

  private Result fill(
      Session source,
      CaptureJob job,
      Warehouse warehouse,
      List<SourceTable> sources,
      NamedConsumer consumer,
      List<Instance> synced) {
    var round = new Round(source, warehouse, options, listener);
    Map<Integer, Replica> known = new HashMap<>();
    round.known().forEach(replica -> known.put(replica.instanceId(), replica));
    var chosen = choose(sources, known);
    chosen.forEach(table -> synced.add(table.instance()));
    consumer.register(synced);
    var outcomes = new ArrayList<Outcome>();
    try {
      for (var table : chosen) {
        outcomes.add(
            round.refresh(
                table,
                known.get(table.instance().id()),
                instance -> new SourceReader(source, database, instance, job::catchUp)));
      }
    } catch (HindsightException e) {
      release(consumer, synced.stream().filter(one -> !known.containsKey(one.id())).toList(), e);
      throw e;
    }
    listener.progress("Committing");
    return new Result(round.cut(), outcomes);
  }

  /** Cleanup need not wait for a table that never reached the target. */
  private void release(NamedConsumer consumer, List<Instance> unloaded, Exception cause) {
    try (var session = database.open()) {
      new NamedConsumer(session, consumer.name()).release(unloaded);
    } catch (HindsightException e) {
      cause.addSuppressed(e);
    }
  }

  /** Of a table's two instances, the one that the target already follows, or else the newer. */
  private List<SourceTable> choose(List<SourceTable> sources, Map<Integer, Replica> known) {
    Map<Table, SourceTable> chosen = new LinkedHashMap<>();
    for (var next : sources) {
      if (next.isDropped()) {
        warn(next.instance().source() + " was dropped, so the target is left as it was for it");
      } else {
        chosen.merge(
            next.name(),
            next,
            (old, newer) -> known.containsKey(old.instance().id()) ? old : newer);
      }
    }
    for (var replica : known.values()) {
      if (options.tables().isEmpty()
          && sources.stream().noneMatch(one -> one.instance().id() == replica.instanceId())
          && chosen.keySet().stream().noneMatch(one -> one.name().equals(replica.table().name()))) {
        warn(replica.title() + " is not refreshed: its source is no longer captured or readable");
      }
    }
    return List.copyOf(chosen.values());
  }

  private void warn(String warning) {
    warn(new Advice(warning, null));
  }

  private void warn(Advice warning) {
    if (warnings.add(warning.text())) {
      listener.warning(warning);
    }
  }
}
