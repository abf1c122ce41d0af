package dev.hindsight.api;

import static dev.hindsight.api.Program.each;
import static dev.hindsight.api.Program.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.console.Site;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import tools.jackson.databind.JsonNode;

@ExtendWith(Postgres.class)
class ReadingTest {
  private static final String ID = "9007199254740993";
  private static final String PRICE = "12345678901234567890.123456789012345678900";

  @Test
  void listsArePagedAndNumbersKeepEveryDigit(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id bigint primary key, name text, price numeric, weight float8)",
            "create table tag (name text)",
            "grant select on item, tag to public");
    db.execute("call sys.sp_cdc_enable_table('public', 'tag')");
    var role = db.createRole("");
    db.execute("alter role %s set extra_float_digits = 0".formatted(role));
    var api = new Program(site.url(), role);
    var filled =
        site.commit(
            """
            select cdc.set_context('ann', '{"ticket": 7}');
            insert into item values (1, 'it''s "é"', 1, null), (%1$s - 1, '0.00000010', 2, null), (%1$s, 'lamp', %2$s, 0.1::float8 + 0.2);
            insert into tag values ('a'), ('b')
            """
                .formatted(ID, PRICE));
    var renamed = site.commit("update item set name = 'desk' where id = " + ID);
    var deleted = site.commit("delete from item where id = " + ID);

    var transactions = api.all("/transactions", "table", "item", "table", "TAG", "min_rows", "1");
    assertThat(each(transactions, "/lsn")).containsExactly(deleted, renamed, filled);
    assertThat(each(api.all("/transactions", "actor", "ann"), "/details/ticket"))
        .containsExactly("7");
    assertThat(each(api.all("/transactions", "from", filled, "to", renamed), "/lsn"))
        .containsExactly(renamed);
    assertThat(each(api.get("/transactions/" + filled).ok().get("tables"), "/inserts"))
        .containsExactly("3", "2");

    var changes = api.all("/transactions/" + filled + "/changes");
    assertThat(each(changes, "/new/name"))
        .containsExactly("it's \"é\"", "0.00000010", "lamp", "a", "b");
    var lamp =
        json("{'id':'%s','name':'lamp','price':'%s','weight':'0.30000000000000004'}", ID, PRICE);
    assertThat(changes.get(2).get("new")).hasToString(lamp);
    assertThat(each(api.all("/transactions/" + renamed + "/changes"), "/changed/0"))
        .containsExactly("name");

    var history = api.all("/history", "table", "item", "key", json("{'id': %s}", ID));
    assertThat(each(history, "/kind")).containsExactly("delete", "update", "insert");
    assertThat(history.get(1).get("cells"))
        .hasToString(json("[{'column':'name','old':'lamp','new':'desk'}]"));

    var gone =
        api.all(
            "/history/search",
            "table",
            "item",
            "where",
            json("[{'column': 'name', 'op': 'CONTAINS', 'value': 'LAM'}]"));
    assertThat(each(gone, "/key/id")).containsExactly(ID);
    assertThat(each(gone, "/exists")).containsExactly("false");
    assertThat(gone.get(0).get("changes")).containsExactlyElementsOf(history);
    assertThat(
            api.all(
                "/history/search",
                "table",
                "item",
                "where",
                json("[{'column': 'id', 'op': 'not_null'}]")))
        .hasSize(3);

    assertThat(api.all("/as-of", "table", "item", "at", filled).get(2)).hasToString(lamp);
    assertThat(api.all("/as-of", "table", "item", "at", "now")).hasSize(2);
    assertThat(each(pastRows(api, filled, "price", PRICE), "/id")).containsExactly(ID);
    assertThat(each(pastRows(api, filled, "name", "0.00000010"), "/price")).containsExactly("2");
    assertThat(pastRows(api, filled, "name", "\"' or true --\"")).isEmpty();
  }

  private static Iterable<JsonNode> pastRows(Program api, String at, String column, String value) {
    var where = json("[{'column': '%s', 'op': 'eq', 'value': %s}]", column, value);
    return api.all("/as-of", "table", "item", "at", at, "where", where);
  }

  @Test
  @Tag("slow")
  void aRowThatWasFoundLeadsOnToItsOlderChanges(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var api = new Program(site.url(), db.createRole("superuser"));
    site.commit(
        "insert into item values (1, 'lamp', 0);"
            + "update item set price = price + 1;".repeat(11));

    var row =
        api.all(
                "/history/search",
                "table",
                "item",
                "where",
                json("[{'column': 'price', 'value': 0}]"))
            .get(0);
    var older =
        api.get(
            "/history",
            "table",
            "item",
            "key",
            row.get("key").toString(),
            "cursor",
            row.get("older").asString());

    assertThat(each(row.get("changes"), "/cells/0/new")).hasSize(10).startsWith("11").endsWith("2");
    assertThat(each(older.ok().get("items"), "/kind")).containsExactly("update", "insert");
  }

  @Test
  @Tag("slow")
  void manyColumnsShortenThePageToo(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            """
            do $$ begin for n in 1..100 loop
              execute format('alter table item add c%s text default repeat(''x'', 3000)', n);
            end loop; end $$
            """);
    var api = new Program(site.url(), db.createRole("superuser"));
    var lsn = site.commit("insert into item (id) select generate_series(1, 130)");

    for (var page :
        List.of(
            api.get("/transactions/" + lsn + "/changes", "limit", "1000").ok(),
            api.get("/as-of", "table", "item", "at", "now", "limit", "1000").ok())) {
      assertThat(page.get("items").size()).isBetween(1, 100);
      assertThat(page.get("next").isNull()).isFalse();
    }
  }

  @Test
  @Tag("slow")
  void longValuesShortenThePageAndAllPagesShowOneMoment(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var api = new Program(site.url(), db.createRole("superuser"));
    var lsn =
        site.commit(
            "insert into item select n, repeat('x', 5000 * n) from generate_series(1, 130) n");

    var page = api.get("/transactions/" + lsn + "/changes", "limit", "1000").ok();
    assertThat(page.get("next").isNull()).isFalse();
    assertThat(page.get("items"))
        .isNotEmpty()
        .allSatisfy(
            item ->
                assertThat(item.at("/new/name").asString())
                    .hasSize(5000 * Integer.parseInt(item.at("/new/id").asString())));

    var first = api.get("/as-of", "table", "item", "at", "now", "limit", "1").ok();
    var cursor = first.get("next").asString();
    site.commit("delete from item where id = 2");
    var second = api.get("/as-of", "table", "item", "at", "now", "limit", "1", "cursor", cursor);
    assertThat(each(second.ok().get("items"), "/id")).containsExactly("2");
    api.get("/as-of", "table", "item", "at", lsn, "cursor", cursor)
        .refused(400, "22023", "not one of this list");
  }
}
