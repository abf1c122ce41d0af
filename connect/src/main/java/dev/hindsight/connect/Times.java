package dev.hindsight.connect;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGStatement;

/** Turns PostgreSQL's dates and times, written in ISO style and UTC, into Debezium's values. */
final class Times {
  private static final long MICROS_A_DAY = 86_400_000_000L;
  private static final Pattern MOMENT =
      Pattern.compile("(\\d+)-(\\d\\d)-(\\d\\d)(?: (?<time>[\\d:.]+))?(?:\\+00)?(?<bc> BC)?");
  private static final Pattern INTERVAL =
      Pattern.compile(
          "(?:\\+?(-?\\d+) years? ?)?(?:\\+?(-?\\d+) mons? ?)?(?:\\+?(-?\\d+) days? ?)?"
              + "(?:\\+?(-?)(\\d+):(\\d+):([\\d.]+))?");

  private Times() {}

  /** The infinities are the ends of the range, which no date reaches. */
  static int days(String text) {
    return switch (text) {
      case "infinity" -> Integer.MAX_VALUE;
      case "-infinity" -> Integer.MIN_VALUE;
      default -> Math.toIntExact(date(match(MOMENT, text)).toEpochDay());
    };
  }

  /** Also for 24:00:00. LocalTime refuses that, and is slow to parse the rest. */
  static long microsOfDay(String text) {
    long seconds = Long.parseLong(text, 0, 2, 10) * 3600 + Long.parseLong(text, 3, 5, 10) * 60;
    return seconds * 1_000_000
        + new BigDecimal(text.substring(6)).movePointRight(6).longValueExact();
  }

  /** The infinities are the numbers that Debezium sends, in either unit. */
  static long sinceEpoch(String text, int microsInUnit) {
    if (text.endsWith("infinity")) {
      return text.startsWith("-")
          ? PGStatement.DATE_NEGATIVE_INFINITY
          : PGStatement.DATE_POSITIVE_INFINITY;
    }
    var parts = match(MOMENT, text);
    long units =
        Math.addExact(
            Math.multiplyExact(date(parts).toEpochDay(), MICROS_A_DAY / microsInUnit),
            microsOfDay(parts.group("time")) / microsInUnit);
    if (units == PGStatement.DATE_POSITIVE_INFINITY) {
      throw new ArithmeticException("it would be taken for infinity");
    }
    return units;
  }

  static String zonedTimestamp(String text) {
    if (text.endsWith("infinity")) {
      return text;
    }
    // Most years have four digits and are not BC, and are then written alike.
    if (text.charAt(4) == '-' && text.endsWith("+00")) {
      return text.substring(0, text.length() - 3).replace(' ', 'T') + "Z";
    }
    var parts = match(MOMENT, text);
    return DateTimeFormatter.ISO_LOCAL_DATE.format(date(parts)) + "T" + parts.group("time") + "Z";
  }

  /** It keeps its own offset, which is part of the value. */
  static String zonedTime(String text) {
    return text.replaceFirst("([+-]\\d\\d)$", "$1:00").replaceFirst("\\+00:00$", "Z");
  }

  static String interval(String text) {
    if (text.endsWith("infinity")) {
      return text;
    }
    var parts = match(INTERVAL, text);
    var sign = Objects.requireNonNullElse(parts.group(4), "");
    return "P%sY%sM%sDT%sH%sM%sS"
        .formatted(
            number("", parts, 1),
            number("", parts, 2),
            number("", parts, 3),
            number(sign, parts, 5),
            number(sign, parts, 6),
            number(sign, parts, 7));
  }

  private static String number(String sign, Matcher parts, int group) {
    return new BigDecimal(sign + Objects.requireNonNullElse(parts.group(group), "0"))
        .toPlainString();
  }

  private static LocalDate date(Matcher parts) {
    int year = Integer.parseInt(parts.group(1));
    return LocalDate.of(
        parts.group("bc") == null ? year : 1 - year,
        Integer.parseInt(parts.group(2)),
        Integer.parseInt(parts.group(3)));
  }

  private static Matcher match(Pattern pattern, String text) {
    var parts = pattern.matcher(text);
    if (!parts.matches()) {
      throw new IllegalArgumentException("not in the expected form");
    }
    return parts;
  }
}
