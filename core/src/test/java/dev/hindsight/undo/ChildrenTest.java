package dev.hindsight.undo;

import static dev.hindsight.undo.Tenants.first;
import static dev.hindsight.undo.Tenants.rowsOf;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.conflicts;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.redo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Which rows come along as children. */
@ExtendWith(Installed.class)
class ChildrenTest {
  @Test
  void childrenAreFoundThroughRowsThatDidNotChangeOrWereDeleted(TestDatabase db) {
    Tenants.capture(db);
    var own = rowsOf(db, 1);
    var since = mark(db);
    db.execute(
        "update notes set body = 'edited'",
        "delete from lines where id = 20",
        "insert into lines values (11, 1, 1), (31, 3, 1)",
        "insert into notes values (110, 11, 'new'), (310, 31, 'new')");
    var others = rowsOf(db, 2);
    var damaged = contents(db);

    assertThat(apply(db, first(since)).plan().warnings())
        .noneMatch(warning -> warning.contains("children"));
    assertThat(rowsOf(db, 1)).isEqualTo(own);
    assertThat(rowsOf(db, 2)).isEqualTo(others);
    redo(db);
    assertThat(contents(db)).isEqualTo(damaged);
  }

  @Test
  void aKeyThatPassedToAnotherTenantDoesNotBringThatOnesChildren(TestDatabase db) {
    Tenants.capture(db);
    var since = mark(db);
    db.execute(
        "delete from orders where id = 3",
        "insert into orders values (3, 1, 'ours')",
        "insert into lines values (31, 3, 1)",
        "delete from orders where id = 2",
        "insert into orders values (2, 2, 'theirs')",
        "insert into lines values (21, 2, 1)");
    var others = rowsOf(db, 2);

    assertThat(conflicts(preview(db, first(since))))
        .anyMatch(each -> each.startsWith("public.orders id=2: it has been inserted again"));
    apply(db, first(since).onConflict(OnConflict.SKIP));
    assertThat(db.rows("select id from orders where tenant_id = 1")).containsExactly("1");
    assertThat(rowsOf(db, 2)).isEqualTo(others);
  }

  @Test
  @Tag("slow")
  void anEarlierTransactionsChildrenAreFoundThroughRowsThatOthersChanged(TestDatabase db) {
    Tenants.capture(db);
    var mistake = commit(db, "delete from notes");
    db.execute("update lines set amount = 9", "delete from lines where id = 20");

    var plan = apply(db, first(mistake).onConflict(OnConflict.SKIP)).plan();
    assertThat(plan.conflicts()).map(Plan.Conflict::row).containsExactly("id=200");
    assertThat(db.rows("table notes")).containsExactly("100|10|a");
    assertThat(db.rows("select distinct amount from lines")).containsExactly("9");
  }

  @Test
  @Tag("slow")
  void aChildThatMovedGoesBackAndIsNamed(TestDatabase db) {
    Tenants.capture(db, "insert into lines values (31, 3, 5), (32, 3, 5)");
    var since = mark(db);
    db.execute(
        "update lines set order_id = 3 where id = 10",
        "update lines set order_id = 1 where id = 30",
        "update lines set order_id = 1 where id = 20",
        "update notes set body = 'edited'");
    commit(
        db,
        "update lines set order_id = 1 where id = 31",
        "update lines set order_id = 3, amount = 7 where id = 31");

    assertThat(apply(db, first(since)).plan().warnings())
        .contains(
            "of the children that come along in public.lines, 2 moved between the picked rows of public.orders and others: id=10; id=30");
    assertThat(db.rows("table lines order by 1"))
        .containsExactly("10|1|5", "20|2|5", "30|3|5", "31|3|7", "32|3|5");
    assertThat(db.rows("select body from notes order by id")).containsExactly("a", "b", "c");
  }

  @Test
  @Tag("slow")
  void aTreeIsFollowedToAnyDepthAndACycleOnce(TestDatabase db) {
    captureAll(
        db,
        "create table node (id integer primary key, up integer references node, v integer)",
        "insert into node select n, nullif(n - 1, 0), 0 from generate_series(1, 60) n",
        "update node set up = 60 where id = 21",
        "update node set up = null where id = 11");
    var since = mark(db);
    db.execute("update node set v = 1 where id % 5 = 0");

    var plan = apply(db, Request.of(since, "node").where("id in (6, 42)").withChildren()).plan();
    assertThat(db.rows("select id from node where v = 1 order by 1"))
        .containsExactly("5", "15", "20");
    assertThat(plan.warnings()).anyMatch(each -> each.contains("9 did not meet the condition"));
  }

