package dev.hindsight.benchmarks;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.database.Session;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "console",
    description =
        "Times the console's pages and the API's calls on a large history that holds one very large transaction.",
    footerHeading = "%nExamples:%n",
    footer = {"  benchmarks/run console", "  benchmarks/run console --changes 100000"})
final class ConsoleBenchmark implements Callable<Integer> {
  private static final String DATABASE = "console";
  private static final int LIMIT_MILLIS = 300;
  private static final int SAMPLES = 7;
  private static final int PREVIEWS = 3;
  private static final String ROW = "%-44s  %8s  %8s  %8s  %8s%n";

  /** A page, and a text that shows it to be right. One that is long work is timed once. */
  private record Page(String title, String address, String expected, int samples) {
    Page(String title, String address, String expected) {
      this(title, address, expected, SAMPLES);
    }
  }

  @Option(
      names = "--changes",
      paramLabel = "N",
      converter = Positive.class,
      description =
          "Changes stored; a tenth of them are one transaction's. Default: ${DEFAULT-VALUE}.")
  int changes = 10_000_000;

  @Option(
      names = "--transaction-rows",
      paramLabel = "N",
      converter = Positive.class,
      description = "Rows in each of the other transactions. Default: ${DEFAULT-VALUE}.")
  int transactionRows = 10;

  private final Path checkout;
  private final Cleanup cleanup;

