package dev.hindsight.undo;

import dev.hindsight.catalog.Installation;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.apply.Applier;
import dev.hindsight.undo.apply.JournalWriter;
import dev.hindsight.undo.apply.Writer;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.Planner;
import dev.hindsight.undo.report.Caveats;
import dev.hindsight.undo.report.Listing;
import dev.hindsight.undo.report.Report;
import dev.hindsight.undo.report.WholePlan;
import dev.hindsight.undo.schema.StalePlan;
import dev.hindsight.undo.select.CommitRange;
import dev.hindsight.undo.structure.Structure;
import dev.hindsight.undo.workspace.Workspace;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;

/**
 * Reverses committed changes, with the session's own rights, while the application goes on.
 *
 * <p>Applying is one transaction, and all or nothing. It writes only the cells that the selected
 * changes touched, and only if they hold what history says, so no one else's write is lost. Rows
 * stay in the database's temporary tables, and never pass through this process.
 */
public final class Undo {
  private static final int ATTEMPTS = 6;

  /** Failures that a concurrent writer can cause, and a new plan avoids or explains. */
  private static final Pattern RACE = Pattern.compile("23505|23503|23001");

  private static final Pattern LOCK = Pattern.compile("55P03|40P01");

  /**
   * The lock timeout is below the default deadlock timeout, so that it is the undo that gives way.
   * The idle timeout frees the locks if this process hangs.
   */
  private static final String SETTINGS =
      """
      set transaction isolation level read committed;
      set local jit = off;
      set local default_statistics_target = 10;
      set local idle_in_transaction_session_timeout = '1min';
      select set_config('lock_timeout', '750ms', true) where current_setting('lock_timeout') = '0';
      select set_config('work_mem', '96MB', true) where pg_size_bytes(current_setting('work_mem')) < 96 * 1024 * 1024
      """;

  private final Session session;
  private final Runnable catchUp;
  private final Consumer<String> progress;

  /**
   * Takes a session in autocommit.
   *
   * @param catchUp returns once everything committed before the call is captured
   * @param progress is told in words of each stage as it starts
   */
  public Undo(Session session, Runnable catchUp, Consumer<String> progress) {
    this.session = session;
    this.catchUp = catchUp;
    this.progress = progress;
  }

  /** What {@link #apply} would do now. It changes nothing and locks no row. */
  public Plan preview(Request request) {
    return preview(request, query -> {});
  }

  /** Also gives the reader a query for all cells of the plan, which holds only during the call. */
  public Plan preview(Request request, Consumer<String> reader) {
    return drafting(
        request,
        (workspace, draft, report) -> {
          var plan = report.plan(true);
          var cells = report.whole().rows().query(Listing.Choice.ALL);
          // A reader may make the transaction read only.
          workspace.lend(cells, reader);
          if (!plan.isBlocked()) {
            Applier.rehearse(workspace, draft);
          }
          return plan;
        });
  }

  /** Gives the reader what a preview would, and all of that plan, which holds during the call. */
  public <T> T read(Request request, BiFunction<Plan, WholePlan, T> reader) {
    return drafting(
        request, (workspace, draft, report) -> reader.apply(report.plan(true), report.whole()));
  }

  private interface DraftReader<T> {
    T read(Workspace workspace, Draft draft, Report report);
  }

  private <T> T drafting(Request request, DraftReader<T> reader) {
    return attempt(
        request,
        (workspace, range, isContested) ->
            workspace.rehearse(() -> drafting(request, reader, workspace, range)));
  }

  private <T> T drafting(
      Request request, DraftReader<T> reader, Workspace workspace, CommitRange range) {
    var structure = Structure.prepare(workspace, request, range, false, catchUp);
    var draft =
        new Planner(workspace, request, range, structure, structure::check, false, progress).plan();
    var result = reader.read(workspace, draft, new Report(session, request, draft, structure));
    draft.requireHistory();
    return result;
  }

  /**
   * Makes the plan and applies it.
   *
   * @param hash a preview's, to apply that plan and no other; or null for whatever it is now
   * @throws ConflictException if conflicts block it
   * @throws HindsightException if it cannot be done exactly; nothing has then been changed
   */
  public Outcome apply(Request request, @Nullable String hash) {
    return attempt(
        request,
        (workspace, range, isContested) -> apply(request, hash, workspace, range, isContested));
  }

  /** The same, unless the user has applied it under the receipt's key. Returns the one answer. */
  public String applyOnce(Request request, String hash, Receipt receipt) {
    return attempt(
        request,
        (workspace, range, isContested) ->
            receipt.issue(session, () -> apply(request, hash, workspace, range, isContested)));
  }

  /** If there turns out to be nothing to do, whatever was done to prepare is given up. */
  private Outcome apply(
      Request request,
      @Nullable String hash,
      Workspace workspace,
      CommitRange range,
      boolean isContested) {
    return workspace.tentatively(
        () -> write(request, hash, workspace, range, isContested),
        outcome -> outcome.undoId() != null);
  }

