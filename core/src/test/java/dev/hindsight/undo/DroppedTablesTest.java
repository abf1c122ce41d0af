package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.fixture.Cdc.start;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.assertRoundTrip;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.conflicts;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.redo;
import static dev.hindsight.undo.Undos.undo;
import static dev.hindsight.undo.Undos.with;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.database.SqlState;
import dev.hindsight.fixture.Installed;
import dev.hindsight.fixture.Past;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The undo of DROP TABLE, for rows and history. {@link DefinitionsTest} has the structure. */
@ExtendWith(Installed.class)
class DroppedTablesTest {
  private static final String ROWS = "insert into item values (1, 'bolt'), (2, 'nut')";

  private static final String[] FAMILY = {
    ITEM,
    ROWS,
    "create table part (id integer primary key, item integer references item on delete cascade)",
    "insert into part values (1, 1), (2, 2)"
  };

  private static final String[] PARTITIONED = {
    "create table event (id integer primary key, note text) partition by range (id)",
    "create table early partition of event for values from (0) to (10)",
    "create table late partition of event default",
    "insert into event values (1, 'a'), (2, 'b'), (11, 'c')",
    "create function stamp() returns trigger language plpgsql as $$ begin new.note := 'stamped'; return new; end $$",
    "create trigger stamp before insert on event for each row execute function stamp()"
  };

  @Test
  void aTableComesBackAndItsHistoryGoesOn(TestDatabase db) {
    captureAll(db, ITEM, ROWS);
    var update = commit(db, "update item set name = 'x' where id = 1");
    var drop = commit(db, "drop table item");
    assertFails(db, Request.of(update), SqlState.UNDEFINED_TABLE, drop.xids().get(0).toString());

    var plan = preview(db, Request.of(drop));
    assertThat(plan.structure())
        .containsExactly(
            new Plan.Step("create", "table public.item", List.of("2 columns", "1 constraint")));
    assertThat(plan.ddl()).isEmpty();
    assertThat(db.value("select to_regclass('item') is null")).isEqualTo("t");
    with(db, db.url(), undo -> undo.apply(Request.of(drop), plan.hash()));

    assertThat(db.rows("select * from item order by 1")).containsExactly("1|x", "2|nut");
    assertThat(preview(db, Request.of(drop)).conflictsWithUndos()).isTrue();
    undo(db, update);
    assertThat(db.rows("select * from item order by 1")).containsExactly("1|bolt", "2|nut");
    assertRoundTrip(db, "delete from item");
  }

  @Test
  @Tag("slow")
  void aRedoDropsItAgainAndBothDropsCanBeUndone(TestDatabase db) {
    captureAll(db, FAMILY);
    var before = contents(db);
    var drop = commit(db, "drop table item cascade");
    undo(db, drop);
    var again = redo(db);
    assertThat(db.value("select to_regclass('item') is null")).isEqualTo("t");

    undo(db, new Selection.Redo(again.undoId()));
    assertThat(contents(db)).isEqualTo(before);
    undo(db, new Selection.Redo(Long.valueOf(db.value("select max(undo_id) from cdc.undos"))));
    undo(db, drop);

    assertThat(contents(db)).isEqualTo(before);
    assertThat(
            db.rows(
                "select conname from pg_constraint where contype = 'f' and connamespace = 'public'::regnamespace"))
        .containsExactly("part_item_fkey");
  }

  @Test
  @Tag("slow")
  void aRedoLosesNothingThatCameSince(TestDatabase db) {
    captureAll(db, ITEM);
    undo(db, commit(db, "drop table item"));
    var redo = Request.of(new Selection.Redo(null));

    db.execute(ROWS, "create view names as select name from item");
    assertFails(db, redo, SqlState.NOT_UNDOABLE, "view public.names");
    db.execute("drop view names");
    assertFails(db, redo, SqlState.CONFLICT, "has changed since");
    db.execute("call cdc.set_recycle_bin(size_limit => '0')");
    assertFails(db, redo.onConflict(OnConflict.OVERWRITE), SqlState.NOT_UNDOABLE, "cannot save");
    db.execute("call cdc.set_recycle_bin(size_limit => '1MB')");

    apply(db, redo.onConflict(OnConflict.OVERWRITE));
    assertThat(contents(db)).isEmpty();
  }

