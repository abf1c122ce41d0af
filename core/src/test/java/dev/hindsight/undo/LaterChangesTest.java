package dev.hindsight.undo;

import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.conflicts;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.redo;
import static dev.hindsight.undo.Undos.undo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which later changes are conflicts, and which the journal has taken back. */
@ExtendWith(Installed.class)
class LaterChangesTest {

  private static final String[] USERS = {
    "create table item (id integer primary key, blocked boolean, n integer)",
    "insert into item values (1, false, 1), (2, false, 1)"
  };

  @Test
  void aCellThatWasChangedAndChangedBackConflicts(TestDatabase db) {
    captureAll(db, USERS);
    var mistake = Request.of(commit(db, "update item set blocked = true"));
    var off = commit(db, "update item set blocked = false where id = 1").xids().get(0);
    var on = commit(db, "update item set blocked = true where id = 1").xids().get(0);

    assertThat(conflicts(preview(db, mistake)))
        .containsExactly(
            "public.item id=1: blocked has been changed and is now t " + List.of(on, off));
    apply(db, mistake.onConflict(OnConflict.SKIP));
    assertThat(db.rows("select blocked from item order by id")).containsExactly("t", "f");
  }

  @Test
  void soDoesAnInsertBetweenARowsSelectedLifeAndASelectedDelete(TestDatabase db) {
    captureAll(db, USERS);
    var life = commit(db, "insert into item values (3)", "delete from item where id = 3");
    db.execute("insert into item values (3, false, 1)");
    var mistake = Request.of(Undos.both(life, commit(db, "delete from item where id = 3")));
    db.execute("insert into item values (3, true, 2)");

    assertThat(conflicts(preview(db, mistake))).singleElement().asString().contains("inserted");
  }

  @Test
  void soDoesAnInsertBetweenARowsSelectedLifeAndASelectedUpdate(TestDatabase db) {
    captureAll(db, USERS);
    var life = commit(db, "insert into item values (3)", "delete from item where id = 3");
    db.execute("insert into item values (3, false, 1)");
    var mistake = Request.of(Undos.both(life, commit(db, "update item set n = 9 where id = 3")));

    assertThat(conflicts(preview(db, mistake))).singleElement().asString().contains("inserted");
    apply(db, mistake.onConflict(OnConflict.CASCADE));
    assertThat(db.rows("select id from item order by id")).containsExactly("1", "2");
  }

