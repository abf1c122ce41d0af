package dev.hindsight.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The checkout's {@code hindsight} command, aimed at one database. */
record Launcher(Path checkout, String url, String javaOptions) {
  /** The launcher may have to build first, and a command may have millions of rows to write. */
  static final Duration LIMIT = Duration.ofMinutes(30);

  Child start(String... arguments) throws IOException {
    return new Child("hindsight " + arguments[0], command(arguments), environment());
  }

  /** The same, with its standard output in a file. */
  Child start(Path output, String... arguments) throws IOException {
    return new Child("hindsight " + arguments[0], command(arguments), environment(), output);
  }

  private List<String> command(String... arguments) {
    return Stream.concat(Stream.of(checkout.resolve("hindsight").toString()), Stream.of(arguments))
        .toList();
  }

  private Map<String, String> environment() {
    var inherited = System.getenv().getOrDefault("HINDSIGHT_JAVA_OPTS", "");
    return Map.of("HINDSIGHT_DB", url, "HINDSIGHT_JAVA_OPTS", inherited + " " + javaOptions);
  }
}
