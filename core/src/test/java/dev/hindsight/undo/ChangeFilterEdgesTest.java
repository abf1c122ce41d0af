package dev.hindsight.undo;

import static dev.hindsight.undo.ChangeFilter.Kind.DELETE;
import static dev.hindsight.undo.ChangeFilter.Kind.INSERT;
import static dev.hindsight.undo.ChangeFilter.Kind.UPDATE;
import static dev.hindsight.undo.ChangeFilterTest.fromNow;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.redo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A filter on changes, with triggers, partitions, migrations and the recycle bin. */
@Tag("slow")
@ExtendWith(Installed.class)
class ChangeFilterEdgesTest {
  private static final String ITEMS = "table item order by id";

  private static void captureOrders(TestDatabase db) {
    captureAll(
        db,
        "create table orders (id integer primary key, total integer)",
        "create table line (id integer primary key, orders integer references orders, price integer, n integer, version integer default 0)",
        """
        create function keep() returns trigger language plpgsql as $$ begin
          update orders set total = total + coalesce(new.price * new.n, 0) - coalesce(old.price * old.n, 0) where id = coalesce(new.orders, old.orders);
          return null;
        end $$
        """,
        "create function stamp() returns trigger language plpgsql as $$ begin new.version = old.version + 1; return new; end $$",
        "create trigger keep after insert or update or delete on line for each row execute function keep()",
        "create trigger stamp before update on line for each row execute function stamp()",
        "insert into orders values (1, 0)",
        "insert into line values (1, 1, 10, 1)");
  }

  @Test
  void aTotalFollowsTheColumnThatGoesBack(TestDatabase db) {
    captureOrders(db);
    var price = Request.of(commit(db, "update line set price = 0, n = 3")).columns("price");

    apply(db, price);
    assertThat(db.rows("table line")).containsExactly("1|1|10|3|2");
    assertThat(db.value("select total from orders")).isEqualTo("30");
    redo(db);
    apply(db, price.columns("total"));
    assertThat(db.rows("table line")).containsExactly("1|1|10|3|4");
    assertThat(db.value("select total from orders")).isEqualTo("30");
  }

  @Test
  void aTotalDoesNotGoBackWithoutWhatItCounts(TestDatabase db) {
    captureOrders(db);
    var mistake = Request.of(commit(db, "insert into line values (2, 1, 5, 1)"));

    assertThat(apply(db, mistake.only(UPDATE)).plan().warnings().toString()).contains("left to");
    assertThat(apply(db, mistake.columns("total")).undoId()).isNull();
    assertThat(db.value("select total from orders")).isEqualTo("15");
    apply(db, mistake.only(INSERT));
    assertThat(db.value("select total from orders")).isEqualTo("10");
  }

