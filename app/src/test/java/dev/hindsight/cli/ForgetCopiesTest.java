package dev.hindsight.cli;

import static dev.hindsight.cli.Forgetting.forget;
import static dev.hindsight.cli.Forgetting.holding;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The places beside the change table where a forgotten value could stay. */
@ExtendWith(Installed.class)
class ForgetCopiesTest {
  private static final String ANN = "mail = 'ann@a'";
  private static final String BOTH = "insert into person values (1, 'ann@a'), (2, 'bob@b')";

  @BeforeEach
  void capture(TestDatabase db) {
    db.execute(
        "create table person (id integer primary key, mail text)",
        "create table orders (id integer primary key)",
        "create table visit (mail text)");
    Run.ok(db, "enable", "person", "orders", "visit");
  }

  private static void analyze(TestDatabase db) {
    Run.ok(db, "run", "--once");
    db.execute("select cdc_internal.summarize_activity()", "analyze");
  }

  private static void expire(TestDatabase db) {
    Run.ok(db, "run", "--once");
    db.execute(
        "select cdc_internal.raise_marks(array(select instance_id from cdc_internal.marks), sys.fn_cdc_get_max_lsn(), null, false)",
        "call sys.sp_mscdc_cleanup_job()");
  }

  @Test
  void statisticsLoseTheValueAndStayOfUse(TestDatabase db) {
    db.execute(
        BOTH, "insert into visit values ('ann@a')", "delete from person", "delete from visit");
    analyze(db);
    assertThat(holding(db, "ann@")).filteredOn(place -> place.startsWith("statistics")).hasSize(2);

    forget(db, "person", "--where", ANN);
    forget(db, "visit", "--where", ANN);

    assertThat(holding(db, "ann@")).isEmpty();
    assertThat(holding(db, "bob@")).anyMatch(place -> place.startsWith("statistics"));
    assertThat(db.rows("table cdc.public_visit_ct")).isEmpty();
    analyze(db);
    assertThat(holding(db, "ann@")).isEmpty();
  }

  @Test
  void statisticsOutlastExpiredChangesAndAreRenewedAllTheSame(TestDatabase db) {
    var start = db.value("select clock_timestamp()");
    db.execute(
        "select cdc.set_context('ann@a'); " + BOTH,
        "select cdc.set_context('ann@a'); delete from person");
    Run.ok(db, "undo", "person", "--from", start, "--where", ANN, "--apply");
    db.execute("insert into person values (3, 'ann@a')");
    Run.ok(db, "undo", "person", "--from", start, "--where", ANN, "--apply");
    analyze(db);
    expire(db);
    db.execute("delete from cdc_internal.activity");
    assertThat(holding(db, "ann@")).isNotEmpty().allMatch(place -> place.startsWith("statistics"));

    forget(db, "person", "--where", ANN);

    assertThat(holding(db, "ann@")).isEmpty();
  }

  @Test
  void theJournalKeepsWhatWasDoneButNotWhatWasTyped(TestDatabase db) {
    db.execute(BOTH, "insert into orders values (1), (2)");
    var start = db.value("select clock_timestamp()");
    db.execute("delete from person", "select cdc.set_context('Ann@a'); delete from orders");
    Run.ok(
        db,
        "undo",
        "person",
        "--from",
        start,
        "--where",
        "mail = 'an' || 'n@a' -- it's\n",
        "--on-conflict",
        "skip",
        "--apply");
    Run.ok(db, "undo", "orders", "--from", start, "--where", "id = 1", "--apply");
    Run.ok(
        db, "undo", "orders", "--from", start, "--where", "id = 2", "--actor", "ann@a", "--apply");
    db.execute("delete from person");
    analyze(db);

    forget(db, "person", "--key", "id=1");

    assertThat(holding(db, "n@a")).isEmpty();
    assertThat(
            db.rows(
                "select regexp_replace(command, ' --from .* --to \\w+', '') from cdc.undos order by undo_id"))
        .containsExactly(
            "undo person --where '(forgotten)' --on-conflict skip",
            "undo orders --where 'id = 1'",
            "undo orders --where '(forgotten)' --actor '(forgotten)'");
    Run.ok(db, "redo", "--apply");
  }

