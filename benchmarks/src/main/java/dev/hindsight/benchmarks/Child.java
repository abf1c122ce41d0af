package dev.hindsight.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A child process whose output is shown only if it fails. */
final class Child implements Contender.Running {
  private static final int QUOTED_CHARACTERS = 6_000;

  private final String name;
  private final Path log;
  private final Process process;

  Child(String name, List<String> command, Map<String, String> environment) throws IOException {
    this(name, command, environment, null);
  }

  /** Its standard output goes to that file, if there is one. */
  Child(String name, List<String> command, Map<String, String> environment, @Nullable Path output)
      throws IOException {
    this.name = name;
    log = Files.createTempFile("child", ".log");
    var builder = new ProcessBuilder(command);
    if (output == null) {
      builder.redirectErrorStream(true).redirectOutput(log.toFile());
    } else {
      builder.redirectError(log.toFile()).redirectOutput(output.toFile());
    }
    builder.environment().putAll(environment);
    try {
      process = builder.start();
    } catch (IOException e) {
      Files.delete(log);
      throw e;
    }
  }

  /** Gives its peak resident memory, as last seen before it exited. */
  OptionalLong awaitSuccess(Duration limit) throws IOException, InterruptedException {
    long start = System.nanoTime();
    var peak = OptionalLong.empty();
    while (!process.waitFor(20, MILLISECONDS)) {
      if (System.nanoTime() - start > limit.toNanos()) {
        throw failure("did not finish in " + limit.toSeconds() + " s");
      }
      var seen = peakResidentBytes();
      peak = seen.isPresent() ? seen : peak;
    }
    if (process.exitValue() != 0) {
      throw failure("exited with status " + process.exitValue());
    }
    return peak;
  }

  @Override
  public void requireAlive() throws IOException {
    if (!process.isAlive()) {
      throw failure("exited with status " + process.exitValue());
    }
  }

  @Override
  public BenchmarkException failure(String problem) throws IOException {
    var output = new String(Files.readAllBytes(log), UTF_8).strip();
    var end = output.substring(Math.max(0, output.length() - QUOTED_CHARACTERS));
    return new BenchmarkException(
        name + " " + problem + (end.isEmpty() ? "" : ". Its output ends:\n" + end));
  }

  @Override
  public OptionalLong peakResidentBytes() {
    var status = Path.of("/proc", Long.toString(process.pid()), "status");
    try {
      return Files.readAllLines(status).stream()
          .filter(line -> line.startsWith("VmHWM:"))
          .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
          .findFirst();
    } catch (IOException e) {
      // It has just exited, or this is not Linux.
      return OptionalLong.empty();
    }
  }

  /** Sends SIGTERM, and SIGKILL if that is ignored. A launcher's own children go with it. */
  @Override
  public void close() throws IOException {
    var descendants = process.descendants().toList();
    process.destroy();
    process.onExit().completeOnTimeout(process, 30, SECONDS).join();
    descendants.forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly().onExit().join();
    Files.delete(log);
  }
}
