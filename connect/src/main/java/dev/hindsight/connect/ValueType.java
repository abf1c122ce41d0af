package dev.hindsight.connect;

import static java.util.Map.entry;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;

/**
 * A PostgreSQL type as a Connect type, under the name that Debezium gives it.
 *
 * @param reader takes PostgreSQL's text and the built schema, and throws if the type cannot hold
 *     the value exactly
 */
record ValueType(Supplier<SchemaBuilder> schema, BiFunction<String, Schema, Object> reader) {
  static final ValueType TEXT = plain(SchemaBuilder::string, text -> text);

  private static final Pattern MODIFIER = Pattern.compile("\\s*\\((\\d+)(?:,(-?\\d+))?\\)");

  /** Debezium's parameters for a column's type, by which its JDBC sink chooses a cast. */
  private static final String SOURCE_TYPE = "__debezium.source.column.type";

  private static final String LENGTH = "__debezium.source.column.length";

  private static final Map<String, String> ALIASES =
      Map.of(
          "decimal", "numeric",
          "int", "integer",
          "bool", "boolean",
          "float8", "double precision",
          "varbit", "bit varying",
          "varchar", "character varying",
          "time without time zone", "time",
          "time with time zone", "timetz",
          "timestamp without time zone", "timestamp",
          "timestamp with time zone", "timestamptz");

  private static final Map<String, ValueType> TYPES =
      Map.ofEntries(
          entry("boolean", plain(SchemaBuilder::bool, "t"::equals)),
          entry("smallint", plain(SchemaBuilder::int16, Short::valueOf)),
          entry("integer", plain(SchemaBuilder::int32, Integer::valueOf)),
          entry("bigint", plain(SchemaBuilder::int64, Long::valueOf)),
          entry("oid", plain(SchemaBuilder::int64, Long::valueOf)),
          entry("real", plain(SchemaBuilder::float32, Float::valueOf)),
          entry("double precision", plain(SchemaBuilder::float64, Double::valueOf)),
          entry("numeric", new ValueType(ValueType::variableSchema, ValueType::variableDecimal)),
          entry("money", decimal(19, 2)),
          entry(
              "bytea",
              plain(SchemaBuilder::bytes, text -> HexFormat.of().parseHex(text, 2, text.length()))),
          entry("uuid", named(SchemaBuilder::string, "data.Uuid", text -> text)),
          entry("json", named(SchemaBuilder::string, "data.Json", text -> text)),
          entry("jsonb", named(SchemaBuilder::string, "data.Json", text -> text).from("JSONB")),
          entry("date", named(SchemaBuilder::int32, "time.Date", Times::days)),
          entry("time", named(SchemaBuilder::int64, "time.MicroTime", Times::microsOfDay)),
          entry("timetz", named(SchemaBuilder::string, "time.ZonedTime", Times::zonedTime)),
          entry(
              "timestamp",
              named(
                  SchemaBuilder::int64, "time.MicroTimestamp", text -> Times.sinceEpoch(text, 1))),
          entry(
              "timestamptz",
              named(SchemaBuilder::string, "time.ZonedTimestamp", Times::zonedTimestamp)),
          // The sink knows intervals only by the name of Debezium's approximate number. Told that
          // name, it casts the text, which is exact.
          entry(
              "interval",
              named(SchemaBuilder::string, "time.Interval", Times::interval)
                  .from("io.debezium.time.MicroDuration")),
          entry("tsvector", named(SchemaBuilder::string, "data.Tsvector", text -> text)),
          entry("bit", plain(SchemaBuilder::bool, "1"::equals).from("BIT").with(LENGTH, "1")),
          entry("bit varying", bits("VARBIT", Containers.UNLIMITED)),
          entry("point", struct(Geometries::pointSchema, "data.geometry.Point", Geometries::point)),
          cast("inet"),
          cast("cidr"),
          cast("macaddr"),
          cast("int4range"),
          cast("int8range"),
          cast("numrange"),
          cast("daterange"),
          cast("tsrange"),
          cast("tstzrange"));

  /** Types that a change table has as text. All but the first are from extensions. */
  private static final Map<String, ValueType> KEPT_AS_TEXT =
      Map.ofEntries(
          entry("xml", named(SchemaBuilder::string, "data.Xml", text -> text)),
          entry("ltree", named(SchemaBuilder::string, "data.Ltree", text -> text)),
          cast("citext"),
          entry(
              "hstore",
              named(SchemaBuilder::string, "data.Json", Containers::hstoreAsJson).from("HSTORE")),
          entry(
              "geometry",
              struct(Geometries::shapeSchema, "data.geometry.Geometry", Geometries::shape)),
          entry(
              "geography",
              struct(Geometries::shapeSchema, "data.geometry.Geography", Geometries::shape)),
          entry("vector", vector(Schema.FLOAT64_SCHEMA, "data.DoubleVector", Double::valueOf)),
          entry("halfvec", vector(Schema.FLOAT32_SCHEMA, "data.FloatVector", Float::valueOf)),
          entry(
              "sparsevec",
              struct(
                  Containers::sparseSchema, "data.SparseDoubleVector", Containers::sparseVector)));

