package dev.hindsight.benchmarks;

import dev.hindsight.capture.Jobs;
import dev.hindsight.catalog.Installation;
import dev.hindsight.database.Session;
import dev.hindsight.sync.Mode;
import dev.hindsight.sync.Sync;
import dev.hindsight.sync.Target;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.PGCopyOutputStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Times a large table's first load beside a raw COPY pipe, and its refresh beside that load. Then
 * it times the first sync of many small tables.
 */
@Command(
    name = "sync",
    description = "Times sync's first load and its refresh, into PostgreSQL and DuckDB.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  benchmarks/run sync",
      "  benchmarks/run sync --rows 1000000 --changed 1000",
      "  benchmarks/run sync --only tables"
    })
final class SyncBenchmark implements Callable<Integer> {
  private static final String TABLE =
      """
      create table orders (id bigint, customer_id integer, amount numeric(12, 2), status text,
                           updated_at timestamptz, paid boolean)
      """;

  /** It reads the same in both databases, and any update that is missed changes it. */
  private static final String SUMMARY =
      "select concat_ws(' ', count(*), sum(id), sum(amount), sum(id * length(status))) from public.orders";

  private static final int REFRESHES = 3;

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Positive.class,
      description = "The table's size. Default: ${DEFAULT-VALUE}.")
  int rows = 10_000_000;

  @Option(
      names = "--changed",
      paramLabel = "N",
      converter = Positive.class,
      description = "Rows updated before each refresh. Default: ${DEFAULT-VALUE}.")
  int changed = 10_000;

  @Option(
      names = "--tables",
      paramLabel = "N",
      converter = Positive.class,
      description = "How many small tables the other case has. Default: ${DEFAULT-VALUE}.")
  int tables = 200;

  @Option(
      names = "--only",
      paramLabel = "CASE",
      description = "rows, for one large table, or tables, for many small ones. Default: both.")
  @Nullable Case only;

  enum Case {
    ROWS,
    TABLES
  }

  private final Path checkout;
  private final Cleanup cleanup;

  SyncBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException, SQLException {
    if (only != Case.TABLES) {
      largeTable();
    }
    if (only != Case.ROWS) {
      smallTables();
    }
    return 0;
  }

  /** As the feature benchmark has it: by the command, and with no job running. */
  private void smallTables() throws IOException, InterruptedException, SQLException {
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of()));
      var source = cleanup.open(() -> server.connect(Server.SOURCE_DATABASE));
      var data = new Dataset(Shape.TABLES, tables, Shape.TABLES.rows(100), 1);
      source.script("create database warehouse");
      data.create(source);
      source.script("vacuum analyze");
      var folder = Files.createTempDirectory("sync");
      var file = folder.resolve("warehouse.duckdb");
      var launcher = new Launcher(checkout, server.sourceUrl(), "");
      new Stopwatch(launcher, folder.resolve("output"), cleanup)
          .command("enable", "enable", "--schema", "public");

      var watch = new Stopwatch(launcher, folder.resolve("output"), cleanup);
      watch.command("DuckDB", "sync", "--target", file.toString());
      watch.command("PostgreSQL", "sync", "--target", server.url("warehouse"));
      try (var duck = new Session(DriverManager.getConnection("jdbc:duckdb:" + file));
          var postgres = server.connect("warehouse")) {
        var expected = source.text(data.summary());
        Stopwatch.require("sync to DuckDB", expected, duck.text(data.summary()));
        Stopwatch.require("sync to PostgreSQL", expected, postgres.text(data.summary()));
      }
      System.out.println(Report.machine(server.version()));
      System.out.printf("%s tables of %s rows%n", Report.number(tables), data.rows());
      watch
          .times()
          .forEach(
              (target, time) ->
                  System.out.printf(
                      Locale.ROOT,
                      "%s: first sync %.1f s%s%n",
                      target.name(),
                      time.millis() / 1000,
                      time.peakResidentBytes().isEmpty()
                          ? ""
                          : ", peak memory %s MiB"
                              .formatted(time.peakResidentBytes().getAsLong() >> 20)));
    }
  }

  private void largeTable() throws IOException, SQLException {
    if (changed > rows / REFRESHES) {
      throw new BenchmarkException("--changed can be at most a third of --rows");
    }
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of()));
      var warehouse = cleanup.open(() -> new Server(Map.of()));
      var database = server.database(Server.SOURCE_DATABASE);
      var source = cleanup.open(database::open);
      var target = cleanup.open(() -> warehouse.connect(Server.SOURCE_DATABASE));
      fill(source);
      var jobs = cleanup.open(() -> new Jobs(database));
      new Thread(jobs::run).start();
      System.out.println(Report.machine(server.version()));
      System.out.printf(
          "%s rows, of which %s change before each of %s refreshes%n%n",
          Report.number(rows), Report.number(changed), REFRESHES);

      server.checkpoint();
      target.script(TABLE);
      double pipe = seconds(() -> pipe(source, target));
      requireEqual(source, target);
      target.script("drop table orders");
      warehouse.checkpoint();
      System.out.printf(Locale.ROOT, "Raw binary COPY pipe, no index: %.1f s%n", pipe);

      var file = Files.createTempDirectory("sync").resolve("warehouse.duckdb");
      var names = List.of("PostgreSQL", "DuckDB");
      var options = new Sync.Options(List.of(), Mode.MIRROR, "", false);
      var syncs =
          List.of(Target.postgres(warehouse.database(Server.SOURCE_DATABASE)), Target.duckDb(file))
              .stream()
              .map(to -> new Sync(database, to, options, new Sync.Listener() {}))
              .toList();
      var loads = syncs.stream().mapToDouble(sync -> time(sync, rows)).toArray();
      var refreshes = new double[syncs.size()][REFRESHES];
      for (int round = 0; round < REFRESHES; round++) {
        source.script(
            """
            update orders set amount = amount + 1, status = 'shipped', updated_at = now()
            where id in (select n * %s - %s from generate_series(1, %s) n)
            """
                .formatted(rows / changed, round, changed));
        for (int i = 0; i < syncs.size(); i++) {
          refreshes[i][round] = time(syncs.get(i), changed);
        }
      }
      requireEqual(source, target);
      requireEqual(source, file);
      for (int i = 0; i < syncs.size(); i++) {
        double refresh = Report.median(refreshes[i]);
        System.out.printf(
            Locale.ROOT,
            "%s: first load %.1f s (%.2fx the pipe's speed), median refresh %.2f s (%.0fx faster)%n",
            names.get(i),
            loads[i],
            pipe / loads[i],
            refresh,
            loads[i] / refresh);
      }
    }
  }

  private void fill(Session source) {
    source.script(TABLE);
    source.script(
        """
        insert into orders
        select n, n %% 100000, n %% 99991 / 100.0, 'placed', timestamptz '2025-01-01 00:00+00' + n * interval '1.5 s', n %% 2 = 0
        from generate_series(1, %s) n;
        alter table orders add primary key (id)
        """
            .formatted(rows));
    source.script("vacuum (freeze, analyze) orders");
    Installation.install(source);
    source.execute("call sys.sp_cdc_enable_db()");
    source.execute("call sys.sp_cdc_enable_table('public', 'orders')");
  }

  /** Written apart from sync, so that it stays the least that a load could do. */
  private static void pipe(Session source, Session target) {
    var from =
        source.driver(
            connection -> connection.getCopyAPI().copyOut("copy orders to stdout (format binary)"));
    target.driver(
        connection -> {
          var to =
              new PGCopyOutputStream(connection, "copy orders from stdin (format binary)", 1 << 16);
          try {
            for (var row = from.readFromCopy(); row != null; row = from.readFromCopy()) {
              to.write(row);
            }
          } catch (IOException e) {
            throw new SQLException(e);
          }
          return to.endCopy();
        });
  }

  private static double time(Sync sync, long expectedRows) {
    return seconds(
        () -> {
          var outcome = sync.once().outcomes().get(0);
          if (outcome.rows() != expectedRows) {
            throw new BenchmarkException("expected %s rows: %s".formatted(expectedRows, outcome));
          }
        });
  }

  private static double seconds(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e9;
  }

  private static void requireEqual(Session source, Path file) throws SQLException {
    try (var duck = new Session(DriverManager.getConnection("jdbc:duckdb:" + file))) {
      requireEqual(source, duck);
    }
  }

  private static void requireEqual(Session source, Session target) {
    if (!source.text(SUMMARY).equals(target.text(SUMMARY))) {
      throw new BenchmarkException("the target differs from the source");
    }
  }
}
