package dev.hindsight.catalog;

import static dev.hindsight.fixture.Cdc.breaks;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.fixture.Cdc.whole;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Database;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Installed.class)
class KeysTest {
  private static final String TWO =
      "create table item (a integer not null unique, b integer not null unique, note text)";

  /** Enables the tables, and returns what was said of their keys. */
  private static List<String> enabled(
      TestDatabase db, String key, String excluded, String... tables) {
    var said = new ArrayList<String>();
    try (var session = Database.of(db.url()).open().onWarning(said::add)) {
      var listener =
          new Enabling.Listener() {
            @Override
            public void keyed(String description) {
              said.add(description);
            }
          };
      new Enabling(session, listener, false, key)
          .enable(List.of(tables), List.of(), List.of(excluded));
    }
    return said.stream().filter(line -> line.contains("key")).toList();
  }

  private static List<String> keys(TestDatabase db) {
    catchUp(db);
    return db.rows(
        "select source_object_id::regclass::text, index_name from cdc.change_tables order by 1");
  }

  @Test
  void onlyASoleIndexThatTellsAllRowsApartIsTakenUnasked(TestDatabase db) {
    prepare(
        db,
        TWO,
        "create table odd (a integer not null, b integer unique, c integer not null unique deferrable, d text not null)",
        "create unique index on odd (a) where a > 0",
        "create unique index on odd (lower(d))",
        "insert into odd values (0, 1, 1, 'x'), (-1, 2, 2, 'y')",
        "create table sole (a integer not null, b text not null, c integer unique, secret text not null unique) ",
        "create unique index sole_ab on sole (a, b) include (c)",
        "create unique index sole_ba on sole (b, a)",
        "create table prime (id integer primary key, a integer not null unique)",
        "create table parted (a integer not null unique) partition by hash (a)",
        "create table ported (a integer not null unique)",
        enable("ported"));
    assertThatThrownBy(() -> db.execute("create unique index concurrently on odd ((c * 0))"))
        .hasMessageStartingWith("23505");

    assertThat(enabled(db, null, "secret", "item", "odd", "sole", "prime", "parted"))
        .satisfiesExactly(
            line -> assertThat(line).contains("item has no key", "item_a_key or item_b_key"),
            line -> assertThat(line).contains("odd has no key", "add a primary key"),
            line ->
                assertThat(line)
                    .isEqualTo("The key of public.sole is the unique index sole_ab (a, b)."),
            line -> assertThat(line).contains("parted_a_key (a)"));
    assertThat(keys(db))
        .containsExactly(
            "item|null",
            "odd|null",
            "parted|parted_a_key",
            "ported|null",
            "prime|prime_pkey",
            "sole|sole_ab");
  }

  @Test
  void aKeyIsChosenByItsNameOrItsColumnsAlsoLater(TestDatabase db) {
    prepare(
        db, TWO, "create unique index on item (note)", "create unique index pair on item (a, b)");
    assertThatThrownBy(() -> enabled(db, "note", "", "item")).hasMessageContaining("allows nulls");
    assertThatThrownBy(() -> enabled(db, "a,typo", "", "item"))
        .hasMessageContaining("no unique index");
    assertThatThrownBy(() -> enabled(db, "b", "b", "item"))
        .hasMessageContaining("every column of its key");
    assertThat(keys(db)).isEmpty();

    assertThat(enabled(db, " B , \"a\"", "", "item"))
        .singleElement()
        .asString()
        .contains("pair (a, b)");
    db.execute("insert into item values (1, 1)");
    assertThat(enabled(db, "ITEM_B_KEY", "", "item"))
        .satisfiesExactly(
            line -> assertThat(line).contains("this is a break"),
            line -> assertThat(line).contains("item_b_key (b)"));
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.enableWithKey("item", "b");
    }
    db.execute(
        "alter table item add primary key (a)", "update item set a = 2", "update item set b = 2");

    assertThat(keys(db)).containsExactly("item|item_b_key");
    assertThat(breaks(db)).containsExactly("null|the key changed");
    assertThat(db.rows("select __$operation from cdc.public_item_ct"))
        .containsExactly("2", "3", "4", "1", "2");
  }

  @Test
  void aRulesNewTableGetsTheKeyThatItsMigrationEndsWith(TestDatabase db) {
    prepare(
        db,
        "call cdc.enable_schema('public')",
        "create table item (a integer not null, b integer not null, note text)",
        "create unique index item_ab on item (a, b)",
        "create table late (id integer not null, code text not null unique)",
        "alter table late add primary key (id)",
        "insert into item values (1, 1, 'old')",
        "update item set note = 'new'",
        "insert into late values (1, 'old')",
        "update late set code = 'new'");

    assertThat(keys(db)).containsExactly("item|item_ab", "late|late_pkey");
    assertThat(breaks(db)).isEmpty();
    assertThat(db.rows("select __$operation, note from " + whole("net", "public_item", "all")))
        .containsExactly("2|new");
    assertThat(db.rows("select __$operation, code from " + whole("net", "public_late", "all")))
        .containsExactly("2|new");
  }

  @Test
  void indexesThatComeAndGoLaterCostNoHistory(TestDatabase db) {
    prepare(
        db,
        "create table item (a integer not null unique, b integer not null)",
        "create table keyless (a integer not null)");
    enabled(db, null, "", "item", "keyless");
    db.execute(
        "insert into item values (1, 1)",
        "insert into keyless values (1)",
        "create unique index on keyless (a)",
        "create unique index by_b on item (b)",
        "create unique index concurrently by_a on item (a)",
        "alter table item drop constraint item_a_key",
        "reindex index concurrently by_a",
        "alter table item add primary key (b)");
    assertThat(keys(db)).containsExactly("item|by_a", "keyless|null");
    assertThat(breaks(db)).isEmpty();

    db.execute(
        "alter table item drop constraint item_pkey", "alter table item alter a drop not null");
    assertThat(keys(db)).containsExactly("item|null", "keyless|null");
    db.execute("alter table item alter a set not null");
    assertThat(keys(db)).containsExactly("item|by_a", "keyless|null");
  }

  @Test
  void aDroppedTableComesBackWithTheKeyThatItHad(TestDatabase db) {
    prepare(
        db,
        "create table item (a integer not null unique)",
        "create table keyless (a integer not null)");
    enabled(db, null, "", "item", "keyless");
    db.execute(
        "insert into item values (1)",
        "insert into keyless values (1)",
        "create unique index on keyless (a)");
    db.execute("drop table item, keyless");
    catchUp(db);
    var xid =
        Long.valueOf(db.value("select xid from cdc.transactions order by start_lsn desc limit 1"));
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.apply(Request.of(new Selection.Transactions(List.of(xid), List.of())));
    }

    assertThat(keys(db)).containsExactly("item|item_a_key", "keyless|null");
    assertThat(db.rows("select from cdc.breaks where kind = 'key'")).isEmpty();
  }
}
