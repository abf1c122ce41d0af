package dev.hindsight.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.hindsight.testing.Kafka;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.io.File;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.assertj.core.api.SoftAssertions;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * This connector and Debezium's send a table of each type through one worker and broker. Debezium's
 * JDBC sink then loads both, into a table like the source and into one that it creates.
 */
@Tag("slow")
@ExtendWith(Postgres.class)
class JdbcSinkIT {
  /** Each is left out if the server has no such type. */
  private static final String SAMPLES =
      """
      boolean ~ true
      smallint ~ -7
      integer ~ 7
      bigint ~ 9223372036854775807
      oid ~ 4000000000
      real ~ 0.5
      float8 ~ 0.30000000000000004
      numeric(12,3) ~ -1234.5
      numeric ~ 1.50
      money ~ 1234.56
      text ~ é
      varchar(5) ~ abc
      char(5) ~ abc
      name ~ abc
      bytea ~ \\x00ff
      uuid ~ a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11
      json ~ {"b": 1,  "a": 2}
      jsonb ~ {"a": [1]}
      xml ~ <a>b</a>
      date ~ 2024-02-29
      time ~ 10:11:12.123456
      time(3) ~ 10:11:12.123
      timetz ~ 10:11:12+02
      timestamp ~ 2024-02-29 10:11:12.123456
      timestamp(3) ~ 2024-02-29 10:11:12.123
      timestamptz ~ 2024-02-29 10:11:12.123456+02
      timestamptz ~ infinity
      interval ~ 1 year 2 months -3 days 04:05:06.789
      bit(1) ~ 1
      bit(3) ~ 011
      bit(12) ~ 100000000110
      varbit ~ 1000000011
      varbit(4) ~ 0010
      inet ~ 10.0.0.1/8
      cidr ~ 10.0.0.0/8
      macaddr ~ 08:00:2b:01:02:03
      macaddr8 ~ 08:00:2b:01:02:03:04:05
      int4range ~ [1,5)
      int8range ~ [1,5)
      numrange ~ [1.5,5]
      daterange ~ [2024-01-01,2024-02-01)
      tsrange ~ [2024-01-01 10:00,2024-02-01 10:00)
      tstzrange ~ [2024-01-01 10:00+00,)
      tsvector ~ cat:1 fat:2
      point ~ (1,-2.5)
      mood ~ glad
      whole ~ 7
      citext ~ MiXed
      ltree ~ a.b.c
      hstore ~ a=>1, "b c"=>"é"
      geometry ~ SRID=4326;LINESTRING(1 2,3 4)
      geography ~ POINT(1 2)
      vector(2) ~ [1,0.5]
      halfvec(2) ~ [1,0.5]
      sparsevec(5) ~ {1:0.5,3:2}/5
      boolean[] ~ {t,f}
      integer[] ~ {1,NULL}
      bigint[] ~ {1,2}
      float8[] ~ {1.5}
      numeric(4,1)[] ~ {1.5}
      text[] ~ {"a,b",c}
      varchar(5)[] ~ {a}
      uuid[] ~ {a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}
      jsonb[] ~ {"[1]"}
      inet[] ~ {10.0.0.1}
      int4range[] ~ {"[1,5)"}
      date[] ~ {2024-02-29}
      timestamptz[] ~ {"2024-02-29 10:11:12+00"}
      mood[] ~ {glad}
      """;

  /** What the sink loads into a table like the source from neither; a point only with PostGIS. */
  private static final List<String> REJECTED =
      List.of("macaddr8", "point", "mood", "mood[]", "numeric(4,1)[]", "date[]", "timestamptz[]");

  /** A snapshot's row, two inserts, and the three records of a change of key. */
  private static final int RECORDS = 6;

  private record Sample(String table, String type, String value) {}

  @Test
  void theSinkLoadsFromUsWhateverItLoadsFromDebezium(TestDatabase db, @TempDir Path folder)
      throws Exception {
    var target = db.sibling("");
    Stream.of(db, target).forEach(JdbcSinkIT::createTypes);
    var samples = new ArrayList<Sample>();
    for (var line : SAMPLES.lines().map(each -> each.split(" ~ ", 2)).toList()) {
      if (db.value("select to_regtype(?) is not null", line[0].replaceFirst("\\(.*\\)", ""))
          .equals("t")) {
        samples.add(new Sample("t" + samples.size(), line[0], line[1]));
      }
    }
    for (var sample : samples) {
      db.execute(
          "create table %s (id integer primary key, v %s); insert into %1$s values (1, '%s')"
              .formatted(sample.table, sample.type, sample.value));
    }
    Captured.tables(db);
    Captured.startJobs(db);

    try (var kafka = startKafka(folder);
        var own = new Routed(kafka, "own", ownSettings(db, samples));
        var peer = new Routed(kafka, "peer", peerSettings(db));
        var sink = new JdbcSink(target)) {
      Stream.of(own, peer).forEach(topic -> topic.awaitCount(samples.size()));
      for (var sample : samples) {
        db.execute(
            "insert into %s select 2, v from %1$s union all select 3, null; update %1$s set id = 4 where id = 2"
                .formatted(sample.table));
      }
      Stream.of(own, peer).forEach(topic -> topic.awaitCount(RECORDS * samples.size()));

      var softly = new SoftAssertions();
      for (var sample : samples) {
        var source = rows(db, sample.table);
        for (boolean exists : List.of(true, false)) {
          var theirs = load(sink, target, peer, sample, exists);
          var ours = load(sink, target, own, sample, exists);
          if (theirs.startsWith("[")) {
            softly.assertThat(ours).as("%s, exists: %s", sample.type, exists).isIn(source, theirs);
          }
          if (exists && !REJECTED.contains(sample.type)) {
            softly.assertThat(ours).as(sample.type).isEqualTo(source);
          }
        }
      }
      softly.assertAll();
      assertThat(own.headers).isEqualTo(peer.headers).hasSize(3 * samples.size());
    }
  }

