package dev.hindsight.undo.workspace;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** The temporary tables of one transaction, in which all of an undo's rows stay. */
public final class Workspace {
  /** A temporary table, and how many rows it began with. */
  public record Table(String name, long rows) {
    @Override
    public String toString() {
      return name;
    }
  }

  /** The settings under which capture wrote the values that history has as text. */
  private static final String AS_CAPTURED =
      "('intervalstyle', 'postgres'), ('xmloption', 'content'), ('array_nulls', 'on')";

  private static final String NO_LOOPS = "('enable_nestloop', 'off')";
  private static final String NO_SORTS = "('enable_sort', 'off')";

  public final Session session;
  private final List<Runnable> putOff = new ArrayList<>();
  private int tables;
  private int savepoints;

  public Workspace(Session session) {
    this.session = session;
  }

  public String newName() {
    return "pg_temp.hindsight_undo_" + ++tables;
  }

  public Table create(String query) {
    var name = newName();
    return new Table(
        name, session.update("create temporary table " + name + " on commit drop as " + query));
  }

  /** As {@link #create}, for a table whose size decides how it is best joined. */
  public Table createAnalyzed(String query) {
    var table = create(query);
    session.script("analyze " + table);
    return table;
  }

  public boolean exists(String query) {
    // A count is planned for all rows. EXISTS would bet on an early match, and there is usually
    // none.
    return session.number("select count(*) from (" + query + ") found") > 0;
  }

  /** Keeps the work if its result passes. Otherwise its writes, tables and locks are given up. */
  public <T> T tentatively(Supplier<T> work, Predicate<T> isWorthKeeping) {
    putOff.forEach(Runnable::run);
    putOff.clear();
    return inSavepoint(
        work,
        result -> {
          boolean isKept = isWorthKeeping.test(result);
          if (!isKept) {
            putOff.clear();
          }
          return isKept;
        });
  }

  /**
   * Takes work that fills a table on demand. If that happened in a later savepoint, a rollback
   * would take the table from under its users, so it is done before the next one.
   */
  public void beforeSavepoint(Runnable fill) {
    putOff.add(fill);
  }

  /** Whether the query has no row, and does not fail with one of these SQLSTATEs. */
  public boolean findsNothing(Pattern tolerated, String query) {
    return inSavepoint(
        () -> tolerating(tolerated, () -> !inStoredOrder(() -> exists(query))).orElse(false),
        isEmpty -> isEmpty);
  }

  /** Gives a query to a reader, and gives up whatever that does. No table is filled for it. */
  public void lend(String query, Consumer<String> reader) {
    inSavepoint(
        () -> {
          reader.accept(query);
          return false;
        },
        isKept -> isKept);
  }

  private <T> T inSavepoint(Supplier<T> work, Predicate<T> isWorthKeeping) {
    var savepoint = "tentative_" + ++savepoints;
    session.script("savepoint " + savepoint);
    var result = work.get();
    session.script(
        (isWorthKeeping.test(result) ? "" : "rollback to " + savepoint + "; ")
            + "release "
            + savepoint);
    return result;
  }

  /** Keeps the work if it returns true. A failure with one of these SQLSTATEs counts as false. */
  public boolean tentatively(Pattern tolerated, Supplier<Boolean> work) {
    return tentatively(() -> tolerating(tolerated, work).orElse(false), isKept -> isKept);
  }

  /** Keeps the work, unless it fails with one of these SQLSTATEs. The result is then empty. */
  public <T> Optional<T> attempt(Pattern tolerated, Supplier<T> work) {
    return tentatively(() -> tolerating(tolerated, work), Optional::isPresent);
  }

  /** Does the work and gives it up. */
  public <T> T rehearse(Supplier<T> work) {
    return tentatively(work, result -> false);
  }

  /** The same, and empty if it fails with one of these SQLSTATEs. */
  public <T> Optional<T> rehearse(Pattern tolerated, Supplier<T> work) {
    return rehearse(() -> tolerating(tolerated, work));
  }

  /** Does work that has no result, and gives it up. */
  public void tryOut(Runnable work) {
    rehearse(
        () -> {
          work.run();
          return true;
        });
  }

  private static <T> Optional<T> tolerating(Pattern tolerated, Supplier<T> work) {
    try {
      return Optional.of(work.get());
    } catch (HindsightException e) {
      if (tolerated.matcher(e.sqlState()).matches()) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /**
   * Reads history under the settings in which its text was written. Statistics know nothing of
   * recent changes, so the planner must not count on there being few.
   */
  public <T> T asCaptured(Supplier<T> work) {
    return under(AS_CAPTURED + ", " + NO_LOOPS, work);
  }

  /** Whether the session's own settings are those. */
  public boolean readsAsCaptured() {
    return session.test(
        "select bool_and(current_setting(name) = value) from (values %s) wanted(name, value)"
            .formatted(AS_CAPTURED));
  }

  /**
   * Reads change tables along their index. They come in its order, which is also how they lie on
   * disk, but the planner would rather sort a large part of one. Not for a lookup by key, which
   * would then read them all.
   */
  public <T> T inStoredOrder(Supplier<T> work) {
    return under(NO_SORTS, work);
  }

  /** Maps the only row of a query on history, read as captured and in stored order. */
  public <T> T summarize(String query, Session.Work<ResultSet, T> mapper) {
    return under(
        AS_CAPTURED + ", " + NO_LOOPS + ", " + NO_SORTS,
        () -> session.listPlain(query, mapper).get(0));
  }

  private <T> T under(String settings, Supplier<T> work) {
    var restore =
        session
            .text(
                """
                select pg_catalog.string_agg(pg_catalog.format('set local %%s = %%L', name, own), '; ')
                from (values %s) wanted(name, value),
                     lateral (select current_setting(name) as own offset 0) saved
                where set_config(name, value, own is not null) is not null
                """
                    .formatted(settings))
            .orElseThrow();
    var result = work.get();
    session.script(restore);
    return result;
  }
}
