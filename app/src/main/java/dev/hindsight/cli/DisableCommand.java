package dev.hindsight.cli;

import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "disable",
    description = "Stop capturing tables and discard their history.",
    footer = {
      "  hindsight disable orders           # shows what would go",
      "  hindsight disable orders --apply"
    })
final class DisableCommand extends Subcommand implements Runnable {
  static final String NOT_APPLIED = "Nothing has changed. Add --apply to do it.";

  @Parameters(paramLabel = "TABLE", arity = "1..*", description = "A table, written as in SQL.")
  private List<String> tables = new ArrayList<>();

  @Option(names = "--apply", description = "Do it. Without this, nothing changes.")
  private boolean apply;

  DisableCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    DatabaseOption.refuseUrlsAmong(tables);
    try (var session = database.open()) {
      Installation.require(session);
      var instances = Instance.of(session, tables);
      instances.forEach(instance -> instance.requireDisposable(session));
      if (!apply) {
        instances.forEach(instance -> preview(terminal, session, instance));
        terminal.say(NOT_APPLIED);
        return;
      }
      for (var instance : instances) {
        instance.disable(session);
        terminal.say(
            "Stopped capturing %s and dropped %s."
                .formatted(instance.source(), instance.changeTable()));
      }
    }
  }

  static void preview(Terminal terminal, Session session, Instance instance) {
    instance.warnOfUnread(session);
    terminal.say(
        "Would stop capturing %s and drop %s, with %s of history."
            .formatted(instance.source(), instance.changeTable(), instance.size(session)));
  }
}
