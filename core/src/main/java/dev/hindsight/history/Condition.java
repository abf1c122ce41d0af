package dev.hindsight.history;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;

/** A user's SQL condition. */
public final class Condition {
  private Condition() {}

  /** Without the WHERE before it and the semicolon after it, which come along when it is pasted. */
  public static String tidy(String typed) {
    return typed.replaceAll("(?i)^\\s*where\\b\\s*|(?<![;\\s])[;\\s]+$", "");
  }

  /**
   * Whether a statement failed for a name, a type or a value in it, as a wrong condition makes it.
   */
  static boolean isAtFault(HindsightException failure) {
    return failure.sqlState().matches("42...|22...")
        && !failure.is(SqlState.INSUFFICIENT_PRIVILEGE);
  }
}
