package dev.hindsight.sync;

import static java.util.stream.Collectors.toSet;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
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
import dev.hindsight.history.SharedSnapshot;
import dev.hindsight.sync.TableChoice.Pick;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps tables in a target equal to their sources. A round commits its rows and its position
 * together, at one source commit for all its tables, so it can be ended at any point and run again.
 */
public final class Sync {
  private static final int ATTEMPTS = 5;
  private static final Duration LONGEST_REST = Duration.ofSeconds(30);
  private static final Duration REST_AFTER_FAILURE = Duration.ofSeconds(5);
  private static final Duration REST_WITHOUT_JOB = Duration.ofSeconds(1);
  private static final Pattern WRONG_REQUEST = Pattern.compile("22023|22985|42...|HS50[12]");
  private static final String RETRYING = "sync will try again: ";

  /**
   * What to copy, and how.
   *
   * @param tables written as in SQL; none for every captured table
   * @param mode null for the mode that each table has, and mirror for new ones
   * @param chosenSchema the schema for the target's tables, or empty for each source's own
   * @param reloads whether to load the tables anew, whatever their positions
   * @param excluded tables to leave out, written as in SQL
   * @param keepsGoing whether a table that fails stays at its position while the others go on
   * @param typing where it is left open, as each table has it, and the usual one for new tables
   */
  public record Options(
      List<String> tables,
      @Nullable Mode mode,
      String chosenSchema,
      boolean reloads,
      List<String> excluded,
      boolean keepsGoing,
      Typing typing) {
    public Options(List<String> tables, @Nullable Mode mode, String chosenSchema, boolean reloads) {
      this(tables, mode, chosenSchema, reloads, List.of(), false, Typing.OPEN);
    }
  }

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

  /** A table that a round left as it was. The cause's message names it. */
  public record Failure(String table, HindsightException cause) {}

  /**
   * A committed round.
   *
   * @param position that of the tables which have an outcome
   * @param failures the tables that are no longer captured, and if it keeps going those that failed
   */
  public record Result(Position position, List<Outcome> outcomes, List<Failure> failures) {}

  /** Rolls a round back, so that it can start over. */
  private static final class Restart extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private final Database database;
  private final Target target;
  private final Options options;
  private final Listener listener;
  private final Set<String> warnings = new HashSet<>();
  private final Setbacks setbacks = new Setbacks();

  /** The copies that have failed in every round so far, or null before the first. */
  private @Nullable Set<Pick.Key> neverSynced;

  /** How often a migration has spoilt the cut of this round. */
  private int spoiltCuts;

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
   * is over. It outlasts a busy target, and once a round has succeeded also lost connections and a
   * server's full disk.
   */
  public void follow(Duration pause, Consumer<Result> results) throws InterruptedException {
    follow(pause, LONGEST_REST, results);
  }

  /** Takes how long it rests if nothing wakes it, and all is well. */
  void follow(Duration pause, Duration longestRest, Consumer<Result> results)
      throws InterruptedException {
    boolean hasSucceeded = false;
    while (true) {
      try {
        var result = round(!hasSucceeded);
        if (!hasSucceeded) {
          requireWorthFollowing(result);
        }
        results.accept(result);
        hasSucceeded = true;
        warnings.removeIf(warning -> warning.startsWith(RETRYING));
        Thread.sleep(pause.toMillis());
        awaitChanges(result, longestRest);
      } catch (HindsightException e) {
        boolean isBusy = SqlState.isContention(e.sqlState()) || e.is(SqlState.BREAK);
        // A deferred constraint fails at the commit, as when it refers to a table that is behind.
        boolean mayPass = SqlState.isTransient(e.sqlState()) || e.sqlState().startsWith("23");
        if (!isBusy && !(hasSucceeded && mayPass)) {
          throw e;
        }
        warn(new Advice(RETRYING + e.getMessage(), e.remedy()));
        Thread.sleep(Math.max(1000, pause.toMillis()));
      }
    }
  }

  /** Without a job nothing would wake it, as only its own rounds capture. */
  private void awaitChanges(Result last, Duration longestRest) throws InterruptedException {
    try (var source = database.open()) {
      var longest = last.failures().isEmpty() ? longestRest : REST_AFTER_FAILURE;
      new Wakeup(source)
          .await(last.position().lsn(), CaptureJob.isRunning(source) ? longest : REST_WITHOUT_JOB);
    }
  }

  /** A first round in which nothing worked, for a wrong name or address, ends a follower. */
  private static void requireWorthFollowing(Result first) {
    if (first.outcomes().isEmpty()
        && !first.failures().isEmpty()
        && first.failures().stream()
            .allMatch(failure -> WRONG_REQUEST.matcher(failure.cause().sqlState()).matches())) {
      throw first.failures().get(0).cause();
    }
  }

