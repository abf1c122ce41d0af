package dev.hindsight.undo;

import static dev.hindsight.undo.TriggerEffectsTest.trigger;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.preview;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where an undo of a part of some transactions meets the rest. */
@ExtendWith(Installed.class)
@Tag("slow")
class PartialUndosTest {
  private static final String STEPWISE =
      "update cart set total = total - old.amount where id = old.cart; update cart set total = total + new.amount where id = new.cart";
  private static final String AFRESH =
      "update cart set total = (select coalesce(sum(amount), 0) from line where cart = cart.id) where id in (old.cart, new.cart)";
  private static final String TOTALS = "select id, total from cart order by id";

  private static void captureCarts(TestDatabase db, String body) {
    captureAll(
        db,
        "create table cart (id integer primary key, tenant integer, total integer)",
        "create table line (id integer primary key, cart integer references cart, amount integer)",
        "insert into cart values (1, 7, 2), (2, 7, 10), (3, 8, 20)",
        "insert into line values (1, 1, 2), (2, 2, 10), (3, 3, 20)",
        trigger("add_up", "after insert or update or delete on line", body));
  }

  @ParameterizedTest
  @ValueSource(strings = {STEPWISE, AFRESH})
  void aTenantsTotalsGoBackAlthoughAnothersLinesStay(String body, TestDatabase db) {
    captureCarts(db, body);
    var mistake =
        commit(
            db, "update line set amount = amount + 1 where id > 1", "update cart set total = -1");
    apply(db, Request.of(mistake, "cart").where("tenant = 7").withChildren());
    assertThat(db.rows(TOTALS)).containsExactly("1|2", "2|10", "3|-1");
  }

  @ParameterizedTest
  @ValueSource(strings = {STEPWISE, AFRESH})
  void aLineTakesTheAmountThatStaysBackToItsFormerCart(String body, TestDatabase db) {
    captureCarts(db, body);
    var mistake =
        commit(
            db, "update line set cart = 2 where id = 1", "update line set amount = 5 where id = 1");
    apply(db, Request.of(mistake).columns("line.cart", "total"));
    assertThat(db.rows(TOTALS)).containsExactly("1|5", "2|10", "3|20");
  }

  /** Statistics know nothing of these changes, and a plan that trusts them takes many minutes. */
  @Test
  void aParentComesBackWithManyChildrenThatHadChanged(TestDatabase db) {
    Tenants.capture(
        db,
        "create index on notes (line_id)",
        "insert into lines select i, 1 + i % 2 * 2, 0 from generate_series(1000, 21000) i",
        "insert into notes select i, i, '' from generate_series(1000, 21000) i");
    var before = Tenants.rowsOf(db, 1);
    var mistake =
        commit(
            db,
            "update notes set body = 'bad'",
            "update lines set amount = 1 where id % 3 = 0",
            "delete from orders where id = 1");
    apply(db, Tenants.first(mistake));
    assertThat(Tenants.rowsOf(db, 1)).isEqualTo(before);
  }

  @Test
  void aCascadeSaysWhereItWritesOtherColumnsOrKindsInTheChosenRows(TestDatabase db) {
    captureAll(
        db,
        "create table customer (id integer primary key, phone text, credit integer, updated_at date)",
        "insert into customer select i, 'old', 0 from generate_series(1, 4) i");
    var mistake = commit(db, "update customer set phone = ''");
    commit(db, "update customer set phone = 'new', updated_at = now() where id = 1");
    commit(db, "update customer set phone = 'new', credit = 5 where id = 2");
    commit(db, "delete from customer where id = 3");
    var request = Request.of(mistake, "customer").onConflict(OnConflict.CASCADE);

    assertThat(beyond(db, request)).isEmpty();
    assertThat(beyond(db, request.columns("phone"))).containsExactly("id=2", "id=3");
    assertThat(beyond(db, request.when("new.phone = ''"))).containsExactly("id=2", "id=3");
    assertThat(beyond(db, request.only(ChangeFilter.Kind.UPDATE))).containsExactly("id=3");
  }

  private static List<String> beyond(TestDatabase db, Request request) {
    return preview(db, request).overreach().stream().flatMap(each -> each.rows().stream()).toList();
  }
}
