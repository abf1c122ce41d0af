package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What the pages show of history is what happened. */
@Tag("slow")
@ExtendWith(Postgres.class)
class ReadingPagesTest {
  private static final String LISTED = "name=\"lsn\" value=\"(\\w+)";
  private static final String TOTALS = "</i><b>([\\d,]+)</b>";

  private static String whole(String page) {
    return Visitor.matches(page, "class=\"whole\" href=\"([^\"]*)").get(0).replace("&amp;", "&");
  }

  @Test
  void theChartFollowsTheFiltersAndPartOfANameFindsItsActor(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var loaded =
        site.commit(
            "select cdc.set_context('Joanna'); insert into item select generate_series(1, 30)");
    var priced = site.commit("select cdc.set_context('pricing-script'); update item set price = 1");
    var small = site.commit("select cdc.set_context('ann'); delete from item where id <= 2");
    var visitor = site.visitor("superuser");
    var list = Query.to("/transactions").with("from", "1h ago");

    for (int round = 0; round < 2; round++) {
      assertThat(visitor.collect(list, TOTALS)).containsExactly("30", "30", "2");
      assertThat(visitor.collect(list.with("rows", 10), TOTALS)).containsExactly("30", "30", "0");
      for (var typed :
          List.of("pricing-script", " PRICING", "script", "pricing-script (claimed)")) {
        var page = visitor.page(list.with("actor", typed));
        assertThat(Visitor.matches(page, LISTED)).as(typed).containsExactly(priced);
        assertThat(Visitor.matches(page, TOTALS)).as(typed).containsExactly("0", "30", "0");
      }
      assertThat(visitor.collect(list.with("actor", "ann"), LISTED)).containsExactly(small);
      assertThat(visitor.collect(list.with("actor", "an"), LISTED)).containsExactly(small, loaded);
      // The second round reads the summary.
      db.await(
          "not cdc_internal.summarize_activity() and (select lsn >= ?::text::bytea from cdc_internal.activity_mark)",
          small.replace("0x", "\\x"));
    }

    assertThat(visitor.page(list.with("actor", "an"))).doesNotContain("Undo all that match");
    var undo = Query.to("/undo").with("from", loaded).with("actor", "ann (claimed)");
    visitor.post(visitor.confirmation(undo));
    assertThat(db.value("select count(*) || ' ' || sum(price) from item")).isEqualTo("30 30");
  }

  @Test
  void aDifferenceFarIntoAValueShowsAndTheWholeValueOpens(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "insert into item values (1, 'short'), (2, repeat('😀b', 6000) || 'owl' || repeat('z', 300) || 'end')");
    var lsn = site.commit("update item set name = replace(name, 'owl', 'cat') where id = 2");
    var visitor = site.visitor("superuser");

    for (var address : List.of("/transaction?lsn=" + lsn, "/row?table=item&key=2")) {
      var page = visitor.page(address);
      assertThat(page).as(address).contains("😀bowlzz", "😀bcatzz");
      assertThat(visitor.page(whole(page)))
          .contains("<mark>owl</mark>", "<mark>cat</mark>", "character 12,001", "zend<")
          .contains("😀b".repeat(6000));
    }
    assertThat(visitor.page(whole(visitor.page("/as-of?table=item&at=now"))))
        .contains("😀b".repeat(6000) + "cat", "zend<")
        .doesNotContain(">short<");

