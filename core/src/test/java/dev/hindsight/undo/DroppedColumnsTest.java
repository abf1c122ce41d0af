package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.breaks;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.assertRoundTrip;
import static dev.hindsight.undo.Undos.both;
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

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Database;
import dev.hindsight.database.SqlState;
import dev.hindsight.fixture.Definitions;
import dev.hindsight.fixture.Installed;
import dev.hindsight.history.AsOf;
import dev.hindsight.history.Moment;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Installed.class)
class DroppedColumnsTest {
  private static final String ITEM =
      "create table item (id integer primary key, name text, note text);"
          + "insert into item values (1, 'a', 'one'), (2, 'b', 'two'), (3, 'c', null)";

  private static List<String> items(TestDatabase db) {
    return db.rows("select id, name, note from item order by id");
  }

  private static Outcome applyAsPreviewed(TestDatabase db, Request request) {
    var hash = preview(db, request).hash();
    return with(db, db.url(), undo -> undo.apply(request, hash));
  }

  /** Once it has been added again, the apply's masks need a second byte. */
  @Test
  void thePreviewsHashHoldsForTheSeventhColumn(TestDatabase db) {
    captureAll(db, ITEM, "alter table item add a text, add b text, add c text, add d text");
    var before = items(db);

    applyAsPreviewed(db, Request.of(commit(db, "alter table item drop note")));

    assertThat(items(db)).isEqualTo(before);
  }

