package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.Programs;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Has the released build store history, and goes on with it in place. "checks/run upgrade" builds
 * that release and names its launcher.
 */
@Tag("heavy")
@ExtendWith(Postgres.class)
class UpgradeTest {
  private static ProcessBuilder released(TestDatabase db, String... arguments) {
    var command = new ArrayList<>(List.of(System.getProperty("released.launcher")));
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().put("HINDSIGHT_DB", db.url());
    return builder;
  }

  private static String commit(TestDatabase db, String statements) {
    db.execute("begin", statements);
    var xid = db.value("select pg_current_xact_id()");
    db.execute("commit");
    return xid;
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "primary key"})
  void aTransactionThatWasCountedInPartsIsCountedAndUndoneWhole(String key, TestDatabase db)
      throws Exception {
    db.execute(
        "create table t (id integer %s, v varchar(10))".formatted(key),
        "insert into t values (1, 'a'), (2, 'b')");
    Programs.run(released(db, "enable", "t"));
    var mistake =
        commit(
            db,
            "update t set v = 'bad' where id = 1; alter table t alter v type varchar(50); delete from t where id = 2");
    Programs.run(released(db, "run", "--once"));
    assertThat(Programs.run(released(db, "log")))
        .contains("t: 1 deleted")
        .doesNotContain("1 updated");

    Run.ok(db, "install");

    assertThat(Run.ok(db, "log").out()).contains("public.t: 1 updated, 1 deleted");
    Run.ok(db, "undo", "--xid", mistake, "--apply");
    assertThat(db.rows("table t order by 1")).containsExactly("1|a", "2|b");
  }

  @Test
  void breaksGetTheirKindsAndTheJournalLosesItsSecrets(TestDatabase db) throws Exception {
    db.execute(
        "create table t (id integer primary key, n integer, token text)",
        "create table other (id integer primary key, n integer, \"was added with a default\" integer)",
        "insert into t values (1, 1, 'x'), (2, 2, 'y'); insert into other values (1, 1, 1)");
    Programs.run(released(db, "enable", "t", "other", "--exclude-columns", "token"));
    Programs.run(
        released(
            db,
            "undo",
            "--xid",
            commit(db, "delete from t where id = 2"),
            "--set",
            "token='secret'",
            "--apply"));
    var mistake = commit(db, "update t set n = 0");
    Programs.run(released(db, "undo", "--xid", mistake, "--apply"));
    Programs.run(released(db, "redo", "--apply"));
    db.execute(
        "alter table other alter \"was added with a default\" type bigint",
        "alter table other add m integer default 1",
        "alter table other drop constraint other_pkey",
        "set hindsight.allow_truncate = on; truncate other",
        "drop table other");
    Programs.run(released(db, "run", "--once"));

    Run.ok(db, "install");

    assertThat(db.rows("select kind from cdc.breaks order by start_lsn"))
        .containsExactly("rewrite", "default", "key", "truncate", "drop");
    assertThat(db.rows("select command from cdc_internal.undos"))
        .hasSize(3)
        .noneMatch(command -> command.contains("secret"));
    Run.ok(db, "undo", "--xid", mistake, "--apply");
    assertThat(db.rows("select n from t order by id")).containsExactly("1", "2");
  }

  @Test
  void anUpgradeThatIsKilledIsRepeatedAndTheOldTableBecomesTheFirstSegment(TestDatabase db)
      throws Exception {
    db.execute("create table t (id integer primary key, note text)");
    Programs.run(released(db, "enable", "t"));
    db.execute("insert into t select n, repeat('x', 1000) from generate_series(1, 20000) n");
    var mistake = commit(db, "update t set note = '' where id <= 10");
    Programs.run(released(db, "undo", "--xid", mistake, "--apply"));
    Programs.run(released(db, "run", "--once"));
    db.execute(
        "create view mine as select id, __$operation from cdc.public_t_ct",
        "call cdc.create_consumer('reader', 'public_t')");
    var state =
        """
        select (select md5(string_agg(ct::text, '')) from cdc.public_t_ct ct), (select count(*) from mine),
               (select from_lsn from cdc.unread('reader', 'public_t')), (select count(*) from cdc.undos),
               (select relfilenode from pg_class where relname = 'changes_1')
        """;
    var before = db.value(state);

    var blocker = db.connect();
    blocker.execute("begin", "table mine");
    var killed = CompletableFuture.supplyAsync(() -> Run.of(db.url(), "install"));
    db.await("exists (select from pg_locks where not granted and pg_terminate_backend(pid))");
    assertThat(killed.join().status()).isNotZero();
    blocker.execute("commit");
    assertThat(db.value(state)).isEqualTo(before);
    db.execute("insert into t values (0, 'meanwhile')");
    Run.ok(db, "install");
    assertThat(db.value(state)).isEqualTo(before);

    Run.ok(db, "run", "--once");
    db.execute(
        "update cdc_internal.transactions set commit_time = commit_time - interval '1 day'",
        "call sys.sp_MScdc_cleanup_job()");
    Run.ok(db, "redo", "--apply");
    Run.ok(db, "run", "--once");
    assertThat(db.value("select count(*) from mine")).isEqualTo("20061");

    db.execute(
        "call sys.sp_cdc_cleanup_change_table('public_t', '%s')"
            .formatted(db.value("select start_lsn from cdc.transactions order by 1 desc limit 1")));
    assertThat(db.value("select count(*) from mine")).isEqualTo("20");
    assertThat(db.value("select pg_relation_size('cdc_history.changes_1')")).isEqualTo("0");
  }

  @Test
  void aJobOfTheReleaseStoresNothingAfterTheUpgradeAndNothingIsLost(TestDatabase db)
      throws Exception {
    db.execute("create table t (id integer primary key)");
    Programs.run(released(db, "enable", "t"));
    var job = released(db, "run").start();
    try {
      db.await("exists (select from cdc_internal.slot where active)");
      db.execute("insert into t values (1)", "call sys.sp_cdc_scan()");

      Run.ok(db, "install");
      db.execute("insert into t values (2)");

      assertThat(job.waitFor(1, TimeUnit.MINUTES)).isTrue();
      assertThat(db.rows("select id from cdc.public_t_ct")).containsExactly("1");
      Run.ok(db, "run", "--once");
      assertThat(db.rows("select id from cdc.public_t_ct")).containsExactly("1", "2");
    } finally {
      job.destroyForcibly().waitFor();
    }
  }
}
