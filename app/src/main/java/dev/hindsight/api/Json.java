package dev.hindsight.api;

import dev.hindsight.database.HindsightException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.json.JsonMapper;

/** Reads and writes JSON as maps, lists and text. */
final class Json {
  private static final JsonMapper MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxNestingDepth(20)
                          .maxNumberLength(Incoming.LARGEST_BODY)
                          .build())
                  .build())
          .build();

  private Json() {}

  /** An object, from its names and values in turn. */
  static Map<String, @Nullable Object> object(@Nullable Object... pairs) {
    var object = new LinkedHashMap<String, @Nullable Object>();
    for (int i = 0; i < pairs.length; i += 2) {
      object.put(String.valueOf(pairs[i]), pairs[i + 1]);
    }
    return object;
  }

  /** A row, with each value under its column's name. */
  static Map<String, @Nullable Object> row(List<String> names, List<@Nullable String> values) {
    var row = object();
    for (int i = 0; i < names.size(); i++) {
      row.put(names.get(i), values.get(i));
    }
    return row;
  }

  static String write(Object value) {
    return MAPPER.writeValueAsString(value);
  }

  /**
   * A number becomes the text that it was written as, so no digit is lost.
   *
   * @param subject what an error calls the text
   */
  static @Nullable Object read(String subject, byte[] text) {
    try (var parser = MAPPER.createParser(text)) {
      if (parser.nextToken() == null) {
        throw malformed(subject, "it is empty");
      }
      var value = value(parser);
      if (parser.nextToken() != null) {
        throw malformed(subject, "more follows its end");
      }
      return value;
    } catch (JacksonException e) {
      var place = e.getLocation();
      throw malformed(
          subject,
          // What follows these words is about the parser's settings.
          e.getOriginalMessage()
                  .replaceFirst(
                      "(?s)( \\((start marker|for |not recognized)|: enable |, from `).*", "")
              + (place == null || place.getLineNr() < 1
                  ? ""
                  : ", at line %s, column %s".formatted(place.getLineNr(), place.getColumnNr())));
    }
  }

  private static @Nullable Object value(JsonParser parser) {
    if (parser.hasToken(JsonToken.START_OBJECT)) {
      var object = object();
      for (var name = parser.nextName(); name != null; name = parser.nextName()) {
        parser.nextToken();
        object.put(name, value(parser));
      }
      return object;
    }
    if (parser.hasToken(JsonToken.START_ARRAY)) {
      var list = new ArrayList<@Nullable Object>();
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        list.add(value(parser));
      }
      return list;
    }
    if (parser.currentToken().isBoolean()) {
      return parser.getBooleanValue();
    }
    return parser.hasToken(JsonToken.VALUE_NULL) ? null : parser.getString();
  }

  private static HindsightException malformed(String subject, String cause) {
    return new HindsightException(
        "22032",
        "%s is not valid JSON: %s".formatted(subject, cause),
        "Send one JSON value in UTF-8, with double quotes around names and text.");
  }
}
