package dev.hindsight.connect;

import static org.apache.kafka.common.config.ConfigDef.NO_DEFAULT_VALUE;
import static org.apache.kafka.common.config.ConfigDef.Range.atLeast;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.feed.NamedConsumer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.CaseInsensitiveValidString;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigException;
import org.jspecify.annotations.Nullable;

/** What the user has configured. */
final class ConnectorSettings {
  static final String URL = "database.url";
  static final String TABLES = "tables";
  static final String INSTANCES = "capture.instances";
  static final String ON_BREAK = "break.handling.mode";
  static final String AS_TEXT = "send.as.text";
  private static final String PASSWORD = "database.password";
  private static final String PREFIX = "topic.prefix";
  private static final String SNAPSHOT = "snapshot.mode";
  private static final String STALL = "snapshot.stall.timeout.ms";
  private static final String CONSUMER = "hindsight.consumer";
  private static final String BATCH = "max.batch.size";
  private static final String POLL = "poll.interval.ms";
  private static final String UPKEEP = "upkeep.interval.ms";

  /** What to do where rows changed without row events. */
  enum OnBreak {
    MEND,
    SNAPSHOT,
    WARN
  }

  static final ConfigDef DEFINITION =
      new ConfigDef()
          .define(
              URL,
              ConfigDef.Type.PASSWORD,
              NO_DEFAULT_VALUE,
              new ConfigDef.NonNullValidator(),
              Importance.HIGH,
              "A postgresql:// or JDBC URL.")
          .define(
              PASSWORD,
              ConfigDef.Type.PASSWORD,
              null,
              Importance.HIGH,
              "The password, if the URL has none.")
          .define(
              PREFIX,
              ConfigDef.Type.STRING,
              NO_DEFAULT_VALUE,
              ConnectorSettings::requirePrefix,
              Importance.HIGH,
              "Topics are named <prefix>.<schema>.<table>.")
          .define(
              TABLES,
              ConfigDef.Type.LIST,
              "",
              Importance.HIGH,
              "Captured tables, written as in SQL. By default all, now and later.")
          .define(
              INSTANCES,
              ConfigDef.Type.LIST,
              "",
              Importance.LOW,
              "Capture instances, for tables that have two.")
          .define(
              SNAPSHOT,
              ConfigDef.Type.STRING,
              "initial",
              CaseInsensitiveValidString.in("initial", "no_data"),
              Importance.MEDIUM,
              "Whether a table starts with its present rows, or with its retained history.")
          .define(
              ON_BREAK,
              ConfigDef.Type.STRING,
              "mend",
              CaseInsensitiveValidString.in("mend", "snapshot", "warn"),
              Importance.MEDIUM,
              "At a break, mend takes a new snapshot if that leaves no stale row and otherwise"
                  + " fails, snapshot always takes one, and warn only logs it.")
          .define(
              AS_TEXT,
              ConfigDef.Type.LIST,
              "",
              ConnectorSettings::requireTypesOrColumns,
              Importance.MEDIUM,
              "Types, and columns as schema.table.column, to send as PostgreSQL's text.")
          .define(
              CONSUMER,
              ConfigDef.Type.STRING,
              "",
              Importance.LOW,
              "The consumer for which cleanup keeps history. By default kafka-<connector name>.")
          .define(
              BATCH,
              ConfigDef.Type.INT,
              8192,
              ConfigDef.Range.between(1, 1_000_000),
              Importance.LOW,
              "How many rows to read at once. In exactly-once mode each batch waits for a commit.")
          .define(
              POLL,
              ConfigDef.Type.LONG,
              1000,
              atLeast(1),
              Importance.LOW,
              "The longest wait between looks. A task wakes as soon as capture stores a batch.")
          .define(
              UPKEEP,
              ConfigDef.Type.LONG,
              10_000,
              atLeast(1),
              Importance.LOW,
              "How often to acknowledge stored offsets and to look for new tables.")
          .define(
              STALL,
              ConfigDef.Type.LONG,
              30_000,
              atLeast(1),
              Importance.LOW,
              "How long a snapshot waits for Kafka before it lets go of its transaction.");

