package dev.hindsight.connect;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** Reads PostgreSQL's text for values that hold others: arrays, bit strings, hstore and vectors. */
final class Containers {
  /** The length that Debezium states for a bit string without a limit. */
  static final int UNLIMITED = Integer.MAX_VALUE;

  private Containers() {}

  static List<@Nullable Object> array(String text, Function<String, Object> reader) {
    if (text.startsWith("{{") || text.startsWith("[")) {
      throw new IllegalArgumentException("a Connect array has one dimension and no bounds");
    }
    var elements = new ArrayList<@Nullable Object>();
    for (int i = 1; i < text.length() - 1; i++) {
      var element = new StringBuilder();
      boolean isQuoted = text.charAt(i) == '"';
      var ends = isQuoted ? "\"" : ",}";
      for (i += isQuoted ? 1 : 0; ends.indexOf(text.charAt(i)) < 0; i++) {
        element.append(text.charAt(text.charAt(i) == '\\' ? ++i : i));
      }
      i += isQuoted ? 1 : 0;
      boolean isNull = !isQuoted && "NULL".contentEquals(element);
      elements.add(isNull ? null : reader.apply(element.toString()));
    }
    return elements;
  }

  /**
   * The bits as a number, lowest byte first. Readers pad it to the column's length, or without one
   * start at its highest bit, so a value that would come out otherwise is refused.
   */
  static byte[] bits(String text, int length) {
    if (length == UNLIMITED ? !text.startsWith("1") : text.length() != length) {
      throw new IllegalArgumentException("its length would be lost");
    }
    var bits = new BitSet();
    for (int i = 0; i < text.length(); i++) {
      bits.set(i, text.charAt(text.length() - 1 - i) == '1');
    }
    return Arrays.copyOf(bits.toByteArray(), (text.length() + 7) / 8);
  }

  /** Turns {@code "a"=>"1", "b"=>NULL} into a JSON object. The two escape quotes alike. */
  static String hstoreAsJson(String text) {
    var json = new StringBuilder("{");
    boolean isQuoted = false;
    for (int i = 0; i < text.length(); i++) {
      char next = text.charAt(i);
      if (next == '"') {
        isQuoted = !isQuoted;
        json.append(next);
      } else if (!isQuoted) {
        json.append(
            switch (next) {
              case '=' -> ":";
              case ',' -> ",";
              case 'N' -> "null";
              case '>', ' ', 'U', 'L' -> "";
              default -> throw new IllegalArgumentException("not an hstore");
            });
      } else if (next == '\\') {
        json.append(next).append(text.charAt(++i));
      } else {
        json.append(next < ' ' ? "\\u%04x".formatted((int) next) : String.valueOf(next));
      }
    }
    return json.append('}').toString();
  }

  /** Takes pgvector's "[1,2]". */
  static List<Object> vector(String text, Function<String, Object> reader) {
    return Arrays.stream(text.substring(1, text.length() - 1).split(",", -1)).map(reader).toList();
  }

  static SchemaBuilder sparseSchema() {
    return SchemaBuilder.struct()
        .field("dimensions", Schema.INT16_SCHEMA)
        .field("vector", SchemaBuilder.map(Schema.INT16_SCHEMA, Schema.FLOAT64_SCHEMA).build());
  }

  /** Takes pgvector's "{1:0.5,3:2}/5". */
  static Struct sparseVector(String text, Schema schema) {
    int end = text.indexOf("}/");
    var elements = new LinkedHashMap<Short, Double>();
    for (var element : end == 1 ? new String[0] : text.substring(1, end).split(",", -1)) {
      var parts = element.split(":", 2);
      elements.put(Short.valueOf(parts[0]), Double.valueOf(parts[1]));
    }
    return new Struct(schema)
        .put("dimensions", Short.valueOf(text.substring(end + 2)))
        .put("vector", elements);
  }
}
