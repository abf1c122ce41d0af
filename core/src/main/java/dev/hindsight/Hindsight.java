package dev.hindsight;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Enabling;
import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.catalog.Rules;
import dev.hindsight.catalog.SchemaRule;
import dev.hindsight.catalog.Status;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.Change;
import dev.hindsight.feed.Position;
import dev.hindsight.feed.Row;
import dev.hindsight.feed.Subscription;
import dev.hindsight.history.AppliedUndo;
import dev.hindsight.history.DoubtException;
import dev.hindsight.history.Erasure;
import dev.hindsight.history.ForgetRequest;
import dev.hindsight.history.Log;
import dev.hindsight.history.LogFilter;
import dev.hindsight.history.Moment;
import dev.hindsight.history.RowHistory;
import dev.hindsight.history.RowSearch;
import dev.hindsight.undo.Adviser;
import dev.hindsight.undo.ConflictException;
import dev.hindsight.undo.Outcome;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Receipt;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Undo;
import dev.hindsight.undo.report.WholePlan;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * One database's change data capture, for programs.
 *
 * <p>Any thread may use it. Each call takes a connection and gives it back, and a failure is a
 * {@link HindsightException}. Tables are named as in SQL.
 */
public final class Hindsight implements AutoCloseable {
  private final Database database;
  private final Calls calls;
  private final HistoryCalls history;
  private final BackgroundJobs jobs;

  /** Those that keep a connection at present. */
  private final Set<Subscription> subscriptions = ConcurrentHashMap.newKeySet();

  private Hindsight(Database database, Calls.@Nullable Caller caller) {
    this.database = database;
    calls = new Calls(database, caller);
    history = new HistoryCalls(database, calls);
    jobs = new BackgroundJobs(database);
  }

  /** Does not connect yet. Capturing needs pgjdbc's own data source, and the rest takes any. */
  public static Hindsight open(DataSource source) {
    return new Hindsight(Database.of(source), null);
  }

  /** With a pool for the calls, and the server's own URL for capture. */
  public static Hindsight open(DataSource source, String directUrl) {
    return new Hindsight(Database.of(directUrl).through(source), null);
  }

  /** Takes a {@code postgresql://} or JDBC URL. */
  public static Hindsight open(String url) {
    return new Hindsight(Database.of(url), null);
  }

  /**
   * For one thread of a front end. All calls use its session, which hears the warnings and stays
   * open. Closing this, from any thread, ends a wait for capture.
   *
   * @param stages is told of each stage of an undo as it starts
   * @param waits is told, on any thread, what has been holding capture up
   */
  @Internal
  public static Hindsight on(
      Database database, Session session, Consumer<String> stages, Consumer<String> waits) {
    return new Hindsight(
        database, new Calls.Caller(session, new CaptureJob(database, waits), stages));
  }

  /** Adds Hindsight's SQL or updates it. It can be repeated. */
  public void install() {
    calls.with(Installation::install);
  }

  /**
   * Starts capturing these tables, if any. It installs and creates the slot first if need be. It
   * can be repeated.
   */
  public void enable(String... tables) {
    enable(List.of(tables), List.of(), List.of(), false, new Enabling.Listener() {});
  }

  /**
   * Starts capturing the table with a unique index as its key. If it is captured with another key,
   * that changes, which is a break.
   *
   * @param key the index's name, or its columns with commas between
   */
  public void enableWithKey(String table, String key) {
    enable(List.of(table), List.of(), List.of(), false, key, new Enabling.Listener() {});
  }

  /**
   * Starts capturing the schema's tables, and from then on each table that is created in it or
   * moved into it. Called again, it changes the rule. Tables that cannot be captured are logged and
   * skipped.
   */
  public void enableSchema(SchemaRule rule) {
    calls.run(
        session ->
            new Enabling(
                    session,
                    new Enabling.Listener() {
                      @Override
                      public void skipped(String reason) {
                        session.warn(reason + "; skipped");
                      }
                    },
                    false,
                    null)
                .enable(List.of(), List.of(rule), List.of()));
  }

  /** The rules that stand, if the role may administer capture. */
  public List<SchemaRule> schemaRules() {
    return calls.with(Rules::all);
  }

  /**
   * Ends the schema's rule. Unless {@code keepTables}, it also stops capturing the schema's tables
   * and discards their history.
   */
  public void disableSchema(String schema, boolean keepTables) {
    calls.run(session -> Rules.end(session, schema, keepTables));
  }

  /**
   * Sets how long a captured table's history is kept, whatever the others keep. If that is shorter
   * than before, cleanup discards the older history for good.
   *
   * @param retention null for that of the schema's rule, or else the database's
   */
  public void setRetention(String table, @Nullable Duration retention) {
    calls.run(
        session -> {
          Installation.require(session);
          var name = Table.parse(session, table);
          session.execute(
              "call cdc.set_retention(?, ?, ?::interval)",
              name.schema(),
              name.name(),
              Objects.toString(retention, null));
        });
  }