  private static void createTypes(TestDatabase db) {
    db.execute("create type mood as enum ('glad')", "create domain whole as integer");
    db.rows(
            "select name from pg_available_extensions where name in ('citext', 'ltree', 'hstore', 'postgis', 'vector')")
        .forEach(name -> db.execute("create extension " + name));
  }

  private static Kafka startKafka(Path folder) throws Exception {
    var jars =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .map(Path::of)
            .toList();
    var kafka =
        new Kafka(
            folder,
            Path.of("target"),
            jars,
            List.of("-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
    kafka.install(Path.of("target/hindsight-connect-plugin.zip"));
    kafka.install(
        "debezium",
        jars.stream()
            .filter(
                jar ->
                    jar.getFileName()
                        .toString()
                        .matches("(debezium(?!.*(jdbc|sink))|postgresql)-.*"))
            .toList());
    kafka.start();
    return kafka;
  }

  private static Map<String, String> ownSettings(TestDatabase db, List<Sample> samples) {
    return Map.of(
        "connector.class", "dev.hindsight.connect.HindsightSourceConnector",
        "database.url", db.url(),
        "tables", String.join(",", samples.stream().map(Sample::table).toList()));
  }

  /** Without the columns' types, the sink would load fewer of them. */
  private static Map<String, String> peerSettings(TestDatabase db) {
    var url = URI.create(db.url());
    return Map.of(
        "connector.class", "io.debezium.connector.postgresql.PostgresConnector",
        "database.hostname", url.getHost(),
        "database.port", String.valueOf(url.getPort()),
        "database.user", "postgres",
        "database.password", url.getUserInfo().split(":", 2)[1],
        "database.dbname", db.name(),
        "plugin.name", "pgoutput",
        "publication.autocreate.mode", "filtered",
        "table.include.list", "public\\.t\\d+",
        "column.propagate.source.type", ".*");
  }

  /** The rows that the sink wrote, or why it wrote none. */
  private static String load(
      JdbcSink sink, TestDatabase target, Routed from, Sample sample, boolean exists) {
    var table = from.name + "_" + sample.table + "_" + exists;
    if (exists) {
      target.execute(
          "create table %s (id integer primary key, v %s)".formatted(table, sample.type));
    }
    var failure =
        sink.load(
            from.byTable.get(sample.table).stream()
                .map(
                    each ->
                        each.newRecord(
                            table,
                            0,
                            each.keySchema(),
                            each.key(),
                            each.valueSchema(),
                            each.value(),
                            null))
                .toList());
    return failure == null ? rows(target, table) : "rejected: " + Throwables.getRootCause(failure);
  }

  private static String rows(TestDatabase db, String table) {
    return db.rows("select id, format('%%s', v) from %s order by id".formatted(table)).toString();
  }

  /** A connector whose tables all go into one topic, and what has been read of that. */
  private static final class Routed implements AutoCloseable {
    private final String name;
    private final Map<String, List<SinkRecord>> byTable = new HashMap<>();
    private final Map<String, String> headers = new TreeMap<>();
    private final JsonConverter json = new JsonConverter();
    private final KafkaConsumer<byte[], byte[]> consumer;
    private int count;

    Routed(Kafka kafka, String name, Map<String, String> connector) throws Exception {
      this.name = name;
      var settings = new HashMap<>(connector);
      settings.put("topic.prefix", name);
      settings.put("key.converter", JsonConverter.class.getName());
      settings.put("value.converter", JsonConverter.class.getName());
      settings.put("transforms", "route");
      settings.put("transforms.route.type", "org.apache.kafka.connect.transforms.RegexRouter");
      settings.put("transforms.route.regex", name + "\\.public\\..*");
      settings.put("transforms.route.replacement", name);
      settings.put("topic.creation.default.partitions", "1");
      settings.put("topic.creation.default.replication.factor", "1");
      kafka.call(
          "PUT",
          "/connectors/" + name + "/config",
          new ObjectMapper().writeValueAsString(settings));
      json.configure(Map.of(), false);
      consumer =
          new KafkaConsumer<>(
              Map.of(
                  "bootstrap.servers",
                  kafka.broker(),
                  "isolation.level",
                  "read_committed",
                  "auto.offset.reset",
                  "earliest",
                  "allow.auto.create.topics",
                  false),
              new ByteArrayDeserializer(),
              new ByteArrayDeserializer());
      consumer.assign(List.of(new TopicPartition(name, 0)));
    }

    void awaitCount(int wanted) {
      await(name)
          .atMost(Duration.ofMinutes(2))
          .pollInSameThread()
          .until(this::poll, seen -> seen >= wanted);
    }

    private int poll() {
      for (var record : consumer.poll(Duration.ofMillis(100))) {
        var key = json.toConnectData(name, record.key());
        var value = json.toConnectData(name, record.value());
        var table = key.schema().name().split("\\.", -1)[2];
        var records = byTable.computeIfAbsent(table, first -> new ArrayList<>());
        for (var header : record.headers()) {
          if (header.key().endsWith("key")) {
            headers.put(
                table + " " + records.size() + " " + header.key(),
                new String(header.value(), StandardCharsets.UTF_8));
          }
        }
        records.add(
            new SinkRecord(
                name, 0, key.schema(), key.value(), value.schema(), value.value(), count++));
      }
      return count;
    }

    @Override
    public void close() {
      consumer.close();
      json.close();
    }
  }
}
