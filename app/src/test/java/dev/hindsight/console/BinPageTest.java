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
class BinPageTest {
  private static List<String> restores(Visitor visitor) {
    return visitor.collect("/bin", "href=\"([^\"]*)\">Restore").stream()
        .map(link -> link.replace("&amp;", "&"))
        .toList();
  }

  @Test
  void eachDroppedOrTruncatedThingIsRestoredByItself(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer primary key, \"Odd, name\" text, price integer)",
            "insert into item values (1, 'a', 5)",
            "create table gone as select 7 as id",
            "create table emptied as select generate_series(1, 3) as id",
            "create table parted (id integer primary key) partition by list (id)",
            "create table part partition of parted default",
            "insert into parted values (9)");
    for (var table : List.of("gone", "emptied", "parted")) {
      db.execute("call sys.sp_cdc_enable_table('public', '%s')".formatted(table));
    }
    var visitor = site.visitor("superuser");
    assertThat(visitor.page("/bin")).contains("The recycle bin is empty", "256 MB");
    db.execute("drop table gone", "truncate emptied", "drop table part");
    site.commit("alter table item drop \"Odd, name\", drop price");

    assertThat(Visitor.matches(visitor.page("/bin"), "tag delete\">([^<]*)"))
        .containsExactly(
            "dropped column", "dropped column", "dropped partition", "truncated", "dropped table");
    var links = restores(visitor);
    visitor.post(visitor.confirmation(links.get(1)));
    assertThat(db.value("select to_json(item) from item")).isEqualTo("{\"id\":1,\"price\":5}");
    for (int i : List.of(0, 2, 3, 4)) {
      assertThat(visitor.post(visitor.confirmation(links.get(i))).body()).contains("is done");
    }
    site.catchUp();

    assertThat(
            db.value(
                "select concat((select \"Odd, name\" from item), (table gone), (table parted), (select sum(id) from emptied))"))
        .isEqualTo("a796");
    var page = visitor.page("/bin");
    assertThat(Visitor.matches(page, "(brought back|see undo)"))
        .containsExactly(
            "brought back", "brought back", "brought back", "see undo", "brought back");
  }

  @Test
  void aReaderOfOneTableFindsNothingOfOthersThroughSearchDownloadsOrTheBin(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "create table secret (id integer primary key, note text, secret_column text)",
            "create table secret_gone as select 'needle, secret' as note");
    db.execute(
        "call sys.sp_cdc_enable_table('public', 'secret')",
        "call sys.sp_cdc_enable_table('public', 'secret_gone')");
    var lsn =
        site.commit(
            "insert into item values (1, 'needle', 1); insert into secret values (1, 'needle, secret', 'secret')");
    site.commit(
        "alter table secret drop secret_column; truncate secret, item; drop table secret_gone");
    var visitor = site.visitor("");
    db.execute("grant select on item to " + visitor.role);

    assertThat(visitor.page("/search?q=needle")).contains("id=1").doesNotContain("secret");
    assertThat(visitor.page("/search?q=needle,")).contains("No row has or had");
    assertThat(visitor.page("/bin")).containsOnlyOnce("Restore…").doesNotContain("secret");
    assertThat(visitor.page("/transaction/download?format=copy&table=item&lsn=" + lsn))
        .contains("needle")
        .doesNotContain("secret");
    for (var address :
        List.of(
            "/search?q=needle",
            "/as-of/download?format=csv&at=" + lsn,
            "/transaction/download?format=csv&lsn=" + lsn,
            "/undo/plan?lsn=" + lsn,
            "/undo/plan/download?format=csv&lsn=" + lsn)) {
      for (var table : List.of("secret", "public_secret", "secret_gone")) {
        var answer = visitor.get(address + "&table=" + table);
        assertThat(answer.statusCode()).as(address).isBetween(400, 404);
        assertThat(answer.body()).as(address).doesNotContain("needle, secret", "secret_column");
      }
    }
    for (var part : List.of("rows", "conflicts", "transactions")) {
      for (var tables : List.of("", "&table=item")) {
        for (var path : List.of("/undo/plan", "/undo/plan/download")) {
          var address = "%s?format=csv&lsn=%s&part=%s%s".formatted(path, lsn, part, tables);
          assertThat(visitor.get(address).body()).as(address).doesNotContain("secret");
        }
      }
    }
  }
}