  @Test
  void migrationsAndErrorsLoseWhatTheyQuote(TestDatabase db) {
    db.execute(
        BOTH,
        "delete from person where id = 1",
        "alter table person add check (mail <> $$ann@a$$)",
        "/* for ann@a */ alter table person add phone bigint check (phone <> 5550100)",
        "alter table \"person\" add constraint \"no ann@a\" check (id > 0)",
        "alter table person add code varchar(20)",
        "select cdc_internal.record_error(0, '22P02', 'invalid input: \"ann@a\"', false)",
        "select cdc_internal.record_error(0, '08006', 'the connection was lost', false)");
    analyze(db);

    forget(db, "person", "--where", ANN);
    forget(db, "person", "--where", ANN);

    assertThat(holding(db, "ann@")).isEmpty();
    assertThat(db.rows("select ddl_command from cdc.ddl_history"))
        .containsExactly(
            "alter table person add check (mail <> -- (forgotten)",
            "alter table person add phone bigint check (phone <> -- (forgotten)",
            "alter table \"person\" add constraint -- (forgotten)",
            "alter table person add code varchar(20)");
    assertThat(db.rows("select error_message from sys.dm_cdc_errors"))
        .containsExactlyInAnyOrder("(forgotten)", "the connection was lost");
  }

  @Test
  void claimsLoseThePersonAndKeepWhoAnswersForOthers(TestDatabase db) {
    db.execute(
        "alter table person add clerk text",
        "select cdc.set_context('user-1', '{\"ip\": \"10.1.2.3\"}'); insert into person values (1, 'ann@a', 'carol')",
        "select cdc.set_context('carol'); insert into person values (2, 'bob@b', 'carol')",
        "select cdc.set_context('Ann <ANN@a>', '{\"cart\": 4}'); insert into orders values (1)",
        "select cdc.set_context('shop', '{\"for\": [\"mail to ann@a.\"]}'); insert into orders values (2)",
        "select cdc.set_context('joann@a'); insert into orders values (3)",
        "select cdc.set_context('carol', '{\"why\": \"Ann left\"}'); delete from person");
    analyze(db);

    forget(db, "person", "--key", "id=1");

    assertThat(db.rows("select actor, details from cdc.transactions order by start_lsn"))
        .containsExactly(
            "null|null",
            "carol|null",
            "null|{\"cart\": 4}",
            "shop|null",
            "joann@a|null",
            "carol|null");
    assertThat(holding(db, "<ann@")).isEmpty();
    assertThat(holding(db, "user-1")).isEmpty();
    assertThat(Run.ok(db, "log", "--actor", "carol", "--format", "csv").lines()).hasSize(3);
  }

  @Test
  void aPlainWordNamesThePersonOnlyIfItIsUnique(TestDatabase db) {
    db.execute(
        "alter table person add login text unique, add rank text",
        "insert into person values (1, null, 'ann', 'admin')",
        "select cdc.set_context('ann'); insert into orders values (1)",
        "select cdc.set_context('admin'); insert into orders values (2)",
        "delete from person");

    forget(db, "person", "--key", "id=1");

    assertThat(db.rows("select actor from cdc.transactions where actor is not null"))
        .containsExactly("admin");
  }

  @Test
  void syncsTablesInTheSameDatabaseAreBroughtUpToDate(TestDatabase db) {
    db.execute(
        BOTH,
        "insert into person values (3, 'cy@c')",
        "insert into visit values ('ann@a'), ('ann@a')");
    String[] sync = {"sync", "--target", db.url(), "--target-schema", "past", "--mode", "history"};
    Run.ok(db, sync);
    db.execute("delete from person where id = 3");
    Run.ok(db, sync);
    expire(db);
    db.execute(
        "update person set mail = 'ann@b' where id = 1",
        "delete from person where id = 1",
        "delete from visit");
    analyze(db);

    assertThat(forget(db, "person", "--where", ANN).out()).contains("Synced \"past\".\"person\"");
    forget(db, "visit", "--where", ANN);
    assertThat(holding(db, "ann@")).isEmpty();

    var expired = Run.of(db.url(), "forget", "person", "--where", "mail = 'cy@c'", "--apply");
    assertThat(expired.status()).isOne();
    assertThat(expired.err()).contains("still has versions", "--key");
    forget(db, "person", "--key", "id=3");
    assertThat(holding(db, "cy@")).isEmpty();
    assertThat(db.rows("select mail from past.person")).containsExactly("bob@b");
  }

  @Test
  void theOwnerOfTheDatabaseReachesThemToo(TestDatabase db) {
    var owner = db.createRole("replication");
    db.execute(
        "alter database %s owner to %s".formatted(db.name(), owner),
        "grant hindsight_service to " + owner,
        "grant select on person to " + owner,
        BOTH,
        "delete from person");
    analyze(db);

    var run = Run.of(db.url(owner), "forget", "person", "--key", "id=1", "--apply");

    assertThat(run.status()).as(run.err()).isZero();
    assertThat(holding(db, "ann@")).isEmpty();
  }
}
