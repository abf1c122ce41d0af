package dev.hindsight.sync;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.capture.Jobs;
import dev.hindsight.catalog.Installation;
import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.history.Erasure;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** A captured source with its job running, and a target of each kind. */
final class Setup {
  final TestDatabase source;
  final Side duck;
  final Side postgres;
  final List<Side> sides;

  /** Runs the statements, and captures every table that they leave in the schema "public". */
  Setup(TestDatabase source, Path folder, String... statements) {
    this.source = source;
    capture(source, statements);
    var jobs = new Jobs(Database.of(source.url()));
    var thread = new Thread(jobs::run);
    thread.start();
    source.<AutoCloseable>closeLater(
        () -> {
          jobs.close();
          thread.join();
        });
    // The file has the name of a schema in it, and characters that mean something to DuckDB.
    duck = new Side(source, folder.resolve("it's a=[1];").resolve("public.duckdb").toString());
    folder.resolve("it's a=[1];").toFile().mkdir();
    postgres = new Side(source, source.sibling("").url());
    sides = List.of(duck, postgres);
  }

  static void capture(TestDatabase db, String... statements) {
    try (var session = Database.of(db.url()).open()) {
      Installation.install(session);
    }
    db.execute("call sys.sp_cdc_enable_db()");
    db.execute(statements);
    for (var table : db.rows("select tablename from pg_tables where schemaname = 'public'")) {
      db.execute("call sys.sp_cdc_enable_table('public', '%s')".formatted(table));
    }
  }

  /** Syncs each target in each mode, into a schema of the mode's name. */
  List<Sync.Outcome> syncAll() {
    var outcomes = new ArrayList<Sync.Outcome>();
    for (var side : sides) {
      for (var mode : Mode.values()) {
        outcomes.addAll(side.sync(mode, schemaOf(mode), false));
      }
    }
    return outcomes;
  }

  static String schemaOf(Mode mode) {
    return mode.toString().replace("-delete", "");
  }

  void forget(String table, String where) {
    var database = Database.of(source.url());
    try (var session = database.open();
        var job = new CaptureJob(database)) {
      Erasure.of(session, table, job::catchUp, where).forEach(Erasure::apply);
    }
  }

  /** One target, as fed from one source. */
  record Side(TestDatabase source, String url) {
    List<Sync.Outcome> sync() {
      return sync(null, "", false);
    }

    List<Sync.Outcome> sync(Mode mode, String schema, boolean reloads) {
      return sync(new Sync.Options(List.of(), mode, schema, reloads), new Sync.Listener() {})
          .once()
          .outcomes();
    }

    Sync sync(Sync.Options options, Sync.Listener listener) {
      return new Sync(Database.of(source.url()), Target.parse(url, Map.of()), options, listener);
    }

    boolean isDuck() {
      return url.endsWith(".duckdb");
    }

    void execute(String sql) {
      try (var session = open()) {
        session.script(sql);
      }
    }

    List<String> rows(String sql) {
      try (var session = open()) {
        return rowsOf(session, sql);
      }
    }

    /** The table's rows and the target's positions. */
    List<String> state(String table) {
      var state = new ArrayList<>(rows("select t::text from %s t order by 1".formatted(table)));
      state.addAll(rows("select source_position from hindsight_sync.tables order by 1"));
      return state;
    }

    private Session open() {
      var session = isDuck() ? duckDb() : Database.of(url).open();
      if (isDuck()) {
        session.script(
            "attach %s as file; use file".formatted(DuckWarehouse.literal(Path.of(url))));
      }
      session.script("set timezone = 'UTC'");
      return session;
    }
  }

  static Session duckDb() {
    try {
      return new Session(DriverManager.getConnection("jdbc:duckdb:"));
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  static List<String> rowsOf(Session session, String sql) {
    return session.listPlain(
        sql,
        row -> {
          var text = new StringJoiner("|");
          for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
            text.add(String.valueOf(row.getString(i)));
          }
          return text.toString();
        });
  }
}
