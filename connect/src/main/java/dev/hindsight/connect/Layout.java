package dev.hindsight.connect;

import java.nio.BufferUnderflowException;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.errors.DataException;
import org.jspecify.annotations.Nullable;

/** The Connect schemas for one version of each of a table's fields, and rows in those schemas. */
final class Layout {
  private final String topic;
  private SentColumns shape;
  private final boolean hasOneVersion;
  private final List<SentColumns.Version> versions;
  private final List<ValueType> types = new ArrayList<>();
  private final Schema key;
  private final Schema image;
  private final Schema envelope;

  Layout(
      ConnectorSettings settings,
      String topic,
      SentColumns shape,
      List<SentColumns.Version> versions) {
    this.topic = topic;
    this.shape = shape;
    hasOneVersion = shape.fields().stream().allMatch(field -> field.versions().size() == 1);
    this.versions = versions;
    // Avro's rule for names, which is the strictest.
    var name = topic.replace('-', '_').replaceAll("(^|\\.)(\\d)", "$1_$2");

    // Every field is optional, as older changes lack a later column and an erased row has only a
    // key.
    var imageFields = SchemaBuilder.struct().name(name + ".Value").optional();
    for (int i = 0; i < versions.size(); i++) {
      var type = versions.get(i).type();
      types.add(settings.wantsText(type, qualified(i)) ? ValueType.TEXT : ValueType.of(type));
      imageFields.field(name(i), types.get(i).schema().get().optional().build());
    }
    image = imageFields.build();

    var keyFields = SchemaBuilder.struct().name(name + ".Key");
    shape.key().forEach(i -> keyFields.field(name(i), types.get(i).schema().get().build()));
    key = keyFields.build();

    envelope =
        SchemaBuilder.struct()
            .name(name + ".Envelope")
            .field("before", image)
            .field("after", image)
            .field("source", Events.SOURCE)
            .field("op", Schema.STRING_SCHEMA)
            .field("ts_ms", Schema.OPTIONAL_INT64_SCHEMA)
            .build();
  }

  /** Whether it is the layout for a record with these images. */
  boolean fits(
      SentColumns shape,
      @Nullable List<@Nullable String> row,
      @Nullable List<@Nullable String> other) {
    if (!this.shape.equals(shape)) {
      return false;
    }
    // Each page has a shape of its own, which then needs no further comparing field by field.
    this.shape = shape;
    return hasOneVersion || versions.equals(shape.versionsFor(row, other));
  }

  String topic() {
    return topic;
  }

  Schema envelope() {
    return envelope;
  }

  @Nullable Struct key(List<@Nullable String> row) {
    if (!shape.hasKeyIn(row)) {
      return null;
    }
    var struct = new Struct(key);
    shape.key().forEach(i -> put(struct, i, row));
    return struct;
  }

  Struct image(List<@Nullable String> row) {
    var struct = new Struct(image);
    for (int i = 0; i < versions.size(); i++) {
      put(struct, i, row);
    }
    return struct;
  }

  private void put(Struct struct, int i, List<@Nullable String> row) {
    var text = row.get(versions.get(i).index());
    if (text == null) {
      return;
    }
    var field = struct.schema().field(name(i));
    try {
      struct.put(field, types.get(i).reader().apply(text, field.schema()));
    } catch (IllegalArgumentException
        | ArithmeticException
        | IndexOutOfBoundsException
        | BufferUnderflowException e) {
      // The cause may quote the value.
      throw new DataException(
          "column %s has a value that Connect's type for %s cannot hold exactly. Add %1$s to %s; the task then goes on from there."
              .formatted(qualified(i), versions.get(i).type(), ConnectorSettings.AS_TEXT));
    }
  }

  private String name(int i) {
    return shape.fields().get(i).name();
  }

  private String qualified(int i) {
    return shape.source().name().schema() + "." + shape.source().name().name() + "." + name(i);
  }
}
