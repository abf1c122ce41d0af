package dev.hindsight.cli;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
import dev.hindsight.history.Erasure;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "forget",
    description = "Erase rows from a table's history for good. Previews unless given --apply.",
    footer = {
      "  hindsight forget customers --key id=7",
      "  hindsight forget orders --where 'customer_id = 7' --apply"
    })
final class ForgetCommand extends Subcommand implements Runnable {
  @Parameters(paramLabel = "TABLE", description = "A table, written as in SQL.")
  private String table = "";

  @Option(names = "--where", paramLabel = "SQL", description = "Each row that ever met this.")
  private String where = "";

  @Option(
      names = "--key",
      paramLabel = "COL=VALUE",
      description =
          "Or one row, even if its changes have expired. Once for each column of the key.")
  private List<String> pairs = new ArrayList<>();

  @Option(names = "--apply", description = "Do it. Without this, nothing changes.")
  private boolean apply;

  ForgetCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    DatabaseOption.refuseUrlsAmong(List.of(table));
    var key = KeyPairs.read(pairs, this::badUsage);
    if (where.isBlank() == key.isEmpty()) {
      throw badUsage("give either a condition with --where, or --key");
    }
    try (var session = database.open();
        var job = new CaptureJob(database.resolve())) {
      Installation.require(session);
      // All are tried first, so that a condition which fits only one of them erases nothing.
      var erasures = new LinkedHashMap<Erasure, Erasure.Size>();
      for (var erasure :
          key.isEmpty()
              ? Erasure.of(session, table, job::catchUp, where)
              : Erasure.ofKey(session, table, job::catchUp, key)) {
        erasures.put(erasure, erasure.preview());
      }
      erasures.forEach(
          (erasure, size) -> describe(erasure.instance(), apply ? erasure.apply() : size));
      if (key.isEmpty() && erasures.values().stream().allMatch(size -> size.changes() == 0)) {
        terminal.warn(
            "nothing in history matches, so sync's targets keep what they have."
                + " To reach a row whose changes have expired, name it with --key.");
      }
      terminal.say(
          apply
              ? "The table itself, backups, exports and Kafka are not touched; see docs/consumers.md."
              : DisableCommand.NOT_APPLIED);
    }
  }

  private void describe(Instance instance, Erasure.Size size) {
    terminal.say(
        String.format(
            Locale.ROOT,
            "%s %,d change%s%s from %s.",
            apply ? "Erased" : "Would erase",
            size.changes(),
            size.changes() == 1 ? "" : "s",
            size.keys() == 0
                ? ""
                : String.format(
                    Locale.ROOT, " to %,d key%s", size.keys(), size.keys() == 1 ? "" : "s"),
            instance.changeTable()));
  }
}