  @Test
  void anEarlierChangeToTheSameCellIsNotTakenForATriggersWork(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, a integer, edits integer)",
        "create function tally() returns trigger language plpgsql as $$ begin update item set edits = edits + 1 where id = 0; return null; end $$",
        "create trigger tally after update of a on item for each row execute function tally()",
        "insert into item values (0, 0, 0), (1, 1, 0)");
    var mistake =
        commit(db, "update item set a = 2 where id = 1", "update item set a = 3 where id = 1");

    apply(db, Request.of(mistake).when("new.a = 3"));
    assertThat(db.value("select a from item where id = 1")).isEqualTo("2");
  }

  @Test
  void aMaximumCountsAChangeThatTheFilterLeaves(TestDatabase db) {
    captureAll(
        db,
        "create table lot (id integer primary key, top integer)",
        "create table bid (id integer primary key, lot integer references lot, amount integer)",
        "create function keep() returns trigger language plpgsql as $$ begin update lot set top = (select max(amount) from bid); return null; end $$",
        "create trigger keep after insert or update or delete on bid for each row execute function keep()",
        "insert into lot values (1, 0)",
        "insert into bid values (1, 1, 5)");
    var updates = fromNow(db).columns("amount", "top");
    db.execute("update bid set amount = 9", "insert into bid values (2, 1, 7)");

    assertFails(db, updates, "HS401", "gives it other values");
    apply(db, updates.onConflict(OnConflict.SKIP));
    assertThat(db.rows("table lot")).containsExactly("1|7");
  }

  @Test
  void theColumnsThatStayCanCauseAConflictInAnotherRow(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, a integer, parent integer references item)",
        "insert into item values (1, 1, null), (2, 2, 1)");
    var window = fromNow(db).columns("a", "parent");
    db.execute("update item set parent = null where id = 2");
    var rekeying = commit(db, "update item set id = 9, a = 0 where id = 1");

    assertThat(Undos.conflicts(preview(db, window)))
        .singleElement()
        .asString()
        .endsWith("would be missing " + rekeying.xids());
    apply(db, window.onConflict(OnConflict.CASCADE));
    assertThat(db.rows(ITEMS)).containsExactly("1|1|null", "2|2|1");
  }

  @Test
  void aMoveBetweenPartitionsIsNeitherHalvedNorPassedOver(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer, zone integer, phone text, n integer, primary key (id, zone)) partition by list (zone)",
        "create table item_1 partition of item for values in (1)",
        "create table item_2 partition of item for values in (2)",
        "insert into item values (1, 1, 'a', 0), (2, 2, 'b', 0)");
    var mistake = Request.of(commit(db, "update item set zone = 2, phone = '', n = id - 1"));

    assertFails(db, mistake.only(DELETE), "HS401", "not selected");
    assertFails(db, mistake.when("new.phone = ''"), "HS401", "not selected");
    assertFails(db, mistake.columns("phone"), "HS401", "id=1", "updated into another partition");
    assertFails(db, mistake.when("old.phone > new.phone"), "HS401", "updated into");
    assertThat(preview(db, mistake.columns("n")).conflictCount()).isZero();
    apply(db, mistake.columns("phone").onConflict(OnConflict.SKIP));
    assertThat(db.rows(ITEMS)).containsExactly("1|2||0", "2|2|b|1");
  }

  @Test
  void columnsAreTakenAsTheyAreNow(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, a integer, b numeric)",
        "insert into item values (1, 1, 1.5)");
    var window = fromNow(db);
    db.execute(
        "update item set a = 2, b = 2.5",
        "alter table item rename a to \"A, b\"",
        "alter table item alter \"A, b\" type bigint, alter b type integer, add c integer default 4",
        "update item set \"A, b\" = 3, c = 5");

    apply(db, window.columns("\"A, b\"").when("old.c = 4"));
    assertThat(db.rows(ITEMS)).containsExactly("1|1|3|5");
    assertFails(db, window.columns("b"), "HS402", "old values");
    apply(db, window.columns("b").supplying("b", "c * 2"));
    assertThat(db.rows(ITEMS)).containsExactly("1|1|10|5");
  }

  @Test
  void aDroppedColumnComesBackOnlyIfItsUpdatesAreWanted(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, a integer, fax text)",
        "insert into item values (1, 1, 'x'), (2, 2, 'y')");
    var window = fromNow(db);
    db.execute("update item set a = 0", "alter table item drop fax");

    assertThat(preview(db, window.only(DELETE)).isEmpty()).isTrue();
    assertFails(db, window.when("new.a = 0"), "HS402", "fax", "should come back");
    apply(db, window.columns("a").when("old.a = 1"));
    assertThat(db.rows(ITEMS)).containsExactly("1|1", "2|0");
    apply(db, window.columns("fax"));
    assertThat(db.rows(ITEMS)).containsExactly("1|1|x", "2|0|y");
  }

  @Test
  void aTruncateAndADropAreDeletes(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, a integer) partition by list (id)",
        "create table item_1 partition of item for values in (1)",
        "create table item_2 partition of item for values in (2, 3)",
        "create table item_4 partition of item for values in (4)",
        "create table other (id integer primary key)",
        "insert into item values (1, 1), (2, 2), (3, 3), (4, 4)",
        "insert into other values (1)");
    var window = fromNow(db);
    db.execute("update item set a = 0 where id = 4", "drop table item_1, other", "truncate item_2");

    assertThat(apply(db, window.columns("a")).plan().structure()).isEmpty();
    assertFails(db, window.when("old.id = 2"), "42P01", "public.other", "dropped it");
    assertThat(apply(db, window.when("old.a = 2").ignoring("other")).plan().structure()).isEmpty();
    assertThat(db.rows(ITEMS)).containsExactly("2|2", "4|4");
    apply(db, window.only(DELETE).onConflict(OnConflict.SKIP));
    assertThat(db.rows(ITEMS)).containsExactly("1|1", "2|2", "3|3", "4|4");
    assertThat(db.rows("table other")).containsExactly("1");
  }
}
