package dev.hindsight.undo;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Lets a user send an apply any number of times, from any process, and have it run once.
 *
 * @param key the same for each repetition, and for no other apply
 * @param answer what the user is told. It is stored, out of reach of {@code forget}, so it must
 *     quote no row
 */
public record Receipt(String key, Function<Outcome, String> answer) {
  /**
   * The earlier answer, or else the attempt's. One that fails may have done so only because a
   * repetition overtook it, and dropped what it names.
   */
  public String unlessIssued(Session session, Supplier<String> attempt) {
    try {
      return find(session).orElseGet(attempt);
    } catch (HindsightException e) {
      if (SqlState.isTransient(e.sqlState())) {
        throw e;
      }
      return find(session).orElseThrow(() -> e);
    }
  }

  /** The answer, if it has been applied. This waits while another session is applying it. */
  private Optional<String> find(Session session) {
    return session.text("select cdc_internal.await_receipt(?)", key);
  }

  /** To be called in the undo's transaction, before that locks anything. */
  String issue(Session session, Supplier<Outcome> apply) {
    return find(session)
        .orElseGet(
            () -> {
              var outcome = apply.get();
              var text = answer.apply(outcome);
              if (outcome.undoId() != null) {
                session.execute(
                    "select cdc_internal.keep_receipt(?, ?, ?)", outcome.undoId(), key, text);
              }
              return text;
            });
  }
}
