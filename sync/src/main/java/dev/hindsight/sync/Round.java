package dev.hindsight.sync;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Advice;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.Position;
import dev.hindsight.history.Moment;
import dev.hindsight.history.SharedSnapshot;
import dev.hindsight.history.Window;
import dev.hindsight.sync.TableChoice.Pick;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One transaction in the target, which brings every chosen table to the same source commit. */
final class Round {
  private static final String DUPLICATE_TABLE = "42P07";

  private final Session source;
  private final SharedSnapshot snapshot;
  private final Warehouse warehouse;
  private final Sync.Options options;
  private final Sync.Listener listener;
  private final Ledger ledger;
  private final Map<Table, Replica> replicas = new LinkedHashMap<>();
  private final Map<Position, Boolean> foreignness = new HashMap<>();
  private final Position cut;
  private final String now;
  private final Set<Table> written = new HashSet<>();

  /** Takes the cut once other syncs are shut out, so that no stored position is beyond it. */
  Round(
      Session source,
      SharedSnapshot snapshot,
      Warehouse warehouse,
      Sync.Options options,
      Sync.Listener listener) {
    this.source = source;
    this.snapshot = snapshot;
    this.warehouse = warehouse;
    this.options = options;
    this.listener = listener;
    warehouse.begin();
    ledger = new Ledger(warehouse);
    ledger.read().stream()
        .filter(replica -> Reshaping.isOurs(warehouse, replica.table()))
        .forEach(replica -> replicas.put(replica.table(), replica));
    cut = Position.latest(source);
    now = warehouse.session().text("select now()::text").orElseThrow();
  }

  /** Stores the positions of the tables that were refreshed, and returns the one that they have. */
  Position finish() {
    ledger.write();
    return cut;
  }

  /** The tables that an earlier round of the same kind filled from this source. */
  List<Replica> copies() {
    return replicas.values().stream()
        .filter(replica -> replica.chosenSchema().equals(options.chosenSchema()))
        .filter(replica -> !isForeign(replica))
        .toList();
  }

  private boolean isForeign(Replica replica) {
    return foreignness.computeIfAbsent(replica.position(), this::isForeign);
  }

  private boolean isForeign(Position position) {
    try {
      position.require(source);
      return false;
    } catch (HindsightException e) {
      if (!e.is(SqlState.FOREIGN_POSITION)) {
        throw e;
      }
      return true;
    }
  }

  /** After a failure, the round has to be rolled back. */
  Sync.Outcome refresh(Pick pick, boolean reloads) {
    try {
      return write(pick, reloads);
    } catch (HindsightException e) {
      var fix = fix(e);
      throw new HindsightException(
          e.sqlState(),
          "cannot sync %s: %s".formatted(pick.instance().source(), firstLine(e.problem())),
          (options.keepsGoing() ? "Its copy stays as it was. " : "The target is unchanged. ")
              + fix.text(),
          fix.remedy(),
          e);
    }
  }

  private Sync.Outcome write(Pick pick, boolean reloads) {
    var name = pick.target();
    var before = claim(name);
    var mode =
        options.mode() != null ? options.mode() : before == null ? Mode.MIRROR : before.mode();
    if (before != null && before.mode() != mode) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "its table in the target is in %s mode".formatted(before.mode()),
          "Keep that mode, drop that table, or choose another schema.",
          Remedy.CHOOSE_TARGET_SCHEMA);
    }
    if (before != null) {
      warehouse.requireHarmless(name);
    }
    var typing = options.typing().or(before == null ? Typing.USUAL : before.typing());
    var feed = new SourceReader(source, snapshot, pick.instance(), warehouse, typing);
    var after =
        new Replica(
            name,
            options.chosenSchema(),
            feed.instance().id(),
            mode,
            typing,
            feed.fields(),
            cut,
            feed.timeAt(cut.lsn(), before == null ? "-infinity" : before.time()));
    var refresh = new Refresh(warehouse, feed, after, now, listener);
    Sync.Outcome outcome;
    if (before == null) {
      outcome = refresh.create();
    } else if (!reloads && !pick.takesOver()) {
      outcome = refresh.advance(before, windowAfter(before, feed.instance()));
    } else {
      boolean isSame = before.instanceId() == after.instanceId() && !isForeign(before);
      outcome =
          refresh.restart(
              isSame ? before : before.matchedByName(after),
              isSame
                  ? Optional.of(
                          Window.between(
                              source, feed.instance(), null, new Moment.Commit(cut.lsn())))
                      .map(whole -> later(whole, before))
                  : Optional.empty(),
              pick.takesOver() ? "another table has taken its name" : "it was asked for");
    }
    ledger.note(before, after);
    return outcome;
  }

  /** What is left of the changes after the table's position. */
  private Window later(Window whole, Replica before) {
    var next = Window.next(source, before.position().lsn());
    return next.compareTo(whole.first()) > 0 ? new Window(next, whole.last()) : whole;
  }

  /** What the ledger says of the table, or null if there is no such table yet. */
  private @Nullable Replica claim(Table name) {
    if (!written.add(warehouse.fold(name))) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "another table goes to %s.%s too".formatted(name.schema(), name.name()),
          "Sync them to different schemas, or rename the table that is in the target.");
    }
    var replica = replicas.get(name);
    if (replica == null && !warehouse.columnsOf(name).isEmpty()) {
      throw new HindsightException(
          DUPLICATE_TABLE,
          "the target already has a table %s.%s, which sync did not create for it"
              .formatted(name.schema(), name.name()),
          "Rename that table, or choose another schema.",
          Remedy.CHOOSE_TARGET_SCHEMA);
    }
    return replica;
  }

  private Window windowAfter(Replica before, Instance instance) {
    if (isForeign(before)) {
      before.position().require(source);
    }
    if (before.instanceId() != instance.id()) {
      throw new HindsightException(
          SqlState.FALLEN_BEHIND,
          "%s was filled from another capture instance".formatted(before.title()),
          null);
    }
    return Window.after(source, instance, before.position().lsn(), cut.lsn());
  }

  private static Advice fix(HindsightException failure) {
    var state = failure.sqlState();
    if (failure.is(SqlState.FOREIGN_POSITION)) {
      return new Advice(
          "Check that the source and the target are the right ones. If they are, load the table anew, in place.",
          Remedy.RELOAD_TARGET);
    }
    if (failure.is(SqlState.FALLEN_BEHIND)) {
      return new Advice("Load the table anew, in place.", Remedy.RELOAD_TARGET);
    }
    if (failure.is(SqlState.BREAK) && failure.remedy() == Remedy.READ_CHANGES) {
      return new Advice(
          "It was migrated during the round. Run again once the migrations are over.", null);
    }
    if (state.startsWith("22")
        && !failure.is(SqlState.INVALID_PARAMETER)
        && failure.remedy() == null) {
      return new Advice(
          "Correct the value in the source, or enable the table without its column."
              + " If the value is in a past version, load the table anew.",
          Remedy.RELOAD_TARGET);
    }
    if (state.equals("2BP01") || state.equals("0A000")) {
      return new Advice(
          "Drop what depends on the column in the target, run again, and then recreate it.", null);
    }
    return new Advice(
        Objects.requireNonNullElse(failure.hint(), "Run again once that is put right."),
        failure.remedy());
  }

  /** DuckDB goes on to quote the statement. */
  private static String firstLine(String problem) {
    return problem.replaceFirst("(?s)\\R\\R.*", "");
  }
}