  @Test
  void oneTransactionCanDropTablesThatReferToEachOtherAndChangeRows(TestDatabase db) {
    captureAll(
        db,
        "create table note (id integer primary key, body text)",
        "create table hen (id integer primary key, egg integer)",
        "create table egg (id integer primary key, hen integer references hen, note integer references note)",
        "insert into note values (1, 'a'), (2, 'b'); insert into hen values (1, 1); insert into egg values (1, 1, 2)",
        "alter table hen add foreign key (egg) references egg");

    assertRoundTrip(
        db, "update egg set note = 1", "drop table hen, egg", "delete from note where id = 2");
  }

  @Test
  @Tag("slow")
  void aRewindReachesAcrossDropsAndTheirUndos(TestDatabase db) {
    captureAll(db, ITEM, ROWS);
    var before = contents(db);
    var start = mark(db);
    db.execute("delete from item where id = 1");
    var drop = commit(db, "drop table item");
    var gone = mark(db);
    undo(db, drop);
    db.execute("insert into item values (3, 'washer')");

    undo(db, gone, "item");
    assertThat(contents(db)).isEmpty();
    undo(db, start, "item");
    assertThat(contents(db)).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(strings = {ITEM, "create table item (id integer, name text)"})
  void asOfReadsADroppedTableAndAcrossItsReturn(String table, TestDatabase db) {
    captureAll(db, table, ROWS);
    var early = Past.now(db);
    db.execute("update item set name = 'x' where id = 1");
    var late = Past.now(db);
    var drop = commit(db, "drop table item");
    var gone = Past.now(db);

    assertThat(Past.asOf(db, early, "name")).containsExactlyInAnyOrder("bolt", "nut");
    Past.assertFails(() -> Past.asOf(db, gone, "name"), "42P01", "by xid " + drop.xids().get(0));
    var inSql = "select name from cdc.as_of_public_item(?::timestamptz) order by id";
    try (var jobs = start(db)) {
      assertThat(db.rows(inSql, late.time().toString())).containsExactly("x", "nut");
      Past.undo(db, drop);
      db.execute("delete from item where id = 2");
      assertThat(db.rows(inSql, early.time().toString())).containsExactly("bolt", "nut");
      Past.assertFails(() -> Past.asOf(db, gone, "name"), "42P01", "did not exist");
    }
  }

  @Test
  void aPartitionComesBackWithoutFiringItsTriggers(TestDatabase db) {
    captureAll(db, PARTITIONED);
    assertRoundTrip(db, "update event set note = 'd' where id = 11", "drop table early");

    undo(db, new Selection.Redo(Long.valueOf(db.value("select max(undo_id) from cdc.undos"))));
    db.execute("insert into event values (3, 'e')");
    assertThat(db.rows("select * from early order by 1"))
        .containsExactly("1|a", "2|b", "3|stamped");
    assertRoundTrip(db, "drop table event");
  }

  @Test
  @Tag("slow")
  void aPartitionIsFittedToItsTableAndComesBackOnlyIfItsRowsAreWanted(TestDatabase db) {
    captureAll(db, PARTITIONED);
    var start = mark(db);
    db.execute("update event set note = 'd' where id = 11");
    var drop = commit(db, "drop table early");
    db.execute(
        "alter table event add size integer not null default 7, add check (id > 0)",
        "alter table event rename note to body",
        "alter table event rename to happening");

    apply(db, Request.of(start, "happening").where("id = 11"));
    assertThat(db.value("select to_regclass('early') is null")).isEqualTo("t");
    apply(db, Request.of(drop).supplying("size", "default"));

    assertThat(db.rows("select tableoid::regclass, * from happening order by id"))
        .containsExactly("early|1|a|7", "early|2|b|7", "late|11|c|7");
  }

  @Test
  void aPreviewHoldsNoLockThatWritersOfOtherTablesWouldWaitFor(TestDatabase db) {
    var statements = new ArrayList<>(List.of(FAMILY));
    statements.addAll(List.of(PARTITIONED));
    captureAll(db, statements.toArray(String[]::new));
    var drop = commit(db, "drop table early, item cascade");
    var locks = new ArrayList<String>();

    var plan =
        with(
            db,
            db.url(),
            undo ->
                undo.preview(
                    Request.of(drop),
                    query ->
                        locks.addAll(
                            db.rows(
                                "select distinct mode from pg_locks where relation = any('{part,event,late}'::regclass[]) and pid <> pg_backend_pid() and database = (select oid from pg_database where datname = current_database())"))));

    assertThat(locks).containsExactly("AccessShareLock");
    assertThat(plan.isBlocked()).isFalse();
    assertThat(plan.rowCount()).isEqualTo(4);
  }

  @Test
  void orphansOnEitherSideAreConflicts(TestDatabase db) {
    captureAll(db, FAMILY);
    var parent = Request.of(commit(db, "drop table item cascade"));
    db.execute("insert into part values (3, 9)");
    assertThat(conflicts(preview(db, parent)))
        .containsExactly(
            "public.part item=9: public.item would have no such row, so foreign key part_item_fkey cannot return []");
    assertFails(db, parent, SqlState.CONFLICT);
    db.execute("delete from part where id = 3");
    apply(db, parent);

    var child = Request.of(commit(db, "drop table part"));
    db.execute("delete from item where id = 2");
    assertFails(db, child, SqlState.CONFLICT, "would be missing");
    apply(db, child.onConflict(OnConflict.SKIP));
    assertThat(db.rows("table part")).containsExactly("1|1");
  }

  @Test
  @Tag("slow")
  void aForeignKeyFollowsARenameAndNeedsItsParent(TestDatabase db) {
    captureAll(db, FAMILY);
    var child = commit(db, "drop table part");
    db.execute("alter table item rename to thing");
    var parent = commit(db, "drop table thing");
    assertFails(db, Request.of(child), SqlState.NOT_UNDOABLE, "part_item_fkey", "is gone");
    undo(db, parent);
    db.execute("alter table thing rename to item");
    undo(db, child);

    parent = commit(db, "drop table item cascade");
    db.execute("alter table part rename to piece");
    undo(db, parent);
    assertThat(
            db.rows(
                "select conrelid::regclass from pg_constraint where contype = 'f' and connamespace = 'public'::regnamespace"))
        .containsExactly("piece");
  }

  @Test
  void aNameThatIsTakenIsRefusedUntilThatTableIsEnabled(TestDatabase db) {
    captureAll(db, ITEM, ROWS);
    var drop = Request.of(commit(db, "drop table item"));

    db.execute(ITEM);
    assertFails(db, drop, SqlState.NOT_UNDOABLE, "its name is taken");
    db.execute(enable("item"));
    apply(db, drop);
    assertThat(db.rows("table item")).containsExactlyInAnyOrder("1|bolt", "2|nut");
  }

  @Test
  @Tag("slow")
  void underARuleTheSameInstanceGoesOnAndAScratchTableStaysDropped(TestDatabase db) {
    prepare(db, "call cdc.enable_schema('public')", ITEM, ROWS);
    var before = contents(db);

    undo(
        db,
        commit(
            db,
            "create table scratch (like item)",
            "insert into scratch table item",
            "drop table item, scratch"));
    assertThat(contents(db)).isEqualTo(before);
    undo(db, commit(db, "drop schema public cascade", "create schema public"));

    assertThat(contents(db)).isEqualTo(before);
    assertRoundTrip(db, "delete from item");
    assertThat(db.rows("select reason from cdc.breaks where capture_instance = 'public_item'"))
        .isEmpty();
  }

  @Test
  void exclusionsAndTheGateStay(TestDatabase db) {
    var gate = db.createRole("");
    prepare(
        db,
        "create table account (old integer, id integer primary key, secret text default 'unset')",
        "alter table account drop old",
        "insert into account values (1, 'hush')",
        enable("account", "excluded_column_list => 'secret'", "role_name => '%s'".formatted(gate)),
        "alter table account rename secret to word");
    var drop = Request.of(commit(db, "drop table account"));

    assertFails(db, drop, SqlState.NOT_UNDOABLE, "column word is not captured");
    apply(db, drop.supplying("word", "default"));
    db.execute("insert into account values (2, 'hush')");
    catchUp(db);

    assertThat(db.rows("table account")).containsExactly("1|unset", "2|hush");
    assertThat(db.rows("select role_name from cdc.change_tables")).containsExactly(gate);
    assertThat(db.rows("select * from cdc.public_account_ct"))
        .hasSize(3)
        .noneMatch(row -> row.contains("hush"));
  }

  @Test
  void aDefinitionExpiresWithItsHistory(TestDatabase db) {
    captureAll(db, ITEM, ROWS, "create table other (id integer)");
    var drop = commit(db, "drop table item");
    db.execute("insert into other values (1)");
    catchUp(db);

    db.execute(
        "call sys.sp_cdc_cleanup_change_table('public_item', sys.fn_cdc_get_max_lsn(), 100)");

    assertThat(db.rows("select name from cdc_internal.definitions")).isEmpty();
    assertThatThrownBy(() -> undo(db, drop)).hasMessageContaining("starts later");
  }
}
