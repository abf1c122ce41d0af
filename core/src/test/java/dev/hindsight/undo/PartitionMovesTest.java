package dev.hindsight.undo;

import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.redo;
import static dev.hindsight.undo.Undos.undo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A move between partitions is a delete and an insert, and may be just that. */
@ExtendWith(Installed.class)
class PartitionMovesTest {

  private static final String ROWS = "table item order by id, region";

  private static void captureRegions(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer, region text, name text, primary key (id, region)) partition by list (region)",
        "create table item_eu partition of item for values in ('eu')",
        "create table item_us (name text, region text not null, id integer not null)",
        "alter table item attach partition item_us for values in ('us')",
        "create table item_rest partition of item default",
        "create table part (id integer primary key, item integer, region text, foreign key (item, region) references item on update cascade on delete cascade)",
        "insert into item values (1, 'eu', 'a'), (2, 'eu', 'b'), (3, 'us', 'c')",
        "insert into part values (1, 1, 'eu')");
  }

  @Test
  void aMoveComesBackWithItsChildrenAlsoAfterARedo(TestDatabase db) {
    captureRegions(db);
    var before = contents(db);
    var mistake =
        commit(db, "update item set region = 'us' where id = 1", "delete from item where id = 3");
    undo(db, mistake);
    redo(db);
    undo(db, mistake);
    assertThat(contents(db)).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "delete from item where id = 2; insert into item values (2, 'us', 'other')",
        "update item set region = 'us' where id = 2"
      })
  void noLaterValueIsCarriedToTheRowThatLeft(String statements, TestDatabase db) {
    captureRegions(db);
    var mistake = Request.of(commit(db, statements));
    db.execute("update item set name = 'note' where id = 2");

    assertFails(db, mistake, "HS401", "id=2, region=us", "name has been changed");
    assertThat(apply(db, mistake.onConflict(OnConflict.SKIP)).undoId()).isNull();
    apply(db, mistake.onConflict(OnConflict.OVERWRITE));
    assertThat(db.rows(ROWS)).containsExactly("1|eu|a", "2|eu|b", "3|us|c");
  }

  @Test
  void aRowWhoseSelectedChangesCancelOutMayMove(TestDatabase db) {
    captureRegions(db);
    var mistake =
        commit(db, "update item set name = 'bad'", "update item set name = 'b' where id = 2");
    db.execute("update item set region = 'us' where id = 2");

    apply(db, Request.of(mistake));
    assertThat(db.rows(ROWS)).containsExactly("1|eu|a", "2|us|b", "3|us|c");
  }

  @Test
  void oneHalfIsNotUndoneWithoutTheOther(TestDatabase db) {
    captureRegions(db);
    var before = contents(db);
    var mistake =
        Request.of(commit(db, "update item set region = 'us' where id = 2"))
            .onConflict(OnConflict.OVERWRITE);

    assertFails(db, mistake.where("region = 'eu'"), "HS401", "may have moved");
    assertFails(db, mistake.where("region = 'us'"), "HS401", "may have come");
    apply(db, mistake.where("id = 2"));
    assertThat(contents(db)).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(strings = {"region = 'eu'", "region = 'us'"})
  void aCascadeTakesInTheOtherHalf(String half, TestDatabase db) {
    captureRegions(db);
    var before = contents(db);
    var mistake = Request.of(commit(db, "update item set region = 'us' where id = 2"));

    apply(db, mistake.where(half).onConflict(OnConflict.CASCADE));
    assertThat(contents(db)).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "update item set name = 'bad' where id = 2",
        "update item set region = 'us' where id = 2",
        "insert into item values (2, 'us', 'new')"
      })
  void aRowThatMayHaveMovedSinceIsNeitherDoubledNorMissed(String statement, TestDatabase db) {
    captureRegions(db);
    var before = contents(db);
    var mistake = Request.of(commit(db, statement));
    db.execute(
        "update item set region = 'asia' where id = 2 and region = (select max(region) from item where id = 2)");

    assertFails(db, mistake.onConflict(OnConflict.OVERWRITE), "HS401", "may have moved");
    assertThat(apply(db, mistake.onConflict(OnConflict.SKIP)).undoId()).isNull();
    apply(db, mistake.onConflict(OnConflict.CASCADE));
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  void rowsWithNothingInCommonAreTwoRows(TestDatabase db) {
    captureRegions(db);
    var mistake =
        commit(db, "delete from item where id = 2", "insert into item values (9, 'us', 'z')");
    apply(db, Request.of(mistake).where("region = 'eu'"));
    assertThat(db.rows(ROWS)).containsExactly("1|eu|a", "2|eu|b", "3|us|c", "9|us|z");
  }
}
