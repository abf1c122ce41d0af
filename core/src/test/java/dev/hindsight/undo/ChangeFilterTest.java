package dev.hindsight.undo;

import static dev.hindsight.undo.ChangeFilter.Kind.DELETE;
import static dev.hindsight.undo.ChangeFilter.Kind.INSERT;
import static dev.hindsight.undo.ChangeFilter.Kind.UPDATE;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.redo;
import static dev.hindsight.undo.Undos.undo;
import static dev.hindsight.undo.Undos.with;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.fixture.Cdc;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Undoes some columns, one kind of change, or the changes that meet a condition. */
@ExtendWith(Installed.class)
class ChangeFilterTest {
  private static final String CUSTOMERS = "table customer order by id";

  private static void captureCustomers(TestDatabase db) {
    captureAll(
        db,
        "create table customer (id integer primary key, phone text, credit integer)",
        "create table note (id integer primary key, customer integer references customer on update cascade on delete set null)",
        "insert into customer values (1, 'a', 0), (2, 'b', 0)",
        "insert into note values (1, 2)");
  }

  /** An undo of whatever is committed from now on. */
  static Request fromNow(TestDatabase db, String... tables) {
    return Request.of(new Selection.Between(mark(db).moment(), null), tables);
  }

  @Test
  void eachKindGoesBackAloneWithWhatCascadedFromIt(TestDatabase db) {
    captureCustomers(db);
    var mistake =
        Request.of(
            commit(
                db,
                "update customer set phone = '' where id = 1",
                "delete from customer where id = 2",
                "insert into customer values (3, 'c', 0)"));

    apply(db, mistake.only(DELETE));
    assertThat(db.rows(CUSTOMERS)).containsExactly("1||0", "2|b|0", "3|c|0");
    assertThat(db.rows("table note")).containsExactly("1|2");
    apply(db, mistake.only(INSERT));
    apply(db, mistake.only(UPDATE).ignoring("note"));
    assertThat(db.rows(CUSTOMERS)).containsExactly("1|a|0", "2|b|0");
  }

  @Test
  void aKeyAndTheOtherColumnsGoBackApart(TestDatabase db) {
    captureCustomers(db);
    var mistake = Request.of(commit(db, "update customer set id = 7, phone = '' where id = 2"));
    var phone = mistake.columns(" Phone");
    assertThat(preview(db, phone).hash()).isNotEqualTo(preview(db, mistake).hash());

    with(db, db.url(), undo -> undo.apply(phone, undo.preview(phone).hash()));
    assertThat(contents(db)).contains("customer|(7,b,0)", "note|(1,7)");
    redo(db);
    apply(db, mistake.columns("customer.id"));
    assertThat(contents(db)).contains("customer|(2,\"\",0)", "note|(1,2)");
  }

  @Test
  void changesThatStayAreLaterChanges(TestDatabase db) {
    captureCustomers(db);
    var blanks = fromNow(db).columns("phone").when("new.phone = ''");
    db.execute(
        "update customer set phone = '', credit = credit + 5",
        "update customer set phone = 'x', credit = credit + 1 where id = 1",
        "update customer set phone = '', credit = credit + 5 where id = 1");

    assertFails(db, blanks, "HS401", "id=1", "phone has been changed");
    apply(db, blanks.onConflict(OnConflict.CASCADE));
    // The retyping goes whole, and so does the later change to the credit that it had raised.
    assertThat(db.rows(CUSTOMERS)).containsExactly("1|a|5", "2|b|5");
  }

  @Test
  void theJournalHasOnlyTheTransactionsThatWereTakenBack(TestDatabase db) {
    captureCustomers(db);
    var blanks = fromNow(db).when("WHEN new.phone = ''; ");
    var good = commit(db, "update customer set phone = 'x' where id = 1");
    db.execute("update customer set phone = ''");

    apply(db, blanks);
    undo(db, good);
    assertThat(db.rows(CUSTOMERS)).containsExactly("1|a|0", "2|b|0");
  }

  @Test
  void aConditionOnRowsAndOneOnChangesBothHaveToHold(TestDatabase db) {
    captureCustomers(db);
    var first = fromNow(db).where("credit = 1");
    db.execute("update customer set credit = id", "update customer set credit = 9");
    db.execute("update customer set phone = ''");

    assertThat(preview(db, first).tables().get(0).unmatched()).isEqualTo(1);
    var outcome = apply(db, first.when("old.phone <> new.phone -- blanked"));
    assertThat(outcome.plan().tables().get(0).unmatched()).isZero();
    assertThat(db.rows(CUSTOMERS)).containsExactly("1|a|9", "2||9");
  }

