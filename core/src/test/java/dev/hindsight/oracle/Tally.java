package dev.hindsight.oracle;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** How many checks of each kind and outcome a run has made. */
final class Tally {
  private final Map<String, Integer> counts = new TreeMap<>();

  void count(String kind, Object outcome) {
    counts.merge(kind + ": " + outcome, 1, Integer::sum);
  }

  /** Those that a long run must come to, and that this one has not. */
  List<String> neverSeen() {
    var wanted = new ArrayList<String>();
    Map.of(
            "request",
            Asks.KINDS,
            "migration",
            Migrations.KINDS,
            "option",
            List.of("tables", "where", "ignore", "set"),
            "verdict",
            UndoCheck.VERDICTS,
            "conflict",
            UndoCheck.REASONS,
            "as-of",
            List.of(
                "all columns",
                "columns left out",
                "refused",
                "beside a writer",
                "beside a partition that left",
                "while it was dropped"),
            "dropped column",
            DroppedColumnCheck.KINDS,
            "log",
            List.of("counts", "counts around a migration"),
            "history",
            List.of("one key", "several keys", "moved"),
            "forget",
            List.of("by key", "by condition", "moved", "uncertain", "without a key"))
        .forEach((kind, outcomes) -> outcomes.forEach(each -> wanted.add(kind + ": " + each)));
    ClosingPhase.OPTIONS.forEach(each -> wanted.add("option: " + each));
    DroppedTableCheck.KINDS.forEach(each -> wanted.add("dropped tables: " + each));
    return wanted.stream().filter(each -> !counts.containsKey(each)).sorted().toList();
  }

  @Override
  public String toString() {
    return counts.entrySet().stream()
        .map(each -> "%7d  %s".formatted(each.getValue(), each.getKey()))
        .collect(joining("\n"));
  }
}
