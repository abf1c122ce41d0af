package dev.hindsight.testing;

import java.io.File;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A broker and a distributed Connect worker in exactly-once mode, each a process. */
public final class Kafka implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final Path folder;
  private final Path logs;
  private final Path plugins;
  private final List<String> java = new ArrayList<>();
  private final Deque<Process> processes = new ArrayDeque<>();
  private final HttpClient http = HttpClient.newHttpClient();
  private final String broker = freeAddress();
  private final String rest = "http://" + freeAddress();

  private interface Condition {
    boolean holds() throws IOException, InterruptedException;
  }

  /**
   * @param logs gets broker.log and worker.log
   * @param jars Kafka's among others. Connectors and drivers are left out, as plugins bring them.
   */
  public Kafka(Path folder, Path logs, List<Path> jars, List<String> javaOptions)
      throws IOException {
    this.folder = folder;
    this.logs = logs;
    plugins = Files.createDirectory(folder.resolve("plugins"));
    java.add(tool("java"));
    java.addAll(javaOptions);
    java.addAll(List.of("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp"));
    java.add(
        jars.stream()
            .filter(
                jar ->
                    jar.getFileName()
                        .toString()
                        .matches("(?!.*(hindsight|postgres|debezium)).*\\.jar"))
            .map(Path::toString)
            .collect(Collectors.joining(File.pathSeparator)));
  }

  /** Unpacks a plugin for the worker's start. */
  public void install(Path archive) throws IOException, InterruptedException {
    Programs.run(
        new ProcessBuilder(tool("jar"), "xf", archive.toAbsolutePath().toString())
            .directory(plugins.toFile()));
  }

  /** Makes a plugin of these jars. */
  public void install(String name, List<Path> jars) throws IOException {
    var plugin = Files.createDirectory(plugins.resolve(name));
    for (var jar : jars) {
      Files.copy(jar, plugin.resolve(jar.getFileName()));
    }
  }

  public void start() throws IOException, InterruptedException {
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
            "--cluster-id=aGluZHNpZ2h0LXRlc3RzLg",
            "--config=" + server));
    run("broker", java("kafka.Kafka", server.toString()));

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
    await("the worker to start", this::isHealthy);
  }

  private boolean isHealthy() throws IOException, InterruptedException {
    try {
      return send("GET", "/health", null).statusCode() == 200;
    } catch (ConnectException e) {
      return false;
    }
  }

  /** Returns once the connector has no tasks. */
  public void stopConnector(String name) throws IOException, InterruptedException {
    call("PUT", "/connectors/" + name + "/stop", null);
    await(
        name + " to stop",
        () ->
            call("GET", "/connectors/" + name + "/status", null)
                .matches(".*STOPPED.*\"tasks\":\\[].*"));
  }

  private void await(String what, Condition condition) throws IOException, InterruptedException {
    long start = System.nanoTime();
    while (!condition.holds()) {
      if (System.nanoTime() - start > PATIENCE.toNanos()
          || !processes.stream().allMatch(Process::isAlive)) {
        throw new IOException(
            "waited in vain for %s; see broker.log and worker.log in %s".formatted(what, logs));
      }
      Thread.sleep(100);
    }
  }

  private static String freeAddress() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return "127.0.0.1:" + socket.getLocalPort();
    }
  }

  private static String tool(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name).toString();
  }

  private ProcessBuilder java(String... arguments) {
    var command = new ArrayList<>(java);
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command).redirectErrorStream(true);
  }

  private void run(String name, ProcessBuilder program) throws IOException {
    var process = program.redirectOutput(logs.resolve(name + ".log").toFile()).start();
    processes.push(process);
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
  }

  public String broker() {
    return broker;
  }

  public ProcessHandle brokerProcess() {
    return processes.getLast().toHandle();
  }

  public ProcessHandle workerProcess() {
    return processes.getFirst().toHandle();
  }

  /** Calls the worker's REST interface, again while a rebalance makes it refuse. */
  public String call(String method, String path, @Nullable String json)
      throws IOException, InterruptedException {
    var response = send(method, path, json);
    while (response.statusCode() == 409) {
      Thread.sleep(100);
      response = send(method, path, json);
    }
    if (response.statusCode() >= 400) {
      throw new IOException(method + " " + path + ": " + response.body());
    }
    return response.body();
  }

  private HttpResponse<String> send(String method, String path, @Nullable String json)
      throws IOException, InterruptedException {
    return http.send(
        HttpRequest.newBuilder(URI.create(rest + path))
            .header("Content-Type", "application/json")
            .method(method, json == null ? BodyPublishers.noBody() : BodyPublishers.ofString(json))
            .build(),
        BodyHandlers.ofString());
  }

  @Override
  public void close() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }
}
