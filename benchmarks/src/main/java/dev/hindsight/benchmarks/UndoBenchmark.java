package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Report.decimal;
import static java.util.Objects.requireNonNull;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Session;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Times a large undo against plain SQL, and a small one in tables of very different sizes. */
@Command(
    name = "undo",
    description = "Times undo against restoring the rows from a saved copy.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  benchmarks/run undo",
      "  benchmarks/run undo --rows 100000 --rounds 1",
      "  benchmarks/run undo --column --rows 100000"
    })
final class UndoBenchmark implements Callable<Integer> {
  private static final String ROW = "%-22s  %14s  %14s  %6s  %12s%n";
  private static final int SMALL_TABLE = 1000;
  private static final int FEW = 10;
  private static final int LATER_WRITES = 1000;
  private static final int SAMPLES = 9;

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Positive.class,
      description =
          "Rows in a mistake; the large table has ten times as many. Default: ${DEFAULT-VALUE}.")
  int rows = 1_000_000;

  @Option(
      names = "--rounds",
      paramLabel = "N",
      converter = Positive.class,
      description = "Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(
      names = "--column",
      description =
          "Only undo one column, across as many transactions as --rows. Otherwise that has a tenth as many.")
  boolean isColumnOnly;

  private final Path checkout;
  private final Cleanup cleanup;

  UndoBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException {
    try (var ignored = cleanup.scope()) {
      // Undo sets this for itself, so plain SQL gets it too.
      var server = cleanup.open(() -> new Server(Map.of("work_mem", "96MB")));
      hindsight(server, Server.SOURCE_DATABASE, "--version");
      System.out.println(Report.machine(server.version()));
      if (!isColumnOnly) {
        heading(Report.number(rows) + " rows");
        for (var mistake : Mistake.values()) {
          compare(server, whole(mistake));
        }
      }
      int transactions = isColumnOnly ? rows : Math.max(1, rows / 10);
      heading(Report.number(transactions) + " one-row transactions");
      compare(server, oneColumn(transactions));
      if (!isColumnOnly) {
        inSmallAndLarge(server);
      }
    }
    return 0;
  }

  /**
   * Damage to a table that starts with so many rows.
   *
   * @param spoil does it to a table, and returns the options of the undo that mends it
   * @param mend does the same to the twin, from {@code saved}
   */
  private record Damage(
      String title,
      int size,
      int spoiled,
      BiFunction<Session, String, List<String>> spoil,
      String mend) {}

  private Damage whole(Mistake mistake) {
    return new Damage(
        mistake.name().toLowerCase(Locale.ROOT),
        mistake == Mistake.INSERT ? 0 : rows,
        rows,
        (session, table) -> List.of("--xid", Long.toString(mistake.make(session, table, 1, rows))),
        mistake.mend("twin"));
  }

  /** Each transaction blanks a note by mistake, and rightly raises a revision. */
  private static Damage oneColumn(int transactions) {
    return new Damage(
        "one column",
        transactions,
        transactions,
        (session, table) -> {
          var from = session.text("select clock_timestamp()::text").orElseThrow();
          session.script("call blank_notes('%s', %s)".formatted(table, transactions));
          return List.of("--from", from, "--column", "note", "--when", "new.note = ''");
        },
        "update twin o set note = saved.note from saved where saved.id = o.id and o.note = ''");
  }

  private void heading(String size) {
    System.out.printf("%n%s, median of %s, in seconds%n", size, rounds);
    System.out.printf(ROW, "Mistake", "plain SQL", "undo --apply", "ratio", "preview");
  }

  private void compare(Server server, Damage damage) throws IOException {
    var times = new double[3][rounds];
    for (int round = 0; round < rounds; round++) {
      var measured = inBulk(server, damage);
      for (int i = 0; i < measured.length; i++) {
        times[i][round] = measured[i];
      }
    }
    print(damage.title(), times[0], times[1], decimal(Report.median(times[2])));
  }

  /** Seconds for plain SQL on the twin, for the undo, and for its preview. */
  private double[] inBulk(Server server, Damage damage) throws IOException {
    double[] times;
    try (var ignored = cleanup.scope()) {
      var session = cleanup.open(() -> create(server, "bulk", damage.size()));
      startJob(server, "bulk");
      long last = damage.spoiled();
      session.script(
          "insert into twin table orders; create table saved as select * from made_orders(1, %s)"
              .formatted(last));
      var command = new ArrayList<>(List.of("undo"));
      command.addAll(damage.spoil().apply(session, "orders"));
      var unused = damage.spoil().apply(session, "twin");
      for (var table : List.of("twin", "orders")) {
        Mistake.INSERT.make(session, table, last + 1, last + LATER_WRITES);
      }
      settle(server);
      session.script("vacuum analyze");
      settle(server);
      double preview = seconds(() -> hindsight(server, "bulk", command.toArray(String[]::new)));
      double plain = seconds(() -> session.script(damage.mend()));
      settle(server);
      command.add("--apply");
      double undo = seconds(() -> hindsight(server, "bulk", command.toArray(String[]::new)));
      var digest = "(select (count(*), sum(hashtext(%s::text)))::text from %1$s)";
      if (!session.test(
          "select " + digest.formatted("orders") + " = " + digest.formatted("twin"))) {
        throw new BenchmarkException("the undo and plain SQL gave different tables");
      }
      times = new double[] {plain, undo, preview};
    }
    try (var session = server.connect(Server.SOURCE_DATABASE)) {
      session.script("select pg_terminate_backend(active_pid, 60000) from pg_replication_slots");
      session.script("drop database bulk with (force)");
    }
    return times;
  }

  private void settle(Server server) {
    hindsight(server, "bulk", "run", "--once");
    server.checkpoint();
  }

  private void startJob(Server server, String database) throws IOException {
    cleanup.open(() -> launch(server, database, "run"));
  }

  private void inSmallAndLarge(Server server) throws IOException {
    var sizes = Map.of("small", (long) SMALL_TABLE, "large", 10L * rows);
    var sessions = new HashMap<String, Session>();
    for (var name : List.of("large", "small")) {
      sessions.put(name, cleanup.open(() -> create(server, name, requireNonNull(sizes.get(name)))));
      server.execute(name, "vacuum analyze orders");
    }
    server.checkpoint();
    for (var name : sizes.keySet()) {
      startJob(server, name);
    }
    System.out.printf("%n%s rows with the job running, median of %s, in ms%n", FEW, SAMPLES);
    System.out.printf(
        ROW,
        "Table",
        Report.number(SMALL_TABLE) + " rows",
        Report.number(10.0 * rows) + " rows",
        "ratio",
        "");
    for (boolean isCommand : List.of(false, true)) {
      for (var mistake : isCommand ? List.of(Mistake.UPDATE) : List.of(Mistake.values())) {
        var times = new double[2][SAMPLES];
        for (int sample = 0; sample < SAMPLES; sample++) {
          for (int side = 0; side < 2; side++) {
            var name = side == 0 ? "small" : "large";
            long size = requireNonNull(sizes.get(name));
            long first = mistake == Mistake.INSERT ? size + 1 : 1 + size / SAMPLES * sample;
            var session = requireNonNull(sessions.get(name));
            long xid = mistake.make(session, "orders", first, first + FEW - 1);
            times[side][sample] =
                1e3
                    * seconds(
                        isCommand
                            ? () ->
                                hindsight(
                                    server, name, "undo", "--xid", Long.toString(xid), "--apply")
                            : () -> undo(server, name, session, xid));
          }
        }
        print(
            mistake.name().toLowerCase(Locale.ROOT) + (isCommand ? ", command" : ", library"),
            times[0],
            times[1],
            "");
      }
    }
  }

  private static void undo(Server server, String name, Session session, long xid) {
    try (var hindsight = Hindsight.on(server.database(name), session, stage -> {}, wait -> {})) {
      var request = Request.of(new Selection.Transactions(List.of(xid), List.of()));
      if (hindsight.apply(request).plan().rowCount() != FEW) {
        throw new BenchmarkException("the undo did not write %s rows".formatted(FEW));
      }
    }
  }

  /** A database in which orders has that many rows from before it was captured. */
  private Session create(Server server, String name, long size) throws IOException {
    server.execute(Server.SOURCE_DATABASE, "create database " + name);
    server.load(name, "source.sql");
    server.load(name, "undo.sql");
    server.execute(name, "insert into orders select * from made_orders(1, %s)".formatted(size));
    hindsight(server, name, "enable", "orders");
    return server.connect(name);
  }

  private Child launch(Server server, String database, String... arguments) throws IOException {
    return new Launcher(checkout, server.url(database), "-Xmx256m").start(arguments);
  }

  private void hindsight(Server server, String database, String... arguments) {
    try (var ignored = cleanup.scope()) {
      cleanup.open(() -> launch(server, database, arguments)).awaitSuccess(Launcher.LIMIT);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new BenchmarkException("interrupted");
    }
  }

  private static double seconds(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e9;
  }

  private static void print(String title, double[] base, double[] times, String last) {
    double one = Report.median(base);
    double other = Report.median(times);
    System.out.printf(ROW, title, decimal(one), decimal(other), decimal(other / one), last);
  }
}
