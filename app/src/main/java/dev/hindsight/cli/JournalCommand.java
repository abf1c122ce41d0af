package dev.hindsight.cli;

import dev.hindsight.catalog.Installation;
import dev.hindsight.history.AppliedUndo;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "journal",
    description = "List the undos, rewinds and redos that were applied, newest first.",
    footer = {"  hindsight journal", "  hindsight journal --limit 1 --format json"})
final class JournalCommand extends Subcommand implements Runnable {
  @Option(names = "--format", paramLabel = "F", description = Format.HELP)
  private Format format = Format.TABLE;

  @Option(names = "--limit", paramLabel = "N", description = "The most to list. Default: 50.")
  private long limit = 50;

  JournalCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    if (limit < 1) {
      throw badUsage("--limit must be at least 1");
    }
    try (var session = database.open()) {
      Installation.require(session);
      var query = format == Format.TABLE ? AppliedUndo.readable(limit) : AppliedUndo.exact(limit);
      if (new RowPrinter(session, terminal, format).print(query) == limit) {
        terminal.note("There may be older ones: raise --limit.");
      }
    }
  }
}
