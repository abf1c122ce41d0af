package dev.hindsight.sync;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The user's choice among the types of DuckDB and Parquet. A null part is left open.
 *
 * @param style what arrays and JSON become
 * @param decimal the precision and scale, such as {@code 38,9}, for a {@code numeric} that has no
 *     exact match; empty for its text
 */
public record Typing(@Nullable Style style, @Nullable String decimal) {
  /** What arrays and JSON become. */
  public enum Style {
    /** Lists and JSON. */
    NATIVE,
    /** PostgreSQL's text. */
    TEXT
  }

  public static final Typing OPEN = new Typing(null, null);

  /** That of a new table. */
  static final Typing USUAL = new Typing(Style.NATIVE, "");

  /** That of a table for which the ledger has none, since it is older than the choice. */
  static final Typing ORIGINAL = new Typing(Style.TEXT, "");

  private static final Pattern DIGITS =
      Pattern.compile("(?:decimal|numeric)?\\s*\\(?\\s*(\\d{1,2})\\s*,\\s*(\\d{1,2})\\s*\\)?");

  /** Reads {@code 38,9}, also as SQL writes it, or {@code none}. */
  public static String parseDecimal(String typed) {
    var text = typed.strip().toLowerCase(Locale.ROOT);
    if (text.equals("none")) {
      return "";
    }
    var digits = DIGITS.matcher(text);
    if (digits.matches()) {
      int precision = Integer.parseInt(digits.group(1));
      int scale = Integer.parseInt(digits.group(2));
      if (DuckTypes.isDecimal(precision, scale)) {
        return precision + "," + scale;
      }
    }
    throw new HindsightException(
        SqlState.INVALID_PARAMETER,
        "that is not the size of a DECIMAL",
        "Give the number of digits, up to 38, and how many of them follow the point, as in 38,9; or none.");
  }

  /** The same, with the parts that it leaves open from the other. */
  Typing or(Typing other) {
    return new Typing(
        style == null ? other.style : style, decimal == null ? other.decimal : decimal);
  }
}
