package dev.hindsight.catalog;

import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.breaks;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.start;
import static dev.hindsight.fixture.Cdc.whole;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Installed.class)
class WideningTest {
  /** A type and a value of it, then a wider type and a value that only it holds. */
  private static final List<String[]> WIDENINGS =
      """
      varchar(2) ~ a ~ varchar(9) ~ long key
      varchar(2) ~ a ~ varchar ~ longer
      varchar(2) ~ a ~ text ~ longer
      text ~ a ~ varchar ~ longer
      varchar(2) ~ a ~ label ~ longer
      numeric(3,1) ~ 1.5 ~ numeric(9,1) ~ 12345.5
      numeric(3,1) ~ 1.0 ~ numeric ~ 1.2345
      varbit(2) ~ 01 ~ varbit(5) ~ 01010
      timestamp(0) ~ 2024-01-01 10:00:00 ~ timestamp(3) ~ 2024-01-01 10:00:00.123
      timestamptz(3) ~ 2024-01-01 10:00:00+00 ~ timestamptz ~ 2024-01-01 10:00:00.123456+00
      time(0) ~ 10:00:00 ~ time(6) ~ 10:00:00.123456
      interval(0) ~ 00:00:01 ~ interval(2) ~ 00:00:01.25
      """
          .lines()
          .map(line -> line.split(" ~ ", -1))
          .toList();

  private static String each(String format) {
    return IntStream.range(0, WIDENINGS.size())
        .mapToObj(
            i -> {
              var parts = WIDENINGS.get(i);
              return format.formatted(i, parts[0], parts[1], parts[2], parts[3]);
            })
        .collect(joining(", "));
  }

  private static List<String> columns(TestDatabase db) {
    return db.rows(
        "select attname from pg_attribute where attrelid = 'cdc.public_item_ct'::regclass order by attnum");
  }

  @Test
  void aWidenedColumnKeepsItsPlaceAndItsValuesUnderAUsersViews(TestDatabase db) {
    captureItem(
        db,
        "create domain label as varchar(20)",
        "create table item (" + each("c%s %s") + ", primary key (c0))");
    var names = each("c%s");
    db.execute(
        "create view stored as select " + names + " from cdc.public_item_ct where __$operation = 2",
        "create view net as select " + names + " from " + whole("net", "public_item", "all"),
        "insert into item values (" + each("'%3$s'") + ")");
    var before = columns(db);
    db.execute("alter table item " + each("alter c%s type %4$s"));
    assertThat(db.notices()).noneMatch(notice -> notice.contains("former column"));
    db.execute("insert into item values (" + each("'%5$s'") + ")");
    var rows = db.rows("select item::text from item order by c0");

    assertThat(breaks(db)).isEmpty();
    assertThat(columns(db)).isEqualTo(before);
    assertThat(db.rows("select stored::text from stored")).isEqualTo(rows);
    assertThat(db.rows("select net::text from net order by c0")).isEqualTo(rows);
    assertThat(db.value("select required_column_update from cdc.ddl_history")).isEqualTo("t");
    assertThat(db.value("select column_type from cdc.captured_columns where column_name = 'c5'"))
        .isEqualTo("numeric(9,1)");
    db.rows("select create_script from sys.sp_cdc_generate_wrapper_function()")
        .forEach(db::execute);
    assertThat(db.rows("select row(" + names + ")::text from fn_all_changes_public_item()"))
        .isEqualTo(rows);

    db.execute("delete from item");
    catchUp(db);
    var xid =
        Long.valueOf(db.value("select xid from cdc.transactions order by start_lsn desc limit 1"));
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.apply(Request.of(new Selection.Transactions(List.of(xid), List.of())));
    }
    assertThat(db.rows("select item::text from item order by c0")).isEqualTo(rows);
  }

  @Test
  void asOfCrossesAWideningInAStatementThatRewritesTheTable(TestDatabase db) {
    captureItem(db, "create table item (id integer primary key, at timestamp(0), bits varbit(2))");
    db.execute(
        "insert into item values (1, '2024-01-02 10:00', '01')",
        "alter table item add seen timestamp(0) default '2024-03-04'",
        "update item set at = '2025-01-01'");
    var moment = db.value("select clock_timestamp()");
    db.execute(
        "update item set at = '2026-01-01'",
        "alter table item alter id type bigint, alter at type timestamp(3), alter bits type varbit(9), alter seen type timestamp");

    start(db);
    assertThat(db.rows("select * from cdc.as_of_public_item(?::timestamptz)", moment))
        .containsExactly("1|2025-01-01 00:00:00|01|2024-03-04 00:00:00");
  }

  @Test
  void aViewOfThePastFailsSoonerThanRoundToAColumnsFormerType(TestDatabase db) {
    captureItem(db, "create table item (id integer primary key, n numeric(3,1), at timestamp(0))");
    db.execute(
        "create view past as select * from cdc.as_of_public_item(now())",
        "alter table item add note text",
        "alter table item alter n type numeric, alter at type timestamp(3)",
        "insert into item values (1, 1.50, '2024-01-02 10:00'), (2, 1.25, '2024-01-02 10:00:00.6')");

    start(db);
    assertThat(db.rows("select * from past where id = 1"))
        .containsExactly("1|1.5|2024-01-02 10:00:00");
    assertThat(db.rows("select id from past order by 1")).containsExactly("1", "2");
    assertRefused(db, "select n from past", "22000").hasMessageContaining("numeric(3,1)");
    assertRefused(db, "select at from past", "22000");
  }

  @Test
  void aColumnWithEarlierTypesIsWidenedTooAndANarrowerTypeStillStepsAside(TestDatabase db) {
    captureItem(db, "create table item (id integer primary key, n smallint, name varchar(9))");
    db.execute(
        "insert into item values (1, 5, 'too long')",
        "update item set name = 'a'",
        "alter table item alter n type numeric(7,2), alter name type varchar(2)");
    catchUp(db);
    db.execute("create view mine as select id, n, name from cdc.public_item_ct");
    db.execute(
        "alter table item alter n type numeric(9,2), alter name type text",
        "insert into item values (2, 123456.5, 'much too long')");
    catchUp(db);
    assertThat(db.rows("select * from mine"))
        .containsExactly(
            "1|5.00|too long", "1|5.00|too long", "1|5.00|a", "2|123456.50|much too long");

    db.execute("alter table item alter n type numeric");
    assertThat(changes(db, "n")).containsExactly("2|5.00", "3|5.00", "4|5.00", "2|123456.50");
  }
}
