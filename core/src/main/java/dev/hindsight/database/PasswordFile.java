package dev.hindsight.database;

import static dev.hindsight.database.Parameters.invalid;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The file that {@code passfile} names. The driver reads only the one for the whole process. */
final class PasswordFile {
  private static final List<String> KEYS = List.of("PGHOST", "PGPORT", "PGDBNAME", "user");
  private static final String FIELD = "((?:\\\\.|[^:\\\\])*+)";
  private static final Pattern LINE = Pattern.compile("(?!#)" + (FIELD + ":").repeat(4) + FIELD);

  private PasswordFile() {}

  /** The password in the first line that fits. Of several hosts, the first counts. */
  static Optional<String> find(Path file, Map<String, String> properties) {
    try {
      for (var text : Files.readAllLines(file)) {
        var line = LINE.matcher(text);
        if (line.lookingAt()
            && IntStream.range(0, KEYS.size())
                .allMatch(
                    i ->
                        fits(line.group(i + 1), properties.getOrDefault(KEYS.get(i), ""), i < 2))) {
          return Optional.of(unescape(line.group(5)));
        }
      }
      return Optional.empty();
    } catch (NoSuchFileException e) {
      return Optional.empty();
    } catch (IOException e) {
      throw invalid(
          "cannot read the passfile %s (%s)".formatted(file, e.getClass().getSimpleName()),
          "Check its name, that this user may read it, and that it is in UTF-8.");
    }
  }

  private static boolean fits(String field, String value, boolean isList) {
    return field.equals("*") || unescape(field).equals(isList ? value.split(",", 2)[0] : value);
  }

  private static String unescape(String field) {
    return field.replaceAll("\\\\(.)", "$1");
  }
}
