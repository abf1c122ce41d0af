package dev.hindsight.api;

import static dev.hindsight.api.Program.each;
import static dev.hindsight.api.Program.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.console.Address;
import dev.hindsight.console.Console;
import dev.hindsight.console.Site;
import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.time.Clock;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Postgres.class)
class ApplyingTest {
  private static final String ITEMS = "insert into item values (1, 'lamp', 5), (2, 'desk', 90)";
  private static final String GRANT = "grant all on item to public";
  private static final String PRICES = "select price from item order by id";

  /** An undo's write waits here for as long as the test holds the lock. */
  private static final String GATE =
      """
      create function gate() returns trigger language plpgsql set lock_timeout = 0 as
      $$ begin perform pg_advisory_xact_lock_shared(1); return null; end $$;
      create trigger gate after update on item execute function gate()
      """;

  private static <T> CompletableFuture<T> meanwhile(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }

  private static void awaitWaiters(TestDatabase db, int count) {
    db.await(
        "(select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory') = ?",
        count);
  }

  @Test
  void anApplyThatIsSentAgainRunsOnceAndGetsTheSameAnswer(TestDatabase db) {
    var site = new Site(db, Site.ITEM, ITEMS, GRANT, GATE);
    var api = new Program(site.url(), db.createRole(""));
    var lsn = site.commit("update item set price = 0");
    var apply = api.preview("undo", "{'lsns': ['%s']}", lsn).get("apply");
    assertThat(db.rows(PRICES)).containsExactly("0", "0");

    var gate = db.connect();
    gate.execute("select pg_advisory_lock(1)");
    var first = meanwhile(() -> api.post("/undo/apply", apply));
    var second = meanwhile(() -> api.post("/undo/apply", apply));
    awaitWaiters(db, 2);
    gate.close();

    var answer = first.join().ok();
    assertThat(answer.at("/tables/0/updates").asInt()).isEqualTo(2);
    assertThat(second.join().ok()).isEqualTo(answer);
    assertThat(db.rows(PRICES)).containsExactly("5", "90");

    api.apply("redo", "{'undo_id': %s}", answer.get("undo_id"));
    try (var restarted =
        new Console(Database.of(db.url()), Address.parse("0"), null, Clock.systemUTC())) {
      assertThat(new Program(restarted.url(), api.role()).post("/undo/apply", apply).ok())
          .isEqualTo(answer);
    }
    assertThat(db.rows(PRICES)).containsExactly("0", "0");

    api.apply("undo", "{'lsns': ['%s']}", lsn);
    assertThat(db.rows(PRICES)).containsExactly("5", "90");
    var journal = api.all("/journal");
    assertThat(each(journal, "/action")).containsExactly("undo", "redo", "undo");
    assertThat(each(journal, "/reversed_by")).containsExactly(null, null, "2");
    assertThat(each(journal, "/tables/0/updates")).containsOnly("2");
    assertThat(each(journal, "/who")).containsOnly(api.role());
  }

  @Test
  void aStalePlanIsRefusedAndAWindowStaysAsItWasPreviewed(TestDatabase db) {
    var site = new Site(db, Site.ITEM, ITEMS, GRANT);
    var api = new Program(site.url(), db.createRole(""));
    var start = site.commit("update item set name = upper(name)");
    site.commit("update item set price = 0");
    var rewind = api.preview("rewind", "{'tables': ['item'], 'to': '%s'}", start).get("apply");
    var window = api.preview("undo", "{'from': '%s'}", start).get("apply");
    site.commit("insert into item values (3, 'rug', 7)");

    api.post("/rewind/apply", rewind).refused(409, "HS403", "Preview it again");
    assertThat(db.rows(PRICES)).containsExactly("0", "0", "7");
    api.post("/undo/apply", window).ok();
    assertThat(db.rows(PRICES)).containsExactly("5", "90", "7");

    var raise = site.commit("update item set price = price + 1");
    var undo = api.preview("undo", "{'lsns': ['%s']}", raise).get("apply");
    site.commit("update item set price = 50 where id = 1");
    var conflict = api.post("/undo/apply", undo).refused(409, "HS401", "Nothing was changed");
    assertThat(each(conflict.at("/preview/conflicts"), "/row")).containsExactly("id=1");
    assertThat(db.rows(PRICES)).containsExactly("50", "91", "8");
    var ways = conflict.at("/preview/advice");
    var skip = ways.get(each(ways, "/request/on_conflict").indexOf("skip"));
    api.apply("undo", "%s", skip.get("request"));
    assertThat(db.rows(PRICES)).containsExactly("50", "90", "7");
  }

  @Test
  @Tag("slow")
  void filtersChooseTheChangesOfABug(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            GRANT,
            "insert into item select n, 'name ' || n, 1 from generate_series(1, 4) n");
    var api = new Program(site.url(), db.createRole(""));
    var start = site.commit("update item set price = 0");
    db.execute("update item set name = 'newer' where id = 1");
    var bug = site.commit("update item set name = '', price = price + 5");
    db.execute("update item set name = 'retyped' where id = 3", "delete from item where id = 4");
    var selection =
        "'from': '%s', 'columns': ['NAME'], 'when': {'new': [{'column': 'name', 'value': ''}]}";

