package dev.hindsight.connect;

import static dev.hindsight.connect.Captured.ITEM;
import static dev.hindsight.connect.Captured.commit;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import io.debezium.data.vector.DoubleVector;
import io.debezium.data.vector.FloatVector;
import io.debezium.data.vector.SparseDoubleVector;
import io.debezium.transforms.ExtractNewRecordState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Postgres.class)
class RecordsTest {
  /** A type, a value of it, and that value as JSON. */
  private static final List<String[]> VALUES =
      """
      boolean ~ true ~ true
      bigint ~ -9223372036854775808 ~ -9223372036854775808
      real ~ 0.1 ~ 0.1
      float8 ~ 0.30000000000000004 ~ 0.30000000000000004
      float8 ~ NaN ~ "NaN"
      numeric(30,2) ~ 1234567890123456789012345678.9 ~ 1234567890123456789012345678.90
      numeric ~ 1.50 ~ {"scale":2,"value":"AJY="}
      money ~ 1234.5 ~ 1234.50
      text ~ \\N\té ~ "\\\\N\\té"
      text ~  ~ ""
      bytea ~ \\x00ff ~ "AP8="
      date ~ 0001-12-31 BC ~ -719163
      date ~ infinity ~ 2147483647
      time ~ 24:00 ~ 86400000000
      time(3) ~ 00:00:01.5 ~ 1500
      timetz ~ 10:00+05:45 ~ "10:00:00+05:45"
      timestamp ~ 1969-12-31 23:59:59.999999 ~ -1
      timestamp(0) ~ 1970-01-01 00:00:01 ~ 1000
      timestamp ~ infinity ~ 9223372036825200000
      timestamptz ~ 12020-01-01 12:00:00.000001+02 ~ "+12020-01-01T10:00:00.000001Z"
      timestamptz ~ 0999-01-01 12:00:00.5+02 ~ "0999-01-01T10:00:00.5Z"
      interval ~ -1 year +3 days -04:05:06.5 ~ "P-1Y0M3DT-4H-5M-6.5S"
      interval day to second(2) ~ 0 ~ "P0Y0M0DT0H0M0S"
      text[] ~ {"a,\\"b",NULL,"NULL",""} ~ ["a,\\"b",null,"NULL",""]
      integer[] ~ {} ~ []
      numeric(4,1)[] ~ {1,2.5} ~ [1.0,2.5]
      bit(1) ~ 1 ~ true
      bit(10) ~ 0100000011 ~ "AwE="
      varbit ~ 100000000 ~ "AAE="
      bit(2)[] ~ {01} ~ ["01"]
      xml ~ <a>é</a> ~ "<a>é</a>"
      inet ~ 10.0.0.1 ~ "10.0.0.1"
      point ~ (1,-2.5) ~ {"x":1.0,"y":-2.5,"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAATA","srid":null}
      hstore ~ "a\\"=>"=>NULL, b=>"\\\\\t" ~ "{\\"b\\":\\"\\\\\\\\\\\\u0009\\",\\"a\\\\\\"=>\\":null}"
      vector ~ glad ~ "glad"
      mood ~ glad ~ "glad"
      whole ~ 7 ~ 7
      tstzrange ~ [2020-01-01 02:00+02,) ~ "[\\"2020-01-01 00:00:00+00\\",)"
      """
          .lines()
          .map(line -> line.split(" ~ ", -1))
          .toList();

  @Test
  void valuesAreExactAndTheSameInSnapshotAndStream(TestDatabase db) throws Exception {
    var insert = "insert into item values (" + join("'%3$s'") + ")";
    Captured.tables(
        db,
        "create type mood as enum ('glad')",
        "create type vector as enum ('glad')",
        "create schema \"Add ons\"; create extension hstore schema \"Add ons\"",
        "create domain hstore as \"Add ons\".hstore",
        "create domain whole as integer",
        "create table item (" + join("c%s %s") + ")",
        insert,
        "alter database " + db.name() + " set intervalstyle = sql_standard",
        "alter database " + db.name() + " set bytea_output = escape");
    var driver = Driver.of(db, "upkeep.interval.ms", "3600000");
    var expected = "{" + join("\"c%1$s\":%4$s") + "}";

    for (var operation : List.of("r", "c", "c")) {
      var event = driver.event();
      assertThat(Driver.describe(event)).startsWith(operation);
      assertThat(afterAsJson(event)).isEqualTo(expected);
      commit(db, insert);
    }
  }

  private static String join(String format) {
    return IntStream.range(0, VALUES.size())
        .mapToObj(i -> format.formatted(i, VALUES.get(i)[0], VALUES.get(i)[1], VALUES.get(i)[2]))
        .collect(Collectors.joining(","));
  }

  private static String afterAsJson(SourceRecord record) {
    try (var converter = new JsonConverter()) {
      converter.configure(Map.of("schemas.enable", "false", "decimal.format", "numeric"), false);
      var after = ((Struct) record.value()).getStruct("after");
      return new String(converter.fromConnectData("", after.schema(), after), UTF_8);
    }
  }

  @Test
  void aValueThatItsTypeCannotHoldStopsTheTaskUntilItIsSentAsText(TestDatabase db)
      throws Exception {
    Captured.tables(
        db,
        "create table item (price numeric(5,2), grid integer[], flags varbit)",
        "insert into item values ('NaN', '{{1},{2}}', '01')");
    var driver = Driver.of(db);
    assertThatThrownBy(driver::event).hasMessageContaining("Add public.item.price to send.as.text");
    driver.close();
    driver.settings.put("send.as.text", " Item.PRICE ");
    assertThatThrownBy(driver::event).hasMessageContaining("public.item.grid");
    driver.close();
    driver.settings.put("send.as.text", "Decimal, int[]");
    assertThatThrownBy(driver::event).hasMessageContaining("public.item.flags");
    driver.close();
    driver.settings.put("send.as.text", "Decimal, int[], VARBIT, hstore");

    assertThat(driver.take(1)).containsExactly("r - - NaN|{{1},{2}}|01");
  }

