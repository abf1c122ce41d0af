package dev.hindsight.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.hindsight.catalog.Instance;
import dev.hindsight.connect.Offset.Progress;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.SourceTable;
import dev.hindsight.history.AsOf;
import dev.hindsight.history.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Sends a table's rows as they were at a commit. They come in the same order each time, so a count
 * says where to go on.
 */
final class Snapshot {
  private final ConnectorSettings settings;
  private final Instance instance;
  private final Consumer<Session> catchUp;
  private final Events events;

  Snapshot(ConnectorSettings settings, Instance instance, Consumer<Session> catchUp) {
    this.settings = settings;
    this.instance = instance;
    this.catchUp = catchUp;
    events = new Events(settings, instance);
  }

  /** Whether the table exists. */
  boolean isPossible(Session session) {
    return SourceTable.of(session, instance).filter(table -> !table.isDropped()).isPresent();
  }

  /**
   * @throws HindsightException with {@link SqlState#BREAK} if the rows can no longer be had
   */
  void read(Session session, Offset from, Consumer<List<SourceRecord>> sink) {
    from.position().require(session);
    // The table may have been renamed since the task started.
    var now = Instance.named(session, instance.name());
    if (isPossible(session)) {
      // Behind a long migration it fails soon, so that the task's other tables go on.
      session.transaction(
          () ->
              session.script(
                  "%s; select from %s limit 0"
                      .formatted(TopicFeed.BRIEF_LOCK_WAITS, now.source())));
    }
    new AsOf(session, settings.database(), now, catchUp, null)
        .readUnordered(new Moment.Commit(from.lsn()), query -> send(session, query, from, sink));
  }

  private void send(Session session, String query, Offset from, Consumer<List<SourceRecord>> sink) {
    var shape = SentColumns.forSnapshot(session, instance);
    var done = requireNonNull(from.snapshot());
    var ordered =
        "select %s from (%s) present order by %s"
            .formatted(shape.selectList(), query, shape.order());
    // A resumed snapshot starts one row early. Erased history, another key or another collation can
    // move the rows that were counted, and then that is not the row which was sent last.
    var isInPlace = new AtomicBoolean(done.rows() == 0);
    var isFirst = new AtomicBoolean(true);
    var batch = new ArrayList<SourceRecord>();
    var count = new AtomicLong(done.rows());
    var bytes = new AtomicLong();
    TextRow.each(
        session,
        ordered + " offset " + Math.max(done.rows() - 1, 0),
        row -> {
          var values = row.values();
          if (!isInPlace.get()) {
            isInPlace.set(isFirst.getAndSet(false) && digest(shape, values).equals(done.digest()));
            return;
          }
          var offset = from.with(new Progress(count.incrementAndGet(), digest(shape, values)));
          batch.add(events.read(shape, values, offset));
          if (bytes.addAndGet(row.size()) > Outlet.BATCH_BYTES
              || batch.size() >= settings.batchSize()) {
            sink.accept(new ArrayList<>(batch));
            batch.clear();
            bytes.set(0);
          }
        });
    if (!isInPlace.get()) {
      throw new HindsightException(
          SqlState.BREAK, "its rows are no longer in the same order", null);
    }
    if (!batch.isEmpty()) {
      sink.accept(batch);
    }
  }

  private static String digest(SentColumns shape, List<@Nullable String> values) {
    var identity = shape.key().isEmpty() ? values : shape.key().stream().map(values::get).toList();
    return UUID.nameUUIDFromBytes(identity.toString().getBytes(UTF_8)).toString();
  }
}
