package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Postgres.class)
class EnableCommandTest {
  @Test
  void enableInstallsWarnsOfTheIdleSlotAndCanBeRepeated(TestDatabase db) {
    db.execute(
        "create table item (id integer primary key); create table \"Time Log\" (id integer)");

    var first = Run.ok(db, "enable", "Item", "public.\"Time Log\"");
    assertThat(first.lines())
        .containsExactly(
            "Capturing public.item into cdc.public_item_ct.",
            "Capturing public.\"Time Log\" into cdc.\"public_time log_ct\".");
    assertThat(first.err().lines())
        .satisfiesExactly(
            idle -> assertThat(idle).contains("no capture job", "WAL", "hindsight run"),
            keyless -> assertThat(keyless).contains("\"Time Log\" has no key"));
    assertThat(Run.ok(db, "enable", " time log ").out()).startsWith("Already capturing");
  }

  @Test
  void aSchemaStandsForItsTablesAndSaysWhichItSkips(TestDatabase db) {
    db.execute(
        """
        create schema app;
        create table app.users (id integer primary key, "Password" text, token text);
        create table app.events (id integer) partition by list (id);
        create table app.events_1 partition of app.events for values in (1);
        create unlogged table app.cache (id integer);
        """);

    var run = Run.ok(db, "enable", "--schema", "APP", "--exclude-columns", "password, token");
    assertThat(run.err()).contains("cannot capture app.cache");
    assertThat(
            db.rows("select object_id::regclass, column_name from cdc.captured_columns order by 1"))
        .containsExactly("cdc.app_events_ct|id", "cdc.app_users_ct|id");
    Run.ok(db, "enable", "--schema", "app", "--exclude-columns", "password");
    Run.of(db.url(), "enable", "app.events", "--exclude-columns", "id")
        .assertFailed(1, "already being captured");
  }

  @Test
  void aSchemasRuleIsShownChangedAndEnded(TestDatabase db) {
    assertThat(Run.ok(db, "enable", "--schema", "public", "--exclude-tables", "tmp_*").lines())
        .containsExactly("New tables in schema public are captured too. Excluded tables: tmp_*.");
    db.execute(
        "create table a (id integer); create table tmp_b (id integer); create unlogged table c (id integer)");

    assertThat(Run.ok(db, "status").out())
        .contains("cdc.public_a_ct", "Excluded tables: tmp_*", "public.c is not captured")
        .doesNotContain("tmp_b");
    assertThat(Run.ok(db, "status", "--format", "json").out().replace(" ", ""))
        .contains("\"excluded_tables\":[\"tmp_*\"]", "\"source_table\":\"public.c\"");
    assertThat(Run.of(db.url(), "doctor").out()).contains("public.c is not captured");
    assertThat(Run.ok(db, "enable", "--schema", "public", "--exclude-tables", "").out())
        .contains("Already capturing public.a", "Capturing public.tmp_b");
    assertThat(Run.ok(db, "disable", "--schema", "public").out())
        .contains("Would stop capturing public.a", "new tables in public", "--apply");
    Run.ok(db, "disable", "--schema", "public", "--apply");
    db.execute("create table d (id integer)");
    assertThat(db.rows("select * from cdc.change_tables")).isEmpty();
    Run.of(db.url(), "disable", "--schema", "public").assertFailed(1, "no rule");
  }

  @Test
  void namesThatWouldCollideGetFreeOnes(TestDatabase db) {
    var stem = "a_rather_long_table_name_that_goes_on_and_on_";
    db.execute("create table " + stem + "x (id integer); create table " + stem + "y (id integer)");
    Run.ok(db, "enable", "--schema", "public");
    db.execute("insert into " + stem + "y values (7)");

    assertThat(db.rows("select capture_instance from cdc.change_tables order by object_id"))
        .containsExactly("public_" + stem + "x", "public_a_rather_long_table_name_tha_2");
    assertThat(Run.ok(db, "changes", stem + "y").out()).endsWith("insert  7\n");
  }

  @Test
  void disableAndUninstallOnlyPreviewUntilApplied(TestDatabase db) {
    db.execute("create table a (id integer); create table b (id integer)");
    Run.ok(db, "enable", "a", "b");

    assertThat(Run.ok(db, "disable", "a").out())
        .contains("Would stop capturing public.a", "--apply");
    assertThat(Run.ok(db, "uninstall").out()).contains("public.a", "public.b", "--apply");
    assertThat(db.rows("select * from cdc.change_tables")).hasSize(2);
    Run.ok(db, "disable", "A", "--apply");
    assertThat(db.rows("select capture_instance from cdc.change_tables"))
        .containsExactly("public_b");
    Run.ok(db, "uninstall", "--apply");
    assertThat(db.value("select to_regnamespace('cdc')")).isEqualTo("null");
    assertThat(Run.ok(db, "uninstall", "--apply").out()).contains("not installed");
  }

  @Test
  void statusShowsTheJobAndTheTables(TestDatabase db) {
    db.execute("create table item (id integer primary key)");
    Run.ok(db, "install");
    assertThat(Run.ok(db, "status").out()).contains("captures nothing");
    Run.ok(db, "enable", "item");
    assertThat(Run.ok(db, "status").out())
        .contains("no capture job is running", "nothing yet", "public.item", "(not reached yet)");

    Run.ok(db, "run", "--once");
    var json = Run.ok(db, "status", "--format", "JSON").out();
    assertThat(
            db.value(
                "select row ->> 'capture_instance', row ->> 'job_running', (row ->> 'max_lsn')::bytea ="
                    + " sys.fn_cdc_get_max_lsn() from json_array_elements(?) row",
                json))
        .isEqualTo("public_item|false|t");

    db.execute("select pg_drop_replication_slot(cdc_internal.slot_name())");
    var broken = Run.of(db.url(), "status");
    assertThat(broken.status()).isEqualTo(1);
    assertThat(broken.out()).contains("are missing");
  }
}
