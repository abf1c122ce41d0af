package dev.hindsight.undo.report;

import dev.hindsight.database.Session;
import dev.hindsight.history.Filter;
import dev.hindsight.undo.schema.Action;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All of a plan's rows, conflicts or transactions, in an order that is the same for each draft. */
public interface Listing<T> {
  /**
   * Which of them are wanted.
   *
   * @param table as the plan names it; it does not narrow transactions
   * @param action narrows only rows
   * @param text which they contain, in any letter case
   */
  record Choice(@Nullable String table, @Nullable Action action, String text) {
    public static final Choice ALL = new Choice(null, null, "");

    /** The condition that one of these SQL expressions has the text. */
    String isIn(Session session, String... values) {
      return text.isEmpty() ? "true" : Filter.anyHas(session, List.of(values), text, false);
    }
  }

  long count(Choice choice);

  /** So many of them, after skipping some. Long values are cut short. */
  List<T> page(Choice choice, long skipped, int size);

  /** A query for people, with whole values. */
  String query(Choice choice);
}