  /**
   * The same for a schema that has a rule: for each of its tables, now or later, that has no
   * retention of its own.
   *
   * @param retention null for the database's
   */
  public void setSchemaRetention(String schema, @Nullable Duration retention) {
    calls.run(
        session -> {
          Installation.require(session);
          session.execute(
              "call cdc.set_schema_retention(?, ?::interval)",
              schema,
              Objects.toString(retention, null));
        });
  }

  /** Each table keeps or finds its own key. */
  @Internal
  public void enable(
      List<String> tables,
      List<SchemaRule> rules,
      List<String> excludedColumns,
      boolean recordsUsers,
      Enabling.Listener listener) {
    enable(tables, rules, excludedColumns, recordsUsers, null, listener);
  }

  /** With all that {@link Enabling} offers. */
  @Internal
  public void enable(
      List<String> tables,
      List<SchemaRule> rules,
      List<String> excludedColumns,
      boolean recordsUsers,
      @Nullable String key,
      Enabling.Listener listener) {
    calls.run(
        session ->
            new Enabling(session, listener, recordsUsers, key)
                .enable(tables, rules, excludedColumns));
  }

  /** Whether capture is running, and how far behind it is. Empty if the database is not enabled. */
  public Optional<Status> status() {
    return calls.with(Status::of);
  }

  /**
   * Whether a table of this name exists, is captured, and has a history that the role may know of.
   */
  public boolean isCaptured(String table) {
    return calls.with(
        session -> {
          Installation.require(session);
          var name = Table.parse(session, table);
          return session.test(
              "select exists (select from cdc_internal.visible_instances where source = cdc_internal.find_table(?, ?))",
              name.schema(),
              name.name());
        });
  }

  /**
   * Runs the capture and cleanup jobs on threads of their own, until this is closed. Several
   * processes may do so: one captures, and the others stand by.
   *
   * @return completes when they end, and with the cause if capture cannot go on
   */
  public CompletableFuture<Void> startCapture() {
    return jobs.start();
  }

  /**
   * Returns once everything committed before the call is captured. If no job runs, it captures.
   *
   * @return the newest captured commit
   */
  public Moment.Commit awaitCapture() {
    catchUp();
    return new Moment.Commit(calls.with(session -> Position.latest(session).lsn()));
  }

  /**
   * Reads a moment as the commands do: an LSN, a span such as {@code 10m ago}, or a timestamp. Text
   * that is ambiguous or unreadable fails with SQLSTATE 22023.
   *
   * @param clock gives the present, and the zone of a timestamp that names none
   */
  public Moment moment(String text, Clock clock) {
    return calls.with(session -> Moment.parse(session, text, clock));
  }

  /** As {@link #awaitCapture}, also where there is no commit to return. */
  @Internal
  public void catchUp() {
    calls.run(this::catchUp);
  }

  /** The same, on a session that is open already. */
  @Internal
  public void catchUp(Session session) {
    calls.catchUp(session);
  }

  /**
   * Brings capture up to a moment, or with null to now, and says whether it could. If not it warns,
   * as what is stored is still worth reading.
   */
  @Internal
  public boolean tryToCatchUp(Session session, @Nullable Moment moment) {
    return calls.tryToCatchUp(session, moment);
  }

  /**
   * Lists transactions, newest first. It waits for capture first; if that cannot go on, it logs a
   * warning and lists what has been captured.
   */
  public List<Log.Entry> log(LogFilter filter) {
    return log(filter, Log::entries);
  }

  /** Lets the reader choose the form of the transactions. */
  @Internal
  public <T> T log(LogFilter filter, BiFunction<Log, Session, T> reader) {
    return history.log(filter, reader);
  }

