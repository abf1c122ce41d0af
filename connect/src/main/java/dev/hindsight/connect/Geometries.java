package dev.hindsight.connect;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;

/** Points and PostGIS's shapes as Debezium's structs, which hold their well-known binary form. */
final class Geometries {
  private static final byte LITTLE_ENDIAN = 1;
  private static final int POINT = 1;
  private static final int POINT_BYTES = 21;
  private static final int HAS_SRID = 0x20000000;

  private Geometries() {}

  static SchemaBuilder pointSchema() {
    return withBinary(
        SchemaBuilder.struct().field("x", Schema.FLOAT64_SCHEMA).field("y", Schema.FLOAT64_SCHEMA),
        Schema.OPTIONAL_BYTES_SCHEMA);
  }

  static SchemaBuilder shapeSchema() {
    return withBinary(SchemaBuilder.struct(), Schema.BYTES_SCHEMA);
  }

  private static SchemaBuilder withBinary(SchemaBuilder struct, Schema bytes) {
    return struct.field("wkb", bytes).field("srid", Schema.OPTIONAL_INT32_SCHEMA);
  }

  /** Takes "(x,y)". */
  static Struct point(String text, Schema schema) {
    int comma = text.indexOf(',');
    double x = Double.parseDouble(text.substring(1, comma));
    double y = Double.parseDouble(text.substring(comma + 1, text.length() - 1));
    var binary = ByteBuffer.allocate(POINT_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    binary.put(LITTLE_ENDIAN).putInt(POINT).putDouble(x).putDouble(y);
    return new Struct(schema).put("x", x).put("y", y).put("wkb", binary.array());
  }

  /** Takes PostGIS's hex digits: a byte order, a type with flags, and perhaps the SRID. */
  static Struct shape(String text, Schema schema) {
    var bytes = HexFormat.of().parseHex(text);
    var header = ByteBuffer.wrap(bytes);
    header.order(header.get() == LITTLE_ENDIAN ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN);
    return new Struct(schema)
        .put("wkb", bytes)
        .put("srid", (header.getInt() & HAS_SRID) == 0 ? null : header.getInt());
  }
}
