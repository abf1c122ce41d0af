package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Stopwatch.require;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Session;
import dev.hindsight.history.Moment;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToLongFunction;
import java.util.zip.ZipFile;

/**
 * The features that read a dataset's history after all its rounds. SQL and Java read a tenth of
 * many tables, and a command that takes one table reads the first.
 *
 * @param start the moment before the first round
 */
record Reads(
    Dataset data,
    Session session,
    Hindsight hindsight,
    Moment start,
    Stopwatch watch,
    Path folder) {
  private static final String WINDOW =
      "(sys.fn_cdc_get_min_lsn('public_%1$s'), sys.fn_cdc_get_max_lsn(), ";

  void time() throws IOException, InterruptedException, SQLException {
    changes();
    finding();
    exports();
    consumers();
    monitoring();
  }

  private void changes() throws IOException, InterruptedException {
    long all = data.changeRows();
    var query =
        "select * from cdc.fn_cdc_get_all_changes_public_%1$s" + WINDOW + "'all update old')";
    eachTable("all changes", "SQL", all, table -> fetch(query.formatted(table)));
    eachTable("all changes", "Java", all, table -> hindsight.changes(table, null, null, row -> {}));
    print("all changes", all, "changes", "t1", "--format", "csv");
    require(
        "changes as a table",
        all + 2,
        lines(watch.command("all changes, as a table", "changes", "t1")));

    long net = data.netChanges();
    var netQuery =
        "select * from cdc.fn_cdc_get_net_changes_public_%1$s" + WINDOW + "'all with mask')";
    eachTable("net changes", "SQL", net, table -> fetch(netQuery.formatted(table)));
    eachTable(
        "net changes", "Java", net, table -> hindsight.netChanges(table, null, null, row -> {}));
    print("net changes", net, "changes", "t1", "--net", "--format", "csv");
  }

  private void finding() throws IOException, InterruptedException {
    watch.read("log", "SQL", data.transactions(), () -> fetch("table cdc.transactions"));
    print(
        "log",
        data.transactions(),
        "log",
        "--from",
        start.text(),
        "--limit",
        "999999999",
        "--format",
        "csv");

    var key = data.busiestKey(session);
    var query = "select * from cdc.public_%s_ct where id = '%s'";
    eachTable("history", "SQL", 2 * Dataset.ROUNDS, table -> fetch(query.formatted(table, key)));
    var history =
        watch.command("history", "history", "t1", "--key", "id=" + key, "--format", "csv");
    require("history", Dataset.ROUNDS, count(Files.newInputStream(history), ",version,"));

    eachTable("as-of", "Java", data.rows(), this::originalRows);
    print("as-of", data.rows(), "as-of", "t1", "--at", start.text(), "--format", "csv");
  }

  private long originalRows(String table) {
    return hindsight.asOf(
        table, start, row -> require("as-of", 0, requireNonNull(row.getInt("version"))));
  }

  private void exports() throws IOException, InterruptedException, SQLException {
    for (var format : List.of("csv", "jsonl", "json", "parquet", "xlsx")) {
      var file = folder.resolve("changes." + format);
      watch.command("export, " + format, "changes", "t1", "--output", file.toString());
      long rows =
          switch (format) {
            case "csv" -> lines(file) - 1;
            case "parquet" -> parquetRows(file);
            case "xlsx" -> sheetRows(file) - 1;
            default -> count(Files.newInputStream(file), "\"version\":");
          };
      require("the export to " + format, data.changeRows(), rows);
      Files.delete(file);
    }
  }

  private void consumers() throws IOException, InterruptedException {
    watch.once(
        "consumer",
        "SQL",
        () -> sample().forEach(table -> require("a consumer", data.changeRows(), consume(table))));
    watch.once(
        "consumer",
        "Java",
        () -> {
          for (var table : sample()) {
            require("a subscription", data.changeRows(), subscribe(table));
          }
        });
    watch.command("drop-consumer", "drop-consumer", "sql", "--apply");
    require("drop-consumer", 0, fetch("select from cdc.consumers where consumer = 'sql'"));
  }

  private long consume(String table) {
    var instance = "public_" + table;
    session.execute("call cdc.create_consumer('sql', ?)", instance);
    var window =
        session.one(
            "select from_lsn::text, to_lsn::text from cdc.unread('sql', ?)",
            row -> List.of(row.getString(1), row.getString(2)),
            instance);
    long rows =
        fetch(
            "select * from cdc.fn_cdc_get_all_changes_%s('%s', '%s', 'all update old')"
                .formatted(instance, window.get(0), window.get(1)));
    session.execute("call cdc.acknowledge('sql', ?::bytea, ?)", window.get(1), instance);
    return rows;
  }

  private long subscribe(String table) throws InterruptedException {
    var subscription = hindsight.subscribe("java", table);
    var rows = new AtomicLong();
    while (subscription.poll(Duration.ZERO, change -> rows.incrementAndGet()) > 0) {
      subscription.acknowledge();
    }
    return rows.get();
  }

  private void monitoring() throws IOException, InterruptedException {
    int tables = data.tables().size();
    watch.read(
        "status",
        "SQL",
        tables,
        () -> fetch("select * from sys.sp_cdc_help_change_data_capture()"));
    var status = Files.readString(watch.command("status", "status"));
    require(
        "status",
        tables,
        data.tables().stream().filter(table -> status.contains("public." + table + " ")).count());
    watch.command("doctor", "doctor");
  }

  private List<String> sample() {
    return data.tables().subList(0, Math.max(1, data.tables().size() / 10));
  }

  private void eachTable(String name, String through, long rowsEach, ToLongFunction<String> read)
      throws InterruptedException {
    watch.read(
        name, through, rowsEach * sample().size(), () -> sample().stream().mapToLong(read).sum());
  }

  /** Runs a command that prints a heading and then a line for each row. */
  private void print(String name, long rows, String... arguments)
      throws IOException, InterruptedException {
    require("the command for " + name, rows, lines(watch.command(name, arguments)) - 1);
  }

  private long fetch(String query) {
    return session.stream(
        query,
        1000,
        rows -> {
          long count = 0;
          while (rows.next()) {
            count++;
          }
          return count;
        });
  }

  private static long lines(Path file) throws IOException {
    try (var lines = Files.lines(file)) {
      return lines.count();
    }
  }

  private static long count(InputStream input, String pattern) {
    try (var scanner = new Scanner(input, UTF_8).useDelimiter(pattern)) {
      return scanner.tokens().count() - 1;
    }
  }

  private static long sheetRows(Path file) throws IOException {
    try (var zip = new ZipFile(file.toFile())) {
      return count(zip.getInputStream(zip.getEntry("xl/worksheets/sheet1.xml")), "</row>");
    }
  }

  private static long parquetRows(Path file) throws SQLException {
    try (var duck = new Session(DriverManager.getConnection("jdbc:duckdb:"))) {
      return duck.one(
          "select count(*) from read_parquet(?)", row -> row.getLong(1), file.toString());
    }
  }
}
