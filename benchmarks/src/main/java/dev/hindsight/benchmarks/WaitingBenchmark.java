package dev.hindsight.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Session;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Times how soon {@code examples/consumer.py} has a change, and what it costs while idle. */
@Command(
    name = "waiting",
    description = "Times how soon a consumer in Python wakes, and its CPU time while idle.",
    footerHeading = "%nExamples:%n",
    footer = {"  benchmarks/run waiting", "  benchmarks/run waiting --changes 500 --idle 60"})
final class WaitingBenchmark implements Callable<Integer> {
  private static final String ROW = "%-21s  %24s  %16s  %25s%n";
  private static final int WARM_UP = 10;

  /** Long enough for the consumer to have gone back to sleep. */
  private static final int PAUSE_MILLIS = 100;

  @Option(
      names = "--changes",
      paramLabel = "N",
      converter = Positive.class,
      description = "Inserts, one at a time. Default: ${DEFAULT-VALUE}.")
  int changes = 100;

  @Option(
      names = "--idle",
      paramLabel = "SECONDS",
      converter = Positive.class,
      description = "Default: ${DEFAULT-VALUE}.")
  int idleSeconds = 20;

  @Option(
      names = "--python",
      paramLabel = "PATH",
      description = "It needs psycopg 3. Default: ${DEFAULT-VALUE}.")
  String python = "/usr/bin/python3";

  private final Path checkout;
  private final Cleanup cleanup;

  WaitingBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of("track_commit_timestamp", "on")));
      var session = cleanup.open(() -> server.connect(Server.SOURCE_DATABASE));
      session.script("create table by_function (id integer primary key)");
      session.script("create table by_listen (id integer primary key)");
      var hindsight = cleanup.open(() -> Hindsight.open(server.sourceUrl()));
      hindsight.enable("by_function", "by_listen");
      var unused = hindsight.startCapture();

      System.out.println(Report.machine(server.version()));
      System.out.printf("%s changes, then %s s idle. Times in ms.%n%n", changes, idleSeconds);
      System.out.printf(
          ROW, "", "from capture: p50, worst", "from commit: p50", "idle CPU: client, backend");
      measure(server, session, "cdc.wait_for_changes", "by_function", List.of());
      measure(server, session, "LISTEN", "by_listen", List.of("--listen"));
    }
    return 0;
  }

  private void measure(
      Server server, Session session, String title, String table, List<String> options)
      throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var consumer = start(server, table, options);
      var lines = consumer.inputReader(UTF_8);
      var fromCapture = new double[changes];
      var fromCommit = new double[changes];
      for (int id = -WARM_UP; id < changes; id++) {
        session.script("insert into %s values (%s)".formatted(table, id));
        var committed = Instant.now();
        var printed = awaitLine(consumer, lines, id);
        if (id >= 0) {
          fromCapture[id] = millis(Duration.between(lastStored(session), printed));
          fromCommit[id] = millis(Duration.between(committed, printed));
        }
        Thread.sleep(PAUSE_MILLIS);
      }

      long backend =
          session.number(
              "select pid from pg_stat_activity where application_name = "
                  + session.literal(table));
      double clientBefore = cpuMillis(consumer.pid());
      double backendBefore = cpuMillis(backend);
      TimeUnit.SECONDS.sleep(idleSeconds);
      System.out.printf(
          ROW,
          title,
          Report.decimal(Report.median(fromCapture))
              + ", "
              + Report.decimal(Arrays.stream(fromCapture).max().orElseThrow()),
          Report.decimal(Report.median(fromCommit)),
          Report.number(cpuMillis(consumer.pid()) - clientBefore)
              + ", "
              + Report.number(cpuMillis(backend) - backendBefore));
    }
  }

  private Process start(Server server, String table, List<String> options) throws IOException {
    var command = new ArrayList<String>();
    command.addAll(List.of(python, checkout.resolve("examples/consumer.py").toString()));
    command.addAll(options);
    command.addAll(List.of(table, "public_" + table));
    var builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().putAll(Map.of("HINDSIGHT_DB", server.sourceUrl(), "PGAPPNAME", table));
    var process = builder.start();
    cleanup.<AutoCloseable>open(() -> () -> process.destroyForcibly().waitFor());
    return process;
  }

  /** When the consumer printed this row. One that never does is ended, which ends the read. */
  private static Instant awaitLine(Process consumer, BufferedReader lines, int id)
      throws IOException {
    var limit = new CompletableFuture<Boolean>();
    var unused =
        limit.orTimeout(2, TimeUnit.MINUTES).exceptionally(late -> consumer.toHandle().destroy());
    var line = lines.readLine();
    var printed = Instant.now();
    limit.complete(true);
    if (line == null || !line.endsWith("\"id\":%s}".formatted(id))) {
      throw new BenchmarkException(
          "the consumer printed %s for row %s".formatted(line == null ? "nothing" : line, id));
    }
    return printed;
  }

  /** When the batch with the newest change began to commit. */
  private static Instant lastStored(Session session) {
    return session.one(
        """
        select pg_xact_commit_timestamp(xmin) from cdc_internal.transactions
        where counts is not null order by start_lsn desc limit 1
        """,
        row -> row.getObject(1, OffsetDateTime.class).toInstant());
  }

  private static double cpuMillis(long pid) {
    return millis(
        ProcessHandle.of(pid)
            .flatMap(process -> process.info().totalCpuDuration())
            .orElseThrow(() -> new BenchmarkException("process " + pid + " has no CPU time")));
  }

  private static double millis(Duration time) {
    return time.toNanos() / 1e6;
  }
}
