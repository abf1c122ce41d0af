package dev.hindsight.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The release that stored history in format 1, taken from this checkout's Git history. */
final class FirstRelease {
  private static final String COMMIT = "fe3bb75";

  private FirstRelease() {}

  /** A built checkout of it, which is kept for the next run. */
  static Path checkout(Path current) throws IOException, InterruptedException {
    var released = current.resolve("benchmarks/target/" + COMMIT);
    if (!Files.exists(released.resolve("app/target/launcher.stamp"))) {
      Files.createDirectories(released);
      var script = "git -C \"$1\" archive $2 | tar x -C \"$3\" && \"$3/hindsight\" --version";
      var command =
          List.of("sh", "-c", script, "sh", current.toString(), COMMIT, released.toString());
      try (var build = new Child("building " + COMMIT, command, Map.of())) {
        build.awaitSuccess(Launcher.LIMIT);
      }
    }
    return released;
  }
}
