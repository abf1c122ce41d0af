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

/** A filter takes in no more than it says. */
@Tag("slow")
@ExtendWith(Postgres.class)
class FiltersTest {
  private static final String ITEMS = "insert into item values (1, 'lamp', 5), (2, 'desk', 90)";
  private static final String GRANT = "grant all on item to public";

  @Test
  void aChangeMeetsNoFilterOnARowThatItDoesNotHave(TestDatabase db) {
    var site = new Site(db, Site.ITEM, ITEMS, GRANT);
    var api = new Program(site.url(), db.createRole(""));
    var lsn =
        site.commit(
            """
            update item set name = null where id = 1; delete from item where id = 2;
            insert into item values (3, 'rug', 7)
            """);

    for (var when :
        List.of(
            "{'new': [{'column': 'name', 'op': 'null'}]}",
            "{'new': [{'column': ' Name ', 'op': 'ne', 'value': 'rug'}]}",
            "{'old': [{'column': 'name', 'op': 'ne', 'value': 'desk'}]}")) {
      var preview = api.preview("undo", "{'lsns': ['%s'], 'when': %s}", lsn, json(when));
      assertThat(each(preview.at("/tables/0/samples"), "/row")).as(when).containsExactly("id=1");
    }
    api.post(
            "/undo/preview",
            json(
                "{'lsns': ['%s'], 'where': [{'column': 'name', 'op': 'contains', 'value': ''}]}",
                lsn))
        .refused(400, "22023", "which every text contains");
  }

  @Test
  void aDroppedColumnIsNotReadAsTheOneThatTookItsName(TestDatabase db) {
    var site = new Site(db, Site.ITEM, ITEMS, GRANT);
    var api = new Program(site.url(), db.createRole(""));
    site.commit("alter table item drop name");
    site.commit("alter table item add name text");
    var lsn = site.commit("update item set name = 'lamp' where id = 2");
    var former =
        api.all("/transactions/" + lsn + "/changes").get(0).get("new").propertyNames().stream()
            .filter(name -> name.endsWith("_name"))
            .findAny()
            .orElseThrow();
    var where = json("[{'column': '%s', 'value': 'lamp'}]", former);

    assertThat(each(api.all("/history/search", "table", "item", "where", where), "/key/id"))
        .containsExactly("1");
    api.post("/undo/preview", json("{'lsns': ['%s'], 'where': %s}", lsn, where))
        .refused(400, "42703", former);
  }
}
