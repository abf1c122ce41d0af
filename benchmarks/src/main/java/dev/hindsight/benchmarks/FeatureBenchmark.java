package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Report.decimal;
import static dev.hindsight.benchmarks.Report.number;
import static java.util.Objects.requireNonNull;

import dev.hindsight.benchmarks.Stopwatch.Feature;
import dev.hindsight.benchmarks.Stopwatch.Time;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Shows how each feature's time and memory grow with the data. */
@Command(
    name = "features",
    description =
        "Times every feature through SQL, Java and the CLI, at a usual size and at ten times that.",
    sortOptions = false,
    footerHeading = "%nExamples:%n",
    footer = {
      "  benchmarks/run features --seed 7",
      "  benchmarks/run features --only narrow --percent 500"
    })
final class FeatureBenchmark implements Callable<Integer> {
  private static final int GROWTH = 10;
  private static final int RATIO_LIMIT = 12;
  private static final String ROW = "%-30s  %-4s  %9s  %9s  %6s  %12s%s%n";

  @Option(
      names = "--only",
      paramLabel = "SHAPE",
      split = ",",
      description = "Any of narrow, wide, large, uuid and tables. Default: all.")
  Set<Shape> shapes = EnumSet.allOf(Shape.class);

  @Option(
      names = "--percent",
      paramLabel = "N",
      converter = Positive.class,
      description = "Scales both sizes. Default: ${DEFAULT-VALUE}.")
  int percent = 100;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Decides the columns' types and the values. Default: ${DEFAULT-VALUE}.")
  long seed = 1;

  private final Path checkout;
  private final Cleanup cleanup;
  private String machine = "";

  FeatureBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException, SQLException {
    try (var ignored = cleanup.scope()) {
      // The launcher builds if it has to, which must not be timed.
      cleanup
          .open(() -> new Launcher(checkout, "", "").start("--version"))
          .awaitSuccess(Launcher.LIMIT);
    }
    long over = 0;
    for (var shape : shapes) {
      var usual = new Dataset(shape, shape.tables(percent), shape.rows(percent), seed);
      var large = usual.times(GROWTH);
      // The large one goes first, so that a cold JVM raises the ratios and cannot lower them.
      var largeTimes = tour(large);
      var usualTimes = tour(usual);
      System.out.printf("%s: %s%n%s, then %s%n", shape.word(), shape.description, usual, large);
      over += print(usualTimes, largeTimes);
    }
    System.out.printf("%s, seed %d%nRatios above %d: %d%n", machine, seed, RATIO_LIMIT, over);
    return 0;
  }

  private Map<Feature, Time> tour(Dataset data)
      throws IOException, InterruptedException, SQLException {
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of()));
      machine = Report.machine(server.version());
      return new Tour(data, server, checkout, cleanup).run();
    }
  }

  /** Gives the number of ratios that are over the limit. */
  private static long print(Map<Feature, Time> usual, Map<Feature, Time> large) {
    System.out.printf(ROW, "", "", "usual, ms", "10x, ms", "ratio", "peak MiB", "");
    long over = 0;
    for (var entry : usual.entrySet()) {
      var one = entry.getValue();
      var ten = requireNonNull(large.get(entry.getKey()));
      double ratio = ten.millis() / one.millis();
      over += ratio > RATIO_LIMIT ? 1 : 0;
      System.out.printf(
          ROW,
          entry.getKey().name(),
          entry.getKey().through(),
          millis(one),
          millis(ten),
          decimal(ratio),
          ten.peakResidentBytes().isPresent() ? mebibytes(one) + ", " + mebibytes(ten) : "-",
          ratio > RATIO_LIMIT ? "  over" : "");
    }
    System.out.println();
    return over;
  }

  private static String millis(Time time) {
    return String.format(Locale.ROOT, "%,.1f", time.millis());
  }

  private static String mebibytes(Time time) {
    return number(time.peakResidentBytes().orElse(0) / (1024.0 * 1024));
  }
}
