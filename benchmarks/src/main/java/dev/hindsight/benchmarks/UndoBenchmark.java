package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Report.decimal;
import static dev.hindsight.benchmarks.UndoSite.seconds;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Times a large undo against plain SQL, and a small one in tables of very different sizes. */
@Command(
    name = "undo",
    description = "Times undo against restoring the rows from a saved copy.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  benchmarks/run undo",
      "  benchmarks/run undo --rows 100000 --rounds 1 --parts bulk,column",
      "  benchmarks/run undo --parts bulk --keys random --shape wide"
    })
final class UndoBenchmark implements Callable<Integer> {
  static final String ROW = "%-22s  %14s  %14s  %6s  %12s%n";
  private static final int LATER_WRITES = 1000;

  enum Part {
    BULK,
    COLUMN,
    SMALL,
    LARGE,
    RELEASE
  }

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Positive.class,
      description = "Rows in a mistake. Default: ${DEFAULT-VALUE}.")
  int rows = 1_000_000;

  @Option(
      names = "--parts",
      paramLabel = "PART",
      split = ",",
      description = {
        "bulk: one statement that spoils all rows.",
        "column: one column, across a tenth as many transactions.",
        "small: 10 rows among 1,000.",
        "large: the same, also among ten times --rows, which is slow to set up.",
        "release: small by the command, against the first release's.",
        "Default: all."
      })
  Set<Part> parts = EnumSet.allOf(Part.class);

  @Mixin Rounds rounds = new Rounds();
  @Mixin SourceTable source = new SourceTable();

  private final Path checkout;
  private final Cleanup cleanup;

  UndoBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      // Undo sets this for itself, so plain SQL gets it too.
      var server = cleanup.open(() -> new Server(Map.of("work_mem", "96MB")));
      var site = new UndoSite(server, source, cleanup, checkout);
      site.run(Server.SOURCE_DATABASE, "--version");
      System.out.println(Report.machine(server.version()));
      System.out.println(source.description());
      if (parts.contains(Part.BULK)) {
        heading(Report.number(rows) + " rows");
        for (var mistake : Mistake.values()) {
          compare(site, whole(mistake));
        }
      }
      if (parts.contains(Part.COLUMN)) {
        int transactions = Math.max(1, rows / 10);
        heading(Report.number(transactions) + " one-row transactions");
        compare(site, oneColumn(transactions));
      }
      var small = new SmallUndos(site);
      if (parts.contains(Part.SMALL) || parts.contains(Part.LARGE)) {
        small.inTablesOf(parts.contains(Part.LARGE) ? 10L * rows : SmallUndos.SMALL_TABLE);
      }
      if (parts.contains(Part.RELEASE)) {
        small.against(new UndoSite(server, source, cleanup, FirstRelease.checkout(checkout)));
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
        (session, table) ->
            List.of("--xid", Long.toString(mistake.make(session, source, table, 1, rows))),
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
    System.out.printf("%n%s, median of %s, in seconds%n", size, rounds.count);
    System.out.printf(ROW, "Mistake", "plain SQL", "undo --apply", "ratio", "preview");
  }

  private void compare(UndoSite site, Damage damage) throws IOException {
    var times = new double[3][rounds.count];
    for (int round = 0; round < rounds.count; round++) {
      var measured = inBulk(site, damage);
      for (int i = 0; i < measured.length; i++) {
        times[i][round] = measured[i];
      }
    }
    print(damage.title(), times[0], times[1], decimal(Report.median(times[2])));
  }

  /** Seconds for plain SQL on the twin, for the undo, and for its preview. */
  private double[] inBulk(UndoSite site, Damage damage) throws IOException {
    double[] times;
    try (var ignored = cleanup.scope()) {
      var session = site.createWithJob("bulk", damage.size());
      long last = damage.spoiled();
      session.script(
          "insert into twin table orders; create table saved as select * from made_orders(1, %s)"
              .formatted(last));
      var command = new ArrayList<>(List.of("undo"));
      command.addAll(damage.spoil().apply(session, "orders"));
      var unused = damage.spoil().apply(session, "twin");
      for (var table : List.of("twin", "orders")) {
        Mistake.INSERT.make(session, source, table, last + 1, last + LATER_WRITES);
      }
      settle(site);
      session.script("vacuum analyze");
      settle(site);
      double preview = seconds(() -> site.run("bulk", command.toArray(String[]::new)));
      double plain = seconds(() -> session.script(damage.mend()));
      settle(site);
      command.add("--apply");
      double undo = seconds(() -> site.run("bulk", command.toArray(String[]::new)));
      var digest = "(select (count(*), sum(hashtext(%s::text)))::text from %1$s)";
      if (!session.test(
          "select " + digest.formatted("orders") + " = " + digest.formatted("twin"))) {
        throw new BenchmarkException("the undo and plain SQL gave different tables");
      }
      times = new double[] {plain, undo, preview};
    }
    try (var session = site.server().connect(Server.SOURCE_DATABASE)) {
      session.script("select pg_terminate_backend(active_pid, 60000) from pg_replication_slots");
      session.script("drop database bulk with (force)");
    }
    return times;
  }

  private static void settle(UndoSite site) {
    site.run("bulk", "run", "--once");
    site.server().checkpoint();
  }

  static void print(String title, double[] base, double[] times, String last) {
    double one = Report.median(base);
    double other = Report.median(times);
    System.out.printf(ROW, title, decimal(one), decimal(other), decimal(other / one), last);
  }
}