  @Test
  void soDoesARowThatCameBackAndWasDeletedOnPurpose(TestDatabase db) {
    captureAll(db, USERS);
    var mistake = Request.of(commit(db, "delete from item where id = 1"));
    apply(db, mistake);
    db.execute("delete from item where id = 1");
    assertFails(db, mistake, "HS401", "inserted and deleted again");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "update item set n = 5",
        "delete from item",
        "insert into item values (3, true, 3)",
        "update item set id = id + 5"
      })
  void itsOwnUndoAndRedoAreNoConflictButItsUndoAloneIs(String statement, TestDatabase db) {
    captureAll(db, USERS);
    var before = contents(db);
    var mistake = Request.of(commit(db, statement));
    for (int round = 0; round < 2; round++) {
      apply(db, mistake);
      redo(db);
    }
    apply(db, mistake);
    assertThat(contents(db)).isEqualTo(before);

    var again = preview(db, mistake);
    assertThat(again.conflictsWithUndos() || again.rowCount() == 0).isTrue();
  }

  @Test
  void transactionsCanBeUndoneNewestFirst(TestDatabase db) {
    captureAll(db, USERS);
    var before = contents(db);
    var first = commit(db, "update item set n = 2");
    var second = commit(db, "update item set n = 3");
    var third = commit(db, "delete from item where id = 1");

    undo(db, third);
    apply(db, Request.of(second).where("id = 1"));
    assertThat(preview(db, Request.of(first)).conflicts())
        .extracting(Plan.Conflict::row)
        .containsExactly("id=2");
    apply(db, Request.of(second).where("id = 2"));
    undo(db, first);
    assertThat(contents(db)).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(strings = {"primary key", ""})
  void aRowThatAnUndoRestoredUnderAnEarlierIdentityIsTheSameRow(String key, TestDatabase db) {
    captureAll(db, "create table item (id integer %s, n integer)".formatted(key));
    var birth = commit(db, "insert into item values (3, 1)");
    var renumbering = commit(db, "update item set id = 1").xids().get(0);
    var edit = commit(db, "update item set n = 2");
    var death = commit(db, "delete from item").xids().get(0);

    undo(db, new Selection.Transactions(List.of(renumbering, death), List.of()));
    assertThat(db.rows("table item")).containsExactly("3|2");
    assertFails(db, Request.of(birth), "HS401", "n has been changed and is now 2");
    apply(
        db,
        Request.of(
            new Selection.Transactions(
                List.of(birth.xids().get(0), edit.xids().get(0)), List.of())));
    assertThat(db.rows("table item")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"primary key", ""})
  void alsoIfItsIdentityChangedBeforeTheSelection(String key, TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer %s, n integer)".formatted(key),
        "insert into item values (3, 1)");
    var renumbering = commit(db, "update item set id = 1");
    var edit = Request.of(commit(db, "update item set n = 2"));
    undo(db, Undos.both(renumbering, commit(db, "delete from item")));
    assertThat(db.rows("table item")).containsExactly("3|2");

    apply(db, edit.onConflict(OnConflict.OVERWRITE));
    assertThat(db.rows("table item")).containsExactly("3|1");
  }

  @Test
  void alsoIfAnotherRowHadItsKeyMeanwhile(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, n integer)",
        "insert into item values (3, 1)");
    var edit = Request.of(commit(db, "update item set n = 2"));
    var start = mark(db);
    db.execute("update item set id = 1", "insert into item values (3, 9)", "delete from item");
    undo(db, start, "item");

    apply(db, edit);
    assertThat(db.rows("table item")).containsExactly("3|1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"primary key", ""})
  void aDeleteThatWasUndoneTwiceCancelsOutWithTheUndoThatRestoredTheRow(
      String key, TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer %s, n integer, m integer)".formatted(key),
        "insert into item values (1, 1, 1)");
    var edit = commit(db, "update item set n = 2");
    var mistake = commit(db, "update item set m = 2");
    var removal = commit(db, "delete from item");
    undo(db, removal);
    apply(db, Request.of(Undos.both(edit, removal)).onConflict(OnConflict.OVERWRITE));
    assertThat(db.rows("table item")).containsExactly("1|1|2");

    undo(db, mistake);
    assertThat(db.rows("table item")).containsExactly("1|1|1");
  }

  @Test
  void alsoIfTheSecondUndoWroteTheSameCell(TestDatabase db) {
    captureAll(db, USERS);
    var mistake = commit(db, "update item set n = 2");
    var edit = commit(db, "update item set n = 3");
    var removal = commit(db, "delete from item");
    undo(db, removal);
    apply(db, Request.of(Undos.both(edit, removal)).onConflict(OnConflict.OVERWRITE));

    undo(db, mistake);
    assertThat(db.rows("select n from item")).containsExactly("1", "1");
  }

  @Test
  void aCascadeTakesInWhatMadeARestoredRowReferToAParentThatGoes(TestDatabase db) {
    captureAll(
        db,
        "create table shelf (id integer primary key); insert into shelf values (1)",
        "create table book (id integer primary key, shelf integer references shelf)",
        "insert into book values (1, 1)");
    var newShelf = commit(db, "insert into shelf values (2)");
    var move = commit(db, "update book set shelf = 2");
    var mistake = Request.of(Undos.both(newShelf, commit(db, "delete from book")));

    assertThat(conflicts(preview(db, mistake)))
        .containsExactly(
            "public.book id=1: the row of public.shelf that it refers to would be missing "
                + move.xids());
    apply(db, mistake.onConflict(OnConflict.CASCADE));
    assertThat(db.rows("select * from shelf, book")).containsExactly("1|1|1");
  }

  @Test
  void aCascadeTakesInTheOtherHalfOfASwapThatWasPickedInPart(TestDatabase db) {
    captureAll(
        db,
        "create table seat (id integer primary key, place integer unique deferrable)",
        "insert into seat values (1, 1), (2, 2)");
    var swap = commit(db, "update seat set place = 3 - place");

    apply(db, Request.of(swap).where("id = 1").onConflict(OnConflict.CASCADE));
    assertThat(db.rows("table seat order by id")).containsExactly("1|1", "2|2");
  }

  @Test
  void aCascadeTakesInTheChangeThatMakesOldValuesBreakACheck(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, low integer, high integer, check (low <= high))",
        "insert into item values (1, 1, 2)");
    var mistake = Request.of(commit(db, "update item set high = 9"));
    var later = commit(db, "update item set low = 5");

    assertThat(conflicts(preview(db, mistake)))
        .containsExactly(
            "public.item id=1: its old values break the check item_check " + later.xids());
    apply(db, mistake.onConflict(OnConflict.CASCADE));
    assertThat(db.rows("table item")).containsExactly("1|1|2");
  }

  @Test
  void aTotalThatACascadeTakesBackOnlyPartOfTheWayIsLeftToItsTrigger(TestDatabase db) {
    captureAll(
        db,
        "create table cart (id integer primary key, total integer)",
        "create table line (id integer primary key, amount integer)",
        "insert into cart values (1, 1); insert into line values (1, 1)",
        "create function add_up() returns trigger language plpgsql as 'begin update cart set total = total - old.amount + new.amount; return null; end'",
        "create trigger add_up after update on line for each row execute function add_up()");
    var mistake = commit(db, "update line set amount = 5");
    db.execute("update line set amount = 7");

    apply(db, Request.of(mistake, "line").onConflict(OnConflict.CASCADE));
    assertThat(db.rows("select amount, total from line, cart")).containsExactly("1|1");
  }

  @Test
  void aRestoredRowGetsTheOldValueOfAnIgnoredColumn(TestDatabase db) {
    captureAll(db, USERS);
    var mistake = commit(db, "update item set n = 9", "delete from item where id = 1");
    apply(db, Request.of(mistake).ignoring("n"));
    assertThat(db.rows("select n from item order by id")).containsExactly("1", "9");
  }

  @Test
  void aReplacementThatAnUpdateTookBackIsNoConflict(TestDatabase db) {
    captureAll(db, USERS);
    var before = contents(db);
    var mistake = commit(db, "update item set n = 9");
    undo(db, commit(db, "delete from item where id = 1", "insert into item values (1, true, 9)"));
    undo(db, mistake);
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  void aChangeThatWasUndoneAndRedoneStands(TestDatabase db) {
    captureAll(db, USERS);
    var mistake = Request.of(commit(db, "update item set n = 2"));
    var start = mark(db);
    db.execute("update item set n = 3", "update item set n = 2");
    var last = commit(db, "update item set n = 4");
    undo(db, start, "item");
    redo(db);
    undo(db, last);
    assertFails(db, mistake, "HS401", "n has been changed and is now 2");
  }

  @Test
  void stampsThatTheJournalsOwnWritesLeftAreNoConflict(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, n integer, version integer)",
        "create function bump() returns trigger language plpgsql as 'begin new.version := old.version + 1; return new; end'",
        "create trigger bump before update on item for each row execute function bump()",
        "insert into item values (1, 1, 1)");
    var mistake = commit(db, "update item set n = 2");
    undo(db, mistake);
    redo(db);
    undo(db, mistake);
    assertThat(db.rows("table item")).containsExactly("1|1|5");
  }

  @Test
  void changesThatCancelledOutLeaveLaterOnesAlone(TestDatabase db) {
    captureAll(db, USERS);
    var mistake =
        commit(
            db,
            "update item set n = 9",
            "update item set n = 1",
            "update item set blocked = true where id = 1",
            "insert into item values (3)",
            "delete from item where id = 3");
    db.execute(
        "update item set n = 7",
        "delete from item where id = 2",
        "insert into item values (3, true, 3)");

    assertThat(
            apply(db, Request.of(mistake).onConflict(OnConflict.OVERWRITE)).plan().conflictCount())
        .isZero();
    assertThat(db.rows("table item order by 1")).containsExactly("1|f|7", "3|t|3");
  }
}
