package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.assertRoundTrip;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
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

@ExtendWith(Installed.class)
class TriggersTest {
  private static final String STATE =
      "select 'order', id, total from orders union all select 'line', id, amount from lines order by 1, 2";

  /** Both tables are stamped, and each order keeps the total of its lines. */
  private static void captureOrders(TestDatabase db, String trigger) {
    captureAll(
        db,
        "create table orders (id integer primary key, total integer not null default 0 check (total >= 0), note text, updated_at timestamptz)",
        "create table lines (id integer primary key, order_id integer references orders on delete cascade, amount integer, updated_at timestamptz)",
        "create function stamp() returns trigger language plpgsql as 'begin new.updated_at := clock_timestamp(); return new; end'",
        """
        create function add_up() returns trigger language plpgsql as $$
        begin
          update orders set total = total + coalesce(new.amount, 0) - coalesce(old.amount, 0) where id = coalesce(new.order_id, old.order_id);
          return coalesce(new, old);
        end $$
        """,
        "create trigger stamp before update on orders for each row execute function stamp()",
        "create trigger stamp before update on lines for each row execute function stamp()",
        "create "
            + trigger.replace("...", "insert or update or delete on lines")
            + " for each row execute function add_up()",
        "insert into orders (id) values (1), (2)",
        "insert into lines values (1, 1, 10), (2, 1, 20), (3, 2, 5)");
  }