  ConsoleBenchmark(Path checkout, Cleanup cleanup) {
    this.checkout = checkout;
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    int large = changes / 10;
    if (large < 20 * transactionRows) {
      throw new BenchmarkException("--changes must be at least 200 times --transaction-rows");
    }
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of()));
      var history = cleanup.open(() -> History.create(server, DATABASE));
      fill(server, history, large);
      var session = history.session();
      var site = serve(server, session);
      var client = new ConsoleClient(site, "postgres", server.password());
      var lsn = "select '0x' || encode(start_lsn, 'hex') from cdc.transactions ";
      var mass = session.text(lsn + "where row_count = " + large).orElseThrow();
      var recent = session.text(lsn + "offset 10 limit 1").orElseThrow();
      server.checkpoint();
      System.out.println(Report.machine(server.version()));
      System.out.printf(
          "%s changes in %s transactions, one of %s rows%n",
          Report.number((double) session.number("select sum(row_count) from cdc.transactions")),
          Report.number((double) session.number("select count(*) from cdc.transactions")),
          Report.number(large));
      System.out.printf(
          "In ms, over %s requests, the first included. The first answer may be a progress page.%n%n",
          SAMPLES);
      System.out.printf("%-44s  %18s  %18s%n", "", "first answer", "complete page");
      System.out.printf(ROW, "", "median", "slowest", "median", "slowest");
      double slowest = 0;
      var late = new ArrayList<String>();
      for (var page : pages(mass, recent, large)) {
        var worst = time(client, page);
        slowest = Math.max(slowest, worst.answer());
        if (worst.complete() >= LIMIT_MILLIS) {
          late.add(page.title());
        }
      }
      System.out.printf(
          "%nThe slowest first answer took %.0f ms, which is %s %s.%n",
          slowest, slowest < LIMIT_MILLIS ? "under" : "NOT under", LIMIT_MILLIS);
      System.out.printf(
          "Not always complete in %s ms: %s.%n",
          LIMIT_MILLIS, late.isEmpty() ? "none" : String.join("; ", late));
      timeSearch(client);
      timePreviews(client, server, mass, large);
      // Last, since it undoes and redoes.
      new ApiCalls(site, "postgres", server.password(), SAMPLES).time(mass, recent, large);
    }
    return 0;
  }

  private void fill(Server server, History history, int large)
      throws IOException, InterruptedException {
    var session = history.session();
    int half = (changes - large) / transactionRows / 2;
    server.load(DATABASE, "console.sql");
    session.script("set synchronous_commit = off");
    session.script("call sys.sp_cdc_enable_table('public', 'accounts')");
    session.script("insert into accounts values (1, 'the only one')");
    session.script("alter table accounts add note text");
    var writing =
        CompletableFuture.runAsync(
            () -> {
              session.execute("call write_small(?, ?)", half, transactionRows);
              session.script(
                  "select cdc.set_context('script'); update events set note = 'spoiled' where id <= "
                      + large);
              session.execute("call write_small(?, ?)", half, transactionRows);
            });
    try (var job = new CaptureJob(history.database())) {
      while (!writing.isDone()) {
        job.catchUp();
        Thread.sleep(1000);
      }
      writing.join();
      job.catchUp();
    }
    session.script("call backdate()");
    session.script("analyze");
  }

  /** Starts the command as people do, and waits until it has summarized the history. */
  private String serve(Server server, Session session) throws IOException, InterruptedException {
    int port;
    try (var free = new ServerSocket(0)) {
      port = free.getLocalPort();
    }
    var command =
        List.of(checkout.resolve("hindsight").toString(), "run", "--console", String.valueOf(port));
    var child =
        cleanup.open(
            () ->
                new Child("hindsight run", command, Map.of("HINDSIGHT_DB", server.url(DATABASE))));
    while (!session.test(
        "select exists (select from cdc_internal.activity_mark where lsn >= (select start_lsn from cdc.transactions limit 1))")) {
      child.requireAlive();
      Thread.sleep(500);
    }
    session.script("vacuum analyze cdc_internal.activity");
    return "http://127.0.0.1:" + port;
  }

  private static List<Page> pages(String mass, String recent, int large) {
    var updated = Report.number(large) + " updated";
    var diff = "/transaction?lsn=" + mass;
    return List.of(
        new Page("Overview, last day", "/", "data-steps"),
        new Page("Overview, all history", "/?range=all", updated),
        new Page("Transactions, newest", "/transactions", "name=\"lsn\""),
        new Page("Transactions, a day back", "/transactions?before=" + mass, "name=\"lsn\""),
        new Page("Transactions in two hours", "/transactions?from=25h+ago&to=23h+ago", updated),
        new Page("Transactions of a quiet table", "/transactions?table=accounts", "1 inserted"),
        new Page("Transactions of a rare actor", "/transactions?actor=script", "value=\"" + mass),
        new Page("Transactions of many rows", "/transactions?rows=" + large, "value=\"" + mass),
        new Page("Large transaction, first page", diff, "spoiled"),
        new Page("Large transaction, last page", diff + "&start=" + (large - 10), "spoiled"),
        new Page(
            "Large transaction, one row by key",
            diff + "&col=id&op=eq&val=" + large / 2,
            "spoiled"),
        new Page("A row's timeline", "/row?table=events&key=1", "<ins>"),
        new Page("Table as of ten transactions ago", "/as-of?table=events&at=" + recent, "spoiled"),
        new Page("Table as of a day ago", "/as-of?table=events&at=25h+ago", "key=50", 1),
        new Page("Migrations", "/migrations", "add note"),
        new Page("Journal", "/journal", "Nothing has been undone"),
        new Page("Settings", "/settings", "public.events"),
        new Page("Metrics", "/metrics", "hindsight_capture_running 1"),
        new Page("Undo, selecting", "/undo", "Rewind tables"),
        new Page("Undo preview, small transaction", "/undo?lsn=" + recent, "name=\"ticket\""),
        new Page("Recycle bin", "/bin", "The recycle bin is empty"),
        new Page("Search in a small table", "/search?q=only+one&table=accounts", "id=1"),
        new Page(
            "Search in the large table", "/search?table=events&whole=on&q=" + large / 2, "id=", 1),
        new Page(
            "Whole plan, a page in the middle",
            "/undo/plan?lsn=%s&start=%s".formatted(mass, large / 2),
            "spoiled",
            1));
  }

  private static void timeSearch(ConsoleClient client) throws IOException, InterruptedException {
    var timing = client.time("/search?q=only+one", "id=1");
    System.out.printf(
        "A search of all tables showed its first row after %s ms, and ended after %s.%n",
        Report.number(timing.found()), Report.number(timing.complete()));
  }

  /** They take turns on the same history, so that neither has the warmer cache. */
  private void timePreviews(ConsoleClient client, Server server, String mass, int large)
      throws IOException, InterruptedException {
    var command = List.of(checkout.resolve("hindsight").toString(), "undo", "--lsn", mass);
    var byPage = new double[PREVIEWS];
    var byCommand = new double[PREVIEWS];
    for (int i = 0; i < PREVIEWS; i++) {
      long start = System.nanoTime();
      try (var child =
          new Child("hindsight undo", command, Map.of("HINDSIGHT_DB", server.url(DATABASE)))) {
        child.awaitSuccess(Duration.ofMinutes(10));
        byCommand[i] = (System.nanoTime() - start) / 1e6;
      }
      byPage[i] = client.time("/undo?lsn=" + mass, Report.number(large) + " to update").complete();
    }
    System.out.printf(
        "The preview of the large transaction took %s ms in the console and %s by the command, as medians of %s.%n",
        Report.number(Report.median(byPage)), Report.number(Report.median(byCommand)), PREVIEWS);
  }

  private record Slowest(double answer, double complete) {}

  private static Slowest time(ConsoleClient client, Page page)
      throws IOException, InterruptedException {
    var answers = new double[page.samples()];
    var complete = new double[page.samples()];
    for (int i = 0; i < page.samples(); i++) {
      var timing = client.time(page.address(), page.expected());
      answers[i] = timing.answer();
      complete[i] = timing.complete();
    }
    var slowest =
        new Slowest(
            Arrays.stream(answers).max().orElseThrow(),
            Arrays.stream(complete).max().orElseThrow());
    System.out.printf(
        ROW,
        page.title() + (page.samples() == 1 ? " (once)" : ""),
        Report.number(Report.median(answers)),
        Report.number(slowest.answer()),
        Report.number(Report.median(complete)),
        Report.number(slowest.complete()));
    return slowest;
  }
}
