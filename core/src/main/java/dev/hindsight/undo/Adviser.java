package dev.hindsight.undo;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.ArrayList;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Keeps of a blocked plan's advice what can be followed, by previewing each piece. Whether a
 * cascade ends, for one, shows only once it has been planned.
 */
public final class Adviser {
  /** A larger plan's advice stays untried, since each trial takes as long as the plan did. */
  private static final long MOST_ROWS = 10_000;

  /** A trial is given up after so many stages, as in a long cascade. */
  private static final int MOST_STAGES = 100;

  private static final class TooLong extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private final Session session;
  private final Consumer<String> progress;

  public Adviser(Session session, Consumer<String> progress) {
    this.session = session;
    this.progress = progress;
  }

  /** The request's plan, with the advice that holds. */
  public Plan check(Request request, Plan plan) {
    return check(request, plan, false);
  }

  /** Applies the request, and does the same for a plan that turns out blocked. */
  public <T> T checking(Request request, Supplier<T> apply) {
    try {
      return apply.get();
    } catch (ConflictException e) {
      throw new ConflictException(check(request, e.plan(), e.isFromTriggers()), e.isFromTriggers());
    }
  }

  private Plan check(Request request, Plan plan, boolean isFromTriggers) {
    if (plan.advice().isEmpty()) {
      return plan;
    }
    progress.accept("Trying ways past the conflicts");
    var kept = new ArrayList<WayPast>();
    for (var advice : plan.advice()) {
      boolean isFallback = advice.onConflict() != request.onConflict() && advice.changesScope();
      if ((isFallback && kept.stream().anyMatch(advice::hasScopeOf))
          || (isFromTriggers && (isFallback || advice.takesChildren()))) {
        continue;
      }
      // A preview runs no trigger, and so cannot take in what those showed.
      boolean needsApply = isFromTriggers && advice.onConflict() == OnConflict.CASCADE;
      var checked =
          plan.rowCount() > MOST_ROWS
              ? Optional.of(advice)
              : tryOut(request, advice, isFallback ? plan.conflictCount() : Long.MAX_VALUE);
      checked.ifPresent(
          each -> kept.add(needsApply ? each.being(WayPast.Certainty.NEEDS_APPLY, "") : each));
    }
    return plan.advising(kept);
  }

  /** Empty unless it leads to a plan that does something, with fewer conflicts than that. */
  private Optional<WayPast> tryOut(Request request, WayPast advice, long conflicts) {
    var stages = new AtomicInteger();
    Consumer<String> limit =
        stage -> {
          if (stages.incrementAndGet() > MOST_STAGES) {
            throw new TooLong();
          }
        };
    try {
      var trial = new Undo(session, () -> {}, limit).preview(advice.applyTo(request));
      return trial.isBlocked() || trial.isEmpty() || trial.conflictCount() >= conflicts
          ? Optional.empty()
          : Optional.of(advice.being(WayPast.Certainty.PREVIEWED, reach(trial)));
    } catch (TooLong e) {
      return Optional.of(advice);
    } catch (HindsightException e) {
      if (e.sqlState().matches("(08|57)...")) {
        throw e;
      }
      return SqlState.isContention(e.sqlState()) ? Optional.of(advice) : Optional.empty();
    }
  }

  private static String reach(Plan trial) {
    long rows = trial.overreachCount();
    return rows == 0
        ? ""
        : String.format(
            Locale.ROOT, ", with %,d row%s beyond what you chose", rows, rows == 1 ? "" : "s");
  }
}
