package dev.hindsight.oracle;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * What a run can leave out, to narrow a failure: {@code -Doracle.without=ddl,cascade}. {@code
 * -Doracle.families=keyless,totals} chooses the tables.
 */
enum Feature {
  DDL,
  BREAKS,
  DROP_TABLE,
  TABLES,
  WHERE,
  CHANGE_FILTER,
  CHILDREN,
  IGNORE,
  SET,
  SKIP,
  OVERWRITE,
  CASCADE,
  UNDO,
  AS_OF,
  LOG,
  HISTORY,
  FORGET;

  boolean isOn() {
    return !listed("oracle.without", Feature.class).contains(this);
  }

  static List<Family> families() {
    var chosen = listed("oracle.families", Family.class);
    return chosen.isEmpty() ? List.of(Family.values()) : chosen;
  }

  static boolean isNarrowed() {
    return families().size() < Family.values().length
        || !Arrays.stream(values()).allMatch(Feature::isOn);
  }

  private static <T extends Enum<T>> List<T> listed(String property, Class<T> type) {
    return Stream.of(System.getProperty(property, "").split(",", -1))
        .filter(word -> !word.isEmpty())
        .map(word -> Enum.valueOf(type, word.toUpperCase(Locale.ROOT).replace('-', '_')))
        .toList();
  }
}
