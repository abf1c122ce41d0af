package dev.hindsight.benchmarks;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.hindsight.database.Session;
import dev.hindsight.testing.Kafka;
import java.io.IOException;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A read-committed consumer of a connector's orders. It only counts while the clock runs. */
final class OrdersTopic implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration LONGEST_SILENCE = Duration.ofMinutes(2);

  private final Kafka kafka;
  private final String connector;
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final List<TopicPartition> partitions;

  OrdersTopic(Kafka kafka, String connector) {
    this.kafka = kafka;
    this.connector = connector;
    consumer =
        new KafkaConsumer<>(
            Map.of(
                "bootstrap.servers",
                kafka.broker(),
                "isolation.level",
                "read_committed",
                "auto.offset.reset",
                "earliest",
                "max.poll.records",
                10_000,
                "fetch.max.wait.ms",
                50),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer());
    var topic = connector + ".public.orders";
    // Asking creates it.
    var found = consumer.partitionsFor(topic);
    while (found.isEmpty()) {
      found = consumer.partitionsFor(topic);
    }
    partitions = found.stream().map(each -> new TopicPartition(topic, each.partition())).toList();
    consumer.assign(partitions);
  }

  /** Returns once this many more records have come. */
  void await(long records) throws IOException, InterruptedException {
    long lastHeard = System.nanoTime();
    for (long seen = 0; seen < records; ) {
      int count = consumer.poll(POLL).count();
      seen += count;
      if (count > 0) {
        lastHeard = System.nanoTime();
      } else if (System.nanoTime() - lastHeard > LONGEST_SILENCE.toNanos()) {
        throw new BenchmarkException(
            "%s of %s records came: %s"
                .formatted(
                    seen,
                    records,
                    kafka.call("GET", "/connectors/" + connector + "/status", null)));
      }
    }
  }

  /** Reads it all again. Each row must come once as it was and then once as it is in the table. */
  void verify(Session source) throws IOException {
    var revisions = new byte[Math.toIntExact(source.number("select count(*) from orders") + 1)];
    long updates = 0;
    long sum = 0;
    var ends = consumer.endOffsets(partitions);
    consumer.seekToBeginning(partitions);
    while (ends.entrySet().stream()
        .anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
      for (var record : consumer.poll(POLL)) {
        var event = JSON.readTree(record.value());
        var after = event.path("after");
        int id = after.path("id").asInt();
        int revision = revisions[id]++;
        if (!event.path("op").asText().equals(revision == 0 ? "r" : "u")
            || event.at("/before/revision").asInt(0) != revision
            || after.path("revision").asInt() != revision + 1) {
          throw new BenchmarkException("a record is repeated or out of order: " + event);
        }
        if (revision == 1) {
          updates++;
          sum += cents(after) * (1 + id % 7) + after.path("note").asText("").length();
        }
      }
    }
    if (updates != revisions.length - 1
        || sum
            != source.number(
                "select sum(amount * 100 * (1 + id % 7) + coalesce(length(note), 0))::bigint from orders")) {
      throw new BenchmarkException("the topic of " + connector + " differs from the table");
    }
  }

  private static long cents(JsonNode row) throws IOException {
    return new BigInteger(row.path("amount").binaryValue()).longValueExact();
  }

  @Override
  public void close() {
    consumer.close();
  }
}
