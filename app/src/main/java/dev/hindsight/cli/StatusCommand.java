package dev.hindsight.cli;

import dev.hindsight.catalog.Checkup;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Rules;
import dev.hindsight.catalog.Status;
import dev.hindsight.catalog.Trouble;
import dev.hindsight.feed.NamedConsumer;
import dev.hindsight.history.Lapse;
import dev.hindsight.history.RecycleBin;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
    name = "status",
    description = "Show whether capture is running, how far it is, and what it captures.",
    footer = {"  hindsight status", "  hindsight status --format json"})
final class StatusCommand extends Subcommand implements Callable<Integer> {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ssxxx", Locale.ROOT);

  @Option(names = "--format", paramLabel = "F", description = Format.HELP)
  private Format format = Format.TABLE;

  StatusCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public Integer call() {
    try (var session = database.open()) {
      var status = database.on(session).status().orElse(null);
      var printer = new RowPrinter(session, terminal, format);
      if (format != Format.TABLE) {
        printer.print(Status.EVERYTHING);
      } else if (status == null) {
        terminal.say("Hindsight is installed and captures nothing. Next: hindsight enable TABLE");
      } else {
        summarize(status);
        terminal.say("Recycle bin   " + RecycleBin.describe(session));
        terminal.say("");
        printer.print(
            """
            select source_table || case when is_captured then '' else ' (dropped)' end as "table",
                   change_table as "change table",
                   case when supports_net_changes then 'yes' else 'no' end as "net changes",
                   coalesce(date_trunc('second', history_from)::text, '(not reached yet)') as "history from",
                   pg_size_pretty(history_bytes) as "history size",
                   coalesce(retention, '(no cleanup)') as retention,
                   coalesce('about ' || pg_size_pretty(bytes_at_retention), '(not known yet)') as "size at retention"
            from (%s) tables
            """
                .formatted(Status.TABLES));
        Lapse.of(session, Instance.all(session)).forEach(lapse -> terminal.say(lapse.notice()));
        Rules.notices(session).forEach(terminal::say);
        Trouble.notices(session).forEach(terminal::say);
        if (session.test("select exists (table cdc.consumers)")) {
          terminal.say("");
          new RowPrinter(session, terminal, format).print(NamedConsumer.ALL);
        }
      }
      Checkup.blindSpots(session).stream().map(CommandWording.INSTANCE::of).forEach(terminal::warn);
      return status == null || status.gap() == null ? ExitCode.OK : ExitCode.SOFTWARE;
    }
  }

  private void summarize(Status status) {
    var standstill = status.standstill();
    var job = standstill == null ? "running" : CommandWording.INSTANCE.of(standstill);
    var time = status.maxTime();
    terminal.say("Database      " + database.resolve());
    terminal.say(
        "Capture       "
            + (status.gap() == null
                ? job
                : "stopped; " + status.gap() + ". To go on, run: hindsight resume"));
    terminal.say(
        "Captured to   "
            + (time == null
                ? "nothing yet"
                : "%s (%s)"
                    .formatted(
                        TIME.format(time.atZoneSameInstant(terminal.clock().getZone())),
                        status.maxLsn())));
    terminal.say(
        String.format(
            Locale.ROOT,
            "Lag           %,.1f s, %s of log",
            status.behindSeconds(),
            megabytes(status.behindBytes())));
    terminal.say("Log retained  " + megabytes(status.retainedBytes()));
  }

  static String megabytes(long bytes) {
    return String.format(Locale.ROOT, "%,.1f MB", bytes / (double) (1 << 20));
  }
}
