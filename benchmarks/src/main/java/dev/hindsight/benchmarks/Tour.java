package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Stopwatch.require;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Session;
import dev.hindsight.history.Moment;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.io.file.PathUtils;

/** Takes one dataset through every feature on a new server, and checks each result. */
final class Tour {
  private static final String WAREHOUSE = "warehouse";

  private record State(Moment.Commit moment, Digest digest) {}

  private final Dataset data;
  private final Server server;
  private final Session session;
  private final Hindsight hindsight;
  private final Path folder;
  private final Stopwatch watch;

  /** What it opens belongs to the caller's scope. */
  Tour(Dataset data, Server server, Path checkout, Cleanup cleanup) throws IOException {
    this.data = data;
    this.server = server;
    var created = Files.createTempDirectory("features");
    cleanup.<AutoCloseable>open(() -> () -> PathUtils.deleteDirectory(created));
    folder = created;
    session = cleanup.open(() -> server.connect(Server.SOURCE_DATABASE));
    hindsight = cleanup.open(() -> Hindsight.open(server.sourceUrl()));
    watch =
        new Stopwatch(
            new Launcher(checkout, server.sourceUrl(), ""), folder.resolve("output"), cleanup);
  }

  Map<Stopwatch.Feature, Stopwatch.Time> run()
      throws IOException, InterruptedException, SQLException {
    session.script("set synchronous_commit = off");
    session.script("create database " + WAREHOUSE);
    data.create(session);
    session.script("vacuum analyze");
    watch.command("enable", "enable", "--schema", "public");
    sync("first load");
    var start = state();

    data.write(session, 0);
    watch.command("capture", "run", "--once");
    requireCaptured(1);
    data.write(session, 1);
    watch.once("capture", "Java", hindsight::awaitCapture);
    requireCaptured(2);
    var beforeLastRound = state();
    data.write(session, 2);
    var jobs = hindsight.startCapture();
    awaitJob();
    watch.once("capture", "SQL", () -> session.script("call sys.sp_cdc_scan()"));
    requireCaptured(3);
    session.script("vacuum analyze");

    new Reads(data, session, hindsight, start.moment(), watch, folder).time();
    sync("refresh");
    undoInJava(start, beforeLastRound);
    undoByCommand(start);
    forget();
    cleanUp();
    hindsight.close();
    jobs.join();
    watch.command("uninstall", "uninstall", "--apply");
    require("uninstall", 0, session.number("select count(*) from pg_replication_slots"));
    return watch.times();
  }

  private void awaitJob() throws InterruptedException {
    for (int wait = 0;
        wait < 6_000 && !session.test("select active from pg_replication_slots");
        wait++) {
      Thread.sleep(10);
    }
  }

  private void requireCaptured(int rounds) {
    require(
        "capture",
        data.changeRows() / Dataset.ROUNDS * rounds * data.tables().size(),
        changeRows("true"));
  }

  private void sync(String stage) throws IOException, InterruptedException, SQLException {
    var file = folder.resolve("warehouse.duckdb");
    watch.command("sync to DuckDB, " + stage, "sync", "--target", file.toString());
    watch.command("sync to PostgreSQL, " + stage, "sync", "--target", server.url(WAREHOUSE));
    try (var duck = new Session(DriverManager.getConnection("jdbc:duckdb:" + file));
        var postgres = server.connect(WAREHOUSE)) {
      var expected = session.text(data.summary());
      require("sync to DuckDB", expected, duck.text(data.summary()));
      require("sync to PostgreSQL", expected, postgres.text(data.summary()));
    }
  }

  private void undoInJava(State start, State before) throws InterruptedException {
    var after = state();
    var undo = Request.of(new Selection.Between(before.moment(), after.moment()));
    long rows = (data.rows() + data.rows() / 10L) * data.tables().size();
    watch.once(
        "undo, preview",
        "Java",
        () -> require("a preview", rows, hindsight.preview(undo).rowCount()));
    watch.once("undo", "Java", () -> hindsight.apply(undo));
    requireState("undo", before);
    watch.once("redo", "Java", () -> hindsight.apply(Request.of(new Selection.Redo(null))));
    requireState("redo", after);
    var rewind =
        Request.of(new Selection.Since(start.moment()), data.tables().toArray(String[]::new));
    watch.once("rewind", "Java", () -> hindsight.apply(rewind));
    requireState("rewind", start);
  }

  /** The tables are as they began, so the first round can be written again. */
  private void undoByCommand(State start) throws IOException, InterruptedException {
    var before = state();
    data.write(session, 0);
    var after = state();
    watch.command("undo", "undo", "--from", before.moment().text(), "--apply");
    requireState("undo", before);
    watch.command("redo", "redo", "--apply");
    requireState("redo", after);
    watch.command(
        "rewind",
        Stream.concat(
                Stream.of("rewind", "--to", start.moment().text(), "--apply"),
                data.tables().stream())
            .toArray(String[]::new));
    requireState("rewind", start);
  }

  private void forget() throws IOException, InterruptedException {
    var remembered = "select count(*) > 0 from cdc.public_t1_ct where version = 3";
    require("history before forget", true, session.test(remembered));
    watch.command("forget", "forget", "t1", "--where", "version = 3", "--apply");
    require("history after forget", false, session.test(remembered));
  }

  private void cleanUp() throws InterruptedException {
    var mark = hindsight.awaitCapture().lsn().literal();
    var call = "call sys.sp_cdc_cleanup_change_table('public_%s', %s)";
    watch.once(
        "cleanup",
        "SQL",
        () -> data.tables().forEach(table -> session.script(call.formatted(table, mark))));
    require("cleanup", 0, changeRows("\"__$start_lsn\" < " + mark));
  }

  private long changeRows(String condition) {
    return data.tables().stream()
        .mapToLong(
            table ->
                session.number(
                    "select count(*) from cdc.public_%s_ct where %s".formatted(table, condition)))
        .sum();
  }

  /** It waits for capture, so that the next feature is not charged for this one's writes. */
  private State state() {
    return new State(hindsight.awaitCapture(), data.digest(session));
  }

  private void requireState(String feature, State expected) {
    state().digest().requireEqual(expected.digest(), feature + " left the wrong rows");
  }
}
