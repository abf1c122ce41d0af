package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Postgres.class)
class ModesTest {
  @TempDir Path folder;

  @Test
  void aTruncateIsRefreshedAsDeletes(TestDatabase db) {
    var setup =
        new Setup(
            db,
            folder,
            "create table item (id integer primary key)",
            "insert into item values (1), (2)");
    setup.syncAll();
    db.execute("truncate item; insert into item values (2), (3)");

    assertThat(setup.syncAll()).allMatch(one -> one.action() == Sync.Action.REFRESHED);
    for (var side : setup.sides) {
      assertThat(side.rows("select id from mirror.item order by 1")).containsExactly("2", "3");
      assertThat(side.rows("select id from soft.item where _deleted_at is not null"))
          .containsExactly("1");
    }
  }

  @Test
  void eachModeKeepsWhatItPromisesUntilARowIsForgotten(TestDatabase db) {
    var setup =
        new Setup(
            db,
            folder,
            "create table item (id numeric primary key, name text unique)",
            "insert into item values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')");
    assertThat(setup.syncAll())
        .allMatch(one -> one.action() == Sync.Action.LOADED && one.rows() == 4);
    setup.postgres.execute("create unique index on mirror.item (name)");
    db.execute(
        "update item set name = 'x' where id = 1; update item set name = 'a' where id = 2;"
            + "update item set name = 'b' where id = 1",
        "update item set id = 3.0 where id = 3",
        "update item set id = 5 where id = 4",
        "insert into item values (6, 'brief')",
        "delete from item where id = 6");

    assertThat(setup.syncAll()).allMatch(one -> one.action() == Sync.Action.REFRESHED);

    var swapped =
        db.value(
            "select (extract(epoch from min(commit_time)) * 1000000)::bigint from cdc.transactions");
    for (var side : setup.sides) {
      assertThat(side.rows("select id, name from mirror.item order by 1"))
          .containsExactly("1|b", "2|a", "3.0|c", "5|d");
      assertThat(
              side.rows(
                  "select id, name from soft.item where _deleted_at is not null and name <> 'c' order by 1"))
          .containsExactly("4|d", "6|brief");
      assertThat(side.rows("select id, name, (_valid_to is null)::text from history.item"))
          .containsExactlyInAnyOrder(
              "1|a|false",
              "1|b|true",
              "2|b|false",
              "2|a|true",
              "3|c|false",
              "3.0|c|true",
              "4|d|false",
              "5|d|true",
              "6|brief|false");
      var micros = side.isDuck() ? "epoch_us(%s)" : "(extract(epoch from %s) * 1000000)::bigint";
      assertThat(
              side.rows(
                  "select %s from history.item where id::text = '1'"
                      .formatted(micros.formatted("coalesce(_valid_to, _valid_from)"))))
          .containsExactly(swapped, swapped);
    }

    setup.forget("item", "id in (1, 6)");
    setup.syncAll();
    for (var side : setup.sides) {
      for (var mode : Mode.values()) {
        assertThat(
                side.rows(
                    "select id, name from %s.item where id::text in ('1', '6')"
                        .formatted(Setup.schemaOf(mode))))
            .containsExactly("1|b");
      }
    }
    assertThat(db.rows("select has_fallen_behind or acknowledged_at is null from cdc.consumers"))
        .hasSize(6)
        .containsOnly("f");
  }

