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

@ExtendWith(Postgres.class)
class RightsTest {
  /** The role has no right to the first, not to all columns of the next, nor to all rows. */
  private static final List<String> CLOSED = List.of("hidden", "narrow", "tenants");

  @Test
  void aRoleSeesAndChangesOnlyWhatItCanInSql(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var role = db.createRole("");
    for (var table : CLOSED) {
      db.execute(
          "create table %s (id integer primary key, name text)".formatted(table),
          "call sys.sp_cdc_enable_table('public', '%s')".formatted(table));
    }
    db.execute(
        "grant select on item to " + role,
        "grant select (id), insert, update, delete on narrow to " + role,
        "grant all on tenants to " + role,
        "alter table tenants enable row level security",
        "create policy own on tenants using (id = 2)");
    var all =
        site.commit(
            """
            insert into item values (1, 'lamp', 5); insert into hidden values (1, 'secret');
            insert into narrow values (1, 'secret'); insert into tenants values (1, 'secret')
            """);
    var closed = site.commit("update hidden set name = 'secret too'");
    var admin = new Program(site.url(), db.createRole("superuser"));
    var adminsApply = admin.preview("undo", "{'lsns': ['%s']}", closed).get("apply");
    var adminsUndo = admin.post("/undo/apply", adminsApply).ok().get("undo_id");
    var api = new Program(site.url(), role);
    var sql = db.connect(role);

    assertThat(each(api.all("/transactions", "min_rows", "1"), "/lsn"))
        .containsExactly(all)
        .isEqualTo(sql.rows("select '0x' || encode(start_lsn, 'hex') from cdc.log(min_rows => 1)"));
    assertThat(each(api.get("/transactions/" + all).ok().get("tables"), "/table"))
        .containsExactly("public.item");
    assertThat(each(api.all("/transactions/" + all + "/changes"), "/new/name"))
        .containsExactly("lamp");
    api.get("/transactions/" + closed).refused(404, "42704", "no transaction");
    assertThat(api.all("/journal")).isEmpty();
    assertThat(admin.all("/journal")).hasSize(1);

    for (var table : CLOSED) {
      assertDenied(api.get("/transactions", "table", table));
      assertDenied(api.get("/transactions/" + all + "/changes", "table", table));
      assertDenied(api.get("/history", "table", table, "key", json("{'id': 1}")));
      assertDenied(
          api.get(
              "/history/search", "table", table, "where", json("[{'column': 'id', 'value': 1}]")));
      assertDenied(api.get("/as-of", "table", table, "at", all));
      assertDenied(
          api.post("/undo/preview", json("{'lsns': ['%s'], 'tables': ['%s']}", all, table)));
    }
    api.post("/undo/preview", json("{'lsns': ['%s']}", all)).refused(422, "HS402", "may not read");
    api.post("/undo/apply", adminsApply).refused(422, "HS402", "may not read");
    api.post("/redo/preview", json("{'undo_id': %s}", adminsUndo))
        .refused(400, "22023", "there is no undo #1");

    var own = "{'lsns': ['%s'], 'tables': ['item']}";
    var blocked = api.preview("undo", own, all);
    assertThat(blocked.get("apply").isNull()).isTrue();
    assertThat(blocked.get("missing_grants").toString()).contains("grant delete on public.item");
    db.execute("grant delete on item to " + role);
    var apply = api.preview("undo", own, all).get("apply");
    db.execute("revoke delete on item from " + role);
    api.post("/undo/apply", apply).refused(403, "42501", "grant delete on public.item");
    assertThat(db.rows("select name from item")).containsExactly("lamp");

    db.execute("grant delete on item to " + role);
    api.post("/undo/apply", apply).ok();
    assertThat(db.rows("select name from item union all select name from narrow"))
        .containsExactly("secret");
    assertThat(each(api.all("/journal"), "/undo_id"))
        .containsExactly("2")
        .isEqualTo(sql.rows("select undo_id from cdc.undos"));
  }

  @Test
  @Tag("slow")
  void theJournalDoesNotQuoteAParentToThoseWhoReadOnlyItsChildren(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "insert into item values (1, 'secret', 5)",
            "create table part (id integer primary key, item integer references item, size integer)",
            "insert into part values (10, 1, 1)",
            "grant select on part to public");
    db.execute("call sys.sp_cdc_enable_table('public', 'part')");
    new Program(site.url(), db.createRole("superuser"))
        .apply(
            "undo",
            "{'lsns': ['%s'], 'tables': ['item'], 'with_children': true, 'where': [{'column': 'name', 'value': 'secret'}]}",
            site.commit("update part set size = 0"));

    assertThat(each(new Program(site.url(), db.createRole("")).all("/journal"), "/command"))
        .singleElement()
        .asString()
        .endsWith("--where ... --with-children");
  }

  /** As in SQL, a table whose history is closed to a role passes for one that has none. */
  private static void assertDenied(Program.Answer answer) {
    assertThat(answer.status() + " " + answer.body().path("sqlstate").asString())
        .as("%s", answer)
        .isIn("403 42501", "404 22985");
    assertThat(answer.body().toString()).doesNotContain("secret");
  }
}
