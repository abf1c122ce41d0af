package dev.hindsight.feed;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.history.Lapse;
import dev.hindsight.history.Moment;
import dev.hindsight.history.Window;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Goes through the history of some instances together. The windows of each read end at one commit,
 * so no transaction is split. The position is a named consumer's, or else kept in memory.
 */
public final class Cursor {
  private final Session session;
  private final List<Instance> instances;
  private final @Nullable NamedConsumer consumer;
  private final @Nullable Moment from;
  private final @Nullable Moment to;
  private final QuietCommits quiet = new QuietCommits();

  /** Where the last read ended. Null before the first. */
  private @Nullable Lsn position;

  private Lsn seen = Lsn.LOWEST;

  private Cursor(
      Session session,
      List<Instance> instances,
      @Nullable NamedConsumer consumer,
      @Nullable Moment from,
      @Nullable Moment to) {
    this.session = session;
    this.instances = instances;
    this.consumer = consumer;
    this.from = from;
    this.to = to;
  }

  /**
   * Creates the consumer if need be.
   *
   * @param instances in the order of their ids, in which they are claimed
   * @param from where to start. A consumer's stored position gives way only to a later LSN: a time
   *     such as "now" would skip changes at each restart.
   */
  public static Cursor open(
      Session session,
      List<Instance> instances,
      @Nullable String consumerName,
      @Nullable Moment from,
      @Nullable Moment to) {
    var consumer = consumerName == null ? null : new NamedConsumer(session, consumerName);
    if (consumer != null) {
      session.transaction(() -> register(consumer, instances, from));
    }
    return new Cursor(session, instances, consumer, from, to);
  }

  private static void register(
      NamedConsumer consumer, List<Instance> instances, @Nullable Moment from) {
    var session = consumer.session();
    boolean ignoresStart = false;
    for (var instance : instances) {
      var stored = consumer.position(instance).orElse(null);
      consumer.register(List.of(instance));
      if (from != null && stored == null) {
        var start = Window.between(session, instance, from, null).first().previous();
        // This fails if changes after that start are gone.
        Window.after(session, instance, start, start);
        consumer.acknowledge(List.of(instance), start);
      } else if (from instanceof Moment.Commit commit
          && stored != null
          && commit.lsn().compareTo(stored) >= 0) {
        consumer.acknowledge(List.of(instance), commit.lsn());
      } else {
        ignoresStart |= from != null;
      }
    }
    if (ignoresStart) {
      session.warn(
          "the consumer %s goes on from its stored position, which only a later LSN can replace"
              .formatted(consumer.name()));
    }
  }

  /** The newest commit that the last read knew of. */
  public Lsn seen() {
    return seen;
  }

  /**
   * Gives the reader the next windows, in a transaction, and then moves past them. The first call
   * does so even if they are empty. A consumer fails once it has read up to a break.
   *
   * @param reader returns how many rows it found, and so does this
   */
  public long read(ToLongFunction<Map<Instance, Window>> reader) {
    seen = Window.lastCaptured(session);
    var named = consumer;
    if (named == null) {
      return session.inTransaction(() -> give(position == null ? first() : following(), reader));
    }
    long rows = session.inTransaction(() -> consume(named, reader));
    if (to == null && position != null && position.compareTo(seen) < 0) {
      instances.forEach(named::unread);
    }
    return rows;
  }

  private Map<Instance, Window> first() {
    var windows = each(instance -> Window.between(session, instance, from, to));
    windows.forEach((instance, window) -> Lapse.check(session, instance, window));
    return endingAt(windows, ends(windows).max(Comparator.naturalOrder()).orElseThrow());
  }

  private Map<Instance, Window> following() {
    var after = Objects.requireNonNull(position);
    var windows = each(instance -> Window.following(session, instance, after));
    return endingAt(windows, ends(windows).min(Comparator.naturalOrder()).orElseThrow());
  }

  private long consume(NamedConsumer named, ToLongFunction<Map<Instance, Window>> reader) {
    var unread = each(named::unread);
    if (position == null) {
      Lapse.warn(session, instances);
    }
    var last = ends(unread).min(Comparator.naturalOrder()).orElseThrow();
    if (to != null) {
      var asked = Window.locate(session, to);
      last = asked.compareTo(last) < 0 ? asked : last;
    }
    var windows = endingAt(unread, last);
    windows.values().removeIf(Window::isEmpty);
    if (windows.isEmpty()) {
      if (position == null) {
        give(each(instance -> new Window(Window.next(session, seen), seen)), reader);
      }
      position = last;
      return 0;
    }
    long rows = give(windows, reader);
    if (rows > 0 || last.compareTo(seen) < 0 || quiet.areDue()) {
      named.acknowledge(instances, last);
    }
    return rows;
  }

  private long give(Map<Instance, Window> windows, ToLongFunction<Map<Instance, Window>> reader) {
    boolean isFirst = position == null;
    position = ends(windows).findFirst().orElseThrow();
    if (!isFirst) {
      windows.values().removeIf(Window::isEmpty);
    }
    if (windows.isEmpty()) {
      return 0;
    }
    // The reader may make the transaction read-only.
    session.script("savepoint reading");
    long rows = reader.applyAsLong(windows);
    session.script("rollback to savepoint reading");
    return rows;
  }

  private Map<Instance, Window> each(Function<Instance, Window> window) {
    var windows = new LinkedHashMap<Instance, Window>();
    instances.forEach(instance -> windows.put(instance, window.apply(instance)));
    return windows;
  }

  private static Map<Instance, Window> endingAt(Map<Instance, Window> windows, Lsn last) {
    windows.replaceAll((instance, window) -> new Window(window.first(), last));
    return windows;
  }

  private static Stream<Lsn> ends(Map<Instance, Window> windows) {
    return windows.values().stream().map(Window::last);
  }
}
