package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Report.decimal;
import static dev.hindsight.benchmarks.Report.median;
import static dev.hindsight.benchmarks.Report.number;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What capture is like beside a running application: how late it is, and what it costs. */
@Command(
    name = "live",
    description =
        "Measures the delay from commit to query against Debezium, and an application's"
            + " commit times and throughput against an audit trigger.",
    sortOptions = false,
    footerHeading = "%nExamples:%n",
    footer = {"  benchmarks/run live", "  benchmarks/run live --only latency --rate 500"})
final class LiveBenchmark implements Callable<Integer> {
  private static final String LATENCY_ROW = "%-13s  %14s  %8s  %8s  %18s%n";
  private static final String THROUGHPUT_ROW = "%-28s  %14s  %18s  %16s%n";

  enum Part {
    LATENCY,
    COMMITS,
    THROUGHPUT
  }

  @Option(
      names = "--rate",
      paramLabel = "N",
      converter = Positive.class,
      description = "Transactions a second while delays are measured. Default: ${DEFAULT-VALUE}.")
  int rate = 2_000;

  @Option(
      names = "--seconds",
      paramLabel = "N",
      converter = Positive.class,
      description =
          "A round of commits or throughput; one of delays is twice that. Default: ${DEFAULT-VALUE}.")
  int seconds = 4;

  @Option(
      names = "--only",
      paramLabel = "PART",
      split = ",",
      description = "Any of latency, commits and throughput. Default: all.")
  Set<Part> parts = EnumSet.allOf(Part.class);

  @Mixin Rounds rounds = new Rounds();
  @Mixin SourceTable table = new SourceTable();

  private final Path checkout;
  private final Cleanup cleanup;

  LiveBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    System.out.printf("%s; median of %d rounds%n", table.description(), rounds.count);
    if (parts.contains(Part.LATENCY)) {
      compareLatency();
    }
    if (parts.contains(Part.COMMITS) || parts.contains(Part.THROUGHPUT)) {
      compareWithTrigger();
    }
    return 0;
  }

  private void compareLatency() throws IOException, InterruptedException {
    double hindsight = latency(Entrant.HINDSIGHT);
    double debezium = latency(Entrant.DEBEZIUM);
    System.out.printf("Hindsight / Debezium at p99: %s%n%n", decimal(hindsight / debezium));
  }

  private double latency(Entrant entrant) throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of()));
      if (entrant == Entrant.HINDSIGHT) {
        System.out.println(Report.machine(server.version()));
        printTimesHeading("Commit to queryable in ms");
      }
      var contender =
          entrant == Entrant.DEBEZIUM
              ? DebeziumContender.forLowLatency(server)
              : entrant.on(server, table, checkout, cleanup);
      var latency = new Latency(server, table, contender, rate, cleanup);
      return printTimes(entrant.title(), latency.measure(rounds.count, 2 * seconds));
    }
  }

  private static void printTimesHeading(String heading) {
    System.out.println(heading);
    System.out.printf(LATENCY_ROW, "", "transactions/s", "p50", "p99", "range of p99");
  }

  /** Returns the median of the rounds' p99. */
  private static double printTimes(String title, List<Latency.Round> results) {
    var tails = sorted(results, round -> round.percentile(99));
    System.out.printf(
        LATENCY_ROW,
        title,
        number(median(sorted(results, Latency.Round::perSecond))),
        decimal(median(sorted(results, round -> round.percentile(50)))),
        decimal(median(tails)),
        decimal(tails[0]) + " to " + decimal(tails[tails.length - 1]));
    return median(tails);
  }

  private static double[] sorted(List<Latency.Round> all, ToDoubleFunction<Latency.Round> figure) {
    return all.stream().mapToDouble(figure).sorted().toArray();
  }

  private void compareWithTrigger() throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var capture = Auditing.Capture.start(checkout, cleanup, table);
      var none = Auditing.None.start(cleanup, table);
      var ways = List.of(capture, Auditing.Trigger.start(cleanup, table), none);
      if (!parts.contains(Part.LATENCY)) {
        System.out.println(Report.machine(capture.server().version()));
      }
      for (var way : ways) {
        way.application().flatOut(1, 1);
        way.catchUp();
      }
      if (parts.contains(Part.COMMITS)) {
        commitTimes(ways, (int) Math.ceil(none.application().flatOut(1, seconds) / 2));
      }
      if (parts.contains(Part.THROUGHPUT)) {
        System.out.printf("%d clients flat out%n", Application.CLIENTS);
        for (int rows : List.of(1, 100)) {
          throughput(ways, rows);
        }
      }
      for (var way : ways) {
        way.verify();
      }
    }
  }

  private void commitTimes(List<? extends Auditing> ways, int perSecond)
      throws IOException, InterruptedException {
    var results = ways.stream().map(way -> new ArrayList<Latency.Round>()).toList();
    for (int round = 0; round < rounds.count; round++) {
      for (int turn = 0; turn < ways.size(); turn++) {
        int next = (round + turn) % ways.size();
        results.get(next).add(ways.get(next).application().commitTimes(perSecond, seconds));
        ways.get(next).catchUp();
      }
    }
    printTimesHeading("A one-row transaction in ms, at half of what the server does with neither");
    for (int way = 0; way < ways.size(); way++) {
      printTimes(ways.get(way).title(), results.get(way));
    }
    System.out.println();
  }

  /** Capture may fall behind and finish afterwards, so its rate is also given with that time. */
  private void throughput(List<? extends Auditing> ways, int rows)
      throws IOException, InterruptedException {
    var rates = new double[ways.size()][rounds.count];
    var caughtUp = new double[rounds.count];
    for (int round = 0; round < rounds.count; round++) {
      for (int turn = 0; turn < ways.size(); turn++) {
        int next = (round + turn) % ways.size();
        rates[next][round] = ways.get(next).application().flatOut(rows, seconds);
        long end = System.nanoTime();
        ways.get(next).catchUp();
        if (next == 0) {
          caughtUp[round] = rates[0][round] * seconds / (seconds + (System.nanoTime() - end) / 1e9);
        }
      }
    }
    System.out.printf(
        "%n" + THROUGHPUT_ROW,
        rows + "-row transactions",
        "transactions/s",
        "range",
        "this / trigger");
    for (int way = 0; way < ways.size(); way++) {
      print(ways.get(way).title(), rates[way], rates[1]);
      if (way == 0) {
        print("  counting its catching up", caughtUp, rates[1]);
      }
    }
  }

  private static void print(String title, double[] rates, double[] triggerRates) {
    var range = Arrays.stream(rates).summaryStatistics();
    System.out.printf(
        THROUGHPUT_ROW,
        title,
        number(median(rates)),
        number(range.getMin()) + " to " + number(range.getMax()),
        decimal(median(rates) / median(triggerRates)));
  }
}
