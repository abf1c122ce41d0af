package dev.hindsight.catalog;

import static dev.hindsight.fixture.Cdc.breaks;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.prepare;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What saving for a drop takes of the server's locks, and of the recycle bin's limit. */
@ExtendWith(Installed.class)
class DropCostsTest {
  private static final String OWN_CODE =
      "create function twice(integer) returns integer immutable language sql return 2 * $1";

  private static String tables(String schema, int first, int last) {
    return """
        do $$ begin for n in %s..%s loop
          execute format('create table %s.t%%s (id serial primary key, note text, mood %3$s.mood);
                          create index on %3$s.t%%1$s (twice(id)); insert into %3$s.t%%1$s values (1)', n);
        end loop; end $$
        """
        .formatted(first, last, schema);
  }

  private static int locksOfDropping(TestDatabase db, String schema) {
    db.execute("begin", "drop schema %s cascade".formatted(schema));
    var locks =
        db.value(
            "select count(distinct (relation, classid, objid)) from pg_locks where pid = pg_backend_pid()");
    db.execute("rollback");
    return Integer.parseInt(locks);
  }

  @Test
  @Tag("slow")
  void eachFurtherTableTakesFewLocksBeyondThoseOfThePlainDrop(TestDatabase db) {
    prepare(
        db,
        OWN_CODE,
        "create schema app; create type app.mood as enum ('glad')",
        "create schema plain; create type plain.mood as enum ('glad')",
        "call cdc.enable_schema('app')",
        tables("app", 1, 22),
        tables("plain", 1, 22));
    int extra = locksOfDropping(db, "app") - locksOfDropping(db, "plain");
    db.execute(tables("app", 23, 32), tables("plain", 23, 32));

    assertThat(locksOfDropping(db, "app") - locksOfDropping(db, "plain") - extra)
        .isLessThanOrEqualTo(10 * 6);
    db.execute("drop schema app cascade");
    catchUp(db);
    assertThat(db.rows("select __$operation from cdc.app_t32_ct")).containsExactly("2", "1");
    assertThat(db.rows("select from cdc.breaks")).isEmpty();
  }

  @Test
  void savingGivesWayOnceItHasHadItsShareOfLocks(TestDatabase db) {
    captureItem(
        db,
        OWN_CODE,
        "create table item (id integer); create index on item (twice(id))",
        "insert into item select generate_series(1, 9000)");

    db.execute("begin", "set local hindsight.readings = 999999", "drop table item", "commit");

    assertThat(db.notices()).anyMatch(notice -> notice.contains("too many of the server's locks"));
    assertThat(breaks(db)).containsExactly("null|the table was dropped");
  }

  @Test
  void aDroppedColumnCountsWithTheRowsThatHaveAValueInIt(TestDatabase db) {
    captureItem(
        db,
        "create table item (id integer, rare text, common text)",
        "insert into item select n, case when n = 7 then 'x' end, 'y' from generate_series(1, 9000) n",
        "call cdc.set_recycle_bin(size_limit => '100kB')");

    db.execute("alter table item drop rare", "alter table item drop common");

    assertThat(changes(db, "id, rare")).containsExactly("3|7|x", "4|7|null");
    assertThat(breaks(db)).containsExactly("common|column common was dropped");
  }
}
