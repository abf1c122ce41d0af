package dev.hindsight.capture;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.breaks;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.fixture.Cdc.resume;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How the recycle bin's rows become changes. */
@ExtendWith(Installed.class)
class SavedRowsTest {
  private static final String ROWS = "insert into item values (1, 'lamp'), (2, 'desk')";

  /** The saves that are stored, in a table of their own or in the shared one. */
  private static List<String> savedTables(TestDatabase db) {
    return db.rows(
        "select relname::text from pg_class where relname ~ '^saved_[0-9]+$'"
            + " union select 'shared' from cdc_internal.saved_rows");
  }

  /** Makes the table large enough for its rows to be saved in a table of their own. */
  private static void enlarge(TestDatabase db) {
    db.execute(
        "alter table item set (autovacuum_enabled = off)",
        "begin; insert into item (id) select generate_series(100, 9000); rollback");
  }

  @Test
  void theyTakeTheirPlaceAmongTheTransactionsOtherChanges(TestDatabase db) {
    captureItem(db, ITEM);
    db.execute(
        "begin",
        ROWS,
        "savepoint s; truncate item; rollback to s",
        "truncate item",
        "truncate item",
        "insert into item values (1, 'chair')",
        "alter table item add size integer",
        "truncate item",
        "insert into item values (3, 'shelf')",
        "commit");

    assertThat(changes(db, "__$command_id, id, name"))
        .containsExactly(
            "2|1|1|lamp",
            "2|2|2|desk",
            "1|3|1|lamp",
            "1|4|2|desk",
            "2|5|1|chair",
            "1|6|1|chair",
            "2|7|3|shelf");
    assertThat(db.rows("select counts[2:] from cdc_internal.transactions where counts is not null"))
        .containsExactly("{4,0,3}");
    assertThat(breaks(db)).isEmpty();
    assertThat(savedTables(db)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theyAreStoredAsADeleteWouldBe(boolean isLarge, TestDatabase db) {
    captureItem(
        db,
        "create type mood as enum ('glad')",
        "create function lie(mood) returns text language sql return 'lie'",
        "create cast (mood as text) with function lie",
        "create type pair as (price money, at timestamptz, ratio float8, span interval, raw bytea)",
        "create domain small as numeric(4, 1)",
        "create collation mine (locale = 'C')",
        """
        create table item (id integer primary key, m mood, p pair, s small, ss small[], c char(4), t text collate mine,
                           x xml, r regclass, c1 money, operation boolean, twice integer generated always as (id * 2) stored)
        """);
    if (isLarge) {
      enlarge(db);
    }
    var insert =
        """
        insert into item values
          (1, 'glad', (1234.5, '2020-02-03 04:05Z', 1 / 3.0, '1 day', 'a'), 1.5, '{1,null}', 'a', 'b', '<a/>', 'item', 2, true),
          (2, null, (null, null, null, null, null), null, null, null, null, null, null, null, null)
        """;
    db.execute(
        insert,
        "delete from item",
        insert,
        "set timezone = 'Asia/Tokyo'; set extra_float_digits = -3; set intervalstyle = 'iso_8601'; set bytea_output = 'escape'",
        "truncate item",
        "reset all");
    catchUp(db);

    var deletes =
        db.rows(
            "select to_jsonb(stored) - '{start_lsn,seqval}'::text[] from cdc_history.changes_1 stored"
                + " where operation = 1 order by start_lsn, seqval");
    assertThat(deletes).hasSize(4);
    assertThat(deletes.subList(2, 4)).isEqualTo(deletes.subList(0, 2));
  }

  @Test
  void twoInstancesShareThemAndAnExcludedColumnIsNeverCopied(TestDatabase db) {
    db.execute("create table item (id integer primary key, name text, note text, secret text)");
    prepare(
        db,
        "insert into item values (1, 'a', null, 's'), (2, null, 'b', 's'), (3, null, null, 's')",
        enable("item", "captured_column_list => 'id, name, note'"),
        enable("item", "capture_instance => 'few'", "captured_column_list => 'id, note'"));
    db.execute(
        "select cdc_internal.announce_save(cdc_internal.save_rows('item', '{name,note}'), '{name,note}')",
        "truncate item");
    assertThat(db.rows("select cells from cdc_internal.saved_rows where save_id = 2"))
        .containsExactly("{1,a,NULL}", "{2,NULL,b}", "{3,NULL,NULL}");

    assertThat(changes(db, "__$command_id, __$update_mask, id, name, note"))
        .startsWith(
            "3|1|\\x02|1|a|null",
            "4|1|\\x02|1|null|null",
            "3|2|\\x04|2|null|b",
            "4|2|\\x04|2|null|null",
            "1|1|\\x07|1|a|null")
        .hasSize(7);
    assertThat(db.rows("select __$operation, __$command_id, id from cdc.few_ct"))
        .containsExactly("3|2|2", "4|2|2", "1|1|1", "1|2|2", "1|3|3");
  }

  @Test
  void aBatchThatFailsAfterMovingThemMovesThemAgainOnce(TestDatabase db) {
    captureItem(db, ITEM, ROWS);
    catchUp(db);
    db.execute(
        "truncate item",
        "alter table cdc_internal.transactions add constraint full_up check (counts is null)");
    assertThatThrownBy(() -> catchUp(db)).hasMessageContaining("full_up");
    db.execute("alter table cdc_internal.transactions drop constraint full_up");

    assertThat(changes(db, "id")).containsExactly("1|1", "1|2");
    assertThat(savedTables(db)).isEmpty();
  }

  @Test
  void neitherAnOpenChangeTableNorAnOpenSavedOneHoldsCaptureUp(TestDatabase db) {
    captureItem(db, ITEM, ROWS);
    enlarge(db);
    catchUp(db);
    var reader = db.connect();
    reader.execute("begin", "select from cdc.public_item_ct");
    db.execute(
        "alter table item add tags text[]",
        "update item set tags = '{a,\"b c\"}' where id = 2",
        "truncate item");
    reader.execute("select from cdc_history.saved_1");
    catchUp(db);
    assertThat(db.rows("table cdc_history.saved_1")).isEmpty();
    reader.execute("commit");

    assertThat(changes(db, "id, tags")).endsWith("1|1|null", "1|2|{a,\"b c\"}").hasSize(4);
    db.execute(
        "call sys.sp_cdc_cleanup_change_table('public_item', null)",
        "insert into item values (1)",
        "truncate item");
    catchUp(db);
    assertThat(savedTables(db)).isEmpty();
  }

  @Test
  void aDumpThatHasListedASavedTableCanStillLockIt(TestDatabase db) {
    captureItem(db, ITEM, ROWS);
    enlarge(db);
    db.execute("truncate item");
    var dump = db.connect();
    dump.execute("set application_name = pg_dump");
    assertThat(changes(db, "id")).containsExactly("1|1", "1|2");
    assertThat(dump.rows("table cdc_history.saved_1")).isEmpty();

    dump.execute("reset application_name");
    catchUp(db);
    assertThat(savedTables(db)).isEmpty();
  }

  @Test
  void withAStandbyTheyGetNoTableThatADumpThereCouldMiss(TestDatabase db) {
    captureItem(db, ITEM, ROWS);
    enlarge(db);
    db.execute(
        "select pg_create_physical_replication_slot('standby_' || pg_backend_pid(), temporary => true)",
        "truncate item",
        "select pg_drop_replication_slot('standby_' || pg_backend_pid())");

    assertThat(savedTables(db)).containsExactly("shared");
    assertThat(changes(db, "id")).containsExactly("1|1", "1|2");
    assertThat(savedTables(db)).isEmpty();
  }

  @ParameterizedTest
  @Tag("slow")
  @ValueSource(strings = {"truncate item", "alter table item drop \"5%s\""})
  void withAStandbyTheyAreBundledAndKeepTheirValuesAndOrder(String statement, TestDatabase db) {
    captureItem(
        db,
        "create table item (number integer primary key, cells text[], bundle char(4), page float8, \"5%s\" text)",
        """
        insert into item
        select n, case when n % 3 > 0 then array['NULL', null, '{"}'] end, nullif(n % 5, 0), n / 7.0, (array['', 'NULL', null])[n % 3 + 1]
        from generate_series(1, 9000) n
        """,
        "delete from item where number between 2000 and 7000");
    var columns = "number, cells, bundle, page, \"5%s\"";
    var saved = statement.startsWith("truncate") ? "true" : "\"5%s\" is not null";
    var before = db.rows("select %s from item where %s order by 1".formatted(columns, saved));
    db.execute(
        "select pg_create_physical_replication_slot('standby_' || pg_backend_pid(), temporary => true)",
        statement,
        "select pg_drop_replication_slot('standby_' || pg_backend_pid())");
    assertThat(db.rows("select from cdc_internal.saved_rows")).hasSizeBetween(2, 9);
    catchUp(db);

    assertThat(
            db.rows(
                """
                select %s from cdc.public_item_ct
                where __$operation in (1, 3) and number not between 2000 and 7000 order by __$seqval
                """
                    .formatted(columns)))
        .isEqualTo(before);
    assertThat(savedTables(db)).isEmpty();
  }

  @Test
  void anEventTriggerThatForbidsDropsDoesNotStopCapture(TestDatabase db) {
    captureItem(db, ITEM, ROWS);
    enlarge(db);
    db.execute(
        "create function forbid() returns event_trigger language plpgsql as 'begin raise restrict_violation; end'",
        "create event trigger forbid on sql_drop execute function forbid()",
        "truncate item");

    assertThat(changes(db, "id")).containsExactly("1|1", "1|2");
    assertThat(db.rows("table cdc_history.saved_1")).isEmpty();
  }

  @Test
  void aKeyThatFitsNoIndexCostsOnlyItsOwnRow(TestDatabase db) {
    captureItem(
        db,
        "create type figures as (parts numeric[])",
        "create table item (id figures primary key, n integer)",
        "insert into item values (row('{1}'), 1), (row(array_fill(1e131071, '{20}')), 2)");
    db.execute("truncate item");

    assertThat(changes(db, "n")).containsExactly("1|1");
    assertThat(db.rows("select kind from cdc.breaks")).containsExactly("row");
  }

  @Test
  void aWriteByAnotherTriggerOfTheTruncateIsABreak(TestDatabase db) {
    captureItem(
        db,
        ITEM,
        ROWS,
        "create function late() returns trigger language plpgsql as 'begin insert into item values (3); return null; end'",
        "create trigger late before truncate on item execute function late()");
    db.execute("truncate item");

    assertThat(breaks(db)).containsExactly("null|the table was truncated");
  }

  @Test
  void noneOutlastsAGapOrItsInstance(TestDatabase db) {
    captureItem(db, ITEM, ROWS);
    catchUp(db);
    db.execute("truncate item", "call cdc_internal.pause()");
    resume(db);
    assertThat(savedTables(db)).isEmpty();

    db.execute(ROWS, "truncate item");
    assertThat(savedTables(db)).hasSize(1);
    db.execute("call sys.sp_cdc_disable_table('public', 'item', 'all')");
    assertThat(savedTables(db)).isEmpty();
    db.execute(enable("item"), ROWS);
    assertThat(changes(db, "id")).containsExactly("2|1", "2|2");
  }

  @Test
  void theDatabasesOwnerCanDumpThemOnlyWhileItReadsTheTable(TestDatabase db) {
    var owner = db.createRole("");
    captureItem(db, ITEM, ROWS, "alter database %s owner to %s".formatted(db.name(), owner));
    enlarge(db);
    db.execute("grant select on item to " + owner, "truncate item");
    var client = db.connect(owner);
    assertThat(client.rows("table cdc_history.saved_1")).hasSize(2);

    db.execute("revoke select on item from " + owner);
    assertThatThrownBy(() -> client.rows("table cdc_history.saved_1"))
        .hasMessageStartingWith("42501");
  }
}
