package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.redo;
import static dev.hindsight.undo.Undos.undo;
import static dev.hindsight.undo.Undos.with;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The undo of a drop once a new table continues the history of the name. */
@ExtendWith(Installed.class)
class ReplacedTablesTest {
  private static final String RULE = "call cdc.enable_schema('public')";
  private static final String ROWS = "insert into item values (1, 'bolt'), (2, 'nut')";

  private static final String[] FORWARD = {
    "create table shelf (id integer generated always as identity primary key, name text)",
    "create table book (id serial primary key, shelf integer not null references shelf)",
    "alter table book add pages integer default 100"
  };

  private static final String[] LIBRARY = {
    "insert into shelf (name) values ('top'), ('low')",
    "insert into book (shelf, pages) values (1, 7), (2, null)"
  };

  @Test
  void theRowsGoIntoTheNewTablesAfterAMigrationIsRolledBackAndRunAgain(TestDatabase db) {
    var owner = db.createRole("");
    prepare(db, RULE, "grant create on schema public to " + owner, "set role " + owner);
    db.execute(FORWARD);
    db.execute(LIBRARY);
    var update = commit(db, "update book set pages = 8 where id = 1");
    var before = contents(db);
    var drop = Request.of(commit(db, "drop table book, shelf"));
    db.execute(FORWARD);
    db.execute("reset role");

    var plan = with(db, db.url(owner), undo -> undo.preview(drop));
    with(db, db.url(owner), undo -> undo.apply(drop, plan.hash()));

    assertThat(contents(db)).isEqualTo(before);
    assertThat(plan.warnings()).anyMatch(warning -> warning.contains("only its rows come back"));
    undo(db, update);
    assertThat(db.rows("select pages from book order by id")).containsExactly("7", "null");
    assertThat(db.value("insert into shelf default values returning id")).isEqualTo("3");
  }

  @Test
  @Tag("slow")
  void aRewindCrossesARollbackThatDroppedColumnsFirst(TestDatabase db) {
    prepare(db, RULE);
    db.execute(FORWARD);
    db.execute(LIBRARY);
    db.execute("update book set pages = 9 where pages is null");
    var before = contents(db);
    var start = mark(db);
    db.execute("alter table book drop pages", "drop table book", "drop table shelf");
    db.execute(FORWARD);
    db.execute("insert into shelf (name) values ('seeded')");
    var after = contents(db);

    undo(db, start);
    assertThat(contents(db)).isEqualTo(before);
    redo(db);
    assertThat(contents(db)).isEqualTo(after);
  }

  @Test
  @Tag("slow")
  void aNewRowWithAnOldKeyConflictsAndAMissingColumnHasToBeAddedOrLeftOut(TestDatabase db) {
    prepare(db, RULE, ITEM, ROWS);
    var drop = Request.of(commit(db, "drop table item"));
    db.execute("create table item (id bigint primary key)", "insert into item values (2)");

    assertFails(db, drop, SqlState.NOT_UNDOABLE, "has no column name");
    assertThat(preview(db, drop.ignoring("item.name")).isBlocked()).isTrue();
    db.execute("alter table item add name varchar(9) default 'new'");
    apply(db, drop.onConflict(OnConflict.SKIP));

    assertThat(db.rows("select * from item order by 1")).containsExactly("1|bolt", "2|new");
  }

