package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A row that a {@link RowSearch} has found, before its changes are read.
 *
 * @param cursor what the next page comes after, if this is the last row of one
 * @param places of its changes, in hex; or null if its key leads to them
 */
record FoundRow(
    String cursor,
    Map<String, String> key,
    String label,
    boolean exists,
    @Nullable String note,
    @Nullable List<String> places) {
  private static final int LONGEST_LABEL = 80;

  /** The key's values by name, or nothing if one is missing, as from before it was the key. */
  static Map<String, String> keyOf(List<Column> key, List<? extends @Nullable String> values) {
    var named = new LinkedHashMap<String, String>();
    for (int i = 0; i < key.size(); i++) {
      var value = values.get(i);
      if (value == null) {
        return Map.of();
      }
      named.put(key.get(i).name(), value);
    }
    return named;
  }

  static String labelOf(List<Column> columns, List<? extends @Nullable String> values) {
    return IntStream.range(0, columns.size())
        .mapToObj(i -> columns.get(i).name() + "=" + Objects.toString(values.get(i), "(null)"))
        .collect(joining(", "));
  }

  static String cut(String label) {
    return label.codePointCount(0, label.length()) <= LONGEST_LABEL
        ? label
        : label.substring(0, label.offsetByCodePoints(0, LONGEST_LABEL - 3)) + "...";
  }
}
