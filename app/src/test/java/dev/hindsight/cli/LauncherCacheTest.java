package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the launcher does with its cache, given a Java that prints its arguments and fails. */
@Tag("slow")
class LauncherCacheTest {
  private Path home;
  private Path cache;

  @BeforeEach
  void fillTheCache(@TempDir Path home) throws Exception {
    this.home = home;
    var java = Files.createDirectory(home.resolve("bin")).resolve("java");
    permit(Files.writeString(java, "#!/bin/sh\necho \"$@\"\nexit 3\n"), "rwx------");
    launch(home);
    cache = home.resolve(".cache/hindsight/class-archive");
    Files.writeString(cache.resolve("classes.jsa"), "code");
    Files.createFile(cache.resolve("4.bytes"));
  }

  private static void permit(Path file, String permissions) throws IOException {
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(permissions));
  }

  private String launch(Path usersHome) throws Exception {
    var builder = new ProcessBuilder("sh", "src/dist/bin/hindsight", "log");
    builder.environment().keySet().retainAll(List.of("PATH"));
    builder.environment().put("HOME", usersHome.toString());
    builder.environment().put("JAVA_HOME", home.toString());
    var process = builder.start();
    var arguments = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.getErrorStream()).isEmpty();
    assertThat(process.waitFor()).isEqualTo(3);
    return arguments;
  }

  @Test
  void aCacheThatOthersCanWriteIsNotUsed() throws Exception {
    assertThat(launch(home)).contains("SharedArchiveFile");
    for (var permissions : List.of("rwxrwx---", "rwx---rwx")) {
      permit(cache, permissions);
      assertThat(launch(home)).doesNotContain("class-archive");
    }
  }

  /** Discarding an archive empties its directory. */
  @Test
  void aLinkIsNotFollowed() throws Exception {
    Files.createSymbolicLink(cache, Files.move(cache, home.resolve("documents")));
    assertThat(launch(home)).doesNotContain("class-archive");
  }

  @Test
  void aMissingHomeIsNotMade() throws Exception {
    assertThat(launch(home.resolve("missing"))).doesNotContain("class-archive");
    assertThat(home.resolve("missing")).doesNotExist();
  }

  @Test
  void theListOfAKilledCommandGoes() throws Exception {
    var killed = Files.createFile(cache.resolve("log." + Integer.MAX_VALUE));
    var running = Files.createFile(cache.resolve("log." + ProcessHandle.current().pid()));
    launch(home);
    assertThat(killed).doesNotExist();
    assertThat(running).exists();
  }
}
