package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Programs;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** What the manual says of test databases and of staging, under a schema's rule. */
@ExtendWith(Installed.class)
@Tag("slow")
class StagingTest {
  private static final String NOTE = "create table note (id integer primary key)";

  /** Row 2 is only in history. */
  private static void produce(TestDatabase db) {
    Run.ok(db, "enable", "--schema", "public");
    db.execute(
        "create table item (id integer primary key, name text)",
        "insert into item values (1, 'nut'), (2, 'secret')",
        "delete from item where id = 2");
    Run.ok(db, "log");
  }

  /** Only its own session can copy a database while that session lasts. */
  private static TestDatabase copyOf(TestDatabase db) {
    var between = db.name() + "_between";
    db.execute("create database %s template %s".formatted(between, db.name()));
    var copy = db.sibling("template " + between);
    db.execute("drop database " + between);
    return copy;
  }

  private static List<String> slots(TestDatabase db) {
    return db.rows(
        "select slot_name from pg_replication_slots where database = current_database()");
  }

  private static void assertCaptures(TestDatabase db) {
    db.execute("insert into item values (7, 'bolt')", "create table later (id integer)");
    db.execute("insert into later values (8)");
    assertThat(Run.ok(db, "changes", "item").out()).contains("bolt");
    assertThat(Run.ok(db, "changes", "later").out()).endsWith("8\n");
  }

  @Test
  void aCopyOfATemplateCapturesNothingUntilItIsResumed(TestDatabase db) {
    produce(db);
    var idle = copyOf(db);
    var resumed = copyOf(db);

    idle.execute(NOTE, "alter table item add size integer", "truncate item", "drop table item");
    assertThat(idle.notices()).anyMatch(notice -> notice.contains("note is not captured"));
    assertThat(idle.rows("select source_schema from cdc.schema_rules")).containsExactly("public");
    assertThat(idle.rows("select name from cdc.public_item_ct")).contains("secret");
    assertThat(idle.rows("table cdc_internal.saves")).isEmpty();
    assertThat(slots(idle)).isEmpty();

    Run.ok(resumed, "resume");
    assertThat(slots(resumed)).hasSize(1).doesNotContainAnyElementsOf(slots(db));
    assertCaptures(resumed);
    assertCaptures(db);
  }

  @Test
  void aTestSuiteCanTruncateWithoutSaving(TestDatabase db) throws Exception {
    produce(db);
    var flush = db.program("psql", "--command", "truncate item");
    flush.environment().put("PGOPTIONS", "-c hindsight.allow_truncate=on");

    Programs.run(flush);

    Run.ok(db, "log");
    assertThat(db.rows("select kind from cdc.breaks")).containsExactly("truncate");
  }

  @Test
  void aWholeDumpHasTheRuleAndTheHistoryToResumeOrRemove(TestDatabase db, @TempDir Path folder)
      throws Exception {
    produce(db);
    var dump = folder.resolve("dump").toString();
    db.run("pg_dump", "--format=custom", "--file", dump);
    var resumed = db.sibling("");
    var cleared = db.sibling("");
    for (var staging : List.of(resumed, cleared)) {
      staging.run("pg_restore", "--single-transaction", dump, "--dbname");
      assertThat(staging.rows("select name from cdc.public_item_ct")).contains("secret");
    }

    Run.ok(resumed, "install");
    Run.ok(resumed, "resume");
    assertCaptures(resumed);
    Run.ok(cleared, "uninstall", "--apply");
    assertThat(cleared.run("pg_dump"))
        .contains("nut")
        .doesNotContain("secret", "hindsight_", "cdc");
  }

  @Test
  void aCopyWithoutHindsightCanBeEnabledAfterwards(TestDatabase db, @TempDir Path folder)
      throws Exception {
    produce(db);
    var dump = folder.resolve("dump").toString();
    var list = folder.resolve("list");
    db.run("pg_dump", "-Fc", "-N", "cdc*", "-N", "sys", "--no-publications", "--file", dump);
    Files.write(
        list,
        db.run("pg_restore", "--list", dump, "--dbname")
            .lines()
            .filter(line -> !line.matches(".*TRIGGER .* hindsight_[a-z_]* [^ ]*"))
            .toList());
    var staging = db.sibling("");
    staging.run("pg_restore", "--single-transaction", "--use-list=" + list, dump, "--dbname");

    Run.ok(staging, "enable", "--schema", "public");

    assertCaptures(staging);
  }

  @Test
  void tablesRestoredUnderARuleEnterHistoryUnlessCaptureIsPaused(
      TestDatabase db, @TempDir Path folder) throws Exception {
    produce(db);
    var dump = folder.resolve("dump").toString();
    db.run("pg_dump", "--format=custom", "--table=item", "--file", dump);

    for (boolean isPaused : List.of(false, true)) {
      var staging = db.sibling("");
      Run.ok(staging, "enable", "--schema", "public");
      if (isPaused) {
        Run.ok(staging, "pause");
      }
      staging.run("pg_restore", "--exit-on-error", dump, "--dbname");
      if (isPaused) {
        Run.ok(staging, "resume");
      }
      Run.ok(staging, "log");
      assertCaptures(staging);
      assertThat(staging.rows("select id from cdc.public_item_ct"))
          .isEqualTo(isPaused ? List.of("7") : List.of("1", "7"));
    }
  }
}
