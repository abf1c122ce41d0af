package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.console.Site;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.Programs;
import dev.hindsight.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Types the examples of docs/http.md into a shell. */
@ExtendWith(Postgres.class)
class HttpManualTest {
  /** A command goes on over the indented lines that follow it. */
  private static final Pattern STEP =
      Pattern.compile("(?m)^\\$ (?<command>.*\n(?: .*\n)*)(?<shown>(?:[^$].*\n)*)");

  @Test
  @Tag("slow")
  void theExamplesPrintWhatThePageShows(TestDatabase db, @TempDir Path folder)
      throws IOException, InterruptedException {
    Programs.find("curl");
    Programs.find("jq");
    var site = new Site(db, Site.ITEM);
    var shell = new ProcessBuilder().directory(folder.toFile());
    shell.environment().put("API", site.url() + "/api/v1");
    shell.environment().put("LOGIN", db.createRole("") + ":" + TestDatabase.ROLE_PASSWORD);
    shell.environment().put("no_proxy", "127.0.0.1");
    var transcript = new Transcript();

    var examples = ManualTest.EXAMPLE.matcher(Files.readString(Path.of("../docs/http.md")));
    while (examples.find()) {
      if (examples.group("given") != null) {
        examples.group("given").lines().forEach(db::execute);
        continue;
      }
      for (var step = STEP.matcher(examples.group("console")); step.find(); ) {
        var command = transcript.withRealValues(step.group("command"));
        Programs.run(shell.command("bash", "-o", "pipefail", "-c", command))
            .lines()
            .forEach(line -> transcript.add(line, true));
        transcript.expect(command, step.group("shown"));
      }
    }

    assertThat(db.rows("select phone from customers order by id")).containsExactly("555-0100", "");
  }
}