    var blocked = api.preview("undo", "{" + selection + "}", start);
    assertThat(each(blocked.get("transactions"), "/lsn")).containsExactly(bug);
    assertThat(blocked.get("apply").isNull()).isTrue();
    api.apply("undo", "{" + selection + ", 'on_conflict': 'skip'}", start);
    assertThat(db.rows("select name || ' ' || price from item order by id"))
        .containsExactly("newer 5", "name 2 5", "retyped 5");

    var xid = api.get("/transactions", "from", bug, "actor", api.role()).ok().at("/items/0/xid");
    api.apply("undo", "{'from': '%s', 'only': 'delete'}", bug);
    api.apply(
        "rewind",
        "{'tables': ['item'], 'before_xid': %s, 'where': [{'column': 'id', 'op': 'lt', 'value': 2}]}",
        xid);
    assertThat(db.rows("select name from item order by id"))
        .containsExactly("", "name 2", "retyped", "");
  }

  @Test
  @Tag("slow")
  void oneTenantIsRewoundWithItsChildrenAndRedoneInPart(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            ITEMS,
            "create table part (id integer primary key, item integer references item, size integer)",
            "insert into part values (10, 1, 1), (20, 2, 1)",
            "grant all on item, part to public");
    db.execute("call sys.sp_cdc_enable_table('public', 'part')");
    var api = new Program(site.url(), db.createRole(""));
    var start = site.commit("update part set size = 2");
    site.commit("update part set size = 0; update item set price = 0");
    var sizes = "select size from part order by id";

    var done =
        api.apply(
            "rewind",
            "{'to': '%s', 'tables': ['item'], 'with_children': true, 'where': [{'column': 'name', 'value': 'lamp'}]}",
            start);
    assertThat(db.rows(PRICES)).containsExactly("5", "0");
    assertThat(db.rows(sizes)).containsExactly("2", "0");

    api.apply("redo", "{'undo_id': %s, 'tables': ['part']}", done.get("undo_id"));
    assertThat(db.rows(PRICES)).containsExactly("5", "0");
    assertThat(db.rows(sizes)).containsExactly("0", "0");

    api.apply(
        "rewind",
        "{'to': '%s', 'schemas': ['public'], 'where': [{'column': 'id', 'op': 'gt', 'value': 1}]}",
        start);
    assertThat(db.rows(PRICES)).containsExactly("5", "90");
    assertThat(db.rows(sizes)).containsExactly("2", "2");
  }

  @Test
  @Tag("slow")
  void valuesAreSuppliedAsValuesAndAnUndoneDropIsAnsweredAgain(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "create table note (id integer primary key, a numeric not null, b text, c text default 'usual')");
    db.execute(
        "insert into note values (1, 1, 'b', 'c')",
        "call sys.sp_cdc_enable_table('public', 'note', captured_column_list => 'id')");
    var api = new Program(site.url(), db.createRole("superuser"));
    var deleted = site.commit("delete from note");

    var refusal = api.post("/undo/preview", json("{'lsns': ['%s']}", deleted));
    assertThat(refusal.refused(422, "HS402", "in \"set\"").get("remedy").asString())
        .isEqualTo("supply_value");
    api.apply(
        "undo",
        "{'lsns': ['%s'], 'set': {'a': 0.12345678901234567890123, 'b': 'default'}, 'set_default': ['c']}",
        deleted);
    assertThat(db.value("select concat_ws(' ', a, b, c) from note"))
        .isEqualTo("0.12345678901234567890123 default usual");

    site.commit(ITEMS);
    var back = api.apply("undo", "{'lsns': ['%s']}", site.commit("drop table item"));
    var drop = api.preview("redo", "{'undo_id': %s}", back.get("undo_id")).get("apply");
    var answer = api.post("/redo/apply", drop).ok();
    assertThat(each(answer.get("structure"), "/action")).containsExactly("drop");
    assertThat(api.post("/redo/apply", drop).ok()).isEqualTo(answer);
  }

  @Test
  @Tag("slow")
  void aRoleHasFourRequestsAtWorkAndStoppingRollsThemBack(TestDatabase db) {
    var site = new Site(db, Site.ITEM, ITEMS, GRANT, GATE);
    var role = db.createRole("");
    var lsn = site.commit("update item set price = 0");
    var again = new Program(site.url(), role);
    var apply = again.preview("undo", "{'lsns': ['%s']}", lsn).get("apply");
    var gate = db.connect();
    gate.execute("select pg_advisory_lock(1)");

    try (var stopping =
        new Console(Database.of(db.url()), Address.parse("0"), null, Clock.systemUTC())) {
      var api = new Program(stopping.url(), role);
      for (int i = 0; i < 4; i++) {
        var unused = meanwhile(() -> api.post("/undo/apply", apply));
      }
      awaitWaiters(db, 4);
      api.get("/journal").refused(429, "53300", "4 requests under way");
    }
    awaitWaiters(db, 0);
    gate.close();

    assertThat(db.rows(PRICES)).containsExactly("0", "0");
    again.post("/undo/apply", apply).ok();
    assertThat(db.rows(PRICES)).containsExactly("5", "90");
  }
}
