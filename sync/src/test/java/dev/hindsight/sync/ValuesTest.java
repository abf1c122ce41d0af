package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Postgres.class)
class ValuesTest {
  static final String TABLE =
      """
      create type mood as enum ('ok', 'sad');
      create type pair as (at timestamptz, n integer);
      create domain cents as numeric(38,2);
      create table item (id integer primary key, t text, c char(3), d cents, n numeric, f float8, r real, day date,
                         ts timestamp, tz timestamptz, tm time, b bytea, u uuid, yes boolean, m mood, p pair,
                         i interval, a integer[], j jsonb, secret text)
      """;
  static final String ROWS =
      """
      insert into item values
        (%1$s + 1, e'a,"b"\\r\\n\\\\.\\n😀\\r', 'x', 999999999999999999999999999999999999.99, 1.10, 0.1::float8 + 0.2, 1e-45,
         '0044-03-15 BC', '0044-03-15 12:00:00.000001 BC', '0044-03-15 12:00:00.000001+00 BC', '24:00', '\\x005c41ff',
         'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', true, 'sad', ('2020-01-01 00:00+00', 1), '1 mon -2 days 0.000003 s',
         '[0:1]={1,NULL}', '{"a": 1.50}', 'hidden'),
        (%1$s + 2, '', '', -0.01, 'NaN', '-0', 'NaN', 'infinity', '-infinity', 'infinity', '00:00:00.000001', '', null,
         false, null, (null, null), null, '{}', 'null', null),
        (%1$s + 3, 'N', null, null, 1e-50, '-Infinity', null, '5874897-12-31', '200000-01-01 00:00:00.999999',
         '1500-03-01 01:02:03.456789+05:30', null, null, null, null, null, null, null, null, null, null);
      insert into item (id) values (%1$s + 4)
      """;

  /** The columns of {@link #ROWS} as DuckDB writes them. */
  static final String AS_TEXT =
      """
      t, c, d::text, n, f::text, r::text, day::text, ts::text, timezone('UTC', tz)::text, tm::text, hex(b), u::text,
      yes::text, m, i, a, j
      """;

  static final List<String> IN_DUCKDB =
      List.of(
          "a,\"b\"\r\n\\.\n😀\r|x  |999999999999999999999999999999999999.99|1.10|0.30000000000000004|1e-45"
              + "|0044-03-15 (BC)|0044-03-15 (BC) 12:00:00.000001|0044-03-15 (BC) 12:00:00.000001|24:00:00"
              + "|005C41FF|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|true|sad|1 mon -2 days +00:00:00.000003"
              + "|[0:1]={1,NULL}|{\"a\": 1.50}",
          "|   |-0.01|NaN|-0.0|nan|infinity|-infinity|infinity|00:00:00.000001||null|false|null|null|{}|null",
          "N|null|null|0."
              + "0".repeat(49)
              + "1|-inf|null|5874897-12-31|200000-01-01 00:00:00.999999"
              + "|1500-02-28 19:32:03.456789"
              + "|null".repeat(8),
          "null" + "|null".repeat(16));

  @TempDir Path folder;

  @Test
  void valuesArriveExactlyByLoadAndByChange(TestDatabase db) {
    var setup = new Setup(db, folder, TABLE, ROWS.formatted(0), "create table one (only_one text)");
    db.execute(
        "call sys.sp_cdc_disable_table('public', 'item', 'all')",
        "call sys.sp_cdc_enable_table('public', 'item', excluded_column_list => 'secret')",
        "insert into one values (null), (''), (null), (repeat(e'wide\\n', 7000000))",
        "alter database %s set intervalstyle = 'sql_standard'".formatted(db.name()),
        "alter database %s set bytea_output = 'escape'".formatted(db.name()),
        "alter database %s set extra_float_digits = -5".formatted(db.name()));
    setup.postgres.sync();
    setup
        .duck
        .sync(
            new Sync.Options(List.of(), null, "", false, List.of(), false, Typing.ORIGINAL),
            new Sync.Listener() {})
        .once();
    db.execute(ROWS.formatted(10));
    setup.sides.forEach(Setup.Side::sync);

    db.execute("set timezone = 'UTC'");
    var all =
        "select id, t, c, d, n, f, r, day, ts, tz, tm, b, u, yes, m, p, i, a, j from item order by id";
    assertThat(setup.postgres.rows(all)).isEqualTo(db.rows(all));
    for (var half : List.of("id < 10", "id > 10")) {
      assertThat(
              setup.duck.rows(
                  "select %s from public.item where %s order by id".formatted(AS_TEXT, half)))
          .isEqualTo(IN_DUCKDB);
    }
    for (var side : setup.sides) {
      var composites = "select p from public.item order by id";
      assertThat(side.rows(composites)).isEqualTo(db.rows(composites));
      assertThat(side.rows("select length(only_one) from public.one"))
          .containsExactlyInAnyOrder("null", "0", "null", "35000000");
      assertThat(
              side.rows(
                  "select column_name from information_schema.columns where table_name = 'item'"))
          .contains("_synced_at")
          .doesNotContain("secret");
    }
  }
}