  @Test
  void savedValuesAreNotReadByATypeThatHasChangedTheirMeaning(TestDatabase db) {
    captureAll(
        db,
        "create type state as enum ('open', 'shut'); create type pair as (a integer, b integer)",
        "create table door (id integer primary key, state state, size pair)",
        "create table gate (states state[])",
        "insert into door values (1, 'open', (1, 2)); insert into gate values ('{shut}')");
    var before = contents(db);
    var state = commit(db, "alter table door drop state");
    var size = commit(db, "alter table door drop size");
    var gate = commit(db, "drop table gate");
    var swap =
        """
        alter type state rename value 'open' to 'spare';
        alter type state rename value 'shut' to 'open';
        alter type state rename value 'spare' to 'shut'
        """;
    db.execute(swap, "alter type pair drop attribute a, add attribute c integer");

    assertFails(db, Request.of(gate), SqlState.NOT_UNDOABLE, "its label 'open' is now 'shut'");
    assertThatThrownBy(() -> preview(db, Request.of(size))).hasMessageContaining("its attributes");
    db.execute("alter table door add state state");
    assertFails(db, Request.of(state), SqlState.NOT_UNDOABLE, "the values of type public.state");

    db.execute(
        "alter table door rename state to other",
        swap,
        "alter type state add value 'ajar' before 'shut'",
        "drop type pair; create type pair as (a integer, b integer)");
    undo(db, both(state, size));
    undo(db, gate);
    db.execute("alter table door drop other");
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  void columnsReturnWithAllThatWentWithThemAndFireNoTrigger(TestDatabase db) {
    var owner = db.createRole("");
    captureAll(
        db,
        """
        grant create on schema public to %s;
        set role %1$s;
        create type mood as enum ('sad', 'ok');
        create domain size as integer default 5 check (value > 0);
        create table item (
          id integer primary key, edits integer default 0, "Code" varchar(9) collate "C" not null default 'x' unique check ("Code" <> ''),
          mood mood, size size, ticket serial, n bigint generated always as identity (increment 5),
          twice integer generated always as (ticket * 2) stored);
        create table line (id integer primary key, code varchar(9) references item ("Code") deferrable initially deferred);
        create index both_ on item (id, lower("Code"));
        comment on column item.mood is 'How it''s going';
        alter table item alter mood set statistics 7;
        grant select (mood), update ("Code") on item to public;
        create policy glad on item using (mood = 'ok');
        create function count_edits() returns trigger language plpgsql as 'begin new.edits := new.edits + 1; return new; end';
        create trigger edits before update on item for each row execute function count_edits();
        insert into item (id, "Code", mood, size) values (1, 'a', 'sad', 2), (2, 'b', null, null);
        insert into line values (1, 'b');
        reset role
        """
            .formatted(owner));
    var defined = Definitions.inCatalog(db);
    var rows = "select to_jsonb(item) from item order by id";
    var before = db.rows(rows);
    db.execute("create view codes as select \"Code\" from item");
    var mistake =
        commit(
            db,
            "alter table item drop \"Code\" cascade, drop size, drop ticket cascade, drop n",
            "drop type mood cascade");
    var dropped = Definitions.inCatalog(db);

    var request = Request.of(mistake);
    var hash = preview(db, request).hash();
    var plan = with(db, db.url(owner), undo -> undo.apply(request, hash)).plan();
    assertThat(db.rows(rows)).isEqualTo(before);
    assertThat(Definitions.inCatalog(db)).isEqualTo(defined);
    assertThat(plan.structure())
        .extracting(Plan.Step::object)
        .contains("type public.mood", "column \"Code\" of public.item");
    assertThat(plan.warnings())
        .containsExactly("dropped too, and not brought back: view public.codes");

    applyAsPreviewed(db, Request.of(new Selection.Redo(null)));
    assertThat(Definitions.inCatalog(db)).isEqualTo(dropped);
    undo(db, mistake);
    assertThat(db.rows(rows)).isEqualTo(before);
    assertThat(Definitions.inCatalog(db)).isEqualTo(defined);
  }

  @Test
  void valuesFollowTheirRowsAndEarlierChangesCanStillBeUndone(TestDatabase db) {
    captureAll(db, ITEM, "insert into item values (4, 'd', 'four'), (5, 'e', 'five')");
    var update = commit(db, "update item set note = 'uno' where id = 1");
    var delete = commit(db, "delete from item where id = 5");
    var drop = commit(db, "alter table item drop note");
    db.execute(
        "update item set id = 20, name = 'B' where id = 2",
        "delete from item where id = 4",
        "insert into item values (6, 'f')",
        "alter table item rename to thing");
    try (var writer = db.connect()) {
      writer.execute("begin", "lock thing in row exclusive mode");
      assertThat(preview(db, Request.of(drop)).rowCount()).isEqualTo(2);
    }

    applyAsPreviewed(db, Request.of(drop));
    db.execute("alter table thing rename to item");
    undo(db, update);
    undo(db, delete);
    assertThat(items(db))
        .containsExactly("1|a|one", "3|c|null", "5|e|five", "6|f|null", "20|B|two");
    assertThat(breaks(db)).isEmpty();
  }

  @Test
  void theTableAsItWasHasTheColumnWhateverHasBecomeOfIt(TestDatabase db) {
    captureAll(
        db,
        ITEM,
        "create table bag (n integer, note text); insert into bag values (1, 'a'), (1, 'b'), (1, 'b'), (1, null), (2, 'c')");
    var moment = mark(db).moment();
    db.execute(
        "update item set note = 'uno' where id = 1",
        "update bag set note = 'z' where note = 'a'",
        "delete from bag where n = 2");
    var drop = commit(db, "alter table item drop note", "alter table bag drop note");
    db.execute(
        "delete from item where id = 2",
        "insert into item values (4, 'd')",
        "insert into bag values (3)");

    for (Runnable step :
        List.<Runnable>of(
            () -> {},
            () -> undo(db, drop),
            () -> redo(db),
            () ->
                db.execute(
                    "alter table item add note integer default 1",
                    "alter table bag add note text"))) {
      step.run();
      assertThat(asOf(db, "item", moment)).containsExactly("(1,a,one)", "(2,b,two)", "(3,c,)");
      assertThat(asOf(db, "bag", moment))
          .containsExactlyInAnyOrder("(1,a)", "(1,b)", "(1,b)", "(1,)", "(2,c)");
    }
  }

  private static List<String> asOf(TestDatabase db, String table, Moment moment) {
    var database = Database.of(db.url());
    var rows = new ArrayList<String>();
    try (var session = database.open()) {
      new AsOf(
              session,
              database,
              Instance.named(session, "public_" + table),
              unused -> catchUp(db),
              null)
          .read(
              moment,
              query ->
                  rows.addAll(
                      session.listPlain(
                          "select past::text from (%s) past".formatted(query),
                          row -> row.getString(1))));
    }
    return rows;
  }

  @Test
  void laterRowsOfARequiredColumnGetItsDefaultOrWhatIsSet(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, name text not null default 'new', note text not null)",
        "insert into item values (1, 'a', 'one')");
    var drop = Request.of(commit(db, "alter table item drop name, drop note"));
    db.execute("insert into item values (2)");