  /** No server of the tests has pgvector, so Debezium's own classes say what is right. */
  @Test
  void vectorsAreDebeziums() {
    var expected =
        Map.of(
            "vector [1,0.1]", DoubleVector.fromLogical(DoubleVector.schema(), "[1,0.1]"),
            "halfvec [1,0.5]", FloatVector.fromLogical(FloatVector.schema(), "[1,0.5]"),
            "sparsevec {1:0.5,3:2}/5",
                SparseDoubleVector.fromLogical(SparseDoubleVector.schema(), "{1:0.5,3:2}/5"));
    var names = new ArrayList<String>();
    expected.forEach(
        (sample, value) -> {
          var parts = sample.split(" ", 2);
          var type = ValueType.of(parts[0]);
          var schema = type.schema().get().build();
          names.add(schema.name());
          assertThat(type.reader().apply(parts[1], schema)).hasToString(value.toString());
        });
    assertThat(names)
        .containsExactlyInAnyOrder(
            DoubleVector.LOGICAL_NAME, FloatVector.LOGICAL_NAME, SparseDoubleVector.LOGICAL_NAME);
  }

  @Test
  @Tag("slow")
  void aWidenedColumnLosesNoDigit(TestDatabase db) throws Exception {
    Captured.tables(db, "create table item (id integer primary key, n numeric(2,1), at time(0))");
    var driver = Driver.of(db);
    driver.untilProgress();
    commit(db, "insert into item values (1, 1.5, '00:00:01')");
    assertThat(driver.take(1)).containsExactly("c 1 - 1|1.5|1000");

    commit(
        db,
        "alter table item alter n type numeric(9,1), alter at type time",
        "insert into item values (2, 12345.5, '00:00:01.000001')");
    assertThat(driver.take(1)).containsExactly("c 2 - 2|12345.5|1000001");
  }

  @Test
  void eachHalfOfAChangeOfKeyNamesTheOtherKey(TestDatabase db) throws Exception {
    Captured.tables(db, "create table item (id integer not null)");
    var driver = Driver.of(db);
    driver.untilProgress();
    driver.close();
    // A key that comes before the first row is no break, and yet holds for that row.
    commit(
        db,
        "alter table item add name text",
        "alter table item add primary key (id)",
        "insert into item values (1)",
        "update item set id = 2",
        "delete from item");

    var events = new ArrayList<String>();
    while (events.size() < 6) {
      var event = driver.event();
      events.add(Driver.describe(event));
      event
          .headers()
          .forEach(
              header ->
                  events.add(
                      events.remove(events.size() - 1) + " " + header.key() + header.value()));
    }
    assertThat(events)
        .containsExactly(
            "c 1 - 1|null",
            "d 1 1|null - __debezium.newkeyStruct{id=2}",
            "tombstone 1 __debezium.newkeyStruct{id=2}",
            "c 2 - 2|null __debezium.oldkeyStruct{id=1}",
            "d 2 2|null -",
            "tombstone 2");
  }

  @Test
  void debeziumsOwnTransformationUnwrapsTheEnvelope(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM);
    var driver = Driver.of(db);
    var progress = driver.next();
    commit(db, "insert into item values (1, 'a')", "delete from item");
    var xid = db.value("select xid from cdc.transactions order by start_lsn limit 1");

    try (var unwrap = new ExtractNewRecordState<SourceRecord>()) {
      unwrap.configure(
          Map.of("delete.tombstone.handling.mode", "rewrite", "add.fields", "op,table,txId"));
      assertThat(unwrap.apply(progress)).isEqualTo(progress);
      assertThat(unwrap.apply(driver.event()).value().toString())
          .contains("id=1,name=a", "__op=c", "__table=item", "__txId=" + xid, "__deleted=false");
      assertThat(unwrap.apply(driver.event()).value().toString())
          .contains("id=1,name=a", "__op=d", "__deleted=true");
    }
  }

  @Test
  void aForgottenRowIsADeleteOfItsKeyAndATombstone(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM);
    var driver = Driver.of(db);
    driver.untilProgress();
    driver.close();
    commit(db, "insert into item values (1, 'old')", "update item set name = 'new'");
    Captured.forget(db, "id = 1");

    assertThat(driver.take(3)).containsExactly("d 1 1|null -", "tombstone 1", "c 1 - 1|new");
  }

  @Test
  void aPlainReaderGetsOddNamesAndNoUncapturedColumn(TestDatabase db) throws Exception {
    Captured.tables(db);
    var role = db.createRole("");
    db.execute(
        "create table \"Größe'; {?}\" (\"a \"\"b?\" integer primary key, secret text)",
        "insert into \"Größe'; {?}\" values (1, 'hidden')",
        "call sys.sp_cdc_enable_table('public', 'Größe''; {?}', excluded_column_list => 'secret')",
        "grant select (\"a \"\"b?\") on \"Größe'; {?}\" to " + role);
    Captured.startJobs(db);
    var driver = Driver.of(db, "database.url", db.url(role));

    var read = driver.event();
    assertThat(read.topic()).matches("shop\\.public\\.Gr__e______-\\p{XDigit}{8}");
    assertThat(afterAsJson(read)).isEqualTo("{\"a \\\"b?\":1}");
    db.execute("insert into \"Größe'; {?}\" values (2, 'hidden')");
    assertThat(driver.take(1)).containsExactly("c 2 - 2");
    db.await("acknowledged_at is not null from cdc.consumers");
  }
}
