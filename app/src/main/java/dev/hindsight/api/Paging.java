package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which page of a list is wanted.
 *
 * @param list tells its cursors from those of other lists
 * @param place where the page starts, or nothing for the first
 */
record Paging(String list, int limit, List<String> place) {
  private static final int USUAL = 50;
  private static final int MOST = 1000;

  /** How many characters a page may hold, unless they are a single item's. */
  private static final int BUDGET = 32_000_000;

  /** Reads the parameters "limit" and "cursor". */
  static Paging of(Fields fields, String list) {
    long limit = fields.has("limit") ? fields.number("limit") : USUAL;
    if (limit < 1 || limit > MOST) {
      throw fields.fault("limit", "is " + limit, "Ask for 1 to %s items.".formatted(MOST));
    }
    if (!fields.has("cursor")) {
      return new Paging(list, (int) limit, List.of());
    }
    var parts = decode(fields.text("cursor"));
    if (parts.size() < 2 || !parts.get(0).equals(list)) {
      throw strangeCursor();
    }
    return new Paging(list, (int) limit, parts.subList(1, parts.size()));
  }

  private static List<String> decode(String cursor) {
    try {
      return List.of(new String(Base64.getUrlDecoder().decode(cursor), UTF_8).split("\0", -1));
    } catch (IllegalArgumentException e) {
      return List.of();
    }
  }

  /** No text from the server holds a zero byte, so that can part them. */
  static String cursor(String list, List<String> place) {
    var text = list + "\0" + String.join("\0", place);
    return Base64.getUrlEncoder().withoutPadding().encodeToString(text.getBytes(UTF_8));
  }

  static HindsightException strangeCursor() {
    return Problem.invalid(
        "\"cursor\" is not one of this list",
        "Send the \"next\" of the page before, with the same other parameters.");
  }

  boolean isFirst() {
    return place.isEmpty();
  }

  /** A part of the place, which has to look like this. */
  String part(int index, String pattern) {
    if (index >= place.size() || !place.get(index).matches(pattern)) {
      throw strangeCursor();
    }
    return place.get(index);
  }

  /**
   * The page.
   *
   * @param next where the one after it starts, or nothing if it is the last
   */
  Map<String, @Nullable Object> answer(List<?> items, List<String> next) {
    return Json.object("items", items, "next", next.isEmpty() ? null : cursor(list, next));
  }

  /** The page, from up to one item more than its limit. */
  <T> Map<String, @Nullable Object> answer(
      List<T> found, Function<T, Object> item, Function<T, String> placeAfter) {
    var items = new ArrayList<>();
    found.stream().limit(limit).forEach(each -> items.add(item.apply(each)));
    return answer(
        items, found.size() > limit ? List.of(placeAfter.apply(found.get(limit - 1))) : List.of());
  }

  /**
   * Reads a page in which no value is cut short. Long values make it shorter instead, since this
   * process also has to go on capturing.
   *
   * @param cells how many values an item can hold
   * @param reader is given the number of items, and how many characters of a value are wanted
   */
  static <T> T whole(
      int limit,
      int cells,
      BiFunction<Integer, Integer, T> reader,
      Function<T, Stream<? extends @Nullable String>> values) {
    for (int size = limit; size > 1; size = Math.max(1, size / 8)) {
      int longest = Math.max(1, BUDGET / size / Math.max(1, cells));
      var page = reader.apply(size, longest);
      if (values.apply(page).allMatch(value -> value == null || value.length() < longest)) {
        return page;
      }
    }
    return reader.apply(1, Integer.MAX_VALUE);
  }
}
