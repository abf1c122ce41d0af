package dev.hindsight.sync;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Optional;

/**
 * A value as a spreadsheet's number, which is how it also holds dates and times.
 *
 * @param format how it is shown, or empty for the default
 */
record NumberCell(Number value, String format) {
  private static final int MOST_DIGITS = 15;
  private static final int MOST_DECIMALS_SHOWN = 30;
  private static final double MICROS_PER_DAY = 86_400e6;
  private static final LocalDateTime DAY_ZERO = LocalDate.of(1899, 12, 30).atStartOfDay();

  /** Spreadsheets count a 29 February 1900, so earlier days differ from one to the next. */
  private static final int FIRST_DAY = 61;

  /** Empty unless the number is exactly the value whose text this is. */
  static Optional<NumberCell> of(String type, String text) {
    return switch (type.replaceFirst("\\(.*\\)", "")) {
      case "smallint", "integer", "bigint", "numeric" -> decimal(text);
      case "real", "double precision" -> floating(Double.parseDouble(text));
      case "date" -> time(text + " 00:00:00", "yyyy-mm-dd");
      case "timestamp without time zone" -> time(text, "yyyy-mm-dd hh:mm:ss.000");
      case "timestamp with time zone" -> time(text, "yyyy-mm-dd hh:mm:ss.000 \\U\\T\\C");
      default -> Optional.empty();
    };
  }

  private static Optional<NumberCell> decimal(String text) {
    if (!Character.isDigit(text.charAt(text.length() - 1))) {
      return Optional.empty();
    }
    var number = new BigDecimal(text);
    if (number.stripTrailingZeros().precision() > MOST_DIGITS
        || number.precision() - number.scale() > MOST_DIGITS
        || number.scale() > MOST_DECIMALS_SHOWN) {
      return Optional.empty();
    }
    // The default would show a long number with an exponent, and drop the zeros of 1.50.
    var format = number.scale() > 0 ? "0." + "0".repeat(number.scale()) : "0";
    return Optional.of(
        new NumberCell(number, format.equals("0") && text.length() < 10 ? "" : format));
  }

  private static Optional<NumberCell> floating(double number) {
    return Double.isFinite(number) && (number == 0 || Math.abs(number) >= Double.MIN_NORMAL)
        ? Optional.of(new NumberCell(number, ""))
        : Optional.empty();
  }

  private static Optional<NumberCell> time(String text, String format) {
    if (!text.matches("\\d{4}-\\d\\d-\\d\\d [\\d:.]+")) {
      return Optional.empty();
    }
    var since = Duration.between(DAY_ZERO, LocalDateTime.parse(text.replace(' ', 'T')));
    long day = since.toDays();
    long micros = since.minusDays(day).toNanos() / 1000;
    double serial = day + micros / MICROS_PER_DAY;
    return day >= FIRST_DAY && Math.round((serial - day) * MICROS_PER_DAY) == micros
        ? Optional.of(new NumberCell(serial, format))
        : Optional.empty();
  }
}
