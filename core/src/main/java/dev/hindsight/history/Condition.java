package dev.hindsight.history;

/** A user's SQL condition. */
public final class Condition {
  private Condition() {}

  /** Without the WHERE before it and the semicolon after it, which come along when it is pasted. */
  public static String tidy(String typed) {
    return typed.replaceAll("(?i)^\\s*where\\b\\s*|(?<![;\\s])[;\\s]+$", "");
  }
}
