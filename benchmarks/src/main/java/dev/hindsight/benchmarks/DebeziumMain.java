package dev.hindsight.benchmarks;

import static java.util.Objects.requireNonNull;

import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.ChangeEventFormat;
import java.io.IOException;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Properties;

/**
 * The child JVM of {@link DebeziumContender}. It takes a port, a slot and a poll interval, and runs
 * until killed.
 */
public final class DebeziumMain {
  private DebeziumMain() {}

  public static void main(String[] arguments) throws IOException, SQLException {
    var port = arguments[0];
    var password = requireNonNull(System.getenv("PGPASSWORD"), "PGPASSWORD");
    var settings = source(port, password, arguments[1]);
    settings.putAll(tuning(arguments[2]));
    settings.putAll(overrides());
    var url =
        "jdbc:postgresql://127.0.0.1:%s/%s?reWriteBatchedInserts=true"
            .formatted(port, Server.SOURCE_DATABASE);
    try (var connection = DriverManager.getConnection(url, "postgres", password);
        var engine =
            DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
                .using(settings)
                .using(DebeziumMain::exit)
                .notifying(new DebeziumWriter(connection))
                .build()) {
      engine.run();
    }
  }

  private static void exit(boolean success, String message, Throwable failure) {
    System.err.println(message);
    System.exit(success ? 0 : 1);
  }

  private static Properties source(String port, String password, String slot) {
    var settings = new Properties();
    settings.setProperty("name", "benchmark");
    settings.setProperty("topic.prefix", "benchmark");
    settings.setProperty("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
    settings.setProperty("database.hostname", "127.0.0.1");
    settings.setProperty("database.port", port);
    settings.setProperty("database.user", "postgres");
    settings.setProperty("database.password", password);
    settings.setProperty("database.dbname", Server.SOURCE_DATABASE);
    settings.setProperty("plugin.name", "pgoutput");
    settings.setProperty("slot.name", slot);
    settings.setProperty("publication.name", "debezium");
    settings.setProperty("publication.autocreate.mode", "disabled");
    settings.setProperty("table.include.list", "public.orders");
    settings.setProperty("snapshot.mode", "no_data");
    // A retry would be timed as slowness instead of being reported.
    settings.setProperty("errors.max.retries", "0");
    return settings;
  }

  /**
   * The record.processing settings keep their defaults: the order has no effect on a batch
   * consumer, and one thread was no faster than the default pool.
   */
  private static Properties tuning(String pollMillis) {
    var settings = new Properties();
    // Spares it the cost of durable offsets, which Hindsight pays.
    settings.setProperty(
        "offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
    // Four times the defaults: fewer commits, and room to keep reading while a batch is written.
    settings.setProperty("max.batch.size", "8192");
    settings.setProperty("max.queue.size", "32768");
    // The default, 500, stalls the reader that long whenever the stream is briefly empty, and
    // delays the last batch.
    settings.setProperty("poll.interval.ms", pollMillis);
    // Work for each event that the writer has no use for.
    settings.setProperty("tombstones.on.delete", "false");
    settings.setProperty("extended.headers.enabled", "false");
    settings.setProperty("statistics.metrics.enabled", "false");
    return settings;
  }

  /** For trying other settings: {@code JAVA_TOOL_OPTIONS=-Ddebezium.max.batch.size=2048}. */
  private static Properties overrides() {
    var prefix = "debezium.";
    var settings = new Properties();
    for (var name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith(prefix)) {
        settings.setProperty(name.substring(prefix.length()), System.getProperty(name));
      }
    }
    return settings;
  }
}