  @Test
  void oneColumnOfAnUpdateMustStillFitTheOthers(TestDatabase db) {
    captureAll(
        db,
        "create table stay (id integer primary key, first integer, last integer, nights integer generated always as (last - first) stored, check (nights > 0))",
        "insert into stay values (1, 1, 2), (2, 1, 9)");
    var last = Request.of(commit(db, "update stay set first = 5, last = 6")).columns("last");

    assertFails(db, last, "HS401", "id=1", "break");
    assertFails(db, last.columns("nights"), "22023", "it is generated");
    apply(db, last.onConflict(OnConflict.SKIP));
    assertThat(db.rows("table stay order by id")).containsExactly("1|5|6|1", "2|5|9|4");
  }

  @Test
  void withoutAKeyEachOfSeveralEqualRowsGetsItsValue(TestDatabase db) {
    captureAll(
        db, "create table hit (a integer, b integer)", "insert into hit values (1, 0), (2, 0)");
    var mistake = Request.of(commit(db, "update hit set a = 0, b = 5"));
    db.execute("update hit set b = 6 where ctid = (select min(ctid) from hit)");

    apply(db, mistake.columns("a"));
    assertThat(db.rows("select a from hit order by a")).containsExactly("1", "2");
    assertThat(db.rows("select b from hit order by b")).containsExactly("5", "6");
  }

  @Test
  void theConditionSeesOnlyWhatHistoryKnowsAndTheRoleMayRead(TestDatabase db) {
    var role = db.createRole("");
    Cdc.prepare(
        db,
        "create table item (code integer primary key, a integer, b numeric, secret text)",
        "insert into item values (1, 1, 1.5, 's')",
        "create table vault (word text)",
        "grant select (code, a, b), update (a) on item to " + role);
    db.execute(
        "call sys.sp_cdc_enable_table('public', 'item', null, captured_column_list => 'code, a, b')");
    var mistake = Request.of(commit(db, "update item set a = 2"));
    db.execute("alter table item alter b type integer", "alter table item rename a to c");

    assertFails(db, mistake.when("new.secret = 's'"), "42703", "old.COLUMN");
    assertFails(db, mistake.when("old.b is null"), "42703", "no break");
    assertFails(db, mistake.when("id > 0"), "42703", "old.COLUMN");
    assertFails(db, mistake.when("c = 2"), "42702", "old.COLUMN");
    assertFails(db, mistake.when("new.c = 'x'"), "22P02", "Correct the condition");
    assertFails(db, mistake.columns("secret"), "22023", "not captured");
    assertThatThrownBy(
            () ->
                with(db, db.url(role), undo -> undo.preview(mistake.when("exists (table vault)"))))
        .hasMessageContaining("permission denied");

    apply(db, mistake.columns("c").when("new.c = (select 2) and old.c = 1"));
    assertThat(db.rows("table item")).containsExactly("1|1|2|s");
    assertThat(db.value("select command from cdc.undos")).endsWith("--column c --when ...");
  }

  @Test
  void anUndoWithNothingToDoLeavesTheTriggersEnabled(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, fax text)",
        "create trigger spare before update on item for each row execute function suppress_redundant_updates_trigger()",
        "insert into item values (1, null)");
    var drop = Request.of(commit(db, "alter table item drop fax"));
    db.execute("alter table item add fax text");

    assertThat(apply(db, drop).undoId()).isNull();
    assertThat(apply(db, drop.columns("fax").when("old.id = 2")).undoId()).isNull();
    assertThat(db.value("select tgenabled from pg_trigger where tgname = 'spare'")).isEqualTo("O");
  }

  @Test
  void whatHasNoMeaningIsRefused(TestDatabase db) {
    captureCustomers(db);
    var selection = commit(db, "update customer set phone = ''");
    var phone = Request.of(selection).columns("phone");

    assertFails(db, phone.columns("fone"), "22023", "fone", "names no column");
    assertFails(db, phone.ignoring("public.customer"), "22023", "both undo and ignore");
    assertFails(db, Request.of(selection, "note").columns("phone"), "22023", "none of the named");
    assertThat(preview(db, Request.of(selection).inSchemas("public").columns("note.id")).isEmpty())
        .isTrue();
    assertThatThrownBy(() -> phone.only(DELETE)).hasMessageContaining("some columns of deletes");
    assertThatThrownBy(() -> phone.when(" ;")).hasMessageContaining("is empty");
    assertThatThrownBy(() -> phone.selecting(new Selection.Redo(null)))
        .hasMessageContaining("a redo cannot choose");
  }
}
