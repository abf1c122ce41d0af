package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Postgres.class)
class UndoOptionsTest {
  private static Query filtered(Query query, String prefix, String column, String value) {
    return query.with(prefix + "col", column).with(prefix + "op", "eq").with(prefix + "val", value);
  }

  private static List<String> items(TestDatabase db) {
    return db.rows("select item::text from item order by id");
  }

  @Test
  void changesAreChosenByColumnKindAndOldOrNewValue(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "insert into item values (1, 'a', 1), (2, 'b', 2), (3, 'c', 3), (4, 'd', 4)");
    var lsn =
        site.commit(
            "update item set name = case when id < 3 then 'bad' else 'good' end, price = 10 * price where id < 4; delete from item where id = 4");
    var visitor = site.visitor("superuser");
    var undo = Query.to("/undo").with("lsn", lsn).with("table", "item");

    var names = filtered(filtered(undo, "new-", "name", "bad"), "old-", "price", "2");
    visitor.post(visitor.confirmation(names.with("column", "name")));
    assertThat(items(db)).containsExactly("(1,bad,10)", "(2,b,20)", "(3,good,30)");

    visitor.post(visitor.confirmation(undo.with("only", "delete")));
    assertThat(items(db)).containsExactly("(1,bad,10)", "(2,b,20)", "(3,good,30)", "(4,d,4)");
  }

  @Test
  void aPlanIsNotAppliedUnderOtherOptionsThanThoseShown(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item values (1, 'a', 1), (2, 'b', 2)");
    var lsn = site.commit("update item set price = 0");
    site.commit("update item set price = 9 where id = 2");
    var visitor = site.visitor("superuser");
    var overwrite =
        Query.to("/undo").with("lsn", lsn).with("table", "item").with("mode", "overwrite");
    assertThat(visitor.page(overwrite))
        .contains("On conflict: overwrite.", "writes over the later changes to 1 row");

    for (var shown : List.of(overwrite.with("mode", "skip"), filtered(overwrite, "", "id", "1"))) {
      var answer =
          visitor.submit(shown.with("ticket", Visitor.field(visitor.page(overwrite), "ticket")));
      assertThat(answer.statusCode()).isEqualTo(409);
      assertThat(answer.body()).contains("The options have changed", "Nothing was changed");
    }
    assertThat(items(db)).containsExactly("(1,a,0)", "(2,b,9)");

    visitor.submit(overwrite.with("ticket", Visitor.field(visitor.page(overwrite), "ticket")));
    assertThat(items(db)).containsExactly("(1,a,1)", "(2,b,2)");
  }

  @Test
  void oneCustomersOrdersGoBackWithTheirLinesAndACascadeSaysHowFarItReaches(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer primary key, customer integer)",
            "create table line (id integer primary key, item integer references item)");
    db.execute("call sys.sp_cdc_enable_table('public', 'line')");
    var start = site.commit("insert into item values (1, 77)");
    site.commit("insert into item values (2, 77), (3, 78); insert into line values (2, 2), (3, 3)");
    var visitor = site.visitor("superuser");
    var rewind =
        filtered(
            Query.to("/undo").with("rewind", start).with("table", "item"), "", "customer", "77");

    assertThat(visitor.page(rewind)).contains("Conflicts block this plan", "children=on");
    assertThat(visitor.page(rewind.with("mode", "cascade")))
        .containsSubsequence("The cascade also writes 3 rows beyond", "Ready to write 4 rows");
    visitor.post(visitor.confirmation(rewind.with("children", "on")));

    assertThat(items(db)).containsExactly("(1,77)", "(3,78)");
    assertThat(db.rows("select id from line")).containsExactly("3");
  }

  @Test
  void nullTypedForAMissingValueIsNullUnlessItIsQuoted(TestDatabase db) {
    var site =
        new Site(
            db, Site.ITEM, "create table note (id integer primary key, text text default 'x')");
    db.execute(
        "call sys.sp_cdc_enable_table('public', 'note', excluded_column_list => 'text')",
        "insert into note values (1), (2)");
    var visitor = site.visitor("superuser");

    for (var typed : List.of(" null", "'NULL'")) {
      var lsn = site.commit("delete from note where id = " + (typed.contains("'") ? 2 : 1));
      visitor.post(
          visitor.confirmation(
              Query.to("/undo").with("lsn", lsn).with("missing", "text").with("fill", typed)));
    }

    assertThat(db.rows("select note::text from note order by id"))
        .containsExactly("(1,)", "(2,NULL)");
  }
}
