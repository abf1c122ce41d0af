package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Report.median;
import static dev.hindsight.benchmarks.Report.number;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What one change costs to store and to expire, beside format 1. */
final class StorageReport {
  private static final String ROW = "%-30s  %10s  %10s  %20s%n";

  private final Map<String, Map<Entrant, List<Double>>> figures = new LinkedHashMap<>();

  void add(String way, Entrant entrant, long changes, Footprint stored, double walOfExpiring) {
    add("WAL, " + way, entrant, stored.wal() / changes);
    add("Disk, " + way, entrant, stored.disk() / changes);
    add("WAL of expiring, " + way, entrant, walOfExpiring / changes);
  }

  private void add(String figure, Entrant entrant, double bytes) {
    figures
        .computeIfAbsent(figure, key -> new EnumMap<>(Entrant.class))
        .computeIfAbsent(entrant, key -> new ArrayList<>())
        .add(bytes);
  }

  void print() {
    if (!figures.isEmpty()) {
      System.out.printf(
          ROW, "Bytes for each change", "Hindsight", "Format 1", "Hindsight / format 1");
    }
    figures.forEach(
        (figure, runs) -> {
          double own = typical(runs, Entrant.HINDSIGHT);
          double former = typical(runs, Entrant.FORMAT1);
          System.out.printf(
              ROW, figure, shown(own, ""), shown(former, ""), shown(100 * own / former, "%"));
        });
  }

  private static double typical(Map<Entrant, List<Double>> runs, Entrant entrant) {
    var bytes = runs.getOrDefault(entrant, List.of(Double.NaN));
    return median(bytes.stream().mapToDouble(Double::doubleValue).toArray());
  }

  private static String shown(double value, String unit) {
    return Double.isNaN(value) ? "-" : number(value) + unit;
  }
}