  @Test
  void aBreakReloadsInPlaceAndKeepsTheVersionsAroundIt(TestDatabase db) {
    var setup =
        new Setup(
            db,
            folder,
            "create table item (id integer primary key, price integer)",
            "insert into item values (1, 0), (2, 2), (3, 3), (4, 4)",
            "create table note (body text)",
            "insert into note values ('a'), ('a'), (null), ('NULL'), ('b')");
    setup.syncAll();
    setup.sides.forEach(side -> side.execute("create view report as select * from mirror.item"));
    var reader = db.createRole("");
    setup.postgres.execute(
        """
        create view total with (security_barrier) as select sum(price) from report;
        comment on view total is 'All of it';
        grant select on total to %1$s;
        alter default privileges grant select on tables to %1$s
        """
            .formatted(reader));
    db.execute(
        "update item set price = 5 where id = 2",
        "delete from item where id in (3, 4)",
        "alter table item alter price type bigint using price * 100",
        "update item set price = 7 where id = 2",
        "delete from note where ctid = (select min(ctid) from note where body = 'a') or body is null");
    setup.forget("item", "id = 4");

    assertThat(setup.syncAll()).allMatch(one -> one.action() == Sync.Action.RELOADED);

    for (var side : setup.sides) {
      assertThat(side.rows("select id, price from report order by 1"))
          .containsExactly("1|0", "2|7");
      assertThat(
              side.rows("select id, price, (_deleted_at is null)::text from soft.item order by 1"))
          .containsExactly("1|0|true", "2|7|true", "3|3|false");
      assertThat(side.rows("select id, price from history.item order by id, _valid_from"))
          .containsExactly("1|0", "2|2", "2|5", "2|500", "2|7", "3|3");
      for (var mode : Mode.values()) {
        assertThat(side.rows("select body from %s.note".formatted(Setup.schemaOf(mode))))
            .containsExactlyInAnyOrder("a", "NULL", "b");
      }
    }
    assertThat(
            setup.postgres.rows(
                """
                select (table total), obj_description(oid), reloptions,
                       has_table_privilege('%1$s', oid, 'select'), has_table_privilege('%1$s', 'report', 'select')
                from pg_class where relname = 'total'
                """
                    .formatted(reader)))
        .containsExactly("7|All of it|{security_barrier=true}|t|f");
    assertThat(setup.duck.sync(null, "history", false)).allMatch(one -> one.rows() == 0);
  }

  @Test
  void noCapturedVersionIsLostToTheMigrationsOfItsRound(TestDatabase db) {
    var setup =
        new Setup(
            db,
            folder,
            "create table breaks (id integer primary key, v integer)",
            "create table dropped (id integer primary key, v integer, w integer)",
            "create table widened (id integer primary key, v numeric(4,1))",
            "create table retyped (id integer primary key, v text, w text)",
            "create table rekeyed (id integer primary key, v integer)",
            "create table rebuilt (id integer primary key, v integer)");
    var tables = List.of("breaks", "dropped", "widened", "retyped", "rekeyed", "rebuilt");
    tables.forEach(table -> db.execute("insert into %s values (1, 1), (2, 9)".formatted(table)));
    setup.syncAll();
    for (var table : tables) {
      db.execute("update %s set v = v::integer + 1".formatted(table));
      db.execute("delete from %s where id = 2".formatted(table));
    }
    db.execute(
        "alter table breaks add a integer default 0",
        "update breaks set v = 3",
        "update breaks set v = 4",
        "alter table breaks add b integer default 0",
        "update breaks set v = 5",
        "alter table dropped drop v",
        "update dropped set w = 1",
        "alter table widened alter v type numeric",
        "update widened set v = 3.25",
        "update retyped set v = 'odd', w = 'no json'",
        "alter table retyped alter v type integer using length(v), alter w type jsonb using to_jsonb(w)",
        "update retyped set v = 4",
        "update retyped set v = 5",
        "alter table rekeyed drop constraint rekeyed_pkey, add primary key (v)",
        "update rekeyed set v = 3",
        "alter table rebuilt alter id type uuid using md5(id::text)::uuid",
        "update rebuilt set v = 3");
    setup.syncAll();

    for (var side : setup.sides) {
      Function<String, List<String>> versions =
          query -> side.rows("select %s order by _valid_from".formatted(query));
      assertThat(versions.apply("v, a, b from history.breaks where id = 1"))
          .containsExactly("1|null|null", "2|null|null", "3|0|null", "4|0|null", "4|0|0", "5|0|0");
      assertThat(versions.apply("v from history.dropped where id = 1"))
          .containsExactly("1", "2", "null", "null");
      assertThat(versions.apply("v from history.widened where id = 1"))
          .containsExactly("1.0", "2.0", "3.25");
      assertThat(versions.apply("v_old1, v from history.retyped where id = 1"))
          .containsExactly("1|null", "2|2", "odd|null", "null|3", "null|4", "null|5");
      assertThat(versions.apply("w_old1 from history.retyped where v_old1 = 'odd'"))
          .containsExactly("no json");
      assertThat(versions.apply("v from history.rekeyed where id = 1"))
          .containsExactly("1", "2", "3");
      assertThat(versions.apply("id_old1, v from history.rebuilt where v < 9"))
          .containsExactly("1|1", "1|2", "null|2", "null|3");
      for (var table : tables) {
        assertThat(
                side.rows(
                    "select count(*) from history.%s where _valid_to is null".formatted(table)))
            .containsExactly("1");
        assertThat(
                side.rows(
                    "select count(*) from soft.%s where _deleted_at is null".formatted(table)))
            .containsExactly("1");
      }
      for (var table : List.of("breaks", "retyped", "rekeyed")) {
        assertThat(side.rows("select v from soft.%s where id = 2".formatted(table)))
            .containsExactly("10");
      }
    }
  }

