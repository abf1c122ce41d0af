package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The parameters of an address, or the fields of a JSON object. An error names the one at fault.
 *
 * <p>One that is null, blank or an empty list is refused. Most of them narrow a selection, so to
 * take a program's missing value for "left out" would undo more than was meant.
 *
 * @param prefix the way to them from the outermost object, such as {@code where[0].}
 */
record Fields(String prefix, Map<String, @Nullable Object> values) {
  /** Fails unless it is an object. The outermost has no name. */
  static Fields of(String name, @Nullable Object object) {
    if (!(object instanceof Map<?, ?> given)) {
      throw Problem.invalid(
          (name.isEmpty() ? "the body" : '"' + name + '"') + " is not a JSON object",
          "Give names and their values between { and }.");
    }
    var values = new LinkedHashMap<String, @Nullable Object>();
    given.forEach((key, value) -> values.put(String.valueOf(key), value));
    return new Fields(name.isEmpty() ? "" : name + ".", values);
  }

  /** Fails if there is any other. */
  Fields only(String kind, List<String> names) {
    for (var name : values.keySet()) {
      if (!names.contains(name)) {
        throw Problem.invalid(
            "there is no %s \"%s%s\"".formatted(kind, prefix, name),
            names.isEmpty() ? "Leave it out." : "Use only " + String.join(", ", names) + ".");
      }
    }
    return this;
  }

  Fields with(String name, Object value) {
    var all = new LinkedHashMap<String, @Nullable Object>(values);
    all.put(name, value);
    return new Fields(prefix, all);
  }

  Fields without(String name) {
    var kept = new LinkedHashMap<String, @Nullable Object>(values);
    kept.remove(name);
    return new Fields(prefix, kept);
  }

  boolean has(String name) {
    return values.containsKey(name);
  }

  /** A column's value, exactly as it was sent. */
  String value(String name) {
    return scalar(name, required(name));
  }

  /** Without the spaces around it. */
  String text(String name) {
    return word(name, required(name));
  }

  @Nullable String optionalText(String name) {
    return has(name) ? text(name) : null;
  }

  /** None if it is left out. One may stand for a list of one. */
  List<String> texts(String name) {
    return has(name)
        ? items(name, required(name)).stream().map(item -> word(name, item)).toList()
        : List.of();
  }

  long number(String name) {
    return whole(name, text(name));
  }

  List<Long> numbers(String name) {
    return texts(name).stream().map(typed -> whole(name, typed)).toList();
  }

  boolean flag(String name) {
    if (has(name) && !text(name).matches("(?i)true|false")) {
      throw fault(name, "is neither true nor false", "Give one of the two.");
    }
    return has(name) && Boolean.parseBoolean(text(name));
  }

  <T extends Enum<T>> T choice(String name, Class<T> kind) {
    var typed = text(name);
    var choices = Stream.of(kind.getEnumConstants()).map(Fields::spelling).toList();
    int place = choices.indexOf(typed.toLowerCase(Locale.ROOT));
    if (place < 0) {
      throw fault(
          name,
          "cannot be '%s'".formatted(typed),
          "Use one of " + String.join(", ", choices) + ".");
    }
    return kind.getEnumConstants()[place];
  }

  static String spelling(Enum<?> choice) {
    return choice.name().toLowerCase(Locale.ROOT);
  }

  Fields object(String name) {
    var object = of(prefix + name, structure(name));
    if (object.values.isEmpty()) {
      throw empty(name);
    }
    object.values.keySet().forEach(key -> scalar(name, key));
    return object;
  }

  /** None if it is left out. One may stand for a list of one. */
  List<Fields> objects(String name) {
    var objects = new ArrayList<Fields>();
    if (has(name)) {
      for (var item : items(name, structure(name))) {
        objects.add(of("%s%s[%s]".formatted(prefix, name, objects.size()), item));
      }
    }
    return objects;
  }

  /** A parameter holds its JSON as text. Nothing else could be meant, and least of all SQL. */
  private @Nullable Object structure(String name) {
    var value = required(name);
    if (!(value instanceof String text)) {
      return value;
    }
    if (!text.strip().matches("(?s)[\\[{].*")) {
      throw fault(
          name,
          "takes JSON, not text or SQL",
          "A key is like {\"id\": 7}, and filters are like [{\"column\": \"id\", \"op\": \"eq\", \"value\": 7}].");
    }
    return Json.read('"' + prefix + name + '"', text.getBytes(UTF_8));
  }

  private Object required(String name) {
    var value = values.get(name);
    if (value == null) {
      throw has(name) ? empty(name) : fault(name, "is missing", "Add it.");
    }
    return value;
  }

  private List<?> items(String name, @Nullable Object value) {
    if (value == null || List.of().equals(value)) {
      throw empty(name);
    }
    return value instanceof List<?> list ? list : List.of(value);
  }

  private String word(String name, @Nullable Object value) {
    if (value == null || scalar(name, value).isBlank()) {
      throw empty(name);
    }
    return scalar(name, value).strip();
  }

  private String scalar(String name, Object value) {
    if (value instanceof Boolean) {
      return value.toString();
    }
    if (!(value instanceof String text)) {
      throw fault(
          name,
          "takes a single value",
          "Give it once, as text, a number or a boolean. The value of an array or of JSON is its text.");
    }
    if (text.indexOf(0) >= 0 || !UTF_8.newEncoder().canEncode(text)) {
      throw fault(name, "holds a character that PostgreSQL cannot store", "Take it out.");
    }
    return text;
  }

  private long whole(String name, String typed) {
    if (!typed.matches("\\d{1,18}")) {
      throw fault(name, "takes a whole number, not '%s'".formatted(typed), "Give one such as 100.");
    }
    return Long.parseLong(typed);
  }

  private HindsightException empty(String name) {
    return fault(name, "is empty or null", "Give it a value, or leave it out if it is optional.");
  }

  HindsightException fault(String name, String problem, String hint) {
    return Problem.invalid("\"%s%s\" %s".formatted(prefix, name, problem), hint);
  }
}
