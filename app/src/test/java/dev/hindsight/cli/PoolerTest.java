package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.capture.Jobs;
import dev.hindsight.database.Database;
import dev.hindsight.testing.Pooler;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Through PgBouncer in transaction mode. */
@ExtendWith(Postgres.class)
class PoolerTest {
  /** What a session can leave for the next client. The pooler resets these few settings itself. */
  private static final String LEFTOVERS =
      """
      select name || '=' || setting from pg_settings
      where source = 'session' and name !~ '^transaction_(isolation|read_only)'
        and name not in ('application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'standard_conforming_strings')
      union all select statement from pg_prepared_statements
      union all select relname from pg_class where relnamespace = pg_my_temp_schema()
      union all select mode from pg_locks where locktype = 'advisory'
      """;

  private String url;

  @BeforeEach
  void startThePooler(TestDatabase db, @TempDir Path folder) throws Exception {
    url = db.closeLater(new Pooler(db, folder)).url();
    db.execute("create table item (id integer primary key, name text)");
  }

  private String ok(String command) {
    var run = Run.of(url, command.split(" "));
    assertThat(run.status()).as(command + ": " + run.out() + run.err()).isZero();
    return run.out();
  }

  /** Holds every backend of the pool at once, and asks each. */
  private void assertNothingIsLeft(int backends) {
    if (backends > 0) {
      try (var session = Database.of(url).open()) {
        session.transaction(
            () -> {
              assertThat(session.list(LEFTOVERS, row -> row.getString(1))).isEmpty();
              assertNothingIsLeft(backends - 1);
            });
      }
    }
  }

  @Test
  void everyCommandButRunWorks(TestDatabase db) {
    assertNothingIsLeft(Pooler.BACKENDS);
    ok("doctor");
    ok("install");
    ok("enable item --record-users");
    var jobs = db.closeLater(new Jobs(Database.of(db.url())));
    new Thread(jobs::run).start();
    db.await("exists (select from cdc_internal.slot where active)");
    db.execute("insert into item values (1, 'nut')", "call sys.sp_cdc_scan()");
    var before = db.value("select '0x' || encode(sys.fn_cdc_get_max_lsn(), 'hex')");
    var xid = db.value("update item set name = 'bolt' returning xmin");

    for (var reading :
        List.of("changes item", "changes item --net --format csv", "history item --key id=1")) {
      assertThat(ok(reading)).contains("bolt");
    }
    assertThat(ok("log --format jsonl")).contains(xid);
    assertThat(ok("as-of item --at " + before)).contains("nut");
    assertThat(ok("status")).contains("running");
    ok("doctor");
    var names = new ArrayList<String>();
    for (var reversing : List.of("undo --xid " + xid, "redo", "rewind item --to " + before)) {
      ok(reversing + " --apply");
      names.add(db.value("select name from item"));
    }
    assertThat(names).containsExactly("nut", "bolt", "nut");
    Run.of(url, "run", "--once").assertFailed(1, "direct connection");
    ok("pause");
    assertThat(ok("resume")).contains("Resumed");
    assertThat(ok("changes item")).contains("bolt");
    jobs.close();
    ok("disable item --apply");
    ok("uninstall --apply");
    assertNothingIsLeft(Pooler.BACKENDS);
  }

  @Test
  void capturingSaysThatItNeedsADirectUrl(TestDatabase db) {
    ok("enable item");
    db.execute("insert into item values (1, 'nut')");

    for (var command : List.of("run", "run --once", "pause")) {
      Run.of(url, command.split(" ")).assertFailed(1, "direct connection", "is a pooler", "--db");
    }
    assertThat(Run.of(url, "changes", "item").err()).contains("not shown", "direct connection");
    assertNothingIsLeft(Pooler.BACKENDS);
  }
}