  @Test
  void aDroppedColumnThatAnUndoBringsBackIsCopiedAgain(TestDatabase db) {
    var setup =
        new Setup(
            db,
            folder,
            "create table item (id integer primary key, note text, n integer)",
            "insert into item values (1, 'a', 5)");
    setup.syncAll();
    db.execute("begin", "alter table item drop note");
    long xid = Long.parseLong(db.value("select pg_current_xact_id()"));
    db.execute("commit");
    setup.syncAll();
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.apply(Request.of(new Selection.Transactions(List.of(xid), List.of())));
    }
    setup.syncAll();

    for (var side : setup.sides) {
      assertThat(side.rows("select id, note, n from mirror.item")).containsExactly("1|a|5");
      assertThat(side.rows("select note_old1, note from history.item order by _valid_from"))
          .containsExactly("a|null", "null|null", "null|a");
    }
  }

  @Test
  void columnsAreFollowedByIdentity(TestDatabase db) {
    var setup =
        new Setup(
            db,
            folder,
            "create table item (id integer primary key, a varchar(3), b text, gone text, n numeric(4,1))",
            "insert into item values (1, 'a', 'b', 'old', 1.5), (2, 'a2', 'b2', 'old', 2)");
    setup.syncAll();
    db.execute(
        "update item set b = 'b3' where id = 2",
        "alter table item rename a to t; alter table item rename b to a; alter table item rename t to b",
        "alter table item alter b type varchar(9), alter n type numeric(9,1), drop gone",
        "alter table item add gone integer, add \"rowid 100%s\" text",
        "insert into item values (3, 'long one', 'x', 12345.5, 9, 'r')",
        "alter table item rename to article");

    assertThat(setup.syncAll()).allMatch(one -> one.action() == Sync.Action.REFRESHED);

    var columns = "select id, a, b, n, gone, \"rowid 100%s\" from ";
    var expected = db.rows(columns + "article order by id");
    for (var side : setup.sides) {
      assertThat(side.rows(columns + "mirror.item order by id")).isEqualTo(expected);
      assertThat(side.rows(columns + "soft.item order by id")).isEqualTo(expected);
      assertThat(side.rows(columns + "history.item where _valid_to is null order by id"))
          .isEqualTo(expected);
      assertThat(side.rows("select gone_old1 from history.item where id = 1 order by _valid_from"))
          .containsExactly("old", "null");
    }

    db.execute(
        "alter table article alter a type integer using length(a)",
        "alter table article drop constraint item_pkey, add primary key (b), alter id drop not null",
        "update article set id = null where id = 1");
    assertThat(setup.syncAll()).allMatch(one -> one.action() == Sync.Action.RELOADED);
    db.execute("update article set id = 8 where b = 'a2'");
    assertThat(setup.syncAll()).allMatch(one -> one.action() == Sync.Action.REFRESHED);

    expected = db.rows(columns + "article order by b");
    for (var side : setup.sides) {
      assertThat(side.rows(columns + "mirror.item order by b")).isEqualTo(expected);
      assertThat(side.rows(columns + "soft.item order by b")).isEqualTo(expected);
      assertThat(side.rows(columns + "history.item where _valid_to is null order by b"))
          .isEqualTo(expected);
      assertThat(side.rows("select a_old1 from history.item where id = 2 order by _valid_from"))
          .containsExactly("b2", "b3", "b3", "null");
    }
  }
}
