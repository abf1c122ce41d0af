package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Report.decimal;

import dev.hindsight.capture.CaptureJob;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Reads windows of the same size from a small history and from one a hundred times as large. Then
 * it does so from a history in one table, and from one in segments that has many quiet neighbours.
 */
@Command(
    name = "queries",
    description = "Times the same reads in a small and a large history.",
    footerHeading = "%nExamples:%n",
    footer = {"  benchmarks/run queries", "  benchmarks/run queries --rows 1000000"})
final class QueryBenchmark implements Callable<Integer> {
  private static final int WINDOW = 1000 / History.ROWS_PER_TRANSACTION;
  private static final int WARM_UP = 20;
  private static final int SAMPLES = 200;
  private static final int FINDING_SAMPLES = 21;

  /** The most that a history has while it expires at a steady rate, whatever its retention. */
  private static final int SEGMENTS = 8;

  private static final String ROW = "%-28s  %14s  %14s  %6s%n";

  /** A query of a window's first and last LSN and their times, and how many rows it must give. */
  private record Query(String title, String sql, int fewestRows) {}

  private record Commit(String lsn, String time) {}

  private static final List<Query> QUERIES =
      List.of(
          new Query(
              "All changes",
              "select * from cdc.fn_cdc_get_all_changes_public_events('%1$s', '%2$s', 'all update old')",
              1000),
          new Query(
              "Net changes",
              "select * from cdc.fn_cdc_get_net_changes_public_events('%1$s', '%2$s', 'all with mask')",
              600),
          new Query(
              "All changes, by wrapper",
              "select * from fn_all_changes_public_events('%3$s', '%4$s', 'all update old')",
              1000),
          new Query(
              "fn_cdc_has_column_changed",
              """
              select sys.fn_cdc_has_column_changed('public_events', 'amount', "__$update_mask")
              from cdc.fn_cdc_get_all_changes_public_events('%1$s', '%2$s', 'all update old')
              """,
              1000),
          new Query(
              "Time to LSN",
              "select from sys.fn_cdc_map_time_to_lsn('largest less than or equal', '%4$s') lsn where lsn = '%2$s'",
              1),
          new Query(
              "A page of the change table",
              """
              select * from cdc.public_events_ct where "__$start_lsn" >= '%1$s'
              order by "__$start_lsn", "__$seqval", "__$operation" limit 1000
              """,
              1000),
          new Query(
              "The newest key",
              "select * from cdc.public_events_ct where id = (select max(id) from events)",
              1));

  @Option(
      names = "--quiet-tables",
      paramLabel = "N",
      converter = Positive.class,
      description = "Tables that are captured beside the segments. Default: ${DEFAULT-VALUE}.")
  int quietTables = 1000;

  @Option(
      names = "--rows",
      paramLabel = "N",
      converter = Positive.class,
      description = "Change rows in the large history. Default: ${DEFAULT-VALUE}.")
  int rows = 10_000_000;

  @Option(names = "--seed", paramLabel = "N", description = "Decides the data and the windows.")
  long seed = 1;

  private final Cleanup cleanup;

  QueryBenchmark(Cleanup cleanup) {
    this.cleanup = cleanup;
  }

  @Override
  public Integer call() throws IOException {
    try (var ignored = cleanup.scope()) {
      var server = cleanup.open(() -> new Server(Map.of()));
      var large = create(server, "large");
      write(large, rows);
      settle(large);
      var small = create(server, "small");
      write(small, rows / 100);
      settle(small);
      server.checkpoint();
      System.out.println(Report.machine(server.version()));
      System.out.printf("Median of %d random windows of 1,000 change rows, in ms%n%n", SAMPLES);
      System.out.printf(ROW, "", title(small), title(large), "ratio");
      System.out.printf(ROW, "", segments(small), segments(large), "");
      QUERIES.forEach(query -> compare(query, small, large));
      new NetChanges(large, commits(large).stream().map(Commit::lsn).toList(), seed).print();
      System.out.printf("%nMedian of %d runs, in ms%n", FINDING_SAMPLES);
      compare("log, newest 50", Finding::newestTransactions, small, large);
      compare("history of one row", Finding::oneRow, small, large);
      compare("as-of, 100 rows", Finding::hundredRowsAsOf, small, large);
      timeWrites(new Finding(small));
      System.out.printf(
          "%nPages read to map a time: %s in the small history, %s in the large one%n",
          pagesToMapTime(small), pagesToMapTime(large));
      timeCleanup(large);
      compareLayouts(server);
    }
    return 0;
  }

  private void compareLayouts(Server server) throws IOException {
    var whole = create(server, "whole");
    var parted = create(server, "parted");
    parted.session().script("create schema quiet");
    for (int number = 0; number < quietTables; number++) {
      parted
          .session()
          .script("create table quiet.t%s (id integer primary key, note text)".formatted(number));
      parted.session().execute("call sys.sp_cdc_enable_table('quiet', ?)", "t" + number);
    }
    try (var reader = whole.database().open()) {
      // No segment is added while a transaction has the history open.
      reader.script("begin; select from cdc.public_events_ct limit 1");
      for (int segment = 0; segment < SEGMENTS; segment++) {
        write(whole, rows / 10 / SEGMENTS);
        parted.session().execute("select cdc_internal.add_segment(1) where ? > 0", segment);
        write(parted, rows / 10 / SEGMENTS);
      }
    }
    settle(whole);
    settle(parted);
    System.out.printf(
        Locale.ROOT,
        "%n%s change rows in one table, and in segments beside %,d quiet tables, in ms%n",
        title(whole),
        quietTables);
    System.out.printf(ROW, "", segments(whole), segments(parted), "ratio");
    QUERIES.forEach(query -> compare(query, whole, parted));
    compare("history of one row", Finding::oneRow, whole, parted);
    compare("a pass of cleanup", Finding::cleanUp, whole, parted);
  }