    assertFails(db, drop, SqlState.NOT_UNDOABLE, "column note of public.item is NOT NULL", "1 row");
    assertFails(db, drop.where("id = 1"), SqlState.NOT_UNDOABLE, "only some rows");
    var plan = applyAsPreviewed(db, drop.supplying("note", "'no. ' || id")).plan();
    assertThat(items(db)).containsExactly("1|a|one", "2|new|no. 2");
    assertThat(plan.warnings()).hasSize(2).allMatch(warning -> warning.contains("for 1 row"));
  }

  @Test
  void aColumnThatWasAddedAgainGetsTheValues(TestDatabase db) {
    captureAll(db, ITEM, "insert into item values (5, 'e', 'five')");
    var delete = commit(db, "delete from item where id = 5");
    var drop = commit(db, "alter table item drop note, add note varchar(5) default 'new'");
    var later = commit(db, "update item set note = 'mine' where id = 2");
    db.execute("insert into item values (4, 'd')");

    assertThat(conflicts(preview(db, Request.of(drop))))
        .containsExactly("public.item id=2: note has been changed and is now mine " + later.xids());
    var before = items(db);
    applyAsPreviewed(db, Request.of(drop).onConflict(OnConflict.SKIP));
    assertThat(items(db)).containsExactly("1|a|one", "2|b|mine", "3|c|null", "4|d|new");
    redo(db);
    assertThat(items(db)).isEqualTo(before);

    apply(db, Request.of(drop).onConflict(OnConflict.OVERWRITE));
    undo(db, delete);
    assertThat(items(db)).containsExactly("1|a|one", "2|b|two", "3|c|null", "4|d|new", "5|e|five");
  }

  @Test
  void aColumnThatCannotTakeTheValuesHasToStepAside(TestDatabase db) {
    captureAll(db, ITEM);
    var drop = Request.of(commit(db, "alter table item drop note"));
    db.execute("alter table item add note varchar(2)");
    assertFails(db, drop, SqlState.NOT_UNDOABLE, "cannot hold all the old values");
    db.execute("alter table item rename note to short", "alter table item rename name to note");
    assertFails(db, drop, SqlState.NOT_UNDOABLE, "another column has taken its name");

    db.execute("alter table item rename note to name");
    apply(db, drop);
    assertThat(items(db)).containsExactly("1|a|one", "2|b|two", "3|c|null");
  }

  @Test
  void keylessAndPartitionedTablesAndKeyColumns(TestDatabase db) {
    captureAll(
        db,
        "create table bag (n integer, note text); insert into bag values (1, 'a'), (1, 'b'), (1, 'b'), (1, null), (2, 'c')",
        "create table tag (name text, id serial primary key); insert into tag values ('a'), ('a'), ('b')",
        "create table event (day integer primary key, note text not null default '-' check (note <> '')) partition by list (day)",
        "create table first partition of event for values in (1); create table rest partition of event default",
        "create index on event (note); create index own on rest (lower(note)); insert into event values (1, 'a'), (2, 'b')");
    var defined = Definitions.inCatalog(db);
    for (var drop : List.of("bag drop note", "tag drop id", "event drop note")) {
      assertRoundTrip(db, "alter table " + drop);
      undo(db, new Selection.Redo(Long.parseLong(db.value("select max(undo_id) from cdc.undos"))));
      assertThat(Definitions.inCatalog(db)).isEqualTo(defined);
    }

    var drop = commit(db, "alter table event drop note");
    db.execute(
        "drop table rest",
        "create table third partition of event for values in (3)",
        "insert into event values (3)");
    undo(db, drop);
    assertThat(db.rows("select * from event order by 1")).containsExactly("1|a", "3|-");
  }

  @Test
  void aWholeMigrationIsUndoneAndRedone(TestDatabase db) {
    captureAll(
        db,
        ITEM,
        "create table other (id integer primary key, note text); insert into other values (1, 'x')");
    assertRoundTrip(
        db,
        "update item set name = name || note",
        "alter table item drop note",
        "insert into item values (4, 'd')",
        "alter table other drop note",
        "drop table other");
  }

  @Test
  void aRewindLeavesOutAColumnThatCameAndWentOrIsIgnored(TestDatabase db) {
    captureAll(db, ITEM);
    var start = mark(db);
    db.execute(
        "alter table item add scratch integer",
        "update item set scratch = 1, name = 'x'",
        "alter table item drop scratch, drop note");

    apply(db, Request.of(start).ignoring("note"));
    assertThat(db.rows("select * from item order by 1")).containsExactly("1|a", "2|b", "3|c");
  }

  @Test
  void aRedoDoesNotDropWhatWasWrittenSince(TestDatabase db) {
    captureAll(db, ITEM);
    undo(db, commit(db, "alter table item drop note"));
    db.execute("update item set note = 'three' where id = 3");
    var redo = Request.of(new Selection.Redo(null));

    assertThatThrownBy(() -> apply(db, redo)).isInstanceOf(ConflictException.class);
    db.execute("create view notes as select note from item");
    assertFails(
        db, redo.onConflict(OnConflict.OVERWRITE), SqlState.NOT_UNDOABLE, "view public.notes");
    db.execute("drop view notes");
    apply(db, redo.onConflict(OnConflict.OVERWRITE));
    assertThat(contents(db)).containsExactly("item|(1,a)", "item|(2,b)", "item|(3,c)");
  }

  @Test
  void itTakesTheOwnerAndIsNoMoreWidelyReadable(TestDatabase db) {
    var clerk = db.createRole("");
    prepare(db, ITEM, enable("item", "captured_column_list => 'id, name, note'"));
    var drop = Request.of(commit(db, "alter table item drop note"));
    db.execute("grant all on item to " + clerk);

    assertThatThrownBy(() -> with(db, db.url(clerk), undo -> undo.preview(drop)))
        .hasMessageContaining("your role may not bring back column note");
    assertFails(db, drop, SqlState.NOT_UNDOABLE, clerk + " may read it now");
    db.execute("revoke select on item from " + clerk);
    apply(db, drop);
    assertRoundTrip(db, "update item set note = 'captured again'");
  }

  @Test
  void anUnsavedColumnIsRefusedAndCanBeLeftOut(TestDatabase db) {
    captureAll(db, ITEM, "call cdc.set_recycle_bin(size_limit => '0')");
    var mistake =
        Request.of(commit(db, "update item set name = 'x'", "alter table item drop note"));

    assertThat(db.notices())
        .anyMatch(
            notice -> notice.contains("column note of public.item is not in the recycle bin"));
    assertFails(db, mistake, SqlState.BREAK, "did not save it");
    apply(db, mistake.ignoring("item.note"));
    assertThat(db.rows("select * from item order by 1")).containsExactly("1|a", "2|b", "3|c");
  }
}
