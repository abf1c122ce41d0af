package dev.hindsight.benchmarks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The capture benchmark's figures, as a table for each workload. */
final class Report {
  private static final String ROW = "%-12s  %10s  %20s  %16s  %11s";

  private final int rounds;
  private final long seed;
  private final Map<Workload, Map<Entrant, List<Measurement>>> results = new LinkedHashMap<>();
  private String serverVersion = "";

  Report(int rounds, long seed) {
    this.rounds = rounds;
    this.seed = seed;
  }

  void serverVersion(String version) {
    serverVersion = version;
  }

  void add(Workload workload, Entrant entrant, Measurement measurement) {
    results
        .computeIfAbsent(workload, key -> new EnumMap<>(Entrant.class))
        .computeIfAbsent(entrant, key -> new ArrayList<>())
        .add(measurement);
  }

  String text() {
    var lines = new ArrayList<String>();
    lines.add(machine(serverVersion));
    lines.add("Median of " + rounds + (rounds == 1 ? " round" : " rounds") + ", seed " + seed);
    results.forEach((workload, table) -> lines.addAll(table(workload, table)));
    return String.join("\n", lines) + "\n";
  }

  static String machine(String serverVersion) {
    return "PostgreSQL %s, %s cores, %s, Java %s"
        .formatted(
            serverVersion,
            Runtime.getRuntime().availableProcessors(),
            System.getProperty("os.arch"),
            System.getProperty("java.version"));
  }

  private static List<String> table(Workload workload, Map<Entrant, List<Measurement>> table) {
    var lines = new ArrayList<String>();
    lines.add("");
    lines.add(
        number(workload.changes())
            + " changes in "
            + number(workload.transactionRows())
            + "-row transactions");
    lines.add(ROW.formatted("", "changes/s", "range", "Hindsight / this", "peak memory"));
    var hindsight = table.get(Entrant.HINDSIGHT);
    table.forEach(
        (entrant, runs) -> {
          var rates = rates(runs);
          var ratio =
              hindsight == null || entrant == Entrant.HINDSIGHT
                  ? "-"
                  : String.format(Locale.ROOT, "%.2fx", median(rates(hindsight)) / median(rates));
          var range = number(rates[0]) + " to " + number(rates[rates.length - 1]);
          lines.add(
              ROW.formatted(entrant.title(), number(median(rates)), range, ratio, memory(runs)));
        });
    return lines;
  }

  private static double[] rates(List<Measurement> runs) {
    return runs.stream().mapToDouble(Measurement::changesPerSecond).sorted().toArray();
  }

  static double median(double[] values) {
    var sorted = Arrays.stream(values).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }

  private static String memory(List<Measurement> runs) {
    var peak = runs.stream().flatMapToLong(run -> run.peakResidentBytes().stream()).max();
    return peak.isPresent() ? number(peak.getAsLong() / (1024.0 * 1024)) + " MiB" : "-";
  }

  static String decimal(double value) {
    return String.format(Locale.ROOT, "%.2f", value);
  }

  static String number(double value) {
    return String.format(Locale.ROOT, "%,.0f", value);
  }
}
