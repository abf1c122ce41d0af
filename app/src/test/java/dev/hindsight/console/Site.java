package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.capture.Jobs;
import dev.hindsight.database.Database;
import dev.hindsight.testing.TestDatabase;
import java.net.URI;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;

/** A console, and the jobs, on a test's database. They end with the test. */
public final class Site implements AutoCloseable {
  public static final String ITEM =
      "create table item (id integer primary key, name text, price integer)";

  /** How far the console's clock is ahead. */
  public volatile Duration skipped = Duration.ZERO;

  private final TestDatabase db;
  private final Console console;
  final Jobs jobs;
  private final Thread capturing;

  /** Runs the statements, and then captures the table "item". */
  public Site(TestDatabase db, String... statements) {
    this(db, null, statements);
  }

  Site(TestDatabase db, URI publicUrl, String[] statements) {
    this.db = db;
    db.execute(statements);
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.enable("item");
    }
    var database = Database.of(db.url());
    jobs = new Jobs(database);
    capturing = new Thread(jobs::run);
    capturing.start();
    console = new Console(database, Address.parse("0"), publicUrl, new Ahead(ZoneOffset.UTC));
    db.closeLater(this);
    catchUp();
  }

  private final class Ahead extends Clock {
    private final ZoneId zone;

    Ahead(ZoneId zone) {
      this.zone = zone;
    }

    @Override
    public ZoneId getZone() {
      return zone;
    }

    @Override
    public Clock withZone(ZoneId other) {
      return new Ahead(other);
    }

    @Override
    public Instant instant() {
      return Instant.now().plus(skipped);
    }
  }

  public String url() {
    return console.url();
  }

  void catchUp() {
    db.await("cdc_internal.is_hosted()");
    db.execute("call sys.sp_cdc_scan()");
  }

  /** Commits a statement, and returns its LSN once it is captured. */
  public String commit(String sql) {
    db.execute(sql);
    catchUp();
    return db.value("select '0x' || encode(start_lsn, 'hex') from cdc.transactions limit 1");
  }

  /** The page that answers the role's right password. */
  public String signIn(String role) {
    return new Visitor(url()).signIn(role, TestDatabase.ROLE_PASSWORD).body();
  }

  /** Someone who has signed in with a new role that has these options. */
  Visitor visitor(String options) {
    var visitor = new Visitor(url());
    assertThat(visitor.signIn(db.createRole(options), TestDatabase.ROLE_PASSWORD).statusCode())
        .isEqualTo(200);
    return visitor;
  }

  @Override
  public void close() throws InterruptedException {
    console.close();
    jobs.close();
    capturing.join();
  }
}
