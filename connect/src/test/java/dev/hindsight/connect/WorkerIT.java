package dev.hindsight.connect;

import static dev.hindsight.connect.Captured.ITEM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.hindsight.testing.Kafka;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The plugin archive in a distributed worker, in exactly-once mode. */
@ExtendWith(Postgres.class)
class WorkerIT {
  private static final ObjectMapper JSON = new ObjectMapper();

  private static Kafka kafka;
  private static Admin admin;

  @BeforeAll
  static void start(@TempDir Path folder) throws Exception {
    kafka =
        new Kafka(
            folder,
            Path.of("target"),
            Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(Path::of)
                .toList(),
            List.of("-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
    kafka.install(Path.of("target/hindsight-connect-plugin.zip"));
    kafka.start();
    admin = Admin.create(Map.of("bootstrap.servers", kafka.broker()));
  }

  @AfterAll
  static void stop() {
    if (admin != null) {
      admin.close();
    }
    kafka.close();
  }

  /**
   * A row that is too large for the topic fails the task at a known place: in the middle of a Kafka
   * transaction, and of the snapshot or of one source transaction.
   */
  @Test
  void restartedTasksGiveEachChangeOnceAndInOrder(TestDatabase db) throws Exception {
    Captured.tables(
        db,
        "create table item (id integer primary key, version integer, padding text)",
        "insert into item select n, 0, case n when 1050 then repeat('x', 50000) end from generate_series(1, 2000) n");
    Captured.startJobs(db);
    var topic = "once.public.item";
    admin
        .createTopics(
            List.of(
                new NewTopic(topic, 3, (short) 1).configs(Map.of("max.message.bytes", "40000"))))
        .all()
        .get();
    configure("once", db);

    try (var events = new Topic(topic)) {
      assertThat(awaitFailure("once")).contains("RecordTooLargeException");
      events.awaitCount(1000);
      db.execute(
          "update item set version = 1, padding = case id when 1550 then repeat('x', 90000) end");
      allow(topic, 80_000);
      restart("once");
      events.awaitCount(3500);
      assertThat(awaitFailure("once")).contains("RecordTooLargeException");
      allow(topic, 1_000_000);

      var isDone = new AtomicBoolean();
      var writer = db.connect();
      var rounds =
          CompletableFuture.supplyAsync(
              () -> {
                int count = 0;
                for (; !isDone.get() || count == 0; count++) {
                  writer.execute(
                      "update item set version = version + 1 where id <= 20; select pg_sleep(0.01)");
                }
                return count;
              });
      try {
        for (int i = 0; i < 3; i++) {
          restart("once");
          events.awaitCount(events.count + 600);
        }
      } finally {
        isDone.set(true);
      }
      int updates = rounds.get();
      db.execute("update item set id = -id where id = 2000");
      events.awaitCount(4000 + 20 * updates + 3);

      var expected = new TreeMap<Integer, List<String>>();
      for (int id = 1; id <= 2000; id++) {
        var history = new ArrayList<>(List.of("r >0"));
        IntStream.rangeClosed(0, id <= 20 ? updates : 0)
            .forEach(n -> history.add("u " + n + ">" + (n + 1)));
        expected.put(id, history);
      }
      expected.get(2000).addAll(List.of("d 1>", "tombstone"));
      expected.put(-2000, List.of("c >1"));
      assertThat(events.byKey).isEqualTo(expected);
    }
    db.await(
        "last_lsn = sys.fn_cdc_get_max_lsn() from cdc.consumers where consumer = 'kafka-once'");
    call("DELETE", "/connectors/once", null);
  }

  @Test
  void aNewTableGetsATaskAndAForeignOffsetFailsUntilItIsReset(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item values (1)");
    configure("moved", db);
    try (var items = new Topic("moved.public.item");
        var others = new Topic("moved.public.other")) {
      items.awaitCount(1);
      db.execute(
          "create table other (id integer primary key); insert into other values (7); call sys.sp_cdc_enable_table('public', 'other')");
      others.awaitCount(1);
      assertThat(call("GET", "/connectors/moved/tasks", null)).hasSize(2);

      var elsewhere = db.sibling("");
      Captured.tables(elsewhere, ITEM, "insert into item values (2)");
      configure("moved", elsewhere);
      patiently().until(() -> awaitFailure("moved").contains("is from another database"));

      kafka.stopConnector("moved");
      call("DELETE", "/connectors/moved/offsets", null);
      call("PUT", "/connectors/moved/resume", null);
      items.awaitCount(2);
      assertThat(items.byKey).isEqualTo(Map.of(1, List.of("r >"), 2, List.of("r >")));
    }
    call("DELETE", "/connectors/moved", null);
  }

  private static JsonNode call(String method, String path, Object body) throws Exception {
    return JSON.readTree(
        kafka.call(method, path, body == null ? null : JSON.writeValueAsString(body)));
  }

  private static ConditionFactory patiently() {
    return await().atMost(Duration.ofMinutes(2)).pollInSameThread().pollDelay(Duration.ZERO);
  }

  private static void configure(String name, TestDatabase db) throws Exception {
    call(
        "PUT",
        "/connectors/" + name + "/config",
        Map.of(
            "connector.class", "dev.hindsight.connect.HindsightSourceConnector",
            "database.url", db.url(),
            "topic.prefix", name,
            "tasks.max", "2",
            "exactly.once.support", "required",
            "max.batch.size", "100",
            "poll.interval.ms", "20",
            "upkeep.interval.ms", "500"));
  }

  private static void restart(String name) throws Exception {
    call("POST", "/connectors/" + name + "/tasks/0/restart", null);
  }

  private static String awaitFailure(String name) {
    return patiently()
        .ignoreException(IOException.class)
        .until(
            () ->
                call("GET", "/connectors/" + name + "/tasks/0/status", null).path("trace").asText(),
            trace -> !trace.isEmpty());
  }

  private static void allow(String topic, int bytes) throws Exception {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var entry = new ConfigEntry("max.message.bytes", String.valueOf(bytes));
    admin
        .incrementalAlterConfigs(
            Map.of(resource, List.of(new AlterConfigOp(entry, AlterConfigOp.OpType.SET))))
        .all()
        .get();
    patiently()
        .until(
            () ->
                admin
                    .describeConfigs(List.of(resource))
                    .all()
                    .get()
                    .get(resource)
                    .get(entry.name())
                    .value()
                    .equals(entry.value()));
  }

  /** What a read-committed consumer has seen of each key: operations and versions. */
  private static final class Topic implements AutoCloseable {
    private final Map<Integer, List<String>> byKey = new TreeMap<>();
    private final KafkaConsumer<String, String> consumer;
    private int count;

    Topic(String name) {
      var settings = new HashMap<String, Object>();
      settings.put("bootstrap.servers", kafka.broker());
      settings.put("isolation.level", "read_committed");
      settings.put("auto.offset.reset", "earliest");
      settings.put("fetch.max.wait.ms", 50);
      consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
      consumer.assign(IntStream.range(0, 3).mapToObj(n -> new TopicPartition(name, n)).toList());
    }

    void awaitCount(int wanted) {
      patiently().pollInterval(Duration.ofMillis(1)).until(this::poll, seen -> seen >= wanted);
    }

    private int poll() throws IOException {
      for (var record : consumer.poll(Duration.ofMillis(100))) {
        count++;
        byKey
            .computeIfAbsent(JSON.readTree(record.key()).get("id").asInt(), id -> new ArrayList<>())
            .add(record.value() == null ? "tombstone" : describe(JSON.readTree(record.value())));
      }
      return count;
    }

    private static String describe(JsonNode event) {
      return "%s %s>%s"
          .formatted(
              event.get("op").asText(),
              event.at("/before/version").asText(),
              event.at("/after/version").asText());
    }

    @Override
    public void close() {
      consumer.close();
    }
  }
}
