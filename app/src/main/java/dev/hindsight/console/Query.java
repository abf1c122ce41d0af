package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Filter;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** An address within the console, or a form that was sent to one. */
public record Query(String path, Map<String, List<String>> parameters) {
  public static Query to(String path) {
    return new Query(path, Map.of());
  }

  /** The value without spaces around it, or nothing. */
  public String text(String name) {
    return all(name).stream().findFirst().orElse("").strip();
  }

  public boolean has(String name) {
    return !text(name).isEmpty();
  }

  /** The values exactly as they were sent. */
  public List<String> all(String name) {
    return parameters.getOrDefault(name, List.of());
  }

  /** The values that are not blank. */
  public List<String> given(String name) {
    return all(name).stream().filter(value -> !value.isBlank()).toList();
  }

  public Query with(String name, Object value) {
    return withAll(name, List.of(value.toString()));
  }

  public Query withAll(String name, List<String> values) {
    var changed = new LinkedHashMap<>(parameters);
    changed.put(name, values);
    changed.values().removeIf(List::isEmpty);
    return new Query(path, changed);
  }

  public Query without(String... names) {
    var kept = new LinkedHashMap<>(parameters);
    List.of(names).forEach(kept::remove);
    return new Query(path, kept);
  }

  /** Another path, with these of its parameters. */
  public Query carry(String otherPath, String... names) {
    var kept = new LinkedHashMap<>(parameters);
    kept.keySet().retainAll(List.of(names));
    return new Query(otherPath, kept);
  }

  /** The filters of the parameters col, op and val. One without a column is an unused line. */
  public List<Filter> filters() {
    return filters("");
  }

  /** The same for parameters whose names start with this. */
  public List<Filter> filters(String prefix) {
    var columns = all(prefix + "col");
    if (all(prefix + "op").size() != columns.size()
        || all(prefix + "val").size() != columns.size()) {
      throw invalid("a filter is incomplete", "Give each a column, an operator and a value.");
    }
    var filters = new ArrayList<Filter>();
    for (int i = 0; i < columns.size(); i++) {
      if (!columns.get(i).isEmpty()) {
        filters.add(
            new Filter(
                columns.get(i),
                choice(Filter.Operator.class, all(prefix + "op").get(i)),
                all(prefix + "val").get(i)));
      } else if (!all(prefix + "val").get(i).isBlank()) {
        throw invalid("a filter has a value but no column", "Choose the column.");
      }
    }
    return filters;
  }

  /** A whole number that is not negative, which may have its thousands marked. */
  long number(String name, long otherwise) {
    if (!has(name)) {
      return otherwise;
    }
    if (!text(name).matches("\\d{1,18}|\\d{1,3}([, _]\\d{3}){1,5}")) {
      throw invalid("'%s' is not a whole number".formatted(text(name)), "Give one such as 1000.");
    }
    return Long.parseLong(text(name).replaceAll("\\D", ""));
  }

  static <T extends Enum<T>> T choice(Class<T> kind, String typed) {
    var choices = List.of(kind.getEnumConstants());
    return choices.stream()
        .filter(each -> each.name().equalsIgnoreCase(typed))
        .findFirst()
        .orElseThrow(
            () ->
                invalid(
                    "'%s' is not one of the choices".formatted(typed),
                    "Use one of "
                        + choices.stream().map(Words::name).collect(joining(", "))
                        + "."));
  }

  static HindsightException invalid(String problem, String hint) {
    return new HindsightException(SqlState.INVALID_PARAMETER, problem, hint);
  }

  @Override
  public String toString() {
    return parameters.isEmpty()
        ? path
        : parameters.entrySet().stream()
            .flatMap(
                entry ->
                    entry.getValue().stream()
                        .map(value -> encode(entry.getKey()) + "=" + encode(value)))
            .collect(joining("&", path + "?", ""));
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8);
  }
}
