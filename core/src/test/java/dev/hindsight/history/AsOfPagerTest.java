package dev.hindsight.history;

import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(Installed.class)
class AsOfPagerTest {
  private static Moment now(TestDatabase db) {
    catchUp(db);
    return Moment.Commit.parse(db.value("select sys.fn_cdc_get_max_lsn()")).orElseThrow();
  }

  private static AsOfPager.Page page(
      TestDatabase db, Session session, Moment moment, List<String> after) {
    var instance = Instance.all(session).get(0);
    var table = new AsOf(session, Database.of(db.url()), instance, unused -> catchUp(db), null);
    return AsOfPager.page(table, moment, List.of(), after, 5, 100);
  }

  private static long changesRead(Session session) {
    session.script("select pg_stat_force_next_flush()");
    return session.number(
        "select sum(seq_tup_read + idx_tup_fetch) from pg_stat_all_tables where schemaname = 'cdc_history'");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
          numeric(4, 1)                   ; n / 3 * 1.5
          varchar(4) collate "und-x-icu"  ; case when n / 3 % 2 = 0 then 'a''' else 'B' end || n / 3
          timestamptz                     ; timestamptz '2020-01-01' + n / 3 * interval '1.5 s'
          mood                            ; (enum_range(null::mood))[n % 3 + 1]
          """)
  void thePagesHaveEachRowAsItWasOnce(String type, String value, TestDatabase db) {
    captureItem(
        db,
        "create type mood as enum ('sad', 'calm', 'glad')",
        "create table item (id integer, kind %s, name text, primary key (kind, id))"
            .formatted(type),
        "insert into item select n, %s, 'then' from generate_series(1, 30) n".formatted(value));
    var expected = db.rows("select id || ' ' || name from item order by kind, id");
    var moment = now(db);
    db.execute(
        "update item set name = 'now' where id % 4 <> 0",
        "delete from item where id % 7 = 0",
        "insert into item select id + 100, kind, 'new' from item where id % 5 = 0");

    var shown = new ArrayList<String>();
    try (var session = Database.of(db.url()).open()) {
      List<String> after = List.of();
      do {
        var page = page(db, session, moment, after);
        page.rows().forEach(row -> shown.add(row.get(0) + " " + row.get(2)));
        after = page.next();
      } while (!after.isEmpty());
    }
    assertThat(shown).isEqualTo(expected);
  }

  @Test
  void aPageReadsOnlyTheChangesOfItsOwnKeys(TestDatabase db) {
    captureItem(
        db,
        "create table item (id integer primary key, name text)",
        "insert into item select n, 'then' from generate_series(1, 10000) n");
    var moment = now(db);
    db.execute("update item set name = 'now'");
    catchUp(db);
    db.execute("analyze");

    try (var session = Database.of(db.url()).open()) {
      long before = changesRead(session);
      var page = page(db, session, moment, List.of("5000"));

      assertThat(page.rows()).hasSize(5).startsWith(List.of("5001", "then"));
      assertThat(changesRead(session) - before).isBetween(10L, 1000L);
    }
  }
}
