package dev.hindsight.cli;

import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "redo",
    description = "Take back an undo or a rewind. Previews unless given --apply.",
    footer = {"  hindsight redo", "  hindsight redo 12 --apply"})
final class RedoCommand extends ReversingCommand {
  @Parameters(
      index = "0",
      paramLabel = "UNDO_ID",
      arity = "0..1",
      description = "Default: the latest that has not been wholly redone.")
  private @Nullable String id;

  @Parameters(
      index = "1..*",
      paramLabel = "TABLE",
      description = "Only its changes to these. Default: to any.")
  private List<String> tables = new ArrayList<>();

  @Option(names = "--where", paramLabel = "SQL", description = WHERE_HELP)
  private @Nullable String where;

  RedoCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  Request select() {
    if (id != null && !id.matches("\\s*#?\\d{1,18}\\s*")) {
      throw badUsage(
          "UNDO_ID is the number that the undo printed, which \"hindsight log\" also shows");
    }
    return selecting(
        new Selection.Redo(id == null ? null : Long.valueOf(id.replaceAll("\\D", ""))),
        tables,
        where);
  }
}
