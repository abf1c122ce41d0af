package dev.hindsight.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "history",
    description = "Show what happened to a row, column by column.",
    footer = {
      "  hindsight history orders --key id=42",
      "  hindsight history order_lines --key order_id=42 --key line=1",
      "  hindsight history customers --where \"email = 'ada@example.com'\""
    })
final class HistoryCommand extends ReadingCommand implements Runnable {
  private static final int DEFAULT_LIMIT = 50;

  @Mixin private final InstanceChoice choice = new InstanceChoice();

  @Option(
      names = "--key",
      paramLabel = "COL=VALUE",
      description = "Once for each column of the key.")
  private List<String> pairs = new ArrayList<>();

  @Option(
      names = "--where",
      paramLabel = "SQL",
      description = "The rows of which any version meets this, also deleted ones.")
  private @Nullable String where;

  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "The most rows that --where lists. Default: " + DEFAULT_LIMIT + ".")
  private @Nullable Integer limit;

  HistoryCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    if (pairs.isEmpty() == (where == null)) {
      throw badUsage("give either --key COL=VALUE or --where SQL");
    }
    if (limit != null && (where == null || limit < 1)) {
      throw badUsage(where == null ? "--limit needs --where" : "--limit must be at least 1");
    }
    if (where == null) {
      showKey();
    } else {
      search(where, Objects.requireNonNullElse(limit, DEFAULT_LIMIT));
    }
  }

  private void showKey() {
    var key = KeyPairs.read(pairs, this::badUsage);
    try (var session = database.open()) {
      var printer = new RowPrinter(session, terminal, format);
      long lines =
          database
              .on(session)
              .readRow(choice.table(), choice.name(), history -> printer.print(history.query(key)));
      if (lines == 0) {
        terminal.note("No captured change has that key.");
      }
    }
  }

  private void search(String condition, int most) {
    try (var session = database.open()) {
      var printer = new RowPrinter(session, terminal, format);
      var count =
          database
              .on(session)
              .searchRows(
                  choice.table(),
                  choice.name(),
                  search -> search.read(condition, most, printer::print));
      if (count.rows() == 0) {
        terminal.note("No row meets that, in the table or in its history.");
      } else if (count.hasMore()) {
        terminal.note(
            "More rows match than these %s: raise --limit, or narrow --where.".formatted(most));
      }
    }
  }
}
