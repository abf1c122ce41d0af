package dev.hindsight.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.hindsight.console.Words;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.postgresql.util.PSQLException;

/** The library names no interface, and each interface words its remedies. */
@ExtendWith(Postgres.class)
class RemediesTest {
  private static final Path CORE = Path.of("../core/src/main");

  /** The journal stores each undo as a command line, which these write or read. */
  private static final List<String> JOURNAL =
      List.of(
          "Request.java",
          "Selection.java",
          "ChangeFilter.java",
          "journal.sql",
          "journal_words.sql",
          "forget_copies.sql");

  /** Each line of code that is no comment, after its file's name. */
  private static List<String> lines(Path folder) throws IOException {
    var lines = new ArrayList<String>();
    try (var files = Files.walk(folder)) {
      for (var file : files.filter(Files::isRegularFile).toList()) {
        Files.readAllLines(file).stream()
            .filter(line -> !line.matches("\\s*(/?\\*|//|--( |$)).*"))
            .forEach(line -> lines.add(file.getFileName() + ": " + line));
      }
    }
    return lines;
  }

  private static Stream<String> matches(Path folder, String pattern) throws IOException {
    return Pattern.compile(pattern)
        .matcher(String.join("\n", lines(folder)))
        .results()
        .map(found -> found.group(1));
  }

  @Test
  void theLibraryNamesNoCommandAndNoOption() throws IOException {
    var names = matches(Path.of("src/main/java"), "@Command\\(\\s*.*name = \"([a-z-]+)\"");
    var command = names.collect(joining("|", "hindsight (", ")\\b"));
    assertThat(command).contains("as-of");
    // A string that is nothing but a command is the name of a connection or of a lock.
    var named = Pattern.compile("(?<!\\\\)\"%1$s\"(?=[,;)])|'%1$s'".formatted(command));
    var anyCommand = Pattern.compile(command).asPredicate();
    var anyOption = Pattern.compile("(?<![\\w-])--[a-z]").asPredicate();

    assertThat(lines(CORE))
        .filteredOn(
            line ->
                anyCommand.test(named.matcher(line).replaceAll(""))
                    || (anyOption.test(line) && JOURNAL.stream().noneMatch(line::startsWith)))
        .isEmpty();
  }

  @Test
  void sqlNamesOnlyRemediesThatExist() throws IOException {
    assertThat(matches(CORE.resolve("resources"), "'(remedy:\\w+)").toList())
        .isNotEmpty()
        .isSubsetOf(Stream.of(Remedy.values()).map(Remedy::code).toList());
  }

  @Test
  void anErrorOfSqlReachesEachInterfaceInItsOwnWords(TestDatabase db) {
    Run.ok(db, "install");
    var step = "Call sys.sp_cdc_enable_db() if need be, and enable a table";
    try (var session = Database.of(db.url()).open()) {
      var failure =
          catchThrowableOfType(
              HindsightException.class, () -> session.execute("select sys.fn_cdc_get_max_lsn()"));

      var raised = ((PSQLException) failure.getCause()).getServerErrorMessage();
      assertThat(raised.getHint()).isEqualTo(step + ".");
      assertThat(raised.getDetail()).isEqualTo("SQL Server error 22901.");
      assertThat(raised.getConstraint()).isEqualTo("remedy:enable_table");
      assertThat(failure.remedy()).isEqualTo(Remedy.ENABLE_TABLE);
      assertThat(Words.fix(failure)).isEqualTo(step + " under Settings.");
    }
    Run.of(db.url(), "pause").assertFailed(1, step + ": hindsight enable TABLE");
  }
}
