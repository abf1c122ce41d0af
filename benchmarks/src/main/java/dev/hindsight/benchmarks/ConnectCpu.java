package dev.hindsight.benchmarks;

import dev.hindsight.testing.Kafka;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** Says where the CPU went from its creation on, by Linux's counts for each process and thread. */
final class ConnectCpu {
  /** The worker's first three are told apart by their threads' names, which Linux cuts short. */
  enum Part {
    CONNECTOR("(hindsight|debezium|pool)-.*"),
    CONVERTER("task-thread-.*"),
    PRODUCER("kafka-producer-.*"),
    JVM(""),
    BROKER(""),
    SERVER(""),
    CAPTURE(""),
    CONSUMER("");

    private final String threads;

    Part(String threads) {
      this.threads = threads;
    }
  }

  private static final double TICKS_A_SECOND = 100;

  private final Kafka kafka;
  private final long postmaster;
  private final Map<Path, Double> threadsBefore = new HashMap<>();
  private final Map<Part, Double> before;

  /** The calling thread is to be the consumer, and any other in this process is capture's. */
  ConnectCpu(Kafka kafka, long postmaster) throws IOException {
    this.kafka = kafka;
    this.postmaster = postmaster;
    for (var thread : workersThreads()) {
      threadsBefore.put(thread, Usage.of(thread).own());
    }
    before = totals();
  }

  /**
   * In seconds. A thread that has ended counts for the JVM, with the compiler and the collector.
   */
  Map<Part, Double> spent() throws IOException {
    var spent = totals();
    spent.replaceAll((part, total) -> total - before.getOrDefault(part, 0.0));
    for (var thread : workersThreads()) {
      var usage = Usage.of(thread);
      double seconds = Math.max(0, usage.own() - threadsBefore.getOrDefault(thread, 0.0));
      for (var part : Part.values()) {
        if (usage.name().matches(part.threads)) {
          spent.merge(part, seconds, Double::sum);
          spent.merge(Part.JVM, -seconds, Double::sum);
        }
      }
    }
    return spent;
  }

  private Iterable<Path> workersThreads() throws IOException {
    try (var threads = Files.list(folder(kafka.workerProcess().pid()).resolve("task"))) {
      return threads.toList();
    }
  }

  private Map<Part, Double> totals() {
    double consumer = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
    var server = ProcessHandle.of(postmaster).orElseThrow();
    var totals = new EnumMap<Part, Double>(Part.class);
    totals.put(Part.JVM, seconds(kafka.workerProcess()));
    totals.put(Part.BROKER, seconds(kafka.brokerProcess()));
    totals.put(
        Part.SERVER,
        Stream.concat(Stream.of(server), server.children()).mapToDouble(ConnectCpu::seconds).sum()
            + Usage.of(folder(postmaster)).ofEndedChildren());
    totals.put(Part.CAPTURE, seconds(ProcessHandle.current()) - consumer);
    totals.put(Part.CONSUMER, consumer);
    return totals;
  }

  private static double seconds(ProcessHandle process) {
    return process.info().totalCpuDuration().orElse(Duration.ZERO).toNanos() / 1e9;
  }

  private static Path folder(long pid) {
    return Path.of("/proc", String.valueOf(pid));
  }

  private record Usage(String name, double own, double ofEndedChildren) {
    static Usage of(Path folder) {
      try {
        var line = Files.readString(folder.resolve("stat"));
        int end = line.lastIndexOf(')');
        var fields = line.substring(end + 2).split(" ", -1);
        return new Usage(
            line.substring(line.indexOf('(') + 1, end), sum(fields, 11), sum(fields, 13));
      } catch (IOException e) {
        return new Usage("ended", 0, 0);
      }
    }

    /** Time in the program and time in the kernel stand side by side. */
    private static double sum(String[] fields, int first) {
      return (Long.parseLong(fields[first]) + Long.parseLong(fields[first + 1])) / TICKS_A_SECOND;
    }
  }
}