  private final AbstractConfig config;
  private final String connectorName;

  ConnectorSettings(Map<String, String> properties) {
    config = new AbstractConfig(DEFINITION, properties, false);
    connectorName = properties.getOrDefault("name", prefix());
  }

  private static void requirePrefix(String name, @Nullable Object value) {
    if (value == null || !value.toString().matches("[\\w.-]{1,100}")) {
      throw new ConfigException(name, value, "Use 1 to 100 ASCII letters, digits, ., _ or -.");
    }
  }

  private static void requireTypesOrColumns(String name, @Nullable Object value) {
    for (var entry : (List<?>) Objects.requireNonNullElse(value, List.of())) {
      var text = entry.toString();
      if (!text.isEmpty() && !text.contains(".") && !ValueType.isName(plain(text))) {
        throw new ConfigException(
            name, entry, "Give a type such as numeric or integer[], or schema.table.column.");
      }
    }
  }

  private static String plain(String typed) {
    return typed.replace("\"", "").strip().replaceAll("\\s+", " ").toLowerCase(Locale.ROOT);
  }

  Database database() {
    var password = config.getPassword(PASSWORD);
    return Database.resolve(
            config.getPassword(URL).value(),
            password == null ? Map.of() : Map.of("PGPASSWORD", password.value()))
        .worded(ConnectorWording.INSTANCE);
  }

  /**
   * @throws HindsightException if the URL is malformed or the server cannot be reached
   */
  Session connect() {
    return database().open(Map.of("ApplicationName", "hindsight connect"));
  }

  NamedConsumer consumer(Session session) {
    var name = config.getString(CONSUMER);
    return new NamedConsumer(
        session, name == null || name.isEmpty() ? "kafka-" + connectorName : name);
  }

  String prefix() {
    return config.getString(PREFIX);
  }

  List<String> tables() {
    return list(TABLES);
  }

  List<String> instances() {
    return list(INSTANCES);
  }

  private List<String> list(String name) {
    return Objects.requireNonNullElse(config.getList(name), List.<String>of()).stream()
        .filter(entry -> !entry.isEmpty())
        .toList();
  }

  boolean takesSnapshots() {
    return config.getString(SNAPSHOT).equalsIgnoreCase("initial");
  }

  OnBreak onBreak() {
    return OnBreak.valueOf(config.getString(ON_BREAK).toUpperCase(Locale.ROOT));
  }

  /** Whether the user wants PostgreSQL's text for this type or this qualified column. */
  boolean wantsText(String type, String column) {
    return list(AS_TEXT).stream()
        .map(ConnectorSettings::plain)
        .anyMatch(
            entry ->
                entry.contains(".")
                    ? ("." + plain(column)).endsWith("." + entry)
                    : ValueType.nameOf(entry).equals(ValueType.nameOf(type)));
  }

  int batchSize() {
    return config.getInt(BATCH);
  }

  Duration pollInterval() {
    return Duration.ofMillis(config.getLong(POLL));
  }

  Duration upkeepInterval() {
    return Duration.ofMillis(config.getLong(UPKEEP));
  }

  Duration stallTimeout() {
    return Duration.ofMillis(config.getLong(STALL));
  }

  /** The properties for a task that reads these instances, whose names may hold any character. */
  static Map<String, String> forTask(Map<String, String> properties, List<String> instances) {
    var all = new HashMap<>(properties);
    for (int i = 0; i < instances.size(); i++) {
      all.put("task.instance." + i, instances.get(i));
    }
    return all;
  }

  List<String> assignedInstances() {
    return config.originalsWithPrefix("task.instance.").values().stream()
        .map(String::valueOf)
        .sorted()
        .toList();
  }
}
