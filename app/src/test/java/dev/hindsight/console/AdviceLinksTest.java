package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Follows the links that lead to a preview, and those that a blocked one offers. */
@ExtendWith(Postgres.class)
@Tag("slow")
class AdviceLinksTest {
  private static String enable(String table) {
    return "call sys.sp_cdc_enable_table('public', '%s')".formatted(table);
  }

  private static String link(String page, String words) {
    return Visitor.matches(page, "href=\"([^\"]*)\">" + words).get(0).replace("&amp;", "&");
  }

  @Test
  void aCustomersOrdersGoBackWithTheirLines(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer primary key, customer_id integer)",
            "create table lines (id integer primary key, order_id integer references item on delete cascade)");
    db.execute(enable("lines"));
    var start = site.commit("insert into item values (1, 77)");
    site.commit(
        "insert into item values (2, 77), (3, 78); insert into lines values (20, 2), (30, 3)");
    var visitor = site.visitor("superuser");
    var blocked =
        visitor.page(
            Query.to("/undo")
                .with("rewind", start)
                .with("table", "public_item")
                .with("col", "customer_id")
                .with("op", "eq")
                .with("val", "77"));

    assertThat(visitor.page(link(blocked, "Also undo the later transactions")))
        .containsSubsequence(
            "The cascade also writes 3 rows beyond", "id=3", "<h2>public.", "3 rows beyond");
    visitor.submit(visitor.confirmation(link(blocked, "Also undo the changes to these rows")));
    assertThat(db.rows("select id from item union select id from lines order by 1"))
        .containsExactly("1", "3", "30");
  }

  @Test
  void allThatAnActorDidIsUndoneWithoutTypingATime(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item select generate_series(1, 61), 'good'");
    for (int id = 1; id <= 60; id++) {
      db.execute("select cdc.set_context('release'); update item set name = '' where id = " + id);
    }
    site.commit("update item set name = 'other' where id = 61");
    var visitor = site.visitor("superuser");
    var list = visitor.page("/transactions?actor=release");

    visitor.submit(visitor.confirmation(link(list, "Undo all that match")));

    assertThat(db.rows("select name, count(*) from item group by 1 order by 1"))
        .containsExactly("good|60", "other|1");
  }

  @Test
  void aRowGoesBackToBeforeItsOnlyChange(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item select generate_series(1, 3), 'good'");
    site.commit("update item set name = '' where id > 1; delete from item where id = 1");
    var visitor = site.visitor("superuser");

    for (int id : new int[] {1, 2}) {
      var timeline = visitor.page("/row?table=item&key=" + id);
      visitor.submit(visitor.confirmation(link(timeline, "Rewind the row to before")));
    }

    assertThat(db.rows("select id from item where name = 'good' order by 1"))
        .containsExactly("1", "2");
  }

  @Test
  void aRefusalStandsBesideTheControlThatItNames(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "create table late (id integer primary key)");
    var start = site.commit("insert into item values (1)");
    site.commit("insert into item values (2)");
    db.execute(enable("late"));
    site.commit("insert into late values (1)");
    var visitor = site.visitor("superuser");
    var window = Query.to("/undo").with("from", start);

    var refused = visitor.page(window);

    assertThat(refused).contains("public.late starts later", "name=\"ignore\"");
    assertThat(visitor.page(link(refused, "Change the time")))
        .contains("name=\"from\" value=\"" + start);
    visitor.submit(visitor.confirmation(window.with("ignore", "late")));
    assertThat(db.rows("select id from item")).containsExactly("1");
  }

  @Test
  void conflictsThatOnlyTriggersShowComeWithAWayPastThem(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer primary key)",
            "create table remark (id integer primary key)",
            "create function sweep() returns trigger language plpgsql as 'begin delete from remark where id = old.id; return null; end'",
            "create trigger sweep after delete on item for each row execute function sweep()");
    db.execute(enable("remark"));
    var mistake = site.commit("insert into item values (1), (2)");
    site.commit("insert into remark values (1)");
    var visitor = site.visitor("superuser");

    var blocked = visitor.submit(visitor.confirmation(Query.to("/undo").with("lsn", mistake)));
    assertThat(blocked.body()).contains("a trigger would remove it", "cascade --apply");
    visitor.submit(visitor.confirmation(link(blocked.body(), "Leave the conflicting rows")));
    assertThat(db.rows("table item")).containsExactly("1");
  }
}
