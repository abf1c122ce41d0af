package dev.hindsight.benchmarks;

import dev.hindsight.testing.Kafka;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Times Hindsight's Kafka Connect source beside Debezium's, in the same worker. */
@Command(
    name = "connect",
    description =
        "Times a snapshot and a backlog of updates into Kafka, exactly once, beside Debezium.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  benchmarks/run connect",
      "  benchmarks/run connect --rows 100000 --transaction-rows 1000000"
    })
final class ConnectBenchmark implements Callable<Integer> {
  private static final String ROW = "%10s  %-10s  %12s  %12s  %s%n";

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Positive.class,
      description = "The smaller table. The other is ten times that. Default: ${DEFAULT-VALUE}.")
  int rows = 40_000;

  @Option(
      names = "--transaction-rows",
      paramLabel = "N",
      converter = Positive.class,
      description = "Rows updated in each transaction. Default: ${DEFAULT-VALUE}.")
  int transactionRows = 1_000;

  private final Path checkout;
  private final Cleanup cleanup;

  ConnectBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of()));
      var kafka = startKafka();
      System.out.println(Report.machine(server.version()));
      System.out.printf(
          "Records/s from starting the connector until a read-committed consumer has them all.%n"
              + "The updates are in %s-row transactions, and Hindsight's time includes capture.%n%n",
          Report.number(transactionRows));
      // The first turns compile the worker's and the broker's code.
      for (var source : ConnectTurn.Source.values()) {
        turn(server, kafka, source, "warm", rows);
      }
      System.out.printf(ROW, "rows", "", "Hindsight", "Debezium", "ratio");
      var profile = new StringBuilder();
      for (long size : new long[] {rows, 10L * rows}) {
        var own = turn(server, kafka, ConnectTurn.Source.HINDSIGHT, "timed", size);
        var peer = turn(server, kafka, ConnectTurn.Source.DEBEZIUM, "timed", size);
        print(size, "snapshot", own.snapshot().rate(), peer.snapshot().rate());
        print(size, "updates", own.updates().rate(), peer.updates().rate());
        if (size > rows) {
          profile
              .append(cpu("snapshot, Hindsight", own.snapshot(), size))
              .append(cpu("snapshot, Debezium", peer.snapshot(), size))
              .append(cpu("updates, Hindsight", own.updates(), size))
              .append(cpu("updates, Debezium", peer.updates(), size));
        }
      }
      System.out.printf(
          "%nMicroseconds of CPU for each record of the larger table. The first four are in the worker:%n"
              + "the connector's own threads, the task's thread, which converts and queues records,%n"
              + "the producer's thread, and the rest, mostly compiling and collecting garbage.%n%n%s%s",
          line("", part -> part.name().toLowerCase(Locale.ROOT), "all", "elapsed"), profile);
    }
    return 0;
  }

  private Kafka startKafka() throws IOException, InterruptedException {
    var target = checkout.resolve("benchmarks/target");
    List<Path> jars;
    try (var files = Files.list(target.resolve("lib"))) {
      jars = files.sorted().toList();
    }
    var folder = Files.createTempDirectory("kafka");
    var kafka =
        cleanup.open(
            () -> new Kafka(folder, target, jars, List.of("-Xmx512m", "-XX:+UseSerialGC")));
    kafka.install(checkout.resolve("connect/target/hindsight-connect-plugin.zip"));
    kafka.install(
        "debezium",
        jars.stream()
            .filter(jar -> jar.getFileName().toString().matches("(debezium|postgresql)-.*"))
            .toList());
    kafka.start();
    return kafka;
  }

  private ConnectTurn.Rates turn(
      Server server, Kafka kafka, ConnectTurn.Source source, String stage, long size)
      throws IOException, InterruptedException {
    var name = (source + "_" + stage + "_" + size).toLowerCase(Locale.ROOT);
    return new ConnectTurn(server, kafka, cleanup, source, name).run(size, transactionRows);
  }

  private static String cpu(String title, ConnectTurn.Phase phase, long size) {
    double all = phase.cpu().values().stream().mapToDouble(Double::doubleValue).sum();
    return line(
        title,
        part -> Report.decimal(phase.cpu().getOrDefault(part, 0.0) * 1e6 / size),
        Report.decimal(all * 1e6 / size),
        Report.decimal(1e6 / phase.rate()));
  }

  private static String line(String title, Function<ConnectCpu.Part, String> cell, String... last) {
    return Stream.concat(Stream.of(ConnectCpu.Part.values()).map(cell), Stream.of(last))
        .map("%10s"::formatted)
        .collect(Collectors.joining("", "%-20s".formatted(title), System.lineSeparator()));
  }

  private static void print(long size, String phase, double own, double peer) {
    System.out.printf(
        ROW,
        Report.number((double) size),
        phase,
        Report.number(own),
        Report.number(peer),
        String.format(Locale.ROOT, "%.2fx", own / peer));
  }
}
