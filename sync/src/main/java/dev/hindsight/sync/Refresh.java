package dev.hindsight.sync;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.history.Window;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Brings one target table to the round's cut, by its changes or by a reload. */
final class Refresh {
  private final Feed feed;
  private final Replica after;
  private final Sync.Listener listener;
  private final Lsn cut;
  private final Reshaping shape;
  private final Merge merge;
  private String stage = "";

  /** Takes the table as it is to be, and the time of the round. */
  Refresh(Warehouse warehouse, Feed feed, Replica after, String now, Sync.Listener listener) {
    this.feed = feed;
    this.after = after;
    this.listener = listener;
    cut = after.position().lsn();
    shape = new Reshaping(warehouse, after);
    merge =
        new Merge(
            warehouse,
            feed,
            after,
            now,
            rows -> listener.progress("%s: %,d rows".formatted(stage, rows)));
  }

  Sync.Outcome create() {
    announce("Loading");
    shape.create();
    long rows = merge.fill(cut, after.time());
    shape.finish();
    return outcome(Sync.Action.LOADED, rows, "");
  }

  /** Reloads a table whose changes since its position cannot all be read. */
  Sync.Outcome restart(Replica before, Optional<Window> readable) {
    shape.alter(before);
    readable.ifPresent(window -> erase(before, window));
    return reload(before, cut, "it was asked for");
  }

  Sync.Outcome advance(Replica before, Window window) {
    announce("Refreshing");
    var survey = feed.survey(window);
    var breaks = feed.breaks(before.position().lsn(), cut);
    shape.alter(before);
    boolean hasSameKey = before.keyOrdinals().equals(after.keyOrdinals());
    var obstacle = obstacle(survey, breaks, hasSameKey);
    if (survey.markers() > 0) {
      erase(before, window);
    }
    if (obstacle.isEmpty()) {
      long rows = survey.changes() == 0 ? 0 : merge.apply(window, before.time());
      shape.finish();
      return outcome(Sync.Action.REFRESHED, rows, "");
    }
    boolean readsAround =
        after.mode().keepsPast()
            && survey.isExact()
            && !after.key().isEmpty()
            && !breaks.isEmpty()
            && breaks.get(0).lsn().compareTo(window.first()) >= 0;
    if (!readsAround) {
      return reload(before, cut, obstacle.get());
    }
    // The versions before the first break and after the last one are known, and are kept.
    if (hasSameKey && !shape.hasSetAside()) {
      merge.apply(new Window(window.first(), feed.before(breaks.get(0).lsn())), before.time());
    }
    var last = breaks.get(breaks.size() - 1).lsn();
    var outcome = reload(before, last, obstacle.get());
    var rest = new Window(Window.next(feed.session(), last), cut);
    if (survey.markers() > 0) {
      erase(before, rest);
    }
    merge.apply(rest, before.time());
    return outcome;
  }

  /** Why changes alone will not do. */
  private Optional<String> obstacle(
      Feed.Survey survey, List<Feed.Break> breaks, boolean hasSameKey) {
    if (!breaks.isEmpty()) {
      return Optional.of(breaks.get(0).reason());
    }
    if (!hasSameKey) {
      return Optional.of("the key changed");
    }
    if (!survey.isExact() || shape.needsReload()) {
      return Optional.of("a column changed its type");
    }
    return after.key().isEmpty() && survey.changes() > 0
        ? Optional.of("it has no key")
        : Optional.empty();
  }

  private Sync.Outcome reload(Replica before, Lsn at, String reason) {
    announce("Reloading");
    long rows = merge.reload(at, feed.timeAt(at, before.time()), !before.key().isEmpty());
    shape.finish();
    return outcome(Sync.Action.RELOADED, rows, reason);
  }

  /** A key's earlier changes went with its marker, so all that is left of them comes after it. */
  private void erase(Replica before, Window window) {
    Stream.of(before.keyOrdinals(), after.keyOrdinals())
        .distinct()
        .forEach(
            ordinals -> {
              var key =
                  after.fields().stream().filter(f -> ordinals.contains(f.ordinal())).toList();
              if (!key.isEmpty() && key.size() == ordinals.size()) {
                merge.erase(window, key);
              }
            });
  }

  private void announce(String verb) {
    stage = verb + " " + after.title();
    listener.progress(stage);
  }

  private Sync.Outcome outcome(Sync.Action action, long rows, String reason) {
    return new Sync.Outcome(after.title(), action, rows, reason);
  }
}
