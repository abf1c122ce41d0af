package dev.hindsight.connect;

import dev.hindsight.testing.TestDatabase;
import io.debezium.connector.jdbc.JdbcSinkConnectorTask;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.sink.SinkRecord;

/** Debezium's sink task. A record that it rejects ends it, so it is then started anew. */
final class JdbcSink implements AutoCloseable {
  private final Map<String, String> settings = new HashMap<>();
  private JdbcSinkConnectorTask task;

  /** Each topic goes into the table of its name, which is created if it is missing. */
  JdbcSink(TestDatabase target) {
    var url = URI.create(target.url());
    var login = url.getUserInfo().split(":", 2);
    settings.put("name", "sink");
    settings.put(
        "connection.url",
        "jdbc:postgresql://%s:%s%s".formatted(url.getHost(), url.getPort(), url.getPath()));
    settings.put("connection.username", login[0]);
    settings.put("connection.password", login[1]);
    settings.put(
        "connection.provider", "org.hibernate.hikaricp.internal.HikariCPConnectionProvider");
    settings.put("hibernate.hikari.maximumPoolSize", "2");
    settings.put("insert.mode", "upsert");
    settings.put("primary.key.mode", "record_key");
    settings.put("delete.enabled", "true");
    settings.put("schema.evolution", "basic");
    settings.put("flush.max.retries", "0");
  }

  /** Returns why it rejected the records, or null. */
  Throwable load(List<SinkRecord> records) {
    if (task == null) {
      task = new JdbcSinkConnectorTask();
      task.start(settings);
    }
    task.put(records);
    var failure = task.getLastProcessingException();
    if (failure != null) {
      close();
    }
    return failure;
  }

  @Override
  public void close() {
    if (task != null) {
      task.stop();
    }
    task = null;
  }
}
