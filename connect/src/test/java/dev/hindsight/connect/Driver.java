package dev.hindsight.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.TestDatabase;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.common.metrics.PluginMetrics;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceConnectorContext;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTaskContext;
import org.apache.kafka.connect.storage.OffsetStorageReader;

/**
 * Runs the connector and one task record by record, so that a test can stop it after any, which a
 * worker does not allow. {@link WorkerIT} has the worker.
 */
final class Driver
    implements SourceTaskContext, SourceConnectorContext, OffsetStorageReader, AutoCloseable {
  final Map<String, String> settings = new HashMap<>();
  final Map<Map<String, ?>, Map<String, Object>> offsets = new ConcurrentHashMap<>();

  final CompletableFuture<Exception> raised = new CompletableFuture<>();

  /** Stands for a transformation that drops records, whose offsets are then not stored. */
  Predicate<SourceRecord> drops = record -> false;

  private final Deque<SourceRecord> polled = new ArrayDeque<>();
  private HindsightSourceTask task;

  static Driver of(TestDatabase db, String... pairs) {
    var driver = db.closeLater(new Driver());
    driver.settings.putAll(
        Map.of(
            "name", "test",
            "database.url", db.url(),
            "topic.prefix", "shop",
            "poll.interval.ms", "20",
            "upkeep.interval.ms", "200"));
    for (int i = 0; i < pairs.length; i += 2) {
      driver.settings.put(pairs[i], pairs[i + 1]);
    }
    return driver;
  }

  List<Map<String, String>> taskConfigs(int tasks) {
    var connector = new HindsightSourceConnector();
    connector.initialize(this);
    try {
      connector.start(settings);
      return connector.taskConfigs(tasks);
    } finally {
      connector.stop();
    }
  }

  /** The next record of any topic. It starts the task if need be. */
  SourceRecord next() throws InterruptedException {
    if (task == null) {
      var config = taskConfigs(1).get(0);
      task = new HindsightSourceTask();
      task.initialize(this);
      task.start(config);
    }
    while (polled.isEmpty()) {
      var batch = task.poll();
      if (batch != null) {
        polled.addAll(batch);
      }
    }
    return store(polled.remove());
  }

  /** Stores the progress records that come, as a worker would, until the condition holds. */
  void idleUntil(TestDatabase db, String condition) throws InterruptedException {
    while (!"t".equals(db.value("select " + condition))) {
      var batch = task.poll();
      if (batch != null) {
        assertThat(batch).allMatch(Driver::isProgress);
        batch.forEach(this::store);
      }
    }
  }

  private SourceRecord store(SourceRecord record) {
    if (!drops.test(record)) {
      offsets.put(record.sourcePartition(), new HashMap<>(record.sourceOffset()));
    }
    return record;
  }

  /** The next record of a table. */
  SourceRecord event() throws InterruptedException {
    var record = next();
    return isProgress(record) ? event() : record;
  }

  List<String> take(int count) throws InterruptedException {
    var events = new ArrayList<String>();
    while (events.size() < count) {
      events.add(describe(event()));
    }
    return events;
  }

  /** The events before the next progress record, such as the one that ends a snapshot. */
  List<String> untilProgress() throws InterruptedException {
    var events = new ArrayList<String>();
    for (var record = next(); !isProgress(record); record = next()) {
      events.add(describe(record));
    }
    return events;
  }

  private static boolean isProgress(SourceRecord record) {
    return record.topic().equals("__hindsight-progress.shop");
  }

  /** Operation, key, and the images before and after. */
  static String describe(SourceRecord record) {
    var value = (Struct) record.value();
    return value == null
        ? "tombstone " + values(record.key())
        : String.join(
            " ",
            value.getString("op"),
            values(record.key()),
            values(value.get("before")),
            values(value.get("after")));
  }

  private static String values(Object row) {
    return row instanceof Struct struct
        ? struct.schema().fields().stream()
            .map(field -> String.valueOf(struct.get(field)))
            .collect(Collectors.joining("|"))
        : "-";
  }

  /** Stops the task, and loses what has been polled and not taken. */
  @Override
  public void close() {
    if (task != null) {
      task.stop();
    }
    task = null;
    polled.clear();
  }

  @Override
  public <T> Map<String, Object> offset(Map<String, T> partition) {
    return offsets.get(partition);
  }

  @Override
  public <T> Map<Map<String, T>, Map<String, Object>> offsets(
      Collection<Map<String, T>> partitions) {
    var found = new HashMap<Map<String, T>, Map<String, Object>>();
    partitions.forEach(partition -> found.put(partition, offset(partition)));
    return found;
  }

  @Override
  public Map<String, String> configs() {
    return settings;
  }

  @Override
  public OffsetStorageReader offsetStorageReader() {
    return this;
  }

  @Override
  public void requestTaskReconfiguration() {}

  @Override
  public void raiseError(Exception failure) {
    raised.complete(failure);
  }

  @Override
  public PluginMetrics pluginMetrics() {
    throw new UnsupportedOperationException();
  }
}
