package dev.hindsight.connect;

import static java.util.Objects.requireNonNull;

import dev.hindsight.catalog.Instance;
import dev.hindsight.feed.CommitStamp;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** Makes one instance's records, in Debezium's envelope. */
final class Events {
  static final Schema SOURCE =
      SchemaBuilder.struct()
          .name("dev.hindsight.connect.Source")
          .field("version", Schema.STRING_SCHEMA)
          .field("connector", Schema.STRING_SCHEMA)
          .field("name", Schema.STRING_SCHEMA)
          .field("ts_ms", Schema.INT64_SCHEMA)
          .field("ts_us", Schema.INT64_SCHEMA)
          .field("snapshot", Schema.STRING_SCHEMA)
          .field("db", Schema.STRING_SCHEMA)
          .field("schema", Schema.STRING_SCHEMA)
          .field("table", Schema.STRING_SCHEMA)
          .field("txId", Schema.OPTIONAL_INT64_SCHEMA)
          .field("lsn", Schema.INT64_SCHEMA)
          .field("capture_instance", Schema.STRING_SCHEMA)
          .field("start_lsn", Schema.STRING_SCHEMA)
          .field("seqval", Schema.OPTIONAL_INT64_SCHEMA)
          .build();

  private static final Schema PROGRESS_KEY =
      SchemaBuilder.struct()
          .name("dev.hindsight.connect.ProgressKey")
          .field("capture_instance", Schema.STRING_SCHEMA)
          .build();
  private static final Schema PROGRESS =
      SchemaBuilder.struct()
          .name("dev.hindsight.connect.Progress")
          .field("position", Schema.STRING_SCHEMA)
          .build();

  private final ConnectorSettings settings;
  private final Instance instance;
  private final String prefix;
  private final Map<String, String> partition;
  private @Nullable Layout layout;

  Events(ConnectorSettings settings, Instance instance) {
    this.settings = settings;
    this.instance = instance;
    prefix = settings.prefix();
    partition = Offset.partition(settings, instance.name());
  }

  /** Connect stores an offset only with a record. This one is for when there is no other. */
  static SourceRecord progress(ConnectorSettings settings, Instance instance, Offset offset) {
    return new SourceRecord(
        Offset.partition(settings, instance.name()),
        offset.toMap(),
        "__hindsight-progress." + settings.prefix(),
        PROGRESS_KEY,
        new Struct(PROGRESS_KEY).put("capture_instance", instance.name()),
        PROGRESS,
        new Struct(PROGRESS).put("position", offset.position().toString()));
  }

  SourceRecord read(SentColumns shape, List<@Nullable String> row, Offset offset) {
    var source = source(shape, offset, System.currentTimeMillis() * 1000).put("snapshot", "true");
    return record(shape, offset, "r", null, row, source);
  }

  SourceRecord change(
      SentColumns shape, CommitStamp commit, RowChange change, RowChange.Step step, Offset offset) {
    var source =
        source(shape, offset, commit.micros())
            .put("snapshot", "false")
            .put("txId", commit.xid())
            .put("seqval", change.seqval());
    var before = change.before();
    var after = change.after();
    if (change.isUpdate()) {
      return record(shape, offset, "u", before, after, source);
    } else if (step == RowChange.Step.WRITE) {
      var insert = record(shape, offset, "c", null, after, source);
      return withOtherKey(insert, "__debezium.oldkey", shape, offset, before);
    }
    var delete = record(shape, offset, "d", before, null, source);
    withOtherKey(delete, "__debezium.newkey", shape, offset, after);
    return step == RowChange.Step.DELETE
        ? delete
        : delete.newRecord(
            delete.topic(), null, delete.keySchema(), delete.key(), null, null, null);
  }

  /** Each half of a change of key names the other's key in a header. */
  private SourceRecord withOtherKey(
      SourceRecord half,
      String header,
      SentColumns shape,
      Offset offset,
      @Nullable List<@Nullable String> other) {
    var key = other == null ? null : layoutFor(shape, offset, other, null).key(other);
    if (key != null && !key.equals(half.key())) {
      half.headers().add(header, key, key.schema());
    }
    return half;
  }

  private Layout layoutFor(
      SentColumns shape,
      Offset offset,
      @Nullable List<@Nullable String> row,
      @Nullable List<@Nullable String> other) {
    if (layout == null || !layout.fits(shape, row, other)) {
      layout =
          new Layout(settings, prefix + "." + offset.topic(), shape, shape.versionsFor(row, other));
    }
    return layout;
  }

  private Struct source(SentColumns shape, Offset offset, long micros) {
    return new Struct(SOURCE)
        .put("version", HindsightSourceConnector.VERSION)
        .put("connector", "hindsight")
        .put("name", prefix)
        .put("ts_ms", micros / 1000)
        .put("ts_us", micros)
        .put("db", shape.source().database())
        .put("schema", shape.source().name().schema())
        .put("table", shape.source().name().name())
        .put("lsn", offset.lsn().position())
        .put("capture_instance", instance.name())
        .put("start_lsn", offset.lsn().toString());
  }

  private SourceRecord record(
      SentColumns shape,
      Offset offset,
      String operation,
      @Nullable List<@Nullable String> before,
      @Nullable List<@Nullable String> after,
      Struct source) {
    var layout = layoutFor(shape, offset, before, after);
    var value =
        new Struct(layout.envelope())
            .put("before", before == null ? null : layout.image(before))
            .put("after", after == null ? null : layout.image(after))
            .put("source", source)
            .put("op", operation)
            .put("ts_ms", System.currentTimeMillis());
    var row = after == null ? requireNonNull(before) : after;
    var key = layout.key(row);
    return new SourceRecord(
        partition,
        offset.toMap(),
        layout.topic(),
        key == null ? null : key.schema(),
        key,
        value.schema(),
        value);
  }
}
