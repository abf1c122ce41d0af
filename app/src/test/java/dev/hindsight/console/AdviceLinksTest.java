package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Follows the links that a blocked preview offers. */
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