  @ParameterizedTest
  @ValueSource(strings = {"trigger add_up after ...", "trigger add_up before ..."})
  void aTotalEndsRightAndRewrittenColumnsAreReported(String trigger, TestDatabase db) {
    captureOrders(db, trigger);
    var before = db.rows(STATE);
    var mistake =
        commit(
            db,
            "update lines set amount = 100 where id = 1",
            "update orders set note = 'wrong' where id = 1");

    assertThat(preview(db, Request.of(mistake)).triggers())
        .containsExactlyInAnyOrder(
            "add_up on public.lines", "stamp on public.lines", "stamp on public.orders");
    var outcome = undo(db, mistake);

    assertThat(db.rows(STATE)).isEqualTo(before);
    assertThat(db.value("select note from orders where id = 1")).isEqualTo("null");
    assertThat(outcome.rewritten())
        .containsExactlyInAnyOrder(
            new Outcome.Rewrite("public.lines", "updated_at", 1),
            new Outcome.Rewrite("public.orders", "total", 1),
            new Outcome.Rewrite("public.orders", "updated_at", 1));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"trigger add_up after ...", "constraint trigger add_up after ... deferrable"})
  void totalsEndRightWhenOrdersAndLinesComeAndGo(String trigger, TestDatabase db) {
    captureOrders(db, trigger);

    for (var statements :
        List.of(
            "delete from orders where id = 1",
            "insert into orders (id) values (3); insert into lines values (4, 3, 7), (5, 3, 8)",
            "delete from lines where id = 4; insert into lines values (6, 2, 50)",
            "delete from lines where order_id = 2; delete from orders where id = 2")) {
      var before = db.rows(STATE);
      var mistake = commit(db, statements);
      var after = db.rows(STATE);
      undo(db, mistake);
      assertThat(db.rows(STATE)).as("undo of " + statements).isEqualTo(before);
      redo(db);
      assertThat(db.rows(STATE)).as("redo of " + statements).isEqualTo(after);
    }
  }

  @Test
  void ignoringIsSuggestedWhenDerivedColumnsConflict(TestDatabase db) {
    captureOrders(db, "trigger add_up after ...");
    var mistake = Request.of(commit(db, "update lines set amount = 100 where id = 1"));
    db.execute("update lines set amount = 21 where id = 2");

    var plan = preview(db, mistake);
    assertThat(plan.derivedColumns())
        .containsExactly("public.orders.total", "public.orders.updated_at");
    apply(db, mistake.ignoring(plan.derivedColumns().toArray(String[]::new)));
    assertThat(db.rows(STATE)).contains("line|1|10", "line|2|21", "order|1|31");

    mistake = Request.of(commit(db, "update lines set amount = 6 where id = 3"));
    db.execute("update lines set amount = 7 where id = 3");
    assertThat(preview(db, mistake).derivedColumns()).contains("public.lines.updated_at");
  }

  @Test
  void aSummaryRowThatATriggerBringsBackIsLeftToIt(TestDatabase db) {
    captureAll(
        db,
        "create table counts (kind text primary key, n integer)",
        "create table item (id integer primary key, kind text)",
        """
        create function recount() returns trigger language plpgsql as $$
        begin
          delete from counts where kind = coalesce(new.kind, old.kind);
          insert into counts select kind, count(*) from item where kind = coalesce(new.kind, old.kind) group by 1;
          return null;
        end $$
        """,
        "create trigger recount after insert or delete on item for each row execute function recount()",
        "insert into item values (1, 'a'), (2, 'b'), (3, 'b')");

    assertRoundTrip(db, "delete from item where id < 3");
  }

  @Test
  void aTriggerThatDivertsTheWriteConflictsAndARuleIsRefused(TestDatabase db) {
    captureAll(db, ITEM, "insert into item values (1, 'one')");
    var insert = Request.of(commit(db, "insert into item values (2, 'two')"));
    var delete = Request.of(commit(db, "delete from item where id = 1"));
    db.execute(
        "create function divert() returns trigger language plpgsql as 'begin if new is null then return null; end if; new.id := 9; return new; end'",
        "create trigger divert before insert or delete on item for each row execute function divert()");

    assertFails(db, insert, "HS401", "row id=2 of public.item", "a trigger keeps it");
    assertFails(db, delete, "HS401", "row id=1 of public.item", "changes its key");
    db.execute(
        "drop trigger divert on item", "create rule keep as on delete to item do instead nothing");
    assertFails(db, insert, "HS402", "the rule keep");
  }

  @Test
  void aTotalThatWasAlsoOverwrittenComesBack(TestDatabase db) {
    captureOrders(db, "trigger add_up after ...");
    var before = db.rows(STATE);
    var start = mark(db);
    db.execute("update orders set total = 0", "insert into lines values (4, 1, 7)");

    undo(db, start, "orders", "lines");

    assertThat(db.rows(STATE)).isEqualTo(before);
  }

  @Test
  void totalsStayRightWhenLinesAreSkippedOrTheTotalIsIgnored(TestDatabase db) {
    captureOrders(db, "trigger add_up after ...");
    var wrongTotals =
        "select id from orders where total <> (select coalesce(sum(amount), 0) from lines where order_id = orders.id)";
    var insert = commit(db, "insert into lines values (4, 1, 7), (5, 2, 8)");
    db.execute("update lines set updated_at = now() where id = 4");
    apply(db, Request.of(insert).onConflict(OnConflict.SKIP));
    assertThat(db.rows("select id from lines order by 1")).containsExactly("1", "2", "3", "4");
    assertThat(db.rows(wrongTotals)).isEmpty();

    apply(db, Request.of(commit(db, "delete from orders")).ignoring("orders.total"));
    assertThat(db.rows("select total from orders order by id")).containsExactly("37", "5");

    var delete = commit(db, "delete from orders");
    db.execute("insert into lines values (2, null, 0)");
    apply(db, Request.of(delete).onConflict(OnConflict.SKIP));
    assertThat(db.rows("select id, total from orders")).containsExactly("2|5");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "item integer primary key references item on delete cascade",
        "id serial primary key, item integer unique references item on delete cascade",
        "id serial primary key, item integer references item on delete cascade",
        "item integer primary key"
      })
  void aRestoredRowGetsItsOwnChildrenAndNoNewDefaults(String columns, TestDatabase db) {
    captureAll(
        db,
        ITEM,
        "create table prefs (%s, theme text default 'plain')".formatted(columns),
        "create function add_prefs(integer) returns void language sql as 'insert into prefs (item) values ($1)'",
        "create function welcome() returns trigger language plpgsql as 'begin perform add_prefs(new.id); return null; end'",
        "create trigger welcome after insert on item for each row execute function welcome()",
        "insert into item values (1), (2)",
        "update prefs set theme = 'mine'");

    assertRoundTrip(db, "delete from item where id = 1", "delete from prefs where item = 1");
  }

  @Test
  void triggersRunInTheDatabasesZoneAndTheirOtherWritesAreReported(TestDatabase db) {
    captureItem(
        db,
        ITEM,
        "insert into item values (1)",
        "create table seen (zone text)",
        "create function note() returns trigger language plpgsql as 'begin insert into seen select current_setting(''timezone''); return null; end'",
        "create trigger note after insert on item for each row execute function note()",
        "alter database " + db.name() + " set timezone = 'Pacific/Chatham'");

    var outcome = undo(db, commit(db, "delete from item"));

    assertThat(db.rows("table seen")).containsExactly("Pacific/Chatham");
    assertThat(outcome.rewritten()).containsExactly(new Outcome.Rewrite("public.seen", null, 1));
  }
}
