package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Debezium's embedded engine in a JVM of its own, filling a change table like Hindsight's. */
final class DebeziumContender implements Contender {
  private static final ChangeTable CHANGES = new ChangeTable("debezium.orders_ct");

  private final Server server;
  private final int pollMillis;

  private DebeziumContender(Server server, int pollMillis) {
    this.server = server;
    this.pollMillis = pollMillis;
  }

  /** At a poll interval of 10 ms the batches are small, and it drains a backlog no faster. */
  static DebeziumContender forBacklog(Server server) {
    return new DebeziumContender(server, 50);
  }

  static DebeziumContender forLowLatency(Server server) {
    return new DebeziumContender(server, 1);
  }

  @Override
  public void createTarget() throws IOException {
    server.load(Server.SOURCE_DATABASE, "debezium.sql");
  }

  @Override
  public void createSlot() {
    server.createSlot(slotPrefix());
  }

  @Override
  public String slotPrefix() {
    return "debezium";
  }

  @Override
  public Running start() throws IOException {
    return new Child(
        "Debezium",
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            // The throughput collector, which is a little faster here than the default.
            "-XX:+UseParallelGC",
            "-cp",
            System.getProperty("java.class.path"),
            DebeziumMain.class.getName(),
            Integer.toString(server.port()),
            slotPrefix(),
            Integer.toString(pollMillis)),
        Map.of("PGPASSWORD", server.password()));
  }

  @Override
  public String targetDatabase() {
    return Server.SOURCE_DATABASE;
  }

  @Override
  public String target() {
    return CHANGES.view();
  }

  @Override
  public void verify(Session source, Backlog backlog) {
    CHANGES.verify(source, backlog);
  }

  @Override
  public Optional<ChangeTable> changeTable() {
    return Optional.of(CHANGES);
  }
}
