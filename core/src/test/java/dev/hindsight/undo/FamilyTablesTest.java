package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.undo.Tenants.first;
import static dev.hindsight.undo.Tenants.rowsOf;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.undo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.database.SqlState;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The tables that children and schemas lead to, and those for which history cannot speak. */
@ExtendWith(Installed.class)
@Tag("slow")
class FamilyTablesTest {
  @Test
  void aSchemaNamesItsCapturedTablesAndBringsDroppedOnesBack(TestDatabase db) {
    Tenants.capture(
        db,
        "create table gone (id integer primary key)",
        "create table long_gone (id integer primary key)",
        "insert into gone values (1)",
        "create schema other",
        "create table other.item (id integer primary key)");
    db.execute("call sys.sp_cdc_enable_table('other', 'item')", "drop table long_gone");
    var before = contents(db);
    var since = mark(db);
    db.execute("delete from orders", "drop table gone", "insert into other.item values (1)");

    assertFails(db, Request.of(since).inSchemas("pubic"), "3F000", "does not exist");
    assertFails(db, Request.of(since).inSchemas("cdc"), "22985", "no captured table");
    assertThat(apply(db, Request.of(since).inSchemas(" Public ")).plan().warnings()).isEmpty();
    assertThat(contents(db)).isEqualTo(before);
    assertThat(db.rows("table other.item")).containsExactly("1");
  }

  @Test
  void aConditionIsTestedWhereItFitsAndChildrenDoTheRest(TestDatabase db) {
    Tenants.capture(db, "create table product (id integer primary key)");
    var own = rowsOf(db, 1);
    var since = mark(db);
    db.execute("update notes set body = 'edited'", "insert into product values (1)");
    var others = rowsOf(db, 2);
    var schema = Request.of(since).inSchemas("public");

    assertFails(db, schema.where("tenant_id = 1"), "42703", "take their children along");
    assertFails(db, schema.where("tenant = 1").withChildren(), "42703", "tenant");
    assertFails(
        db,
        Request.of(since, "orders", "product").where("tenant_id = 1").withChildren(),
        SqlState.NOT_UNDOABLE,
        "public.product lacks a column of the condition");
    assertThat(apply(db, schema.where("tenant_id = 1").withChildren()).plan().warnings())
        .anyMatch(each -> each.startsWith("the changes to public.product stay"));
    assertThat(rowsOf(db, 1)).isEqualTo(own);
    assertThat(rowsOf(db, 2)).isEqualTo(others);
    assertThat(db.rows("table product")).containsExactly("1");
  }

  @Test
  void anUncapturedChildIsCalledThatAndNothingIsGuessedThroughIt(TestDatabase db) {
    prepare(db, Tenants.tables());
    db.execute(enable("orders"), enable("notes"));
    var since = mark(db);
    var deletion = commit(db, "delete from orders where id = 1");

    assertFails(
        db, first(since), SqlState.NOT_UNDOABLE, "through public.lines, which is not captured");
    assertThat(Undos.preview(db, Request.of(deletion, "orders")).warnings())
        .anyMatch(each -> each.endsWith("stays so: public.lines is not captured"))
        .noneMatch(each -> each.contains("role"));
    apply(db, first(since).ignoring("lines"));

    var update = commit(db, "update orders set status = 'void'");
    assertThat(apply(db, first(update)).plan().warnings())
        .containsExactly(
            "public.lines refers to public.orders and is not captured, so its rows stay as they are");
    assertThat(db.rows("select status from orders order by id"))
        .containsExactly("new", "new", "void");
  }

  @Test
  void aChildWhoseHistoryFallsShortIsRefusedUntilItIsLeftOut(TestDatabase db) {
    prepare(db, Tenants.tables());
    db.execute(enable("orders"), enable("lines", "captured_column_list => 'id, amount'"));
    var mistake = commit(db, "update orders set status = 'void'", "update lines set amount = 0");
    db.execute(enable("notes"));

    assertFails(db, first(mistake), SqlState.RANGE_TOO_LOW, "public.notes starts later");
    assertFails(db, first(mistake).ignoring("notes"), SqlState.NOT_UNDOABLE, "column order_id");
    assertThat(apply(db, first(mistake).ignoring("lines")).plan().rowCount()).isEqualTo(2);
  }

  @Test
  void aDroppedChildHasToComeBackFirstOrBeLeftOut(TestDatabase db) {
    Tenants.capture(db);
    var own = rowsOf(db, 1);
    var since = mark(db);
    db.execute("update notes set body = 'edited'", "update lines set amount = 0");
    var drop = commit(db, "drop table notes");

    assertFails(
        db,
        first(since),
        SqlState.NOT_UNDOABLE,
        "public.notes referred to public.lines until transaction " + drop.xids().get(0));
    assertThat(Undos.preview(db, first(since).ignoring("notes")).rowCount()).isEqualTo(2);
    undo(db, drop);
    apply(db, first(since));
    assertThat(rowsOf(db, 1)).isEqualTo(own);
    assertThat(db.rows("table notes order by 1")).endsWith("300|30|edited");
  }

  @Test
  void aDroppedFamilyComesBackForOneTenant(TestDatabase db) {
    Tenants.capture(db);
    var own = rowsOf(db, 1);
    var drop = commit(db, "drop table orders, lines, notes");

    apply(db, Request.of(drop).where("tenant_id = 1").withChildren());
    assertThat(rowsOf(db, 1)).isEqualTo(own);
    assertThat(db.value("select count(*) from notes")).isEqualTo("2");
  }

  @Test
  void aTableThatTheRoleMayNotReadIsRefusedUntilItIsLeftOut(TestDatabase db) {
    Tenants.capture(db);
    var role = db.createRole("");
    db.execute("grant select, update on orders, lines to " + role);
    var since = mark(db);
    db.execute("update lines set amount = 0", "update notes set body = 'edited'");
    Consumer<Request> asRole =
        request -> Undos.with(db, db.url(role), undo -> undo.apply(request, null));

    assertThatThrownBy(() -> asRole.accept(first(since)))
        .hasMessageContaining(
            "may not read the history of public.notes, which refers to public.lines");
    assertThatThrownBy(() -> asRole.accept(Request.of(since).inSchemas("public")))
        .hasMessageContaining(
            "may not read the history of public.notes, which is in schema public");
    asRole.accept(first(since).ignoring("notes"));
    assertThat(db.rows("select amount from lines order by id")).containsExactly("5", "5", "0");
    asRole.accept(Request.of(since).inSchemas("public").ignoring("notes"));
    assertThat(db.rows("select distinct amount from lines")).containsExactly("5");
  }
}
