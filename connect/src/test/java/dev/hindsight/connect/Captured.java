package dev.hindsight.connect;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.capture.Jobs;
import dev.hindsight.catalog.Installation;
import dev.hindsight.database.Database;
import dev.hindsight.history.Erasure;
import dev.hindsight.testing.TestDatabase;

/** The steps on the database's side that the tests share. */
final class Captured {
  static final String ITEM = "create table item (id integer primary key, name text)";

  private Captured() {}

  /** Runs the statements and then captures every table in the schema "public". */
  static void tables(TestDatabase db, String... statements) {
    try (var session = Database.of(db.url()).open()) {
      Installation.install(session);
    }
    db.execute("call sys.sp_cdc_enable_db()");
    db.execute(statements);
    db.rows("select quote_literal(tablename) from pg_tables where schemaname = 'public' order by 1")
        .forEach(name -> db.execute("call sys.sp_cdc_enable_table('public', " + name + ")"));
  }

  /** Runs the statements and returns once they are captured. */
  static void commit(TestDatabase db, String... statements) {
    db.execute(statements);
    try (var job = new CaptureJob(Database.of(db.url()))) {
      job.catchUp();
    }
  }

  /** Runs capture and cleanup until the test ends. */
  static void startJobs(TestDatabase db) {
    var jobs = new Jobs(Database.of(db.url()));
    var thread = new Thread(jobs::run);
    thread.start();
    db.<AutoCloseable>closeLater(thread::join);
    db.closeLater(jobs);
  }

  static void forget(TestDatabase db, String condition) {
    try (var session = Database.of(db.url()).open()) {
      Erasure.of(session, "item", () -> commit(db), condition).forEach(Erasure::apply);
    }
    commit(db);
  }

  /** Discards the history of "item", whoever has yet to read it. */
  static void cleanUp(TestDatabase db) {
    commit(db);
    db.execute("call sys.sp_cdc_cleanup_change_table('public_item', sys.fn_cdc_get_max_lsn())");
  }
}
