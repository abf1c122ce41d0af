package dev.hindsight.benchmarks;

import dev.hindsight.capture.Jobs;
import java.io.IOException;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Follows the size of a history under steady load, with a retention of one minute. */
@Command(
    name = "retention",
    description = "Shows whether a history's size levels off under steady load.",
    footerHeading = "%nExamples:%n",
    footer = {"  benchmarks/run retention", "  benchmarks/run retention --minutes 30"})
final class RetentionBenchmark implements Callable<Integer> {
  private static final int TRANSACTIONS_PER_SECOND = 50;
  private static final String ROW = "%6s  %14s  %14s  %10s%n";

  @Option(
      names = "--minutes",
      paramLabel = "N",
      converter = Positive.class,
      description = "How long the load lasts. Default: ${DEFAULT-VALUE}.")
  int minutes = 8;

  private final Cleanup cleanup;

  RetentionBenchmark(Cleanup cleanup) {
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of("autovacuum", "on")));
      var history = cleanup.open(() -> History.create(server, "steady"));
      history.session().execute("call sys.sp_cdc_change_job('cleanup', retention => 1)");
      var jobs = cleanup.open(() -> new Jobs(history.database()));
      var running = CompletableFuture.runAsync(jobs::run, task -> new Thread(task).start());
      System.out.println(Report.machine(server.version()));
      System.out.printf(ROW, "minute", "rows written", "rows stored", "MiB");

      long start = System.nanoTime();
      long written = 0;
      for (int minute = 1; minute <= minutes; minute++) {
        while (written < 60L * minute * TRANSACTIONS_PER_SECOND) {
          history.session().execute("call write_events()");
          long due = start + TimeUnit.SECONDS.toNanos(++written) / TRANSACTIONS_PER_SECOND;
          TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
        }
        if (running.isDone()) {
          running.join();
          throw new BenchmarkException("the jobs ended early");
        }
        report(minute, written, history);
      }
    }
    return 0;
  }

  private static void report(int minute, long transactions, History history) {
    long bytes =
        history
            .session()
            .one(
                "select cdc_internal.history_size(1)"
                    + " + pg_total_relation_size('cdc_internal.transactions')",
                row -> row.getLong(1));
    System.out.printf(
        ROW,
        minute,
        Report.number((double) transactions * History.ROWS_PER_TRANSACTION),
        Report.number((double) history.changeRows()),
        String.format(Locale.ROOT, "%.1f", bytes / (1024.0 * 1024)));
  }
}
