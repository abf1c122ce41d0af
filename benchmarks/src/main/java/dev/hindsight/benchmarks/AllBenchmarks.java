package dev.hindsight.benchmarks;

import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs the other benchmarks in turn, and goes on after one that fails. */
@Command(
    name = "all",
    description = "Runs every benchmark.",
    footerHeading = "%nExamples:%n",
    footer = {"  benchmarks/run all", "  benchmarks/run all --quick"})
final class AllBenchmarks implements Callable<Integer> {
  private static final Map<String, String> QUICK =
      Map.ofEntries(
          Map.entry(
              "capture",
              "--changes 5000 --seconds 1 --rounds 1 --only hindsight,debezium,subscription"),
          Map.entry("live", "--rate 500 --seconds 1 --rounds 1"),
          Map.entry("features", "--only tables --percent 5"),
          Map.entry("queries", "--rows 20000 --quiet-tables 5"),
          Map.entry("as-of", "--rows 10000"),
          Map.entry("undo", "--rows 5000 --rounds 1 --parts bulk,column,large"),
          Map.entry("bin", "--rows 5000 --rounds 1"),
          Map.entry("schema", "--tables 10"),
          Map.entry("waiting", "--changes 5 --idle 1"),
          Map.entry("sync", "--rows 10000 --changed 100 --tables 3"),
          Map.entry("connect", "--rows 2000"),
          Map.entry("console", "--changes 10000"));

  @Option(
      names = "--quick",
      description =
          "Only shows that they work, at sizes too small to measure. It leaves out retention,"
              + " which has to wait for minutes to pass.")
  boolean isQuick;

  private final CommandLine main;

  AllBenchmarks(CommandLine main) {
    this.main = main;
  }

  @Override
  public Integer call() {
    var failed = new ArrayList<String>();
    for (var name : main.getSubcommands().keySet()) {
      if (name.equals("all") || (isQuick && name.equals("retention"))) {
        continue;
      }
      var command = isQuick ? (name + " " + QUICK.getOrDefault(name, "")).strip() : name;
      System.out.printf("== benchmarks/run %s%n%n", command);
      long start = System.nanoTime();
      if (main.execute(command.split(" ")) != 0) {
        failed.add(name);
      }
      System.out.printf(
          "%n%s took %s s%n%n", name, Report.number((System.nanoTime() - start) / 1e9));
    }
    if (!failed.isEmpty()) {
      throw new BenchmarkException("see the errors of " + String.join(", ", failed));
    }
    return 0;
  }
}
