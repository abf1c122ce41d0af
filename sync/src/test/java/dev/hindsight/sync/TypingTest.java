package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Lists, JSON and chosen decimals, in DuckDB and in Parquet. */
@Tag("slow")
@ExtendWith(Postgres.class)
class TypingTest {
  private static final Typing DECIMALS = new Typing(null, "12,3");
  private static final Typing TEXT = new Typing(Typing.Style.TEXT, null);

  private static final String TABLE =
      """
      create type mood as enum ('ok', 'so so');
      create table item (id integer[] primary key, t text[], m mood[], z timestamptz[], b bytea[], d numeric(4,1)[],
                         j jsonb, js json[], n numeric, ns numeric[], boxes box[])
      """;
  private static final String ROW =
      """
      insert into item values (
        array[%s, null], array['a,b', null, 'NULL', '', e' "x"\\\\\\n{😀}'], '{"so so",ok}', '{"2020-01-01 01:00+01"}',
        array['\\x005c'::bytea], '{}', '{"a": 1.50}', array['{"b":  "\\""}'::json], 1.2500, '{-0.001,null}',
        '{(1,1),(0,0);(2,2),(0,0)}')
      """;
  private static final String READ =
      """
      select t = ['a,b', null, 'NULL', '', ' "x"\\' || chr(10) || '{😀}'], m[1], epoch(z[1])::bigint, hex(b[1]),
             typeof(d), len(d), typeof(j), j::text, js[1]->>'b', n + 1, ns::text, boxes
      from\s""";
  private static final String EXPECTED =
      "true|so so|1577836800|005C|DECIMAL(4,1)[]|0|JSON|{\"a\": 1.50}|\"|2.250|[-0.001, NULL]"
          + "|{(1,1),(0,0);(2,2),(0,0)}";

  @TempDir Path folder;

  private static List<Sync.Outcome> sync(Setup.Side side, Mode mode, Typing typing) {
    var options = new Sync.Options(List.of(), mode, "", false, List.of(), false, typing);
    return side.sync(options, new Sync.Listener() {}).once().outcomes();
  }

  private static void assertUnfit(Runnable work, Remedy remedy, String... words) {
    assertThatThrownBy(work::run)
        .hasMessageContainingAll(words)
        .isInstanceOfSatisfying(
            HindsightException.class, e -> assertThat(e.remedy()).isEqualTo(remedy));
  }

  @Test
  void valuesArriveTypedByLoadByChangeAndInParquet(TestDatabase db) {
    var side = new Setup(db, folder, TABLE, ROW.formatted(1)).duck;
    sync(side, null, DECIMALS);
    db.execute(ROW.formatted(2), "update item set n = 1.25");
    side.sync();
    assertThat(side.rows(READ + "public.item")).containsExactly(EXPECTED, EXPECTED);

    var file = folder.resolve("item.parquet");
    try (var session = Database.of(db.url()).open()) {
      session.script("set timezone = 'Asia/Kolkata'");
      Export.to(file).parquet(session, "table item", DECIMALS);
    }
    assertThat(side.rows(READ + DuckWarehouse.literal(file))).containsExactly(EXPECTED, EXPECTED);
  }

  @Test
  void nothingIsRoundedOrFlattened(TestDatabase db) {
    var side =
        new Setup(
                db,
                folder,
                "create table item (id integer primary key, n numeric, a integer[], grid integer[][])",
                "insert into item values (1, 1, '{1}', '{{1},{2}}')")
            .duck;
    sync(side, null, DECIMALS);
    for (var value : List.of("0.0005", "1000000000", "NaN")) {
      db.execute("update item set n = '%s'".formatted(value));
      assertUnfit(side::sync, Remedy.CHOOSE_DECIMAL, "column n", value);
    }
    for (var value : List.of("{{1,2},{3,4}}", "[0:0]={1}")) {
      db.execute("update item set n = 0.5, a = '%s'".formatted(value));
      assertUnfit(side::sync, Remedy.KEEP_AS_TEXT, "column a", value);
    }
    sync(side, null, TEXT);
    assertThat(side.rows("select n, a, grid from public.item"))
        .containsExactly("0.500|[0:0]={1}|{{1},{2}}");
  }

