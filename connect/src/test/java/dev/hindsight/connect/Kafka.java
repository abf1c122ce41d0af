package dev.hindsight.connect;

import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.hindsight.testing.Programs;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.awaitility.core.ConditionFactory;

/** A broker and a distributed worker, each a process, with the packaged plugin installed. */
final class Kafka implements AutoCloseable {
  static final ObjectMapper JSON = new ObjectMapper();

  /** The worker has to get the connector and its driver from the archive. */
  private static final String CLASS_PATH =
      Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
          .filter(entry -> entry.endsWith(".jar"))
          .filter(entry -> !new File(entry).getName().matches(".*(hindsight|postgres|debezium).*"))
          .collect(Collectors.joining(File.pathSeparator));

  private final Path logs = Path.of("target");
  private final Deque<Process> processes = new ArrayDeque<>();
  private final HttpClient http = HttpClient.newHttpClient();
  private final String broker = freeAddress();
  private final String rest = "http://" + freeAddress();

  Kafka() throws IOException {}

  void start(Path folder) throws IOException, InterruptedException {
    var server =
        Files.writeString(
            folder.resolve("broker.properties"),
            """
            process.roles=broker,controller
            node.id=1
            listeners=PLAINTEXT://%s,CONTROLLER://%s
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@%2$s
            log.dirs=%s
            num.partitions=3
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1
            group.initial.rebalance.delay.ms=0
            log.cleaner.dedupe.buffer.size=2097152
            broker.session.timeout.ms=60000
            """
                .formatted(broker, freeAddress(), folder.resolve("data")));
    Programs.run(
        java(
            "kafka.tools.StorageTool",
            "format",
            "--cluster-id=" + Uuid.randomUuid(),
            "--config=" + server));
    run("broker", java("kafka.Kafka", server.toString()));

    var plugins = Files.createDirectory(folder.resolve("plugins"));
    var archive = Path.of("target/hindsight-connect-plugin.zip").toAbsolutePath();
    Programs.run(
        new ProcessBuilder(tool("jar"), "xf", archive.toString()).directory(plugins.toFile()));
    var worker =
        Files.writeString(
            folder.resolve("worker.properties"),
            """
            bootstrap.servers=%s
            listeners=%s
            plugin.path=%s
            plugin.discovery=service_load
            group.id=workers
            exactly.once.source.support=enabled
            key.converter=org.apache.kafka.connect.json.JsonConverter
            value.converter=org.apache.kafka.connect.json.JsonConverter
            key.converter.schemas.enable=false
            value.converter.schemas.enable=false
            config.storage.topic=configs
            config.storage.replication.factor=1
            offset.storage.topic=offsets
            offset.storage.replication.factor=1
            offset.storage.partitions=1
            status.storage.topic=statuses
            status.storage.replication.factor=1
            status.storage.partitions=1
            session.timeout.ms=50000
            """
                .formatted(broker, rest, plugins));
    run("worker", java("org.apache.kafka.connect.cli.ConnectDistributed", worker.toString()));
    patiently()
        .failFast(
            "see target/broker.log and worker.log",
            () -> !processes.stream().allMatch(Process::isAlive))
        .ignoreExceptions()
        .until(() -> call("GET", "/health", null).path("status").asText().equals("healthy"));
  }

  static ConditionFactory patiently() {
    return await().atMost(Duration.ofMinutes(2)).pollInSameThread().pollDelay(Duration.ZERO);
  }

  private static String freeAddress() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return "127.0.0.1:" + socket.getLocalPort();
    }
  }

  private static String tool(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name).toString();
  }

  private static ProcessBuilder java(String... arguments) {
    var command =
        new ArrayList<>(
            List.of(tool("java"), "-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
    command.addAll(List.of("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", CLASS_PATH));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command).redirectErrorStream(true);
  }

  private void run(String name, ProcessBuilder program) throws IOException {
    var process = program.redirectOutput(logs.resolve(name + ".log").toFile()).start();
    processes.push(process);
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
  }

  String broker() {
    return broker;
  }

  /** Calls the worker's REST interface, again while a rebalance makes it refuse. */
  JsonNode call(String method, String path, Object body) throws IOException, InterruptedException {
    var request =
        HttpRequest.newBuilder(URI.create(rest + path))
            .header("Content-Type", "application/json")
            .method(
                method,
                body == null
                    ? BodyPublishers.noBody()
                    : BodyPublishers.ofString(JSON.writeValueAsString(body)))
            .build();
    var response = http.send(request, BodyHandlers.ofString());
    while (response.statusCode() == 409) {
      Thread.sleep(100);
      response = http.send(request, BodyHandlers.ofString());
    }
    if (response.statusCode() >= 400) {
      throw new IOException(method + " " + path + ": " + response.body());
    }
    return JSON.readTree(response.body());
  }

  @Override
  public void close() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }
}
