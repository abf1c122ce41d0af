package dev.hindsight.sync;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.feed.Breaks.Break;
import dev.hindsight.history.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Brings one target table to the round's cut, by its changes or by a reload. */
final class Refresh {
  private final Warehouse warehouse;
  private final SourceReader feed;
  private final Replica after;
  private final String now;
  private final Sync.Listener listener;
  private final Lsn cut;
  private final Reshaping shape;
  private String stage = "";

  /** Takes the table as it is to be, and the time of the round. */
  Refresh(
      Warehouse warehouse, SourceReader feed, Replica after, String now, Sync.Listener listener) {
    this.warehouse = warehouse;
    this.feed = feed;
    this.after = after;
    this.now = now;
    this.listener = listener;
    cut = after.position().lsn();
    shape = new Reshaping(warehouse, after);
  }

  Sync.Outcome create() {
    announce("Loading");
    shape.create();
    long rows = merge(after).fill(cut, after.time());
    shape.finish();
    return outcome(Sync.Action.LOADED, rows, "");
  }

  /** Reloads a table whose changes since its position cannot all be read. */
  Sync.Outcome restart(Replica before, Optional<Window> readable, String reason) {
    shape.alter(before, Set.of());
    readable.ifPresent(window -> erase(before, window));
    return reload(before, cut, reason);
  }

  Sync.Outcome advance(Replica before, Window window) {
    announce("Refreshing");
    var survey = feed.survey(window);
    var breaks = feed.breaks(before.position().lsn(), cut);
    shape.alter(before, survey.inexact());
    var obstacle = obstacle(survey, breaks, before.keyOrdinals().equals(after.keyOrdinals()));
    if (survey.markers() > 0) {
      erase(before, window);
    }
    if (obstacle.isEmpty()) {
      long rows = survey.changes() == 0 ? 0 : apply(window, shape.dropped(), before);
      shape.finish();
      return outcome(Sync.Action.REFRESHED, rows, "");
    }
    if (!after.mode().keepsPast()) {
      return reload(before, cut, obstacle.get());
    }
    // The table can be read only as of its last break or later. The changes on both sides are kept.
    var last =
        breaks.stream()
            .map(Break::lsn)
            .reduce((earlier, later) -> later)
            .filter(lsn -> !after.key().isEmpty() && lsn.compareTo(window.first()) >= 0)
            .filter(lsn -> feed.survey(since(lsn)).isExact());
    applyUpTo(new Window(window.first(), last.map(Lsn::previous).orElse(cut)), breaks, before);
    var outcome = reload(before, last.orElse(cut), obstacle.get());
    if (last.isPresent()) {
      var rest = since(last.get());
      if (survey.markers() > 0) {
        erase(before, rest);
      }
      apply(rest, shape.dropped(), before);
    }
    return outcome;
  }

  private Window since(Lsn lsn) {
    return new Window(Window.next(feed.session(), lsn), cut);
  }

  /** Applies the changes before a reload, as far as they have the key that the table had. */
  private void applyUpTo(Window window, List<Break> breaks, Replica before) {
    var former = new ArrayList<>(shape.setAside());
    former.addAll(shape.dropped());
    if (before.key().isEmpty()) {
      return;
    }
    if (before.keyOrdinals().equals(after.keyOrdinals()) && TargetColumn.keyOf(former).isEmpty()) {
      apply(window, former, before);
      return;
    }
    var bridge = after.withKeyOf(before, former);
    if (!breaks.isEmpty() && bridge.keyOrdinals().equals(before.keyOrdinals())) {
      var first = new Window(window.first(), breaks.get(0).lsn().previous());
      if (!first.isEmpty()) {
        merge(bridge).apply(first, before.time());
      }
    }
  }

  /** Fills the former columns too, which had values until some point in this round. */
  private long apply(Window window, List<TargetColumn> former, Replica before) {
    return window.isEmpty() ? 0 : merge(after.with(former)).apply(window, before.time());
  }

  private Merge merge(Replica replica) {
    return new Merge(
        warehouse,
        feed,
        replica,
        now,
        rows -> listener.progress("%s: %,d rows".formatted(stage, rows)));
  }

  /** Why changes alone will not do. */
  private Optional<String> obstacle(
      SourceReader.Survey survey, List<Break> breaks, boolean hasSameKey) {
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
    long rows = merge(after).reload(at, feed.timeAt(at, before.time()), !before.key().isEmpty());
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
                merge(after).erase(window, key);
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