  @Test
  @Tag("slow")
  void compositeAndUniqueKeysLeadToPartitionedAndKeylessChildren(TestDatabase db) {
    captureAll(
        db,
        "create table account (id integer primary key, code varchar(5) unique, tenant_id integer, latest integer)",
        "create table visit (n integer primary key, code text references account (code) on update cascade, day integer, v integer, unique (day, n)) partition by hash (n)",
        "create table visit_0 partition of visit for values with (modulus 2, remainder 0)",
        "create table visit_1 partition of visit for values with (modulus 2, remainder 1)",
        "alter table account add foreign key (latest) references visit",
        "create table click (v0 integer, since integer, life text, foreign key (v0, since) references visit (day, n))",
        "insert into account values (1, 'a', 1), (2, 'b', 2)",
        "insert into visit values (1, 'a', 1, 0), (2, 'a', 1, 0), (3, 'b', 1, 0)",
        "update account set latest = 2 * id - 1",
        "insert into click values (1, 1, 'x'), (1, 1, 'x'), (1, 2, 'x'), (1, 3, 'x'), (null, 1, 'x')");
    var since = mark(db);
    db.execute(
        "update account set code = 'z' where id = 1",
        "update account set code = 'a' where id = 2",
        "update account set code = 'c' where id = 2",
        "update visit set v = 1",
        "update click set life = 'y'",
        "delete from click where ctid = (select min(ctid) from click where (v0, since) = (1, 1))");

    apply(db, Request.of(since, "account").where("tenant_id = 1").withChildren());
    assertThat(db.rows("select code from account order by id")).containsExactly("a", "c");
    assertThat(db.rows("table visit order by 1")).containsExactly("1|a|1|0", "2|a|1|0", "3|c|1|1");
    assertThat(db.rows("table click order by 1, 2"))
        .containsExactly("1|1|x", "1|1|x", "1|2|x", "1|3|y", "null|1|y");
  }

  @Test
  @Tag("slow")
  void aKeyToOnePartitionSaysNothingOfTheOthers(TestDatabase db) {
    captureAll(
        db,
        "create table account (id integer, region text, v integer, primary key (id, region)) partition by list (region)",
        "create table account_eu partition of account (unique (id)) for values in ('eu')",
        "create table account_us partition of account for values in ('us')",
        "create table consent (id integer primary key references account_eu (id), v integer)",
        "insert into account values (1, 'eu', 0), (1, 'us', 0)",
        "insert into consent values (1, 0)");
    var since = mark(db);
    db.execute("update account set v = 1", "update consent set v = 1");

    apply(db, Request.of(since, "account").where("region = 'us'").withChildren());
    assertThat(db.value("select v from consent")).isEqualTo("1");
    apply(db, Request.of(since, "account").where("region = 'eu'").withChildren());
    assertThat(db.value("select v from consent")).isEqualTo("0");
  }

  @Test
  @Tag("slow")
  void withoutAConditionEveryRowBringsItsChildren(TestDatabase db) {
    Tenants.capture(db);
    var since = mark(db);
    db.execute("update orders set status = 'paid'", "update notes set body = 'edited'");

    apply(db, Request.of(since, "lines").withChildren());
    assertThat(db.rows("select body from notes order by id")).containsExactly("a", "b", "c");
    assertThat(db.rows("select distinct status from orders")).containsExactly("paid");
  }

  @Test
  @Tag("slow")
  void kindsAndColumnsAreChosenAmongTheChildrenToo(TestDatabase db) {
    Tenants.capture(db);
    var window = new Selection.Between(mark(db).moment(), null);
    db.execute(
        "update orders set status = 'void' where id in (2, 3)",
        "update lines set amount = 0",
        "update notes set body = 'edited'",
        "delete from notes where id in (100, 300)");

    apply(db, first(window).only(ChangeFilter.Kind.DELETE));
    assertThat(db.rows("table notes order by 1")).containsExactly("100|10|edited", "200|20|edited");
    apply(db, first(window).columns("amount").when("new.status = 'void'"));
    assertThat(db.rows("select amount from lines order by id")).containsExactly("0", "5", "0");
    assertThat(db.rows("select status from orders order by id"))
        .containsExactly("new", "void", "void");
    assertThat(db.rows("select distinct body from notes")).containsExactly("edited");
  }

  @Test
  @Tag("slow")
  void aCascadeSaysWhatItWritesBeyondTheFilter(TestDatabase db) {
    Tenants.capture(db);
    var mistake = commit(db, "update orders set status = 'void' where id = 1");
    commit(
        db,
        "update orders set status = 'paid'",
        "insert into lines values (11, 1, 1), (31, 3, 1)",
        "delete from notes where id = 300");
    var request = Request.of(mistake).onConflict(OnConflict.CASCADE);

    assertThat(preview(db, request).overreach()).isEmpty();
    assertThat(preview(db, request.where("tenant_id = 1")).overreach())
        .map(
            each ->
                "%s %s %s %s %s"
                    .formatted(
                        each.table(), each.inserts(), each.updates(), each.deletes(), each.rows()))
        .containsExactlyInAnyOrder(
            "public.orders 0 1 0 [id=3]",
            "public.lines 0 0 2 [id=11, id=31]",
            "public.notes 1 0 0 [id=300]");
    assertThat(preview(db, first(mistake).onConflict(OnConflict.CASCADE)).overreach())
        .flatMap(Plan.Overreach::rows)
        .containsExactlyInAnyOrder("id=3", "id=31", "id=300");
  }
}