  @Test
  void aTargetFromBeforeTheChoiceKeepsItsTextUntilItIsMoved(TestDatabase db) {
    var side =
        new Setup(
                db,
                folder,
                "create table item (id integer primary key, a text[], j jsonb, n numeric, gone integer[])",
                "insert into item values (1, '{\"x y\"}', '[1]', 1.5, '{1}')")
            .duck;
    sync(side, Mode.HISTORY, TEXT);
    // With that, the file is as the first release left it.
    side.execute("drop table hindsight_sync.types");
    var read =
        "select typeof(a), a::text, typeof(j), n, gone from public.item order by _valid_from";
    db.execute("update item set a = '{z}'");
    side.sync();
    side.sync(null, "", true);
    assertThat(side.rows(read))
        .containsExactly("VARCHAR|{\"x y\"}|VARCHAR|1.5|{1}", "VARCHAR|{z}|VARCHAR|1.5|{1}");

    db.execute("update item set gone = '{2}'", "alter table item drop gone");
    sync(side, null, new Typing(Typing.Style.NATIVE, "12,3"));
    assertThat(side.sync()).singleElement().matches(one -> one.action() == Sync.Action.REFRESHED);
    assertThat(side.rows(read))
        .containsExactly(
            "VARCHAR[]|[x y]|JSON|1.500|{1}",
            "VARCHAR[]|[z]|JSON|1.500|{1}",
            "VARCHAR[]|[z]|JSON|1.500|{2}",
            "VARCHAR[]|[z]|JSON|1.500|null");
  }

  @Test
  void historyKeepsUnreadValuesOfColumnsThatBecameArraysOrCeasedTo(TestDatabase db) {
    var side =
        new Setup(
                db,
                folder,
                "create type mood as enum ('ok', 'bad')",
                "create table item (id integer primary key, t text, m mood, ms mood[])",
                "insert into item values (1, 'x', null, '{ok}')")
            .duck;
    sync(side, Mode.HISTORY, Typing.OPEN);
    db.execute(
        "update item set t = 'y', m = 'ok', ms = '{bad}'",
        """
        alter table item alter t type text[] using array[t], alter m type mood[] using array[m],
                         alter ms type mood using ms[1]
        """,
        "update item set t = '{z}', m = '{bad}', ms = 'ok'");
    side.sync();

    assertThat(
            side.rows(
                "select t_old1, t[1], m_old1, m[1], ms_old1[1], ms from public.item order by _valid_from"))
        .satisfiesExactly(
            row -> assertThat(row).isEqualTo("x|null|null|null|ok|null"),
            row -> assertThat(row).startsWith("y|null|ok|null|bad|"),
            row -> assertThat(row).isEqualTo("null|y|null|ok|null|bad"),
            row -> assertThat(row).isEqualTo("null|z|null|bad|null|ok"));
  }

  @Test
  void parquetRefusesWhatOtherReadersWouldMisread(TestDatabase db) {
    var export = Export.to(folder.resolve("times.parquet"));
    try (var session = Database.of(db.url()).open()) {
      for (var value :
          List.of(
              "date 'infinity'",
              "timestamp '-infinity'",
              "timestamptz 'infinity'",
              "time '24:00'",
              "array[date '2020-01-01', 'infinity']",
              "array[time '24:00']")) {
        assertThatThrownBy(() -> export.parquet(session, "select " + value + " as due", DECIMALS))
            .hasMessageContainingAll("column due", "CSV");
      }
      assertUnfit(
          () -> export.parquet(session, "select array[[now()]] as grid", DECIMALS),
          Remedy.KEEP_AS_TEXT,
          "column grid");
    }
    assertThat(folder).isEmptyDirectory();
  }
}