    var huge = site.commit("update item set name = repeat('a', 600000) || 'end' where id = 1");
    assertThat(visitor.collect(whole(visitor.page("/transaction?lsn=" + huge)), "(aend)<"))
        .hasSize(1);
    assertThat(
            db.rows(
                """
                select cdc_internal.first_difference(one, other)
                from (values ('abc', 'abd'), ('a', 'b'), ('abc', 'ab'), ('abcdefg', 'abcdefg'), ('', 'a'), (null, 'a'), ('abxde', 'abcde')) pairs(one, other)
                """))
        .containsExactly("2", "0", "2", "7", "0", "0", "2");
  }

  @Test
  void aTimeInAFilterOrAKeyIsPinnedToo(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (at timestamptz primary key, note text)",
            "insert into item values ('2026-03-02 05:00Z', '14:00')");
    var lsn = site.commit("update item set note = '2026-03-02 14:00'");
    var visitor = site.visitor("superuser");
    var filtered =
        Query.to("/as-of")
            .with("table", "item")
            .with("at", lsn)
            .withAll("col", List.of("at", "note"))
            .withAll("op", List.of("eq", "eq"))
            .withAll("val", List.of("2026-03-02 14:00", "2026-03-02 14:00"));

    var answer = visitor.get(filtered);
    assertThat(answer.uri().getQuery()).contains("val=2026-03-02+14:00:00+09&val=2026-03-02+14:00");
    assertThat(answer.body()).contains("id=\"rows\"");
    answer = visitor.get("/row?table=item&key=2026-03-02+14:00");
    assertThat(answer.uri().getQuery()).endsWith("14:00:00+09");
    assertThat(answer.body()).contains("<del>");
  }

  @Test
  void columnsAndInstancesGoByTheirOwnNames(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var early = site.commit("insert into item values (1, 'lamp', 5)");
    db.execute("alter table item drop price", "alter table item add price text");
    var late = site.commit("insert into item values (2, 'tray', 'dear')");
    var visitor = site.visitor("superuser");
    var headings = "<th>([^<]*)";

    assertThat(visitor.collect("/transaction?lsn=" + early, headings))
        .containsExactly("Change", "id", "name", "price (dropped)");
    assertThat(visitor.collect("/transaction?lsn=" + late, headings))
        .containsExactly("Change", "id", "name", "price");
    assertThat(visitor.page("/row?table=item&key=1"))
        .contains("price (dropped)")
        .doesNotContain("__$old");
    assertThat(visitor.page("/migrations?table=item")).contains("value=\"public_item\" selected");

    db.execute("call sys.sp_cdc_enable_table('public', 'item', capture_instance => 'second')");
    site.commit("delete from item where id = 2");
    assertThat(visitor.page("/transactions"))
        .containsPattern("touched\">public.item \\(public_item\\)")
        .containsPattern("touched\">public.item \\(second\\)");
    assertThat(visitor.page("/")).contains("of 1 table<");
    assertThat(visitor.collect("/as-of?table=item&at=now", "value=\"(\\w+)\" selected>public"))
        .containsExactly("public_item");
    assertThat(visitor.page("/row?table=second&key=2")).contains("A row of public.item (second)");
  }

  @Test
  void theOverviewSaysFirstWhatIsNotProtected(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item values (1, 'lamp', 5)");
    var owner = site.visitor("superuser");
    db.execute("create table flyway_schema_history (id integer)");
    assertThat(owner.page("/")).doesNotContain("Not protected", "id=\"behind\"");

    db.execute(
        "create table outside (id integer primary key)",
        "create schema ruled",
        "call cdc.enable_schema('ruled')",
        "create unlogged table ruled.scratch (id integer)",
        "alter table item alter price type bigint using price * 100");
    site.catchUp();
    var page = owner.page("/");
    assertThat(page.substring(0, page.indexOf("class=\"tiles\"")))
        .contains(
            "Not protected",
            "<b>public.outside</b> is not captured",
            "ruled.scratch is not captured",
            "<b>public.item.price</b> has a break")
        .doesNotContain("flyway");
    assertThat(site.visitor("").page("/")).doesNotContain("outside", "scratch", "public.item");
  }

  @Test
  void theJournalSaysHowMuchWasTakenBackAndOutlastsATable(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item select generate_series(1, 10), '', 5");
    var visitor = site.visitor("superuser");
    visitor.post(visitor.confirmation("/undo?lsn=" + site.commit("update item set price = 0")));
    db.execute("update item set price = 7 where id > 1");

    visitor.post(visitor.confirmation("/undo?redo=1&mode=skip"));
    assertThat(visitor.page("/journal"))
        .contains("Only 1 of 10 rows taken back, by #2", "Redo the rest")
        .containsPattern("Undid transaction \\d+ \\(public.item: 10 updated\\)");
    visitor.post(visitor.confirmation("/undo?redo=1&mode=overwrite"));
    assertThat(db.value("select max(price) from item")).isEqualTo("0");
    assertThat(visitor.page("/journal")).contains("Taken back, by #3").doesNotContain("redo=1");

    db.execute("call sys.sp_cdc_disable_table('public', 'item', 'all')");
    assertThat(visitor.page("/journal"))
        .contains("public.item: 10 updated, no longer captured")
        .doesNotContain("redo=");
  }
}
