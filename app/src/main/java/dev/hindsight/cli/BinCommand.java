package dev.hindsight.cli;

import dev.hindsight.catalog.Installation;
import dev.hindsight.history.RecycleBin;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "bin",
    description = "Show or set how much the recycle bin saves for a TRUNCATE or a drop.",
    footer = {
      "  hindsight bin",
      "  hindsight bin --limit 2GB",
      "  hindsight bin --unsaved-drops refuse"
    })
final class BinCommand extends Subcommand implements Runnable {
  private enum UnsavedDrops {
    BREAK,
    REFUSE
  }

  @Option(
      names = "--limit",
      paramLabel = "SIZE",
      description = "The most that one statement may save, such as 500MB. At first it is 256MB.")
  private @Nullable String limit;

  @Option(
      names = "--unsaved-drops",
      paramLabel = "MODE",
      description =
          "What becomes of a drop that cannot be saved: break (it goes ahead, with a warning) or refuse.")
  private @Nullable UnsavedDrops unsavedDrops;

  BinCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    try (var session = database.open()) {
      Installation.require(session);
      if (limit != null || unsavedDrops != null) {
        session.execute(
            "call cdc.set_recycle_bin(?::text, ?::text)",
            limit,
            unsavedDrops == null ? null : unsavedDrops.name());
      }
      terminal.say("The recycle bin saves " + RecycleBin.describe(session) + ".");
    }
  }
}
