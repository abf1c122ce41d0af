package dev.hindsight.history;

import dev.hindsight.database.Session;
import java.util.Locale;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/** Looks for a text in any letter case. */
final class Caseless {
  /** Under the locale C, the server's lower() changes only A to Z. */
  private static final String KNOWS_ONLY_ASCII =
      """
      select case when pg_catalog.getdatabaseencoding() = 'UTF8'
                  then pg_catalog.lower(pg_catalog.chr(201)) = pg_catalog.chr(201) else false end
      """;

  private Caseless() {}

  /** The SQL for where the text starts in an expression's text, from 1, or else for 0. */
  static String position(Session session, String expression, String text) {
    var folding = folding(session, text);
    return "pg_catalog.strpos(%s, %s)"
        .formatted(
            folding.apply("%s::text collate \"default\"".formatted(expression)),
            folding.apply(session.literal(text)));
  }

  /**
   * Only the letters of the text matter, so where the server does not know them they are listed.
   */
  private static UnaryOperator<String> folding(Session session, String text) {
    var small = new TreeMap<Integer, Integer>();
    (text + text.toUpperCase(Locale.ROOT) + text.toLowerCase(Locale.ROOT))
        .codePoints()
        .filter(letter -> letter > 127)
        .forEach(letter -> small.put(letter, Character.toLowerCase(Character.toUpperCase(letter))));
    small.entrySet().removeIf(each -> each.getKey().equals(each.getValue()));
    if (small.isEmpty() || !session.test(KNOWS_ONLY_ASCII)) {
      return expression -> "pg_catalog.lower(%s)".formatted(expression);
    }
    var from = new StringBuilder();
    var to = new StringBuilder();
    small.keySet().forEach(from::appendCodePoint);
    small.values().forEach(to::appendCodePoint);
    return expression ->
        "pg_catalog.translate(pg_catalog.lower(%s), %s, %s)"
            .formatted(
                expression, session.literal(from.toString()), session.literal(to.toString()));
  }
}
