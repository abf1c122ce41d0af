package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConsoleCommandTest {
  @Test
  void optionsThatCannotWorkAreRefusedBeforeConnecting() {
    Run.of("", "run", "--console", "http://localhost:8080").assertFailed(2, "PORT or HOST:PORT");
    Run.of("", "run", "--metrics", "70000").assertFailed(2, "PORT or HOST:PORT");
    Run.of("", "run", "--once", "--console", "0").assertFailed(2, "--once");
    Run.of("", "run", "--console-url", "https://console.example")
        .assertFailed(2, "needs --console");
    Run.of("", "run", "--console", "0", "--console-url", "https://console.example/path")
        .assertFailed(2, "no path");
  }

  @Test
  void theDemoServesItsShopUntilItIsStopped(@TempDir Path folder) throws Exception {
    var log = folder.resolve("log");
    var demo = Run.spawn("", log, List.of("-XX:TieredStopAtLevel=1"), "demo", "--console");
    try {
      while (demo.isAlive() && !Files.readString(log).contains("Ctrl-C")) {
        Thread.sleep(100);
      }
      var said = Files.readString(log);
      assertThat(said).containsPattern("Password +\\w{20}");
      var metrics = URI.create(said.replaceFirst("(?s).*Console +(\\S+).*", "$1/metrics"));
      try (var answer = metrics.toURL().openStream()) {
        assertThat(new String(answer.readAllBytes(), UTF_8))
            .contains(
                "table=\"public.products\"", "table=\"public.coupons\"", "consumer=\"warehouse\"");
      }
    } finally {
      demo.destroy();
      demo.waitFor();
    }
    assertThat(Files.readString(log)).doesNotContain("Exception", "WARN", "ERROR");
  }
}
