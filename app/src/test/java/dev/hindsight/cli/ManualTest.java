package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.capture.Jobs;
import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the manual to what it shows. docs/architecture.md says how its examples are written. */
@ExtendWith(Postgres.class)
class ManualTest {
  static final Pattern EXAMPLE =
      Pattern.compile(
          "(?ms)^<!-- not run: [^\n]+ -->\n```.*?^```$"
              + "|^<!-- given\n(?<given>.*?)^-->$"
              + "|^```console\n(?<console>.*?)^```$"
              + "|^```sql\n(?<sql>.*?)^```$(?:\n\n```text\n(?<shown>.*?)^```$)?");

  private static List<Path> pages() throws IOException {
    try (var docs = Files.list(Path.of("../docs"))) {
      return Stream.concat(Stream.of(Path.of("../README.md")), docs.sorted())
          .filter(page -> page.toString().endsWith(".md"))
          .toList();
    }
  }

  /** Each page that has something to run, or its opening with each of its alternatives. */
  static List<Named<String>> walks() throws IOException {
    var walks = new ArrayList<Named<String>>();
    for (var page : pages()) {
      var parts = Files.readString(page).split("<!-- alternative -->", -1);
      // JavaApiTest compiles and runs the examples of java.md, and HttpManualTest those of http.md.
      if (!page.endsWith("java.md") && !page.endsWith("http.md")) {
        for (int i = Math.min(1, parts.length - 1); i < parts.length; i++) {
          var name = page.getFileName() + (i == 0 ? "" : ", alternative " + i);
          walks.add(Named.of(name, parts[0] + (i == 0 ? "" : parts[i])));
        }
      }
    }
    walks.removeIf(
        walk ->
            EXAMPLE
                .matcher(walk.getPayload())
                .results()
                .allMatch(example -> example.group().startsWith("<!-- not run")));
    return walks;
  }

  @ParameterizedTest
  @MethodSource("walks")
  void theExamplesPrintWhatThePageShows(String page, TestDatabase db, @TempDir Path folder) {
    Run.ok(db, "install");
    db.execute("call sys.sp_cdc_enable_db()");
    var jobs = new Jobs(Database.of(db.url()));
    var running = CompletableFuture.runAsync(jobs::run, task -> new Thread(task).start());
    db.closeLater(running::join);
    db.closeLater(jobs);
    db.await("cdc_internal.is_hosted()");

    var walk = new ManualWalk(db, folder);
    for (var example = EXAMPLE.matcher(page); example.find(); ) {
      if (example.group("given") != null) {
        walk.sql(example.group("given"), null);
      } else if (example.group("console") != null) {
        walk.console(example.group("console"));
      } else if (example.group("sql") != null) {
        walk.sql(example.group("sql"), example.group("shown"));
      }
    }
  }

  @Test
  void eachCommandThatIsMentionedExistsWithItsOptions() throws IOException {
    var mention = Pattern.compile("(?m)(?:^[$ ]*(?:\\./)?|`)hindsight ([a-z-]+)([^`#\n]*)");
    var helps = new HashMap<String, String>();
    for (var page : pages()) {
      for (var found : mention.matcher(Files.readString(page)).results().toList()) {
        var help = helps.computeIfAbsent(found.group(1), name -> Run.of("", name, "--help").out());
        assertThat(help).as("%s: %s", page, found.group()).contains("hindsight " + found.group(1));
        assertThat(options(help))
            .as("%s: %s", page, found.group())
            .containsAll(options(found.group(2)));
      }
    }
    assertThat(helps).containsKeys("undo", "demo", "sync");
  }

  private static List<String> options(String text) {
    return Pattern.compile("--[a-z-]+").matcher(text).results().map(MatchResult::group).toList();
  }

  @Test
  void eachLinkLeadsToAFileAndAHeading() throws IOException {
    var link = Pattern.compile("\\]\\((?!http)([^)#]*)(?:#([^)]+))?\\)");
    var broken = new ArrayList<String>();
    for (var page : pages()) {
      for (var found : link.matcher(Files.readString(page)).results().toList()) {
        var target = found.group(1).isEmpty() ? page : page.resolveSibling(found.group(1));
        if (!Files.exists(target)
            || (found.group(2) != null && !anchors(target).contains(found.group(2)))) {
          broken.add(page + ": " + found.group());
        }
      }
    }
    assertThat(broken).isEmpty();
  }

  @Test
  void theMapOfThePrivateTablesHasThemAll() throws IOException {
    var creation = Pattern.compile("create (?:unlogged )?table cdc_internal\\.(\\w+)");
    var names = new ArrayList<String>();
    try (var files =
        Files.list(Path.of("../core/src/main/resources/dev/hindsight/catalog/migrations"))) {
      for (var file : files.toList()) {
        creation
            .matcher(Files.readString(file))
            .results()
            .forEach(table -> names.add("`" + table.group(1) + "`"));
      }
    }
    assertThat(Files.readString(Path.of("../docs/internals.md"))).contains(names);
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(
            line -> line.toLowerCase(Locale.ROOT).replaceAll("^#+ |[^\\w -]", "").replace(' ', '-'))
        .toList();
  }
}
