package dev.hindsight.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "as-of",
    description = "Print a table's rows as they were at a moment.",
    footer = {
      "  hindsight as-of orders --at '10m ago' --where 'customer_id = 7'",
      "  hindsight as-of orders --at 'yesterday 6pm' --output orders.parquet"
    })
final class AsOfCommand extends ExportingCommand implements Runnable {
  @Mixin private final InstanceChoice choice = new InstanceChoice();

  @Option(
      names = "--at",
      required = true,
      paramLabel = "M",
      description = "An LSN, a time, or like '10m ago'. A commit at that moment is included.")
  private String at = "";

  @Option(names = "--where", paramLabel = "SQL", description = "Only rows that met this then.")
  private @Nullable String where;

  AsOfCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    var output = output();
    var moment = pastMoment("--at", at);
    try (var session = database.open()) {
      var printer = output.on(session);
      var lsn =
          database
              .on(session)
              .asOf(
                  choice.table(),
                  choice.name(),
                  moment,
                  where,
                  (same, query) -> printer.print(query));
      terminal.note("As of LSN " + lsn);
    }
  }
}
