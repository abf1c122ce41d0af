package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Postgres.class)
class SearchPageTest {
  private static final String ROWS = "<a data-row href=\"[^\"]*\"><bdi class=\"value\">([^<]*)";

  private static Query search(String text) {
    return Query.to("/search").with("q", text);
  }

  @Test
  void anyColumnOfAnyVersionFindsItsRowAndLeadsToItsTimeline(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "insert into item values (1, 'Ann untouched', 1), (2, 'ANN renamed', 2), (3, 'ann gone', 3), (4, 'Bob', 4)");
    db.execute("update item set name = 'Eve' where id = 2", "update item set id = 20 where id = 2");
    site.commit("delete from item where id = 3");
    var visitor = site.visitor("superuser");

    var page = visitor.page(search(" aNn "));

    assertThat(Visitor.matches(page, ROWS)).containsExactly("id=1", "id=3", "id=20");
    assertThat(page).containsOnlyOnce(">deleted<").contains("name is", "name was", "ann gone");
    var timeline = Visitor.matches(page, "data-row href=\"([^\"]*)").get(2);
    assertThat(visitor.page(timeline.replace("&amp;", "&"))).contains("ANN renamed", "Eve");
    assertThat(visitor.collect(search("2").with("whole", "on"), ROWS)).containsExactly("id=20");
    assertThat(visitor.collect(search("0").with("whole", "on"), ROWS)).isEmpty();
    for (var text : List.of("%", "_", "' or true --", "\\", "{x}?")) {
      assertThat(visitor.page(search(text))).contains("No row has or had");
    }
  }

  @Test
  void aChangeThatIsOnlyReachedThroughAPossibleMoveSaysSo(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer, region text, name text, primary key (id, region)) partition by list (region)",
            "create table item_eu partition of item for values in ('eu')",
            "create table item_us partition of item for values in ('us')",
            "insert into item values (1, 'eu', 'Ann')");
    site.commit("update item set region = 'us'");

    var page = site.visitor("superuser").page(search("ann"));

    assertThat(Visitor.matches(page, ROWS)).hasSize(2);
    assertThat(page).containsSubsequence(">deleted<", ">insert<", ">possible move<", "</tr>");
  }

  @Test
  void migrationsAndALackOfKeysHideNoRow(TestDatabase db) {
    var site =
        new Site(db, "create table item (id integer primary key, old text, name text, n integer)");
    db.execute(
        "create table plain (note text)",
        "call sys.sp_cdc_enable_table('public', 'plain')",
        "insert into plain values ('a needle')",
        "update plain set note = 'hay'",
        "insert into item values (1, 'needle', 'x', 1), (2, 'x', 'needle', 2), (3, 'x', 'x', 4711)",
        "delete from item where id > 1",
        "alter table item drop old",
        "alter table item add later text default 'x'",
        "alter table item alter n type text",
        "alter table item rename name to title");
    site.catchUp();
    var visitor = site.visitor("superuser");

    assertThat(visitor.collect(search("needle"), ROWS))
        .containsExactlyInAnyOrder("id=1", "id=2", "note=hay");
    assertThat(visitor.collect(search("4711"), ROWS)).containsExactly("id=3");
    site.commit("drop table item");
    assertThat(visitor.collect(search("needle").with("table", "public_item"), ROWS))
        .containsExactly("id=1", "id=2");
  }

  @Test
  void theCaseOfLettersBeyondAsciiDoesNotMatterEither(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var lsn =
        site.commit(
            "insert into item values (1, repeat('x', 300) || 'ÉCOLE'), (2, 'école'), (3, 'ecole'), (4, 'οδος')");
    var visitor = site.visitor("superuser");
    for (var text : List.of("école", "École")) {
      assertThat(visitor.collect(search(text), ROWS)).containsExactly("id=1", "id=2");
    }
    assertThat(visitor.page(search("école").with("table", "item")))
        .contains("xxÉCOLE<", "value=\"public_item\" selected");
    assertThat(visitor.collect(search("ΟΔΟΣ").with("whole", "on"), ROWS)).containsExactly("id=4");
    var undo = Query.to("/undo").with("lsn", lsn).with("table", "item");
    visitor.post(
        visitor.confirmation(undo.with("col", "name").with("op", "contains").with("val", "É")));
    assertThat(db.rows("select id from item order by id")).containsExactly("3", "4");
  }

  @Test
  void allRowsCanBePagedThrough(TestDatabase db) {
    var site =
        new Site(db, Site.ITEM, "insert into item select n, 'same' from generate_series(1, 120) n");

    assertThat(site.visitor("superuser").collect(search("same"), ROWS))
        .hasSize(120)
        .doesNotHaveDuplicates();
  }

  @Test
  void whatSmallTablesHaveIsShownWhileALargeOneIsSearched(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "insert into item values (1, 'needle', 1)",
            "create table large as select n as id, 'needle' as note from generate_series(1, 5000) n");
    db.execute("call sys.sp_cdc_enable_table('public', 'large')", "analyze large");
    site.catchUp();
    var visitor = site.visitor("superuser");
    visitor.page(search("warm"));

    try (var holder = Database.of(db.url()).open()) {
      holder.transaction(
          () -> {
            holder.script("lock table large");
            var page = visitor.start(search("needle"));
            for (int i = 0; i < 200 && !page.body().contains("id=1"); i++) {
              page = visitor.start(search("needle"));
            }
            assertThat(page.body()).contains("id=1", "id=\"stage\"");
          });
    }
  }
}
