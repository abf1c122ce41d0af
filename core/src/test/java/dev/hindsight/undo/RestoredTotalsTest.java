package dev.hindsight.undo;

import static dev.hindsight.undo.TriggerEffectsTest.trigger;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.both;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A parent gets its old total only if it gets the children that this total counted. */
@ExtendWith(Installed.class)
class RestoredTotalsTest {
  private static final String STEPWISE =
      "update cart set total = total - old.amount where id = old.cart; update cart set total = total + new.amount where id = new.cart";
  private static final String AFRESH =
      "update cart set total = (select coalesce(sum(amount), 0) from line where cart = cart.id) where id in (old.cart, new.cart)";
  private static final String TOUCH =
      "update cart set touched = now() where id in (old.cart, new.cart)";
  private static final String TIED = "a trigger ties it to a change to public.line that stays";
  private static final String TOTALS = "select id, total from cart order by id";

  private static void captureCarts(TestDatabase db, String body) {
    captureAll(
        db,
        "create table cart (id integer primary key, total integer, note text, touched timestamptz)",
        "create table line (id integer primary key, cart integer references cart on delete cascade, amount integer, note text)",
        "insert into cart values (1, 2), (2, 30); insert into line values (1, 1, 2), (2, 2, 10), (3, 2, 20)",
        trigger("add_up", "after insert or update or delete on line", body));
  }

  private static Request overwriting(Selection selection) {
    return Request.of(selection).onConflict(OnConflict.OVERWRITE);
  }

  @Test
  void aDeletedParentComesBackForTheChildThatHadLeftIt(TestDatabase db) {
    captureCarts(db, STEPWISE);
    var mistake = commit(db, "update line set cart = 2 where id = 1");
    db.execute("delete from cart where id = 1");
    apply(db, overwriting(mistake));
    assertThat(db.rows(TOTALS)).containsExactly("1|2", "2|30");
  }

  @Test
  void itDoesNotComeBackWithTheTotalOfChildrenThatStayAway(TestDatabase db) {
    captureCarts(db, STEPWISE);
    var mistake = commit(db, "update cart set note = 'bad' where id = 2");
    db.execute("delete from cart where id = 2");
    assertFails(db, overwriting(mistake), "HS401", TIED);
  }

  @Test
  void aTotalCountsAChildThatWasChangedWhileItWasAway(TestDatabase db) {
    captureCarts(db, STEPWISE);
    var mistake = commit(db, "update line set cart = 2 where id = 1");
    db.execute("update line set amount = 5 where id = 1");
    apply(db, overwriting(mistake));
    assertThat(db.rows(TOTALS)).containsExactly("1|5", "2|30");
  }

  @Test
  void aTotalDoesNotCountAChildThatHasLeftSince(TestDatabase db) {
    captureCarts(db, STEPWISE);
    var mistake = commit(db, "update line set amount = 5 where id = 1");
    db.execute("update line set cart = 2 where id = 1");
    apply(db, overwriting(mistake));
    assertThat(db.rows(TOTALS)).containsExactly("1|0", "2|32");
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(strings = {STEPWISE, AFRESH})
  void norOneThatHasItsOldAmountAgain(String body, TestDatabase db) {
    captureCarts(db, body);
    var mistake =
        commit(
            db,
            "update line set note = 'bad' where id = 1",
            "update line set amount = 5 where id = 1");
    db.execute("update line set cart = 2, amount = 2, note = null where id = 1");
    apply(db, overwriting(mistake));
    assertThat(db.rows(TOTALS)).containsExactly("1|0", "2|32");
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(strings = {STEPWISE, AFRESH})
  void itComesBackOnlyWithAllThatItCounted(String body, TestDatabase db) {
    captureCarts(db, body);
    var one = commit(db, "update line set amount = 7 where id = 2");
    var other = commit(db, "update line set amount = 8 where id = 3");
    db.execute("delete from cart where id = 2");

    assertFails(db, overwriting(one), "HS401", TIED);
    apply(db, overwriting(both(one, other)));
    assertThat(db.rows(TOTALS)).containsExactly("1|2", "2|30");
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(strings = {STEPWISE, AFRESH})
  void aChangeToTheChildMattersOnlyIfItCounts(String body, TestDatabase db) {
    captureCarts(db, body);
    var move = commit(db, "update line set cart = 1 where id = 2");
    db.execute("update line set note = 'good' where id = 2");
    apply(db, overwriting(both(move, commit(db, "delete from cart where id = 2"))));
    assertThat(db.rows(TOTALS)).containsExactly("1|2", "2|30");

    move = commit(db, "update line set cart = 1 where id = 2");
    db.execute("update line set amount = 11 where id = 2");
    var mistakes = both(move, commit(db, "delete from cart where id = 2"));
    assertFails(db, overwriting(mistakes), "HS401", TIED);
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "(id integer primary key, cart integer references cart on delete set null, amount integer)",
        "(id integer generated always as identity, cart integer references cart on delete cascade, amount integer)",
        "(id integer primary key, cart integer references cart on delete cascade, amount integer) partition by hash (id);"
            + " create table line_0 partition of line for values with (modulus 1, remainder 0)"
      })
  void soItIsWithOtherKindsOfChildren(String definition, TestDatabase db) {
    captureAll(
        db,
        "create table cart (id integer primary key, total integer, note text)",
        "create table line " + definition,
        "insert into cart values (1, 2), (2, 0)",
        "insert into line overriding system value values (1, 1, 2), (2, 2, 0)",
        trigger("add_up", "after insert or update or delete on line", STEPWISE));
    var mistake = commit(db, "update cart set note = 'bad'");
    db.execute("delete from cart");

    assertFails(db, overwriting(mistake), "HS401", "id=1", TIED);
    apply(db, overwriting(mistake).where("id = 2"));
    assertThat(db.rows(TOTALS)).containsExactly("2|0");
  }

  @Test
  void aTotalDoesNotCountADeletedChildWhoseKeyAnotherHas(TestDatabase db) {
    captureCarts(db, STEPWISE);
    var mistake = commit(db, "delete from line where id = 3", "insert into line values (3, 1, 4)");
    apply(db, Request.of(mistake).where("id = 2"));
    assertThat(db.rows(TOTALS)).containsExactly("1|6", "2|10");
  }

  @Tag("slow")
  @Test
  void norDoesOneThatIsRestored(TestDatabase db) {
    captureCarts(db, STEPWISE);
    db.execute("update line set id = 4 where id = 2");
    var mistake = commit(db, "delete from line where cart = 2", "delete from cart where id = 2");
    db.execute("insert into line values (3, 1, 1), (4, 1, 1)");
    assertFails(db, Request.of(mistake).where("id = 2"), "HS401", "public.line that stays");
  }

  @Tag("slow")
  @Test
  void aChangeToAChildThatGoesDoesNotHoldItsParent(TestDatabase db) {
    captureCarts(db, STEPWISE);
    var mistake =
        commit(
            db,
            "insert into cart values (3, 0); insert into line values (4, 3, 1)",
            "update line set amount = 2 where id = 4");
    apply(db, overwriting(mistake).only(ChangeFilter.Kind.INSERT));
    assertThat(db.rows(TOTALS)).containsExactly("1|2", "2|30");
  }

  @Tag("slow")
  @Test
  void aTimeThatChildrenSetIsNoTotal(TestDatabase db) {
    captureCarts(db, TOUCH);
    var mistake = commit(db, "update cart set note = 'bad' where id = 2");
    db.execute("delete from cart where id = 2");
    apply(db, overwriting(mistake));
    assertThat(db.rows("table cart order by id")).endsWith("2|30|null|null");
  }
}
