package dev.hindsight.sync;

import java.util.regex.Pattern;

/** PostgreSQL's types in DuckDB. One that has no exact match there keeps its text. */
final class DuckTypes {
  static final String TEXT = "VARCHAR";

  private static final int MOST_DIGITS = 38;
  private static final Pattern DECIMAL = Pattern.compile("numeric\\((\\d+),(\\d+)\\)");

  private DuckTypes() {}

  /** Takes a type as {@code format_type} writes it. */
  static String of(String type) {
    var decimal = DECIMAL.matcher(type);
    if (decimal.matches()) {
      int precision = Integer.parseInt(decimal.group(1));
      int scale = Integer.parseInt(decimal.group(2));
      return scale <= precision && precision <= MOST_DIGITS
          ? "DECIMAL(%s,%s)".formatted(precision, scale)
          : TEXT;
    }
    return switch (type.replaceFirst("\\(\\d+\\)", "")) {
      case "boolean" -> "BOOLEAN";
      case "smallint" -> "SMALLINT";
      case "integer" -> "INTEGER";
      case "bigint" -> "BIGINT";
      case "real" -> "FLOAT";
      case "double precision" -> "DOUBLE";
      case "date" -> "DATE";
      case "time without time zone" -> "TIME";
      case "timestamp without time zone" -> "TIMESTAMP";
      case "timestamp with time zone" -> "TIMESTAMPTZ";
      case "uuid" -> "UUID";
      case "bytea" -> "BLOB";
      default -> TEXT;
    };
  }

  /** Turns PostgreSQL's text for a value, written in UTC, into the type. It fails or is exact. */
  static String parse(String text, String type) {
    // DuckDB wants the era after the date, and would overlook it at the end.
    var dated =
        "(case when suffix(%1$s, ' BC') then regexp_replace(%1$s, '^(\\S+)(.*) BC$', '\\1 (BC)\\2') else %1$s end)"
            .formatted(text);
    return switch (type) {
      case "BLOB" -> "unhex(%s[3:])".formatted(text);
      case "DATE", "TIMESTAMP" -> dated + "::" + type;
      // A cast would go through a calendar, which is slow and has a smaller range.
      case "TIMESTAMPTZ" ->
          "case when suffix(%1$s, 'infinity') then %1$s::TIMESTAMPTZ else make_timestamptz(epoch_us(%2$s::TIMESTAMP)) end"
              .formatted(text, dated);
      default -> text + "::" + type;
    };
  }
}
