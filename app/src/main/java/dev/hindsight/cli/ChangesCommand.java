package dev.hindsight.cli;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.Cursor;
import dev.hindsight.feed.Wakeup;
import dev.hindsight.history.Lapse;
import dev.hindsight.undo.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "changes",
    description = "Print tables' changes after one moment, up to and including another.",
    footer = {
      "  hindsight changes orders --from '10m ago' --where 'customer_id = 7'",
      "  hindsight changes orders --net --from 'yesterday 9am' --output changes.xlsx",
      "  hindsight changes orders customers --follow --consumer search --format jsonl"
    })
final class ChangesCommand extends ExportingCommand implements Callable<Integer> {
  /** How soon a follower notices that the job has stopped. */
  private static final Duration LONGEST_REST = Duration.ofSeconds(5);

  private static final Duration REST_WITHOUT_JOB = Duration.ofSeconds(1);

  @Parameters(arity = "1..*", paramLabel = "TABLE", description = "Written as in SQL.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = "--instance",
      paramLabel = "NAME",
      description = "Which one, if the table has two.")
  private @Nullable String instanceName;

  @Option(names = "--net", description = "One row for each key: what the changes add up to.")
  private boolean net;

  @Option(names = "--from", paramLabel = "M", description = FROM_HELP)
  private @Nullable String from;

  @Option(names = "--to", paramLabel = "M", description = TO_HELP)
  private @Nullable String to;

  @Option(
      names = "--where",
      paramLabel = "SQL",
      description = "Only rows that meet this condition.")
  private @Nullable String where;

  @Option(names = "--follow", description = "Go on printing changes as they are captured.")
  private boolean follow;

  @Option(
      names = "--consumer",
      paramLabel = "NAME",
      description = "Start after what was last printed under this name, and store the position.")
  private @Nullable String consumer;

  ChangesCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public Integer call() throws InterruptedException {
    var output = output();
    check(output);
    var start = optionalMoment("--from", from);
    var end = end(to);
    try (var session = database.open()) {
      var instances = resolve(session);
      boolean canCatchUp = database.on(session).tryToCatchUp(session, end);
      var printer = new ChangePrinter(session, output, tables.size() > 1, net, where);
      var cursor = Cursor.open(session, instances, consumer, start, end);
      var lapses = Lapse.of(session, instances);
      cursor.read(printer::print);
      if (follow) {
        follow(session, instances, cursor, printer, lapses, canCatchUp);
      }
    } catch (HindsightException e) {
      throw withWayOn(e);
    }
    return ExitCode.OK;
  }

  /** An LSN moves the consumer in every table that is named with it. */
  private HindsightException withWayOn(HindsightException failure) {
    if (consumer == null || !(failure.is(SqlState.BREAK) || failure.is(SqlState.FALLEN_BEHIND))) {
      return failure;
    }
    return new HindsightException(
        failure.sqlState(),
        failure.problem(),
        "Reload that table with hindsight as-of, which prints an LSN%s. Then name that table alone: hindsight changes TABLE --consumer %s --from LSN"
            .formatted(
                failure.is(SqlState.BREAK) ? ", or take the break's to go on without" : "",
                Request.quote(consumer)),
        failure);
  }

  private void check(Output output) {
    DatabaseOption.refuseUrlsAmong(tables);
    if (follow && output.export() != null) {
      throw badUsage("--follow never completes a file, so redirect its output instead of --output");
    }
    if (follow && (to != null || output.kind() == Output.OutputFormat.JSON)) {
      throw badUsage(
          to != null ? "--follow has no end, so leave out --to" : "--follow needs jsonl, not json");
    }
    if (tables.size() > 1 && instanceName != null) {
      throw badUsage("--instance goes with one table");
    }
    if (tables.size() > 1 && output.export() != null) {
      throw badUsage("--output takes one table; for several, redirect --format jsonl");
    }
    if (tables.size() > 1 && output.kind() == Output.OutputFormat.CSV) {
      throw badUsage("CSV has one table's columns; for several, use --format jsonl");
    }
  }

  private List<Instance> resolve(Session session) {
    Installation.require(session);
    return tables.stream()
        .map(table -> Instance.choose(session, Table.parse(session, table), instanceName))
        .distinct()
        .sorted(Comparator.comparingInt(Instance::id))
        .toList();
  }

  private void follow(
      Session session,
      List<Instance> instances,
      Cursor cursor,
      ChangePrinter printer,
      List<Lapse> told,
      boolean mayStandIn)
      throws InterruptedException {
    var wakeup = new Wakeup(session);
    var lapses = told;
    boolean canCatchUp = mayStandIn;
    while (true) {
      boolean standsIn = canCatchUp && !CaptureJob.isRunning(session);
      wakeup.await(cursor.seen(), standsIn ? REST_WITHOUT_JOB : LONGEST_REST);
      if (standsIn) {
        canCatchUp = database.on(session).tryToCatchUp(session, null);
      }
      long started = System.nanoTime();
      long rows = cursor.read(printer::print);
      var known = lapses;
      lapses = Lapse.of(session, instances);
      lapses.stream()
          .filter(lapse -> !known.contains(lapse))
          .forEach(lapse -> terminal.warn(lapse.notice()));
      if (rows == 0) {
        // Other tables may wake it all the time. That gets a small share of a connection.
        TimeUnit.NANOSECONDS.sleep(
            Math.min(4 * (System.nanoTime() - started), REST_WITHOUT_JOB.toNanos()));
      }
    }
  }
}
