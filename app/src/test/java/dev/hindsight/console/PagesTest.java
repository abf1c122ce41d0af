package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.database.Database;
import dev.hindsight.testing.Limits;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Postgres.class)
class PagesTest {
  private static final String KEYS = "href=\"/row\\?table=public_item&amp;key=(\\d+)";

  private static List<String> numbers(int first, int last) {
    return IntStream.rangeClosed(first, last).mapToObj(String::valueOf).toList();
  }

  private static Query where(Query query, String column, String operator, String value) {
    return query.with("col", column).with("op", operator).with("val", value);
  }

  @Test
  void aTimelineMarksWhatRestsOnAPossibleMove(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer primary key, name text) partition by range (id)",
            "create table low partition of item for values from (0) to (9)",
            "create table high partition of item default");
    site.commit("insert into item values (1, 'nut')");
    site.commit("update item set id = 11");

    assertThat(
            site.visitor("superuser")
                .collect("/row?table=item&key=11", "class=\"tag[ a-z]*\">([^<]+)"))
        .containsExactly(
            "insert", "possible move", "delete", "possible move", "insert", "possibly another row");
  }

  @Test
  void aReadOnlyDefaultDoesNotStopAnUndo(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var lsn = site.commit("insert into item values (1)");
    Limits.impose(db, "1min");
    var visitor = site.visitor("superuser");

    visitor.submit(visitor.confirmation(Query.to("/undo").with("lsn", lsn)));
    assertThat(db.rows("table item")).isEmpty();
  }

  @Test
  void pagesHoldEveryRowOnceAndFiltersAreValues(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "create table tag (name text)",
            "insert into item values (0, 'it''s 100% {?} \\', 0)");
    db.execute(
        "call sys.sp_cdc_enable_table('public', 'tag')",
        "insert into tag select n % 2 from generate_series(1, 60) n");
    var filled = site.commit("insert into item select n, 'item', n from generate_series(1, 130) n");
    var zeroed = site.commit("update item set price = -1");
    db.execute("delete from item where id between 20 and 90", "delete from tag");
    db.execute(
        "do $$ begin for n in 1..60 loop update item set price = n where id = 5; commit; end loop; end $$");
    db.execute("alter table item add note text");
    site.catchUp();
    var visitor = site.visitor("superuser");

    var update = Query.to("/transaction").with("lsn", zeroed);
    assertThat(visitor.collect(update, KEYS)).isEqualTo(numbers(0, 130));
    assertThat(visitor.collect(update, "(<del>)")).hasSize(131);
    assertThat(visitor.collect(where(update, "price", "gt", "70"), KEYS))
        .isEqualTo(numbers(71, 130));
    assertThat(visitor.collect(where(update, "name", "contains", "IT'S 100% {?} \\"), KEYS))
        .containsExactly("0");
    assertThat(visitor.collect(where(update, "name", "eq", "x' or 'a' = 'a"), KEYS)).isEmpty();
    assertThat(visitor.get(where(update, "id > 0 or id", "eq", "1")).body())
        .contains("no captured column named");
    assertThat(visitor.get(where(update, "price", "eq", "cheap")).statusCode()).isEqualTo(400);

    var then = Query.to("/as-of").with("table", "item").with("at", filled);
    assertThat(visitor.collect(then, KEYS)).isEqualTo(numbers(0, 130));
    assertThat(visitor.collect(where(then, "price", "le", "55"), KEYS)).isEqualTo(numbers(0, 55));
    assertThat(visitor.collect(then.with("table", "tag"), "class=\"value\">(\\d)")).hasSize(60);

    var prices =
        visitor.collect(
            "/row?table=item&key=5",
            "<dt>price</dt>(?s:.*?)<ins>\\s*<bdi class=\"value\">(-?\\d+)");
    assertThat(prices).hasSize(62).startsWith("60", "59").endsWith("1", "-1", "5");

    var listed = "name=\"lsn\" value=\"(\\w+)";
    assertThat(visitor.collect("/transactions", listed))
        .isEqualTo(db.rows("select '0x' || encode(start_lsn, 'hex') from cdc.transactions"));
    assertThat(visitor.collect("/transactions?table=item&rows=100", listed))
        .containsExactly(zeroed, filled);
    assertThat(visitor.page("/migrations"))
        .contains("alter table item add note text", "+09</small>");
    assertThat(visitor.get("/transactions?from=03/04/2026").statusCode()).isEqualTo(400);
    assertThat(visitor.get("/nowhere").statusCode()).isEqualTo(404);
  }

  @Test
  void onlyThePreviewedPlanIsAppliedAndOnlyOnce(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item values (1, 'lamp', 5), (2, 'tray', 6)");
    var start = site.commit("update item set name = upper(name)");
    site.commit("update item set price = 0");
    var visitor = site.visitor("superuser");
    var rewind =
        where(Query.to("/undo").with("rewind", start).with("table", "item"), "id", "eq", "1");

    var stale = visitor.confirmation(rewind);
    db.execute("update item set name = 'newer' where id = 1");
    assertThat(visitor.post(stale).body())
        .contains("changed since the preview", "Preview it again");
    assertThat(db.value("select sum(price) from item")).isEqualTo("0");

    var fresh = visitor.confirmation(rewind);
    assertThat(visitor.post(fresh).body()).contains("Rewind #1 is done");
    assertThat(visitor.post(fresh).body()).contains("Rewind #1 is done");
    assertThat(db.rows("select name || price from item order by id"))
        .containsExactly("LAMP5", "TRAY0");
    assertThat(db.rows("select db_user from cdc.undos")).containsExactly(visitor.role);
    assertThat(visitor.page("/journal"))
        .contains("Rewound ", "(public.item: ")
        .doesNotContain("--");

    var window =
        visitor.confirmation(
            where(Query.to("/undo").with("from", start).with("table", "item"), "id", "eq", "2"));
    db.execute("update item set name = 'after the preview' where id = 2");
    assertThat(visitor.post(window).body()).contains("Undo #2 is done");
    assertThat(db.value("select name || price from item where id = 2"))
        .isEqualTo("after the preview6");
  }

  @Test
  void aRefusedPreviewOffersTheWayOn(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item values (1, 'lamp', 5)");
    var lsn = site.commit("delete from item");
    db.execute("alter table item add note text not null");
    var visitor = site.visitor("superuser");
    var undo = Query.to("/undo").with("lsn", lsn);

    assertThat(visitor.page(undo))
        .contains("role=\"alert\"", "note", "name=\"missing\"", "Say what to write, under")
        .doesNotContain("ticket", "--set", "NULL, DEFAULT");
    assertThat(visitor.get(where(undo.with("table", "item"), "id", "eq", "one")).body())
        .contains("test the condition", "without quotes")
        .doesNotContain("--where");
    visitor.post(visitor.confirmation(undo.with("missing", "note").with("fill", "it's lost")));
    assertThat(db.value("select name || ' ' || note from item")).isEqualTo("lamp it's lost");
  }

  @Test
  void aDroppedTableCanBeReadAndBroughtBack(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item values (1, 'lamp', 5)");
    var before = site.commit("update item set name = 'desk'");
    var undo = Query.to("/undo").with("lsn", site.commit("drop table item"));
    var visitor = site.visitor("superuser");

    assertThat(visitor.page(Query.to("/as-of").with("table", "item").with("at", before)))
        .contains("desk");
    assertThat(visitor.page(undo)).contains("bring back", "table public.item", "3 columns");
    visitor.post(visitor.confirmation(undo));

    assertThat(db.value("select name from item")).isEqualTo("desk");
    assertThat(visitor.page("/undo?redo=1")).contains("drop again", "ticket");
  }

  @Test
  void slowWorkShowsItsProgressAndCanBeCancelled(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "create function stall() returns trigger language plpgsql as 'begin perform pg_sleep(600); return old; end'",
            "create trigger stall before delete on item for each row execute function stall()");
    var lsn = site.commit("insert into item values (1, 'lamp', 5)");
    var visitor = site.visitor("superuser");
    var stalled =
        "exists (select from pg_stat_activity where usename = ? and wait_event = 'PgSleep')";

    var waiting = visitor.send(visitor.confirmation("/undo?lsn=" + lsn));
    assertThat(waiting.statusCode()).isEqualTo(202);
    db.await(stalled, visitor.role);
    assertThat(visitor.start(waiting.uri().getPath() + "/stage").body()).matches("[A-Z].*… \\d+ s");
    assertThat(visitor.page("/journal")).contains("Nothing has been undone");

    assertThat(visitor.submit(Query.to(waiting.uri().getPath() + "/cancel")).body())
        .contains("Cancelled");
    db.await("not " + stalled, visitor.role);
    assertThat(db.value("select name from item")).isEqualTo("lamp");
    assertThat(visitor.page("/journal")).contains("Nothing has been undone");
  }

  @Test
  void anOwnerChangesTheSettings(TestDatabase db) {
    var site =
        new Site(db, Site.ITEM, "create table \"Other\" (id integer primary key, token text)");
    var owner = site.visitor("superuser replication");

    assertThat(
            owner
                .submit(
                    Query.to("/settings/enable")
                        .with("table", "\"Other\"")
                        .with("exclude", "token"))
                .body())
        .contains("Capturing");
    assertThat(db.rows("select column_name from cdc.captured_columns"))
        .hasSize(4)
        .doesNotContain("token");

    var retention = Query.to("/settings/retention").with("amount", 12).with("unit", "hours");
    assertThat(owner.page(retention)).contains("kept for 3 days now", "discard");
    assertThat(db.value("select max(retention) from cdc.cdc_jobs")).isEqualTo("4320");
    assertThat(owner.submit(retention.with("amount", 0)).statusCode()).isEqualTo(400);
    owner.submit(retention);
    assertThat(db.value("select max(retention) from cdc.cdc_jobs")).isEqualTo("720");

    var disable = Query.to("/settings/disable").with("table", "public_item");
    assertThat(owner.page(disable)).contains("Stop capturing public.item?");
    assertThat(db.rows("select from cdc.change_tables")).hasSize(2);
    owner.submit(disable);
    assertThat(db.rows("select capture_instance from cdc.change_tables"))
        .containsExactly("public_Other");
  }

  @Test
  void metricsFollowTheJobAndHoldNoRowData(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    db.execute("call cdc.create_consumer('reports', 'public_item')");
    site.commit(
        "select cdc.set_context('secret actor'); insert into item values (1, 'secret value', 5)");
    var anyone = new Visitor(site.url());
    assertThat(anyone.page("/health")).contains("\"up\"");
    assertThat(anyone.page("/metrics"))
        .contains(
            "hindsight_capture_running 1",
            "\nhindsight_lag_seconds ",
            "\nhindsight_wal_retained_bytes ")
        .containsPattern("\nhindsight_changes_total [1-9]")
        .containsPattern(
            "hindsight_history_bytes\\{capture_instance=\"public_item\",table=\"public.item\"} [1-9]")
        .contains(
            "hindsight_consumer_fallen_behind{capture_instance=\"public_item\",consumer=\"reports\"} 0")
        .doesNotContain("secret");

    site.jobs.close();
    db.await("not (select active from cdc_internal.slot)");
    try (var own = new MetricsServer(Database.of(db.url()), Address.parse("0"))) {
      var scraper = new Visitor(own.url());
      assertThat(scraper.get("/health").statusCode()).isEqualTo(503);
      assertThat(scraper.page("/metrics"))
          .contains("hindsight_capture_running 0", "hindsight_database_up 1");
      assertThat(scraper.get("/sign-in").statusCode()).isEqualTo(404);
      assertThatThrownBy(
              () -> new MetricsServer(Database.of(db.url()), Address.parse(own.url().substring(7))))
          .hasMessageContaining("cannot listen on 127.0.0.1:");
    }
    try (var lost = new MetricsServer(Database.of(db.url() + "_gone"), Address.parse("0"))) {
      assertThat(new Visitor(lost.url()).page("/metrics"))
          .contains("hindsight_database_up 0")
          .doesNotContain("hindsight_lag");
    }
  }

  @Test
  void eachPageAboutATableSaysWhenItIsNotCapturedNow(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    site.commit("insert into item values (1); drop table item; " + Site.ITEM);
    var visitor = site.visitor("superuser");

    for (var address :
        List.of(
            "/",
            "/transactions",
            "/transactions?table=item",
            "/row?table=item&key=1",
            "/search?q=1",
            "/as-of?table=item")) {
      assertThat(visitor.page(address)).as(address).contains("public.item is not captured now");
    }
  }
}
