package dev.hindsight.catalog;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.breaks;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.inBackground;
import static dev.hindsight.fixture.Cdc.prepare;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.net.URI;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Whether the rows that a drop destroys are found beforehand, however the drop is written. */
@ExtendWith(Installed.class)
class DropHooksTest {
  private static final String REFUSE = "call cdc.set_recycle_bin(unsaved_drops => 'refuse')";
  private static final String SAVES = "select last_value from cdc_internal.save_ids";

  /** Sends the script whole, as psql and most drivers do. */
  private static void send(TestDatabase db, String script) throws SQLException {
    var url = URI.create(db.url());
    var login = url.getUserInfo().split(":", 2);
    try (var connection =
            DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:%s%s?preferQueryMode=extendedForPrepared"
                    .formatted(url.getPort(), url.getPath()),
                login[0],
                login[1]);
        var statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(script);
    }
  }

  @Test
  void aDropIsFoundHoweverItIsWritten(TestDatabase db) throws SQLException {
    prepare(
        db,
        "create schema shop; create type shop.mood as enum ('fine')",
        "create table shop.\"It;\"\"em\" (id integer primary key, \"drop\" text, mood shop.mood)",
        "insert into shop.\"It;\"\"em\" values (1, 'a', 'fine')",
        "create table other (id integer)",
        "call sys.sp_cdc_enable_table('shop', 'It;\"em', capture_instance => 'odd')",
        "create function run(text) returns void language plpgsql as 'begin execute $1; end'",
        "create function plain() returns void language sql as 'select 1; drop schema shop cascade'",
        REFUSE);
    for (var drop :
        List.of(
            "DROP/* a /* nested */ ; */TABLE if exists nothing, other, Shop . @ -- why\n",
            "set local search_path = shop; drop table @ cascade",
            "select $a$; drop table other; $$ $a$, E'\\'; drop', '\\'; drop table shop.@",
            "savepoint s; drop table other; rollback to s; alter table other add n int; drop table shop.@",
            "do $$ begin drop table other; execute 'drop ' || 'table shop.@'; end $$",
            "select run('alter table other add n int; drop table other; drop table shop.@')",
            "select plain()",
            "create extension citext; drop schema shop cascade",
            "drop type shop.mood cascade",
            "alter table only shop.@ alter drop drop default, drop drop, drop column if exists MOOD")) {
      long before = Long.parseLong(db.value("select nextval('cdc_internal.save_ids')"));
      send(db, "begin; " + drop.replace("@", "\"It;\"\"em\"") + "; rollback");
      assertThat(db.value(SAVES)).as(drop).isEqualTo(String.valueOf(before + 1));
    }
  }

  @Test
  void whatWasMissedIsABreakOrIsRefused(TestDatabase db) {
    captureItem(db, ITEM, "insert into item values (1, 'a')");
    var column = "alter table item drop U&\"n\\0061me\"";
    var table = "drop table U&\"\\0069tem\"";
    db.execute(REFUSE);
    assertRefused(db, column, "HS202").hasMessageContaining("column name of public.item");
    assertRefused(db, table, "HS202").hasMessageContaining("table public.item");

    db.execute("call cdc.set_recycle_bin(unsaved_drops => 'break')", column, table);
    assertThat(breaks(db))
        .containsExactly("name|column name was dropped", "null|the table was dropped");
  }

  @Test
  void eachStatementOfAScriptSavesOnlyItsOwnTable(TestDatabase db) throws SQLException {
    captureItem(db, ITEM, "insert into item values (1, 'a')");
    long before = Long.parseLong(db.value("select nextval('cdc_internal.save_ids')"));
    send(
        db,
        """
        create temporary table item (name text); alter table item drop name; drop table item;
        alter table item alter name drop not null, drop constraint if exists name;
        """
                .repeat(10)
            + "alter table item drop name; drop table item");

    assertThat(db.value(SAVES)).isEqualTo(String.valueOf(before + 2));
    assertThat(changes(db, "id, name")).containsExactly("3|1|a", "4|1|null", "1|1|null");
    assertThat(db.rows("table cdc_internal.doomed")).isEmpty();
  }

  @Test
  void aTemporaryNamesakeLaterInThePathDoesNotHideADrop(TestDatabase db) {
    captureItem(db, ITEM, "insert into item values (1, 'a')");
    db.execute(
        "create temporary table item (name text)",
        "set search_path = public, pg_temp",
        "drop table item",
        "drop table item");

    assertThat(changes(db, "id, name")).containsExactly("1|1|a");
  }

  @Test
  void aDroppedPartitionsRowsAreDeletesOfItsParent(TestDatabase db) {
    captureItem(
        db,
        "create table item (id integer primary key, name text) partition by list (id)",
        "create table one partition of item for values in (1)",
        "create table two partition of item for values in (2)",
        "insert into item values (1, 'a'), (2, 'b')");
    db.execute("drop table one");
    assertThat(changes(db, "id, name")).containsExactly("1|1|a");
  }

  @Test
  void aWriterThatTheDropWaitsForIsSavedToo(TestDatabase db) {
    captureItem(db, ITEM);
    try (var writer = db.connect();
        var dropper = db.connect()) {
      writer.execute("begin", "insert into item values (1, 'a')");
      var drop = inBackground(() -> dropper.execute("drop table item"));
      db.await("exists (select from pg_locks where not granted and relation = 'item'::regclass)");
      writer.execute("commit");
      drop.join();
    }
    assertThat(changes(db, "id")).containsExactly("2|1", "1|1");
  }

  @Test
  void aRoleNeitherLocksNorCopiesWhatItMayNotDrop(TestDatabase db) {
    captureItem(db, ITEM, "insert into item values (1, 'a')");
    var role = db.createRole("");
    db.execute("grant all on item to " + role);
    try (var reader = db.connect();
        var visitor = db.connect()) {
      reader.execute("begin", "table item");
      visitor.execute("set lock_timeout = '5s'", "set role " + role);
      for (var drop :
          List.of(
              "drop table item",
              "alter table item drop name",
              "drop schema public cascade",
              "drop owned by session_user")) {
        assertThatThrownBy(() -> visitor.execute(drop)).hasMessageStartingWith("42501");
      }
    }
  }

  @Test
  void dropOwnedSavesTheRolesTablesAndTheLimitSparesTheSmallOnes(TestDatabase db) {
    var role = db.createRole("");
    captureItem(
        db,
        ITEM,
        "insert into item values (1, 'a')",
        "create table big as select generate_series(1, 5000) as id",
        "alter table item owner to %s; alter table big owner to %1$s".formatted(role),
        enable("big"),
        "call cdc.set_recycle_bin(size_limit => '64kB')");
    db.execute("drop owned by " + role);
    catchUp(db);
    assertThat(changes(db, "id")).containsExactly("1|1");
    assertThat(db.rows("select capture_instance from cdc.breaks")).containsExactly("public_big");
  }
}
