package dev.hindsight.benchmarks;

import dev.hindsight.database.HindsightException;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.commons.io.file.PathUtils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code benchmarks/run}, with a subcommand for each benchmark. */
@Command(
    name = "benchmarks/run",
    description = "Measures Hindsight beside its peers. With no subcommand it runs capture.")
public final class Main {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  public static void main(String[] arguments) throws IOException {
    var cleanup = Cleanup.atExit();
    var scratch = System.getProperty("benchmarks.scratch");
    if (scratch != null) {
      cleanup.<AutoCloseable>open(() -> () -> PathUtils.deleteDirectory(Path.of(scratch)));
    }
    var checkout = Path.of(System.getProperty("benchmarks.checkout", "")).toAbsolutePath();
    var command = new CommandLine(new Main());
    command
        .addSubcommand(new AllBenchmarks(command))
        .addSubcommand(new CaptureBenchmark(checkout, cleanup))
        .addSubcommand(new LiveBenchmark(checkout, cleanup))
        .addSubcommand(new FeatureBenchmark(checkout, cleanup))
        .addSubcommand(new QueryBenchmark(cleanup))
        .addSubcommand(new AsOfBenchmark(cleanup))
        .addSubcommand(new UndoBenchmark(checkout, cleanup))
        .addSubcommand(new BinBenchmark(cleanup))
        .addSubcommand(new SchemaBenchmark(cleanup))
        .addSubcommand(new WaitingBenchmark(checkout, cleanup))
        .addSubcommand(new SyncBenchmark(checkout, cleanup))
        .addSubcommand(new ConnectBenchmark(checkout, cleanup))
        .addSubcommand(new RetentionBenchmark(cleanup))
        .addSubcommand(new ConsoleBenchmark(checkout, cleanup))
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setExecutionExceptionHandler(
            (failure, line, parsed) -> {
              if (!cleanup.isExiting()) {
                report(failure, line);
              }
              return 1;
            });
    System.exit(command.execute(withSubcommand(arguments)));
  }

  private static String[] withSubcommand(String[] arguments) {
    if (arguments.length > 0 && arguments[0].matches("[^-].*|-h|--help")) {
      return arguments;
    }
    var all = new String[arguments.length + 1];
    all[0] = "capture";
    System.arraycopy(arguments, 0, all, 1, arguments.length);
    return all;
  }

  private static void report(Exception failure, CommandLine line) {
    if (failure instanceof BenchmarkException
        || failure instanceof HindsightException
        || failure instanceof IOException) {
      line.getErr().println("The benchmark failed: " + failure.getMessage());
    } else {
      failure.printStackTrace(line.getErr());
    }
  }
}
