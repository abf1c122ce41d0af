package dev.hindsight.cli;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Retention;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options with which enabling sets how long history is kept. */
final class RetentionOptions {
  private static final long DAY = 24 * 60;

  /** A bare number or "6m" could be meant as days or months, and would keep only moments. */
  private static final Pattern SPAN =
      Pattern.compile(
          "0*([1-9]\\d{0,7})\\s*(min(?:ute)?s?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?|mo(?:nths?)?|y(?:ears?)?)");

  @Option(
      names = "--retention",
      paramLabel = "TIME",
      description = "How long to keep their history, such as 90min, 12h, 365d or 7y; or 'default'.")
  private @Nullable String typed;

  @Option(
      names = "--apply",
      description =
          "Also shorten the retention of tables that are captured, which discards history.")
  private boolean shortens;

  boolean isGiven() {
    return typed != null;
  }

  /** Null if the option is not given. */
  @Nullable Retention read(Function<String, RuntimeException> badUsage) {
    if (typed == null) {
      if (shortens) {
        throw badUsage.apply("--apply needs --retention; enabling needs no --apply");
      }
      return null;
    }
    var text = typed.strip().toLowerCase(Locale.ROOT);
    var span = SPAN.matcher(text);
    if (span.matches()) {
      long minutes = Long.parseLong(span.group(1)) * minutesIn(span.group(2));
      if (minutes > Retention.MOST_MINUTES) {
        throw badUsage.apply("--retention can be at most 99 years");
      }
      return new Retention(minutes + " minutes");
    }
    if (text.equals("default")) {
      return new Retention(null);
    }
    throw badUsage.apply(
        "--retention takes a whole number and one of min, h, d, w, mo and y, such as 365d; or 'default'");
  }

  /** A year or a month counts as the longest that the calendar has. */
  private static long minutesIn(String unit) {
    return switch (unit.charAt(0)) {
      case 'h' -> 60;
      case 'd' -> DAY;
      case 'w' -> 7 * DAY;
      case 'y' -> 366 * DAY;
      default -> unit.startsWith("mo") ? 31 * DAY : 1;
    };
  }

  /**
   * Sets it, and says what came of that.
   *
   * @param older the instances that were there before this command
   */
  void apply(
      Retention retention,
      Session session,
      Terminal terminal,
      List<String> tables,
      List<String> schemas,
      List<Instance> older) {
    var spared = shortens ? List.<Instance>of() : older;
    var changes = new ArrayList<Retention.Change>();
    session.transaction(
        () -> {
          tables.forEach(table -> changes.addAll(retention.giveToTable(session, table, spared)));
          schemas.forEach(
              schema -> changes.addAll(retention.giveToSchema(session, schema, spared)));
        });
    for (var change : changes.stream().distinct().toList()) {
      boolean hadHistory = older.stream().anyMatch(one -> one.source().equals(change.table()));
      terminal.say(
          change.isDone()
              ? "Keeping the history of %s for %s.%s"
                  .formatted(
                      change.table(),
                      change.wanted(),
                      change.isShorter() && hadHistory ? " Cleanup discards what is older." : "")
              : "Would keep the history of %s for %s in place of %s, and discard what is older for good."
                  .formatted(change.table(), change.wanted(), change.former()));
    }
    if (changes.stream().anyMatch(change -> !change.isDone())) {
      terminal.say("No table's retention has been shortened. Add --apply to do it.");
    }
  }
}