  private static String segments(History history) {
    return history
        .session()
        .text("select 'segments: ' || count(*) from cdc_internal.segments_of(1)")
        .orElseThrow();
  }

  private History create(Server server, String name) throws IOException {
    var history = cleanup.open(() -> History.create(server, name));
    history.session().execute("set synchronous_commit = off");
    return history;
  }

  private void write(History history, int changeRows) {
    history
        .session()
        .execute(
            "call write_history(?, ?)",
            Math.max(2 * WINDOW, changeRows / History.ROWS_PER_TRANSACTION),
            new SplittableRandom(seed + history.changeRows()).nextDouble());
    try (var job = new CaptureJob(history.database())) {
      job.catchUp();
    }
  }

  private static void settle(History history) {
    history.session().execute("vacuum analyze");
    history
        .session()
        .list(
            "select create_script from sys.sp_cdc_generate_wrapper_function('public_events')",
            row -> row.getString(1))
        .forEach(history.session()::script);
  }

  private static String title(History history) {
    return String.format(Locale.ROOT, "%,d", history.changeRows());
  }

  /** The two take turns, so that a slow moment of the machine falls on both. */
  private void compare(Query query, History small, History large) {
    var histories = List.of(small, large);
    var commits = histories.stream().map(QueryBenchmark::commits).toList();
    var random = new SplittableRandom(seed + query.title().hashCode());
    var millis = new double[2][SAMPLES];
    for (int sample = -WARM_UP; sample < SAMPLES; sample++) {
      for (int side = 0; side < 2; side++) {
        var all = commits.get(side);
        int before = random.nextInt(all.size() - WINDOW);
        var last = all.get(before + WINDOW);
        var sql =
            query
                .sql()
                .formatted(
                    all.get(before + 1).lsn(), last.lsn(), all.get(before).time(), last.time());
        long start = System.nanoTime();
        int found = histories.get(side).session().list(sql, row -> true).size();
        millis[side][Math.max(sample, 0)] = (System.nanoTime() - start) / 1e6;
        if (found < query.fewestRows() || found > 1000) {
          throw new BenchmarkException(query.title() + " gave " + found + " rows");
        }
      }
    }
    print(query.title(), millis);
  }

  private static void compare(String title, Consumer<Finding> work, History small, History large) {
    var sides = List.of(new Finding(small), new Finding(large));
    var millis = new double[2][FINDING_SAMPLES];
    for (int run = 0; run < 2 * FINDING_SAMPLES; run++) {
      long start = System.nanoTime();
      work.accept(sides.get(run % 2));
      millis[run % 2][run / 2] = (System.nanoTime() - start) / 1e6;
    }
    print(title, millis);
  }

  private static void print(String title, double[][] millis) {
    double inSmall = Report.median(millis[0]);
    double inLarge = Report.median(millis[1]);
    System.out.printf(ROW, title, decimal(inSmall), decimal(inLarge), decimal(inLarge / inSmall));
  }

  private static void timeWrites(Finding finding) {
    var micros = new double[3][FINDING_SAMPLES];
    for (int run = 0; run < 3 * FINDING_SAMPLES; run++) {
      micros[run % 3][run / 3] = finding.microsToWrite(run % 3 == 1, run % 3 == 2);
    }
    System.out.printf(
        Locale.ROOT,
        "%nA one-row update in microseconds: %.0f plain, %.0f with set_context, %.0f with record_users%n",
        Report.median(micros[0]),
        Report.median(micros[1]),
        Report.median(micros[2]));
  }

  private static List<Commit> commits(History history) {
    return history
        .session()
        .list(
            "select start_lsn::text, tran_end_time::text from cdc.lsn_time_mapping"
                + " where tran_id <> '\\x00' order by 1",
            row -> new Commit(row.getString(1), row.getString(2)));
  }

  private static String pagesToMapTime(History history) {
    var commits = commits(history);
    var plan =
        history
            .session()
            .text(
                "explain (analyze, buffers, format json) select sys.fn_cdc_map_time_to_lsn('largest less than', '%s')"
                    .formatted(commits.get(commits.size() / 2).time()))
            .orElseThrow();
    return history
        .session()
        .text(
            "select (plan ->> 'Shared Hit Blocks')::integer + (plan ->> 'Shared Read Blocks')::integer"
                + " from json_extract_path(?::json, '0', 'Plan') plan",
            plan)
        .orElseThrow();
  }

  private static void timeCleanup(History history) {
    var commits = commits(history);
    long before = history.changeRows();
    long start = System.nanoTime();
    history
        .session()
        .execute(
            "call sys.sp_cdc_cleanup_change_table('public_events', ?::bytea)",
            commits.get(commits.size() / 2).lsn());
    double seconds = (System.nanoTime() - start) / 1e9;
    System.out.printf(
        Locale.ROOT,
        "Cleanup of half the large history: %,.0f rows/s%n",
        (before - history.changeRows()) / seconds);
  }
}