  private Result round(boolean waits) {
    setbacks.beginRound();
    spoiltCuts = 0;
    while (true) {
      try (var source = database.open();
          var job = new CaptureJob(database)) {
        Installation.require(source);
        var result = attempt(source, job, waits || spoiltCuts > 0);
        var failed = new HashSet<>(setbacks.keys());
        if (neverSynced != null) {
          failed.retainAll(neverSynced);
        }
        neverSynced = failed;
        return result;
      } catch (Restart e) {
        listener.progress("Starting over");
      }
    }
  }

  private Result attempt(Session source, CaptureJob job, boolean waits) {
    if (!options.keepsGoing()) {
      Instance.of(source, options.tables());
    }
    var instances = Instance.all(source);
    if (instances.isEmpty()) {
      throw new HindsightException(
          SqlState.NOT_READY,
          "no table that you may read is captured",
          "First enable a table.",
          Remedy.ENABLE_TABLE);
    }
    try (var warehouse = target.open();
        var snapshot = new SharedSnapshot(source, database, job::catchUp)) {
      if (!warehouse.hasOwnTypes() && !options.typing().equals(Typing.OPEN)) {
        throw new HindsightException(
            SqlState.INVALID_PARAMETER,
            "a PostgreSQL target has the source's types",
            "Choose types only for DuckDB.");
      }
      // Catching up writes to the source, which a follower beside a running job need not do.
      if (waits
          || !CaptureJob.isRunning(source)
          || !SourceTable.of(source, instances).stream().allMatch(SourceTable::isStarted)) {
        listener.progress("Waiting for capture");
        job.catchUp();
      }
      var consumer = new NamedConsumer(source, consumerName(warehouse));
      var synced = new ArrayList<Instance>();
      var result =
          warehouse
              .session()
              .inTransaction(
                  () ->
                      fill(
                          new Round(source, snapshot, warehouse, options, listener),
                          instances,
                          consumer,
                          synced));
      listener.progress("Acknowledging");
      consumer.acknowledge(synced, result.position().lsn());
      return result;
    }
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
      Round round, List<Instance> instances, NamedConsumer consumer, List<Instance> synced) {
    var source = consumer.session();
    var copies = round.copies();
    var choice = new TableChoice(source, options, SourceTable.of(source, instances), copies);
    if (neverSynced == null) {
      choice.requireKnownExclusions();
    }
    choice.omissions().ifPresent(this::warn);
    var picks = setbacks.inOrder(choice.picks());
    // One that it may not read fails by itself.
    var readable = Set.copyOf(Instance.readable(source));
    picks.stream().map(Pick::instance).distinct().filter(readable::contains).forEach(synced::add);
    consumer.register(synced);
    var outcomes = new HashMap<Pick, Outcome>();
    try {
      picks.forEach(pick -> outcomes.put(pick, refresh(round, pick)));
    } catch (HindsightException | Restart e) {
      var loaded = copies.stream().map(Replica::instanceId).collect(toSet());
      release(consumer, synced.stream().filter(one -> !loaded.contains(one.id())).toList(), e);
      throw e;
    }
    var unneeded = choice.unneeded();
    if (!synced.isEmpty() && !unneeded.isEmpty()) {
      var held = consumer.instances();
      consumer.release(unneeded.stream().filter(one -> held.contains(one.name())).toList());
    }
    // Of an instance's copies, the one that is behind decides what cleanup has to keep.
    choice.picks().stream()
        .filter(pick -> !outcomes.containsKey(pick))
        .forEach(pick -> synced.remove(pick.instance()));
    listener.progress("Committing");
    return new Result(
        round.finish(),
        choice.picks().stream().flatMap(pick -> Stream.ofNullable(outcomes.get(pick))).toList(),
        Stream.concat(choice.failures().stream(), setbacks.among(choice.picks())).toList());
  }

  private Outcome refresh(Round round, Pick pick) {
    long start = System.nanoTime();
    try {
      var outcome =
          round.refresh(
              pick, options.reloads() && (neverSynced == null || neverSynced.contains(pick.key())));
      setbacks.pass(pick);
      return outcome;
    } catch (HindsightException e) {
      // A migration spoils the cut, and the next one is past it.
      if (e.is(SqlState.BREAK) && ++spoiltCuts < ATTEMPTS) {
        throw new Restart();
      }
      boolean isOutage = SqlState.isTransient(e.sqlState()) && !SqlState.isContention(e.sqlState());
      if (isOutage || !options.keepsGoing()) {
        throw e;
      }
      setbacks.fail(pick, new Failure(pick.instance().source(), e), start);
      throw new Restart();
    }
  }

  /** Cleanup need not wait for a table that never reached the target. */
  private void release(NamedConsumer consumer, List<Instance> unloaded, Exception cause) {
    try (var session = database.open()) {
      new NamedConsumer(session, consumer.name()).release(unloaded);
    } catch (HindsightException e) {
      cause.addSuppressed(e);
    }
  }

  private void warn(Advice warning) {
    if (warnings.add(warning.text())) {
      listener.warning(warning);
    }
  }
}
