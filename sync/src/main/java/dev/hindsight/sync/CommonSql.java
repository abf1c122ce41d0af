package dev.hindsight.sync;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.function.Function;

/** Spellings that PostgreSQL and DuckDB share. */
final class CommonSql {
  private CommonSql() {}

  static String name(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  static <T> String list(List<T> items, Function<T, String> item) {
    return items.stream().map(item).collect(joining(", "));
  }

  /** In PostgreSQL this is right only for text without a backslash. */
  static String string(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  /** An expression for a time that a database wrote in ISO style. */
  static String time(String iso) {
    return string(iso) + "::timestamptz";
  }
}
