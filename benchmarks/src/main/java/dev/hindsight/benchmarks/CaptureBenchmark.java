package dev.hindsight.benchmarks;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Drains one backlog through each contender in turn, on a new server for each round. */
@Command(
    name = "capture",
    description =
        "Drains the same backlog through Hindsight, its first release (format 1), Debezium and a"
            + " PostgreSQL subscription, and measures the WAL and disk that history takes.",
    sortOptions = false,
    footerHeading = "%nExamples:%n",
    footer = {
      "  benchmarks/run capture",
      "  benchmarks/run capture --keys random --shape wide",
      "  benchmarks/run capture --changes 50000 --rounds 1 --only hindsight,debezium",
      "  benchmarks/run capture --parts live --transaction-rows 1"
    })
final class CaptureBenchmark implements Callable<Integer> {
  enum Part {
    BACKLOG,
    LIVE
  }

  @Option(
      names = "--changes",
      paramLabel = "N",
      converter = Positive.class,
      description =
          "Source row changes in each backlog. Default: 300000 in 1-row transactions, and"
              + " otherwise 1000000.")
  @Nullable Integer changes;

  @Option(
      names = "--transaction-rows",
      paramLabel = "N",
      split = ",",
      converter = Positive.class,
      description = "The sizes of transactions to try. Default: 1000,1.")
  List<Integer> transactionRows = List.of(1_000, 1);

  @Option(
      names = "--only",
      paramLabel = "CONTENDER",
      split = ",",
      description = "Any of hindsight, format1, debezium and subscription. Default: all.")
  Set<Entrant> entrants = EnumSet.allOf(Entrant.class);

  @Option(
      names = "--parts",
      paramLabel = "PART",
      split = ",",
      description =
          "backlog, or live for the WAL and disk of changes that are captured as they come."
              + " Default: both.")
  Set<Part> parts = EnumSet.allOf(Part.class);

  @Option(
      names = "--seconds",
      paramLabel = "N",
      converter = Positive.class,
      description = "How long the live changes keep coming. Default: ${DEFAULT-VALUE}.")
  int seconds = 5;

  @Mixin Rounds rounds = new Rounds();
  @Mixin SourceTable table = new SourceTable();

  private final Path checkout;
  private final Cleanup cleanup;

  CaptureBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    System.out.printf("%s; median of %d rounds%n", table.description(), rounds.count);
    for (int rows : transactionRows) {
      var storage = new StorageReport();
      if (parts.contains(Part.BACKLOG)) {
        var size = requireNonNullElse(changes, rows == 1 ? 300_000 : 1_000_000);
        compareOnBacklog(new Workload(size, rows), storage);
      }
      if (parts.contains(Part.LIVE)) {
        var workload = new Workload(seconds * 2_000 * Math.min(rows, 10), rows);
        System.out.printf("%nLive: %s, over %d s%n", workload.description(), seconds);
        for (var entrant : entrants) {
          if (entrant.isHindsight()) {
            captureLive(entrant, workload, storage);
          }
        }
      }
      storage.print();
    }
    return 0;
  }

  /** A database has room for one Hindsight, so format 1 gets the same backlog on another server. */
  private void compareOnBacklog(Workload workload, StorageReport storage)
      throws IOException, InterruptedException {
    var report = new Report(workload);
    for (int round = 0; round < rounds.count; round++) {
      for (boolean isFormer : List.of(false, true)) {
        var sharers = entrants.stream().filter(e -> (e == Entrant.FORMAT1) == isFormer).toList();
        if (!sharers.isEmpty()) {
          try (var ignored = cleanup.scope()) {
            runRound(sharers, workload, round, report, storage);
          }
        }
      }
    }
    System.out.print(report.text());
  }

  private void runRound(
      List<Entrant> sharers, Workload workload, int round, Report report, StorageReport storage)
      throws IOException, InterruptedException {
    var server = newServer();
    report.serverVersion(server.version());
    var contenders = prepare(server, sharers);
    var backlog = Backlog.write(server, table, workload);
    var order = new ArrayList<>(contenders.entrySet());
    Collections.rotate(order, -round);
    var measurements = new EnumMap<Entrant, Measurement>(Entrant.class);
    for (var next : order) {
      var measurement = new Turn(server, next.getValue(), cleanup).drain(backlog);
      measurements.put(next.getKey(), measurement);
      System.err.printf(
          "%,d-row transactions, round %d of %d: %s, %,.0f changes/s%n",
          workload.transactionRows(),
          round + 1,
          rounds.count,
          next.getKey().title(),
          measurement.changesPerSecond());
    }
    verify(server, contenders.values(), backlog);
    measurements.forEach(
        (entrant, measurement) -> {
          report.add(entrant, measurement);
          if (entrant.isHindsight()) {
            double expiring = Footprint.walOfExpiring(server);
            storage.add("backlog", entrant, backlog.changes(), measurement.stored(), expiring);
          }
        });
  }

  /** The same changes are first written without capture, to learn the application's own WAL. */
  private void captureLive(Entrant entrant, Workload workload, StorageReport storage)
      throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var server = newServer();
      var empty = Footprint.of(server);
      Backlog.write(server, table, workload);
      var application = new Footprint(Footprint.of(server).since(empty).wal(), 0);
      server.execute(Server.SOURCE_DATABASE, "truncate orders");
      var contender = entrant.on(server, table, checkout, cleanup);
      contender.createSlot();
      var both =
          new Turn(server, contender, cleanup)
              .follow(() -> Backlog.write(server, table, workload, seconds));
      double expiring = Footprint.walOfExpiring(server);
      storage.add("live", entrant, workload.changes(), both.since(application), expiring);
    }
  }

  private Server newServer() throws IOException {
    var server = cleanup.open(() -> new Server(Map.of()));
    table.create(server, Server.SOURCE_DATABASE);
    return server;
  }

  private Map<Entrant, Contender> prepare(Server server, List<Entrant> sharers)
      throws IOException, InterruptedException {
    var contenders = new EnumMap<Entrant, Contender>(Entrant.class);
    for (var entrant : sharers) {
      contenders.put(entrant, entrant.on(server, table, checkout, cleanup));
    }
    for (var contender : contenders.values()) {
      contender.createTarget();
    }
    for (var contender : contenders.values()) {
      contender.createSlot();
    }
    return contenders;
  }

  private static void verify(Server server, Collection<Contender> contenders, Backlog backlog) {
    try (var source = server.connect(Server.SOURCE_DATABASE)) {
      source.execute("set work_mem = '256MB'");
      contenders.forEach(contender -> contender.verify(source, backlog));
      var tables =
          contenders.stream().flatMap(contender -> contender.changeTable().stream()).toList();
      tables.stream().skip(1).forEach(table -> tables.get(0).requireSameAs(table, source));
    }
  }
}
