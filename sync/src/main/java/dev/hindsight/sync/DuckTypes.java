package dev.hindsight.sync;

import dev.hindsight.database.Advice;
import dev.hindsight.database.Remedy;
import java.util.Optional;
import java.util.regex.Pattern;

/** PostgreSQL's types in DuckDB. One that has no exact match there keeps its text. */
final class DuckTypes {
  static final String TEXT = "VARCHAR";
  static final String JSON = "JSON";

  /** DECIMAL's other name marks a size that the user chose, and that a value may not fit. */
  private static final String CHOSEN_DECIMAL = "NUMERIC";

  private static final int MOST_DIGITS = 38;
  private static final Pattern DECIMAL = Pattern.compile("numeric\\((\\d+),(\\d+)\\)");

  /** An element in the text of an array. */
  private static final String ELEMENT = "(?s:\"(?:[^\"\\\\]|\\\\.)*\"|[^,{}\"\\\\ ]+)";

  private DuckTypes() {}

  /** Takes a type as {@code format_type} writes it. */
  static String of(String type, Typing typing) {
    boolean isNative = typing.style() != Typing.Style.TEXT;
    if (isList(type)) {
      return isNative ? of(elementOf(type), typing) + "[]" : TEXT;
    }
    if (type.matches("numeric(\\(.*\\))?")) {
      return decimal(type, typing);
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
      case "json", "jsonb" -> isNative ? JSON : TEXT;
      default -> TEXT;
    };
  }

  private static String decimal(String type, Typing typing) {
    var size = DECIMAL.matcher(type);
    if (size.matches()
        && isDecimal(Integer.parseInt(size.group(1)), Integer.parseInt(size.group(2)))) {
      return "DECIMAL(%s,%s)".formatted(size.group(1), size.group(2));
    }
    var chosen = typing.decimal();
    return chosen == null || chosen.isEmpty() ? TEXT : CHOSEN_DECIMAL + "(" + chosen + ")";
  }

  static boolean isDecimal(int precision, int scale) {
    return precision > 0 && scale <= precision && precision <= MOST_DIGITS;
  }

  static boolean isList(String type) {
    return type.endsWith("[]");
  }

  /** The type itself, if it is no list. */
  static String elementOf(String type) {
    return type.replace("[]", "");
  }

  /** Whether nothing in the source's type is beyond it. */
  static boolean holdsEveryValue(String type) {
    return !isOptional(type) && !type.startsWith("DECIMAL") && !type.startsWith("TIMESTAMP");
  }

  /** Whether another {@link Typing} would give text in its place. */
  static boolean isOptional(String type) {
    return isList(type) || type.equals(JSON) || type.startsWith(CHOSEN_DECIMAL);
  }

  /** How else to keep a value that does not fit such a type. */
  static Optional<Advice> alternativeTo(String type) {
    if (type.startsWith(CHOSEN_DECIMAL) && !isList(type)) {
      return Optional.of(
          new Advice("Nothing is rounded. Choose another size, or none.", Remedy.CHOOSE_DECIMAL));
    }
    var rule =
        isList(type) ? "A list has one dimension, starts at 1, and each element has to fit. " : "";
    return isOptional(type)
        ? Optional.of(
            new Advice(rule + "Keep the table's arrays and JSON as text.", Remedy.KEEP_AS_TEXT))
        : Optional.empty();
  }

  /**
   * Turns PostgreSQL's text for a value, written in UTC, into the type. It is exact, unless the
   * value does not fit: then it fails or is NULL.
   */
  static String parse(String text, String type) {
    return isList(type) ? list(text, elementOf(type)) : scalar(text, type);
  }

  /** An array with further dimensions or other bounds has a text that does not match. */
  private static String list(String text, String elementType) {
    return """
        case when regexp_full_match(%1$s, '\\{(?:%2$s(?:,%2$s)*)?\\}') then list_transform(
          list_transform(regexp_extract_all(%1$s, '%2$s'), lambda written:
            case when prefix(written, '"') then regexp_replace(written[2:-2], '\\\\(.)', '\\1', 'gs')
                 else nullif(written, 'NULL') end),
          lambda element: %3$s) end\
        """
        .formatted(text, ELEMENT, scalar("element", elementType));
  }

  /** It fails or is exact. */
  private static String scalar(String text, String type) {
    if (type.startsWith(CHOSEN_DECIMAL)) {
      // A cast would round.
      return "(case when not regexp_full_match(%1$s, '-?\\d+(\\.\\d{0,%2$s}0*)?') then 'inexact' else %1$s end)::%3$s"
          .formatted(text, type.replaceAll(".*,|\\)", ""), type);
    }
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
