package dev.hindsight.undo.select;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.schema.CapturedTable;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads the names of tables and columns as people type them. */
record TypedNames(Session session, List<CapturedTable> all) {
  /** A table, by its qualified name, and one of its columns or with null all. */
  record Part(String table, @Nullable String column) {}

  /**
   * Reads {@code [[SCHEMA.]TABLE.]COLUMN} and, where tables are allowed, {@code [SCHEMA.]TABLE}.
   */
  Set<Part> resolve(String purpose, String typed, boolean allowsTables) {
    var words = words(typed);
    for (boolean isExact : List.of(true, false)) {
      var tables = new HashSet<Part>();
      var columns = new HashSet<Part>();
      for (var table : all) {
        if (allowsTables && ends(words, isExact, table.schema(), table.table())) {
          tables.add(new Part(table.name(), null));
        }
        table.columns().stream()
            .filter(column -> ends(words, isExact, table.schema(), table.table(), column))
            .forEach(column -> columns.add(new Part(table.name(), column)));
      }
      if (tables.size() > 1
          || (!tables.isEmpty() && !columns.isEmpty())
          || columns.stream().map(Part::table).distinct().count() < columns.size()) {
        throw new HindsightException(
            SqlState.INVALID_PARAMETER,
            "cannot %s %s: it could mean more than one table or column".formatted(purpose, typed),
            "Write SCHEMA.TABLE or TABLE.COLUMN, with double quotes as in SQL.");
      }
      if (!tables.isEmpty() || !columns.isEmpty()) {
        return tables.isEmpty() ? columns : tables;
      }
    }
    // Triggers can reach a table that is not captured.
    var uncaptured =
        allowsTables && !words.isEmpty() && words.size() <= 2
            ? session.text(
                """
                select (pg_identify_object('pg_class'::regclass, found, 0)).identity
                from cdc_internal.parse_table(?, current_schemas(false)), cdc_internal.find_table(source_schema, source_name) found
                """,
                String.join(".", words))
            : Optional.<String>empty();
    if (uncaptured.isPresent()) {
      return Set.of(new Part(uncaptured.get(), null));
    }
    throw new HindsightException(
        SqlState.INVALID_PARAMETER,
        "cannot %s %s: it names no %scolumn of a captured table"
            .formatted(purpose, typed, allowsTables ? "table or " : ""),
        "Write it as in SQL: COLUMN or TABLE.COLUMN.");
  }

  /** Whether it can stand for the last of the names, which go from the schema's down. */
  static boolean fits(String typed, String... names) {
    return ends(words(typed), false, names);
  }

  private static List<String> words(String typed) {
    return Pattern.compile("\\s*(\"(?:[^\"]|\"\")+\"|[^.\"]+)\\s*(?:\\.|$)")
        .matcher(typed)
        .results()
        .map(word -> word.group(1).strip())
        .toList();
  }

  /** Whether the words are the last of the names: as SQL reads them, or else in any letter case. */
  private static boolean ends(List<String> words, boolean isExact, String... names) {
    int offset = names.length - words.size();
    return !words.isEmpty()
        && offset >= 0
        && IntStream.range(0, words.size())
            .allMatch(
                i -> {
                  var word = words.get(i);
                  var name =
                      word.startsWith("\"")
                          ? word.substring(1, word.length() - 1).replace("\"\"", "\"")
                          : word.toLowerCase(Locale.ROOT);
                  return isExact
                      ? name.equals(names[offset + i])
                      : name.equalsIgnoreCase(names[offset + i]);
                });
  }
}