  /** For times that are declared with at most three fractional digits. */
  private static final Map<String, ValueType> IN_MILLIS =
      Map.of(
          "time",
              named(
                  SchemaBuilder::int32,
                  "time.Time",
                  text -> (int) (Times.microsOfDay(text) / 1000)),
          "timestamp",
              named(SchemaBuilder::int64, "time.Timestamp", text -> Times.sinceEpoch(text, 1000)));

  /** Takes a type as format_type writes it. One without a Connect type of its own is text. */
  static ValueType of(String type) {
    if (type.endsWith("[]")) {
      // Boxes are not separated by commas, and an array of money has a locale's text.
      if (type.matches("(box|money)\\[]")) {
        return TEXT;
      }
      // No sink takes an array of Debezium's forms of these.
      return (type.matches("(bit|point)\\b.*") ? TEXT : of(type.replace("[]", ""))).array();
    }
    var name = nameOf(type);
    var modifier = MODIFIER.matcher(type);
    if (modifier.find()) {
      int precision = Integer.parseInt(modifier.group(1));
      if (name.equals("numeric") || name.equals("money")) {
        return decimal(precision, Integer.parseInt(modifier.group(2)));
      } else if (name.equals("bit varying")) {
        return bits("VARBIT", precision);
      } else if (name.equals("bit") && precision > 1) {
        return bits("BIT", precision);
      } else if (precision <= 3 && IN_MILLIS.containsKey(name)) {
        return IN_MILLIS.get(name);
      }
    }
    return TYPES.getOrDefault(name, KEPT_AS_TEXT.getOrDefault(name, TEXT));
  }

  /** Whether a type of this name has a form of its own, though its values are stored as text. */
  static boolean isKeptAsText(String name) {
    return KEPT_AS_TEXT.containsKey(name);
  }

  /** One spelling for a type, without its modifier. */
  static String nameOf(String type) {
    var bare =
        MODIFIER
            .matcher(type.replace("[]", ""))
            .replaceFirst("")
            .replaceFirst("^interval .*", "interval");
    return ALIASES.getOrDefault(bare, bare) + (type.endsWith("[]") ? "[]" : "");
  }

  /** Whether it names a type that is not sent as text anyway. */
  static boolean isName(String type) {
    return type.endsWith("[]") || TYPES.containsKey(nameOf(type)) || isKeptAsText(nameOf(type));
  }

  private static ValueType plain(Supplier<SchemaBuilder> schema, Function<String, Object> reader) {
    return new ValueType(schema, (text, built) -> reader.apply(text));
  }

  private static ValueType named(
      Supplier<SchemaBuilder> schema, String name, Function<String, Object> reader) {
    return struct(schema, name, (text, built) -> reader.apply(text));
  }

  private static ValueType struct(
      Supplier<SchemaBuilder> schema, String name, BiFunction<String, Schema, Object> reader) {
    return new ValueType(() -> schema.get().name("io.debezium." + name).version(1), reader);
  }

  /** Text that a sink has to cast. */
  private static Map.Entry<String, ValueType> cast(String type) {
    return entry(type, TEXT.from(type.toUpperCase(Locale.ROOT)));
  }

  private static ValueType bits(String sourceType, int length) {
    return named(SchemaBuilder::bytes, "data.Bits", text -> Containers.bits(text, length))
        .with("length", String.valueOf(length))
        .from(sourceType);
  }

  private static ValueType vector(Schema element, String name, Function<String, Object> reader) {
    return named(() -> SchemaBuilder.array(element), name, text -> Containers.vector(text, reader));
  }

  private ValueType from(String sourceType) {
    return with(SOURCE_TYPE, sourceType);
  }

  private ValueType with(String parameter, String value) {
    return new ValueType(() -> schema.get().parameter(parameter, value), reader);
  }

  private static ValueType decimal(int precision, int scale) {
    return plain(
        () ->
            Decimal.builder(scale)
                .parameter("connect.decimal.precision", String.valueOf(precision)),
        text -> new BigDecimal(text).setScale(scale, RoundingMode.UNNECESSARY));
  }

  private static SchemaBuilder variableSchema() {
    return SchemaBuilder.struct()
        .name("io.debezium.data.VariableScaleDecimal")
        .version(1)
        .field("scale", Schema.INT32_SCHEMA)
        .field("value", Schema.BYTES_SCHEMA);
  }

  private static Struct variableDecimal(String text, Schema schema) {
    var number = new BigDecimal(text);
    return new Struct(schema)
        .put("scale", number.scale())
        .put("value", number.unscaledValue().toByteArray());
  }

  private ValueType array() {
    return new ValueType(
        () -> SchemaBuilder.array(schema.get().optional().build()),
        (text, built) -> Containers.array(text, each -> reader.apply(each, built.valueSchema())));
  }
}
