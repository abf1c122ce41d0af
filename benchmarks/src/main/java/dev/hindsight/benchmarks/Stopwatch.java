package dev.hindsight.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalLong;

/** Times features through the interfaces that users call, and keeps the times in their order. */
final class Stopwatch {
  private static final int READS = 3;

  record Feature(String name, String through) {}

  record Time(double millis, OptionalLong peakResidentBytes) {}

  interface Work {
    void run() throws InterruptedException;
  }

  interface Read {
    long rows();
  }

  private final Launcher launcher;
  private final Path output;
  private final Cleanup cleanup;
  private final Map<Feature, Time> times = new LinkedHashMap<>();

  Stopwatch(Launcher launcher, Path output, Cleanup cleanup) {
    this.launcher = launcher;
    this.output = output;
    this.cleanup = cleanup;
  }

  Map<Feature, Time> times() {
    return times;
  }

  void once(String name, String through, Work work) throws InterruptedException {
    long start = System.nanoTime();
    work.run();
    keep(new Feature(name, through), start, OptionalLong.empty());
  }

  /** Keeps the best of a few runs. */
  void read(String name, String through, long expectedRows, Read read) throws InterruptedException {
    for (int run = 0; run < READS; run++) {
      once(name, through, () -> require(name + " through " + through, expectedRows, read.rows()));
    }
  }

  /** Gives the file that holds its standard output until the next command. */
  Path command(String name, String... arguments) throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      long start = System.nanoTime();
      var peak = cleanup.open(() -> launcher.start(output, arguments)).awaitSuccess(Launcher.LIMIT);
      keep(new Feature(name, "CLI"), start, peak);
      return output;
    }
  }

  static void require(String what, Object expected, Object actual) {
    if (!expected.toString().equals(actual.toString())) {
      throw new BenchmarkException("%s gave %s, not %s".formatted(what, actual, expected));
    }
  }

  private void keep(Feature feature, long start, OptionalLong peak) {
    times.merge(
        feature,
        new Time((System.nanoTime() - start) / 1e6, peak),
        (one, other) -> one.millis() < other.millis() ? one : other);
  }
}
