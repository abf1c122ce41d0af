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
    name = "rewind",
    description = "Put rows back as they were at a moment. Previews unless given --apply.",
    footer = {
      "  hindsight rewind timelog --where 'userid = 1' --to '10m ago'",
      "  hindsight rewind orders --where 'tenant_id = 7' --with-children --to '10m ago'",
      "  hindsight rewind --schema shop --to 'today 9am'",
      "  hindsight rewind orders order_lines --before-xid 2312740 --apply"
    })
final class RewindCommand extends ReversingCommand {
  @Parameters(paramLabel = "TABLE", description = "Tables, written as in SQL.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = "--to",
      paramLabel = "M",
      description = "An LSN, a time, or like '10m ago'. A commit at that moment stays.")
  private @Nullable String to;

  @Option(
      names = "--before-xid",
      paramLabel = "N",
      description = "To just before this transaction.")
  private @Nullable Long xid;

  @Option(names = "--where", paramLabel = "SQL", description = WHERE_HELP)
  private @Nullable String where;

  RewindCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  Request select() {
    var request = selecting(selection(), tables, where);
    if (!request.namesTables()) {
      throw badUsage("name a TABLE to rewind, or a schema with --schema");
    }
    return request;
  }

  private Selection selection() {
    if (to != null && xid == null) {
      return new Selection.Since(pastMoment("--to", to));
    }
    if (xid != null && to == null) {
      return new Selection.SinceBefore(xid);
    }
    throw badUsage("give either --to or --before-xid");
  }
}