  /**
   * What happened to one row, newest first, also under the keys that it had before and after. It
   * waits for capture as {@link #log} does, and logs a warning if the row may have changed unseen.
   *
   * @param key a value, as text, for each column of the table's key
   * @param limit how many of the newest changes are wanted
   */
  public List<RowHistory.Change> rowHistory(String table, Map<String, String> key, int limit) {
    if (limit < 1) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER, "the limit is " + limit, "Ask for at least one change.");
    }
    return readRow(table, null, row -> row.page(key, null, limit, Integer.MAX_VALUE).changes());
  }

  /** Lets the reader choose the row and the form. The name tells two instances of a table apart. */
  @Internal
  public <T> T readRow(String table, @Nullable String name, Function<RowHistory, T> reader) {
    return history.readRows(
        table, name, "the row", (session, one) -> reader.apply(new RowHistory(session, one)));
  }

  /**
   * Finds the rows of which any version meets a condition, deleted ones too, each with all of its
   * changes. It waits and warns as {@link #rowHistory} does.
   *
   * @param where the caller's own SQL condition
   * @param after null, or another page's {@code next}
   * @param limit how many rows are wanted
   */
  public RowSearch.Page findRows(String table, String where, @Nullable String after, int limit) {
    return searchRows(
        table,
        null,
        search -> search.page(where, after, limit, Integer.MAX_VALUE, Integer.MAX_VALUE));
  }

  /** Lets the reader choose the rows and the form. */
  @Internal
  public <T> T searchRows(String table, @Nullable String name, Function<RowSearch, T> reader) {
    return history.readRows(
        table, name, "rows", (session, one) -> reader.apply(new RowSearch(session, one)));
  }

  /**
   * Gives the reader each captured change after one moment, up to and including another, in order.
   * If the table was dropped, it logs a warning; if a new one has its name and the window lies
   * after the drop, it fails.
   *
   * @param from null for the start of history
   * @param to null for the newest captured commit
   * @return how many there were
   */
  public long changes(
      String table, @Nullable Moment from, @Nullable Moment to, Consumer<Change> reader) {
    return history.read(table, from, to, false, reader);
  }

  /** As {@link #changes}, with one change for each key: what they add up to. */
  public long netChanges(
      String table, @Nullable Moment from, @Nullable Moment to, Consumer<Change> reader) {
    return history.read(table, from, to, true, reader);
  }

  /** Follows a table as the consumer of this name, from where that last acknowledged. */
  public Subscription subscribe(String consumer, String table) {
    catchUp();
    var instance = calls.with(session -> HistoryCalls.instance(session, table, null));
    return new Subscription(database, consumer, instance, subscriptions);
  }

  /**
   * Gives the reader the table's rows as they were, and returns their number. It takes two
   * connections.
   */
  public long asOf(String table, Moment moment, Consumer<Row> reader) {
    var count = new AtomicLong();
    asOf(
        table, null, moment, null, (session, query) -> count.set(Row.each(session, query, reader)));
    return count.get();
  }

  /**
   * Gives the reader a query for the rows that met a condition, which holds during the call.
   *
   * @return the last commit that they include
   */
  @Internal
  public Lsn asOf(
      String table,
      @Nullable String name,
      Moment moment,
      @Nullable String where,
      BiConsumer<Session, String> reader) {
    return history.asOf(table, name, moment, where, reader);
  }

  /** What {@link #apply} would do now. It changes nothing. */
  public Plan preview(Request request) {
    return preview(request, query -> {});
  }

  /** Also gives the reader a query for all cells of the plan, which holds during the call. */
  @Internal
  public Plan preview(Request request, Consumer<String> reader) {
    return calls.with(
        session -> adviser(session).check(request, undo(session).preview(request, reader)));
  }

  /** Gives the reader a preview's plan, and all of which that has only the first few. */
  @Internal
  public <T> T readPlan(Request request, BiFunction<Plan, WholePlan, T> reader) {
    return calls.with(session -> undo(session).read(request, reader));
  }

  /**
   * Undoes, rewinds or redoes in one transaction, all or nothing. It may take two connections.
   *
   * @throws ConflictException if rows have changed since, and the request does not say what to do
   */
  public Outcome apply(Request request) {
    return calls.with(
        session -> adviser(session).checking(request, () -> undo(session).apply(request, null)));
  }

  /** The same, but only if the plan is still the previewed one. */
  public Outcome apply(Request request, Plan previewed) {
    return apply(request, previewed.hash());
  }

  /** The same, for a caller that has kept only the previewed plan's {@link Plan#hash}. */
  public Outcome apply(Request request, String hash) {
    return calls.with(
        session -> adviser(session).checking(request, () -> undo(session).apply(request, hash)));
  }

  /**
   * The same, unless the user has applied it under the receipt's key. Returns the one answer.
   *
   * @param request is not made for a repetition, as the undo may have dropped what it names
   */
  @Internal
  public String applyOnce(Supplier<Request> request, String hash, Receipt receipt) {
    return calls.with(
        session ->
            receipt.unlessIssued(session, () -> applyOnce(session, request.get(), hash, receipt)));
  }

  /** The newest undos, rewinds and redos that the role may know of, newest first. */
  public List<AppliedUndo> journal(int limit) {
    return calls.with(
        session -> {
          Installation.require(session);
          return AppliedUndo.before(session, Long.MAX_VALUE, limit);
        });
  }

  /** What {@link #forget} would erase now. It changes nothing. */
  public Erasure.Extent preview(ForgetRequest request) {
    return calls.with(session -> request.run(session, () -> catchUp(session), false));
  }

  /**
   * Erases rows from a table's history for good, and returns once they are gone. The table itself
   * is not touched. Consumers, sync's targets among them, learn of it when they next read.
   *
   * @throws DoubtException if it cannot tell which changes belong to those rows
   */
  public Erasure.Extent forget(ForgetRequest request) {
    return calls.with(session -> request.run(session, () -> catchUp(session), true));
  }

  /**
   * Closes its subscriptions, stops the jobs that it started, and waits for them. The data source
   * stays open.
   */
  @Override
  public void close() {
    subscriptions.forEach(Subscription::close);
    calls.close();
    jobs.close();
  }

  private Undo undo(Session session) {
    return new Undo(session, () -> catchUp(session), calls.stages());
  }

  private String applyOnce(Session session, Request request, String hash, Receipt receipt) {
    return adviser(session)
        .checking(request, () -> undo(session).applyOnce(request, hash, receipt));
  }

  private Adviser adviser(Session session) {
    return new Adviser(session, calls.stages());
  }
}
