package dev.hindsight.cli;

import static java.util.stream.Collectors.joining;

import dev.hindsight.database.Advice;
import dev.hindsight.database.HindsightException;
import dev.hindsight.sync.Mode;
import dev.hindsight.sync.Sync;
import dev.hindsight.sync.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "sync",
    description = "Copy tables into DuckDB or PostgreSQL, and from then on only what has changed.",
    footer = {
      "  hindsight sync --target warehouse.duckdb",
      "  hindsight sync --target warehouse.duckdb --keep-going --exclude sessions --decimal 38,9",
      "  hindsight sync orders --target postgresql://etl@localhost/reports --follow",
      "  hindsight sync customers --target warehouse.duckdb --mode history --target-schema past"
    })
final class SyncCommand extends Subcommand implements Callable<Integer> {
  @Parameters(paramLabel = "TABLE", description = "Written as in SQL. Default: all captured ones.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = "--target",
      required = true,
      paramLabel = "URL",
      description = "A .duckdb file, duckdb:PATH, or a postgresql:// or JDBC URL.")
  private String target = "";

  @Option(
      names = "--mode",
      paramLabel = "MODE",
      description = "mirror, soft-delete or history. Default: what the table has, else mirror.")
  private @Nullable String mode;

  @Option(
      names = "--target-schema",
      paramLabel = "NAME",
      description = "Put the tables into this schema, written as in SQL. Default: the source's.")
  private @Nullable String schema;

  @Option(
      names = "--exclude",
      paramLabel = "TABLE",
      split = UndoCommand.COMMA_OUTSIDE_QUOTES,
      splitSynopsisLabel = ",",
      description = "Leave these tables out.")
  private List<String> excluded = new ArrayList<>();

  @Option(
      names = "--keep-going",
      description = "If a table fails, sync the others, and exit with 1. --follow always goes on.")
  private boolean keepsGoing;

  @Mixin private TypingOptions types = new TypingOptions();

  @Option(names = "--reload", description = "Load the tables anew, in place.")
  private boolean reload;

  @Option(names = "--follow", description = "Go on refreshing until stopped.")
  private boolean follow;

  @Option(
      names = "--interval",
      paramLabel = "SECONDS",
      description = "The least time between rounds of --follow. Default: 1.")
  private @Nullable Double interval;

  private @Nullable StageReporter progress;
  private Set<String> lastFailures = Set.of();

  SyncCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public Integer call() throws InterruptedException {
    if (interval != null && !(follow && interval >= 0)) {
      throw badUsage(follow ? "--interval must be 0 or more" : "--interval needs --follow");
    }
    DatabaseOption.refuseUrlsAmong(tables);
    DatabaseOption.refuseUrlsAmong(excluded);
    var typedMode = mode;
    var typedSchema = schema;
    var destination = read("--target", () -> Target.parse(target, terminal.environment()));
    var options =
        new Sync.Options(
            tables,
            typedMode == null ? null : read("--mode", () -> Mode.parse(typedMode)),
            typedSchema == null ? "" : schemaName(typedSchema),
            reload,
            excluded.stream().filter(name -> !name.isBlank()).toList(),
            keepsGoing || follow,
            types.typing());
    var sync = new Sync(database.resolve(), destination, options, new Notes());
    try {
      if (follow) {
        sync.follow(
            Duration.ofMillis(interval == null ? 1000 : (long) (interval * 1000)),
            result -> print(result, destination));
        return ExitCode.OK;
      }
      var result = sync.once();
      print(result, destination);
      if (result.outcomes().isEmpty() && result.failures().isEmpty()) {
        terminal.warn("nothing was synced, since each table is excluded or dropped");
      }
      return result.failures().isEmpty() ? ExitCode.OK : ExitCode.SOFTWARE;
    } finally {
      endProgress();
    }
  }

  private <T> T read(String option, Supplier<T> reader) {
    try {
      return reader.get();
    } catch (HindsightException e) {
      throw badUsage(option + ": " + e.getMessage());
    }
  }

  private String schemaName(String typed) {
    try (var session = database.open()) {
      return read(
          "--target-schema",
          () ->
              session
                  .text(
                      "select parts[1]::name from pg_catalog.parse_ident(?) parts where cardinality(parts) = 1",
                      typed)
                  .orElseThrow(() -> badUsage("--target-schema takes one name")));
    }
  }

  /** A follower says nothing of a round in which nothing happened, and repeats no failure. */
  private void print(Sync.Result result, Target destination) {
    endProgress();
    var outcomes =
        result.outcomes().stream()
            .filter(one -> !follow || one.rows() > 0 || one.action() != Sync.Action.REFRESHED)
            .toList();
    outcomes.forEach(outcome -> terminal.say(outcome.table() + ": " + describe(outcome)));
    var failures = new HashSet<String>();
    for (var failure : result.failures()) {
      var kind = failure.cause().sqlState() + failure.table();
      failures.add(kind);
      if (!lastFailures.contains(kind)) {
        terminal.error(CommandWording.INSTANCE.of(failure.cause()));
      }
    }
    lastFailures = failures;
    if (!outcomes.isEmpty()) {
      var behind = result.failures().stream().map(Sync.Failure::table).collect(joining(", "));
      terminal.say(
          "%s is at %s%s."
              .formatted(
                  destination,
                  result.position().lsn(),
                  behind.isEmpty() ? "" : ", except for " + behind));
    }
  }

  private static String describe(Sync.Outcome outcome) {
    var count = String.format(Locale.ROOT, "%,d", outcome.rows());
    var plural = outcome.rows() == 1 ? "" : "s";
    return switch (outcome.action()) {
      case LOADED -> "loaded %s row%s".formatted(count, plural);
      case RELOADED -> "reloaded %s row%s (%s)".formatted(count, plural, outcome.reason());
      case REFRESHED ->
          outcome.rows() == 0 ? "up to date" : "applied %s change%s".formatted(count, plural);
    };
  }

  private void endProgress() {
    if (progress != null) {
      progress.close();
      progress = null;
    }
  }

  private final class Notes implements Sync.Listener {
    @Override
    public void progress(String stage) {
      if (progress == null) {
        progress = new StageReporter(terminal, false);
      }
      progress.report(stage);
    }

    @Override
    public void warning(Advice warning) {
      endProgress();
      terminal.warn(CommandWording.INSTANCE.of(warning));
    }
  }
}