  @ParameterizedTest
  @Tag("slow")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          create table item (id integer primary key, name varchar(3))                  | cannot hold
          create table item (id integer primary key); alter table item add name integer | cannot hold
          create table item (id integer, name text primary key)                        | another key
          create table item as select 7 as id                                          | came with rows
          """)
  void whereTheyDoNotFitTheAdviceGivesThem(String creation, String cause, TestDatabase db) {
    prepare(db, RULE, ITEM, ROWS);
    var drop = commit(db, "drop table item");
    db.execute(creation);

    var refusal = catchThrowableOfType(HindsightException.class, () -> undo(db, drop));

    assertThat(refusal.problem()).contains(cause);
    var advice = requireNonNull(refusal.hint());
    assertThat(db.rows(advice.substring(advice.indexOf("select "), advice.indexOf(';'))))
        .containsExactly("1|bolt", "2|nut");
  }

  @ParameterizedTest
  @Tag("slow")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          pair | drop table item; create table item (id integer primary key, v swapped)
          pair | drop table item; create table item (id integer primary key); alter table item add v swapped[]
          text | drop table item; create table item (id integer primary key, v whole)
          pair | drop table item; drop type pair; create type pair as (a numeric(4), b numeric); create table item (id integer primary key, v pair)
          pair | alter table item drop v; alter table item add v swapped
          text | alter table item drop v; alter table item add v whole
          """)
  void aTypeThatWouldRoundOrMisplaceTheirPartsIsRefused(
      String type, String migration, TestDatabase db) {
    prepare(
        db,
        RULE,
        "create type pair as (a numeric, b numeric)",
        "create type swapped as (b numeric, a numeric)",
        "create type whole as (a numeric(4), b numeric(4))",
        "create table item (id integer primary key, v %s)".formatted(type),
        "insert into item values (1, '(1.5,2)')");
    var steps = migration.split(";", 2);
    var drop = Request.of(commit(db, steps[0]));
    db.execute(steps[1]);

    assertFails(db, drop, SqlState.NOT_UNDOABLE, "cannot hold all the old values");
  }

  @Test
  @Tag("slow")
  void typesThatWereMadeAgainAlikeTakeThem(TestDatabase db) {
    var forward =
        """
        create type mood as enum ('glad'); create type pair as (a numeric(4, 1), at timestamptz, price money);
        create table item (id integer primary key, m mood, p pair, ps pair[], x xml, r regclass)
        """;
    prepare(
        db,
        RULE,
        forward,
        "insert into item select 1, 'glad', p, array[p], '<a/>', 'item' from (select (1.5, now(), 2)::pair) made(p)");
    var before = contents(db);
    var drop = commit(db, "drop table item", "drop type mood, pair");
    db.execute(forward);

    undo(db, drop);
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  @Tag("slow")
  void theValuesOfAColumnThatIsGeneratedNowGoOnlyIfItIsLeftOut(TestDatabase db) {
    prepare(db, RULE, ITEM, ROWS);
    var drop = Request.of(commit(db, "drop table item"));
    db.execute(
        "create table item (id integer primary key, name text generated always as ('new') stored)");

    assertFails(db, drop, SqlState.NOT_UNDOABLE, "name is generated");
    apply(db, drop.ignoring("item.name"));
    assertThat(db.rows("select * from item order by 1")).containsExactly("1|new", "2|new");
  }

  @Test
  @Tag("slow")
  void theyGetNoNewReaders(TestDatabase db) {
    var reader = db.createRole("");
    var stranger = db.createRole("");
    prepare(db, RULE, ITEM, ROWS, "grant select, insert on item to " + reader);
    var drop = Request.of(commit(db, "drop table item"));
    db.execute(
        ITEM, "grant select on item to " + reader, "grant select (name) on item to " + stranger);

    assertFails(db, drop, SqlState.NOT_UNDOABLE, "new one: %s may read it".formatted(stranger));
    db.execute("revoke select on item from " + stranger);
    apply(db, drop);
    assertThat(db.rows("table item")).hasSize(2);
  }

  @Test
  @Tag("slow")
  void aNewTableThatWasDroppedTooComesBackFirst(TestDatabase db) {
    prepare(db, RULE, ITEM, ROWS);
    var before = contents(db);
    var start = mark(db);
    var first = commit(db, "drop table item", ITEM, "insert into item values (2, 'other')");
    var second = commit(db, "drop table item");

    assertFails(db, Request.of(first), SqlState.UNDEFINED_TABLE, second.xids().get(0).toString());
    undo(db, start);
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  @Tag("slow")
  void aScratchTableStaysDroppedHoweverItWasFilledAndWhoeverHadItsName(TestDatabase db) {
    prepare(db, RULE, ITEM, ROWS);
    var before = contents(db);

    for (int round = 0; round < 2; round++) {
      undo(
          db,
          commit(
              db, "create table scratch as table item", "delete from item", "drop table scratch"));
      assertThat(contents(db)).isEqualTo(before);
    }
  }
}