  private Outcome write(
      Request request,
      @Nullable String hash,
      Workspace workspace,
      CommitRange range,
      boolean isContested) {
    var structure = Structure.prepare(workspace, request, range, true, catchUp);
    var planner =
        new Planner(workspace, request, range, structure, structure::check, true, progress);
    var draft = planner.plan();
    if (isContested && !draft.conflicts().blocks(request.onConflict())) {
      // Writers that keep getting in first have to wait for once.
      draft.plan().all().forEach(planned -> Writer.lock(planned, "true", null));
      catchUp.run();
      draft = planner.plan();
    }
    var plan = unblocked(request, draft, structure, hash != null, false);
    if (hash != null && !hash.strip().equalsIgnoreCase(plan.hash())) {
      throw new HindsightException(
          SqlState.PLAN_CHANGED,
          "the plan is no longer the one that was previewed as " + hash,
          "Nothing was changed. Preview it again.");
    }
    var applier = new Applier(workspace, draft, request.onConflict(), isContested, progress);
    while (!plan.isEmpty()) {
      var result = applier.apply().orElse(null);
      if (result != null) {
        structure.finish();
        return new Outcome(
            new JournalWriter(session, request, draft, plan)
                .record(structure.instances(), result.stamps()),
            plan,
            result.rewrites(),
            new Caveats(draft).lostColumns());
      }
      // What triggers showed may shrink a previewed plan, but never widen it.
      if (hash == null && planner.takeIn(draft)) {
        draft = planner.plan();
        applier = new Applier(workspace, draft, request.onConflict(), isContested, progress);
      }
      draft.recheck().run();
      plan = unblocked(request, draft, structure, hash != null, true);
    }
    return new Outcome(null, plan, List.of(), List.of());
  }

  private Plan unblocked(
      Request request, Draft draft, Structure structure, boolean wantsHash, boolean isTried) {
    var plan = new Report(session, request, draft, structure).plan(wantsHash);
    if (!plan.missingGrants().isEmpty()) {
      throw plan.lackOfRights();
    }
    if (plan.isBlocked()) {
      throw new ConflictException(plan, isTried);
    }
    return plan;
  }

  private interface Attempt<T> {
    T run(Workspace workspace, CommitRange range, boolean isContested);
  }

  private <T> T attempt(Request request, Attempt<T> work) {
    Installation.require(session);
    if (!session.jdbc(connection -> connection.getAutoCommit())) {
      throw new HindsightException(
          "25001",
          "an undo needs a transaction of its own",
          "Commit first, and turn autocommit on.");
    }
    CommitRange range = null;
    int races = 0;
    for (int attempt = 1; ; attempt++) {
      progress.accept("Waiting for capture");
      catchUp.run();
      var settled = range == null ? CommitRange.of(session, request.selection()) : range;
      range = settled;
      boolean isContested = races > 0;
      try {
        return session.inTransaction(
            () -> {
              session.script(SETTINGS + ";" + OutputSettings.EXACT.forTransaction());
              return work.run(new Workspace(session), settled, isContested);
            });
      } catch (HindsightException e) {
        boolean isRace =
            e instanceof StalePlan || (RACE.matcher(e.sqlState()).matches() && races < 2);
        if (attempt == ATTEMPTS || !(isRace || LOCK.matcher(e.sqlState()).matches())) {
          throw explain(e);
        }
        races += isRace ? 1 : 0;
        progress.accept("Another transaction got in the way; trying again");
        LockSupport.parkNanos(Duration.ofMillis(20L * attempt).toNanos());
      }
    }
  }

  private static HindsightException explain(HindsightException failure) {
    var state = failure.sqlState();
    // One with a hint is Hindsight's own, and names the session.
    if (LOCK.matcher(state).matches() && failure.hint() == null) {
      return new HindsightException(
          SqlState.LOCK_NOT_AVAILABLE,
          "another transaction keeps rows or tables locked that the undo needs",
          "Nothing was changed. Try again when it has ended; pg_stat_activity lists open transactions.",
          failure);
    }
    if (state.equals("27000")) {
      return new HindsightException(
          SqlState.NOT_UNDOABLE,
          "a BEFORE trigger changes or removes rows that the same statement of the undo has to write",
          "Nothing was changed. Disable the trigger for the time being, or undo those rows first.",
          Remedy.FILTER_ROWS,
          failure);
    }
    if (state.startsWith("08") || state.startsWith("57P")) {
      return new HindsightException(
          state,
          failure.problem(),
          "An undo is all or nothing: cdc.undos lists it if it was applied.",
          Remedy.LIST_TRANSACTIONS,
          failure);
    }
    if (failure.getCause() instanceof PSQLException cause
        && cause.getServerErrorMessage() != null
        && state.matches("(23|42501|P0).*")) {
      // The detail names the row, and the server leaves out of it what the role may not read.
      var detail = cause.getServerErrorMessage().getDetail();
      return new HindsightException(
          state,
          failure.problem()
              + (detail == null || state.equals(SqlState.INSUFFICIENT_PRIVILEGE)
                  ? ""
                  : ". " + detail),
          failure.hint() != null
              ? failure.hint()
              : state.equals(SqlState.INSUFFICIENT_PRIVILEGE)
                  ? "Nothing was changed. An undo needs TEMPORARY on the database, and the rights to make its writes and to lock rows for update."
                  : "Nothing was changed.",
          failure);
    }
    return failure;
  }
}
