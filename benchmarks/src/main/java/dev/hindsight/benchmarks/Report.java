package dev.hindsight.benchmarks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The capture benchmark's speeds on one workload. */
final class Report {
  private static final String ROW = "%-12s  %10s  %20s  %16s  %11s";

  private final Workload workload;
  private final Map<Entrant, List<Measurement>> table = new EnumMap<>(Entrant.class);
  private String serverVersion = "";

  Report(Workload workload) {
    this.workload = workload;
  }

  void serverVersion(String version) {
    serverVersion = version;
  }

  void add(Entrant entrant, Measurement measurement) {
    table.computeIfAbsent(entrant, key -> new ArrayList<>()).add(measurement);
  }

  static String machine(String serverVersion) {
    return "PostgreSQL %s, %s cores, %s, Java %s"
        .formatted(
            serverVersion,
            Runtime.getRuntime().availableProcessors(),
            System.getProperty("os.arch"),
            System.getProperty("java.version"));
  }

  String text() {
    var lines = new ArrayList<String>();
    lines.add("");
    lines.add(machine(serverVersion));
    lines.add("Backlog: " + workload.description());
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
    return String.join("\n", lines) + "\n";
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
