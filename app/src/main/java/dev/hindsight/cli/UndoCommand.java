package dev.hindsight.cli;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.history.Moment;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "undo",
    description =
        "Reverse some committed changes and keep the others. Previews unless given --apply.",
    footer = {
      "  hindsight undo --xid 2312740",
      "  hindsight undo orders --from '1h ago' --actor alice --on-conflict skip",
      "  hindsight undo --from '1h ago' --column phone --when \"new.phone = ''\"",
      "  hindsight undo orders --xid 2312740 --where 'customer_id = 7' --apply"
    })
final class UndoCommand extends ReversingCommand {
  static final String COMMA_OUTSIDE_QUOTES = ",(?=[^\"]*(?:\"[^\"]*\"[^\"]*)*$)";

  @Parameters(paramLabel = "TABLE", description = "Only changes to these. Default: to any.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = "--xid",
      paramLabel = "N",
      split = "\\s*,\\s*",
      description = "A transaction, as \"log\" shows it. Repeatable.")
  private List<Long> xids = new ArrayList<>();

  @Option(names = "--lsn", paramLabel = "L", description = "A transaction, by its LSN. Repeatable.")
  private List<String> lsns = new ArrayList<>();

  @Option(
      names = "--from",
      paramLabel = "M",
      description = "The transactions after an LSN, a time, or like '10m ago'.")
  private @Nullable String from;

  @Option(
      names = "--to",
      paramLabel = "M",
      description = "Up to and including this moment. Default: now.")
  private @Nullable String to;

  @Option(names = "--where", paramLabel = "SQL", description = WHERE_HELP)
  private @Nullable String where;

  @Option(
      names = "--column",
      paramLabel = "C",
      split = COMMA_OUTSIDE_QUOTES,
      splitSynopsisLabel = ",",
      description = "Only these columns of updates, each as COLUMN or TABLE.COLUMN.")
  private List<String> columns = new ArrayList<>();

  @Option(
      names = "--only",
      paramLabel = "KIND",
      description = "Only this kind of change: insert, update or delete.")
  private ChangeFilter.@Nullable Kind only;

  @Option(
      names = "--when",
      paramLabel = "SQL",
      description = "Only changes that meet this condition on old.* and new.*.")
  private @Nullable String when;

  @Option(
      names = "--actor",
      paramLabel = "A",
      description = "Only those of a claimed actor or a recorded user.")
  private @Nullable String actor;

  UndoCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  Request select() {
    if ((from == null) == (xids.isEmpty() && lsns.isEmpty()) || (from == null && to != null)) {
      throw badUsage(
          "give either --xid or --lsn, or else --from and perhaps --to; \"hindsight log\" lists transactions");
    }
    var selection =
        from == null
            ? new Selection.Transactions(xids, lsns.stream().map(this::commit).toList())
            : new Selection.Between(pastMoment("--from", from), end(to));
    DatabaseOption.refuseUrlsAmong(columns);
    var request = selecting(selection, tables, where).filtering(filter());
    return actor == null ? request : request.by(actor);
  }

  private ChangeFilter filter() {
    try {
      return new ChangeFilter(columns, only, when);
    } catch (HindsightException e) {
      throw badUsage(String.valueOf(e.getMessage()));
    }
  }

  private Lsn commit(String typed) {
    if (moment("--lsn", typed) instanceof Moment.Commit commit) {
      return commit.lsn();
    }
    throw badUsage(
        "--lsn takes a commit's LSN as \"hindsight log\" shows it: 0x and twenty hex digits");
  }
}
