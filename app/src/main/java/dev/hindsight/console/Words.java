package dev.hindsight.console;

import dev.hindsight.capture.StandInRefused;
import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Advice;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.history.Column;
import dev.hindsight.history.Moment;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Writes figures and times for people in one time zone. */
public record Words(ZoneId zone) {
  private static final DateTimeFormatter SECOND =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.US);
  private static final DateTimeFormatter FRACTION = DateTimeFormatter.ofPattern(".SSSSSS");
  private static final DateTimeFormatter OFFSET = DateTimeFormatter.ofPattern("xxxxx");
  private static final List<String> BYTES = List.of("kB", "MB", "GB", "TB", "PB");

  /** As exact as a commit's time, so that it means that commit wherever it is pasted. */
  public String time(@Nullable Instant time) {
    return time == null ? "—" : toSecond(time) + afterSecond(time);
  }

  /** The start of {@link #time}, which is all that most readers look for. */
  public String toSecond(Instant time) {
    return SECOND.format(time.atZone(zone));
  }

  /** The rest of it: the fraction and the offset. */
  public String afterSecond(Instant time) {
    var local = time.atZone(zone);
    return (local.get(ChronoField.MICRO_OF_SECOND) == 0 ? "" : FRACTION.format(local))
        + OFFSET.format(local).replaceFirst(":00$", "");
  }

  public String moment(Moment moment) {
    return moment instanceof Moment.At at ? time(at.time()) : moment.text();
  }

  public static String number(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }

  public static String count(long number, String noun) {
    return number(number) + " " + noun + (number == 1 ? "" : "s");
  }

  public static String bytes(long bytes) {
    if (bytes < 1024) {
      return bytes + " B";
    }
    int unit = Math.min((63 - Long.numberOfLeadingZeros(bytes)) / 10, BYTES.size());
    return String.format(Locale.ROOT, "%.1f %s", bytes / Math.pow(1024, unit), BYTES.get(unit - 1));
  }

  /** Roughly. */
  public static String seconds(double seconds) {
    if (seconds < 120) {
      return String.format(Locale.ROOT, "%.1f s", seconds);
    }
    return seconds < 7200
        ? Math.round(seconds / 60) + " min"
        : String.format(Locale.ROOT, "%,.1f h", seconds / 3600);
  }

  /** Exactly, in the largest unit that fits. */
  public static String period(long seconds) {
    if (seconds % 86_400 == 0) {
      return count(seconds / 86_400, "day");
    }
    if (seconds % 3600 == 0) {
      return count(seconds / 3600, "hour");
    }
    return seconds % 60 == 0 ? count(seconds / 60, "minute") : count(seconds, "second");
  }

  public static String name(Enum<?> choice) {
    return choice.name().toLowerCase(Locale.ROOT);
  }

  /** The table's name, with the instance's if that is needed to tell it from the others. */
  public static String label(Instance instance, List<Instance> all) {
    return all.stream().filter(each -> each.source().equals(instance.source())).count() > 1
        ? "%s (%s)".formatted(instance.source(), instance.name())
        : instance.source();
  }

  public static String column(String name) {
    return Column.title(name);
  }

  public static boolean isLonger(@Nullable String text, int longest) {
    return text != null && text.codePointCount(0, text.length()) > longest;
  }

  public static String cut(String text, int longest) {
    return isLonger(text, longest)
        ? text.substring(0, text.offsetByCodePoints(0, longest)) + "…"
        : text;
  }

  /** The failure's hint, completed with the page or the control that it calls for. */
  public static @Nullable String fix(HindsightException failure) {
    if (failure instanceof StandInRefused) {
      return "This page has to wait for capture, which has stopped. "
          + PageWording.INSTANCE.of(new Advice("Have the jobs started again.", Remedy.RUN_JOBS));
    }
    var hint = failure.hint();
    return hint == null ? null : PageWording.INSTANCE.of(new Advice(hint, failure.remedy()));
  }

  /** A message with a capital and a full stop. One that starts with a name keeps its spelling. */
  public static String sentence(String message) {
    var ended = message.endsWith(".") || message.endsWith(";") ? message : message + ".";
    return ended.matches("(?s)[a-z]+ .*")
        ? Character.toUpperCase(ended.charAt(0)) + ended.substring(1)
        : ended;
  }
}
