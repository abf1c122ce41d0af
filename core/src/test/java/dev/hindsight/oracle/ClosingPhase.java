package dev.hindsight.oracle;

import dev.hindsight.undo.Request;
import dev.hindsight.undo.Undo;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * Ends a seed with the requests that choose among changes, take children along or name a schema. It
 * has dice of its own, and a history that starts with the tables as they are, so nothing before it
 * depends on it. {@code -Doracle.closing=N} makes it N rounds.
 */
final class ClosingPhase {
  static final List<String> OPTIONS = List.of("column", "only", "when", "with children", "schema");

  private static final int ROUNDS = Integer.getInteger("oracle.closing", 1);

  private final Dice dice;
  private final Application application;
  private final History history;
  private final Asks asks;
  private final UndoCheck check;
  private final Tally tally;

  ClosingPhase(int seed, Application earlier, Undo undo, Tally tally) {
    this.tally = tally;
    dice = new Dice(~seed);
    application = new Application(earlier, dice);
    history = application.history;
    asks = new Asks(history, dice);
    check = new UndoCheck(application, undo, tally);
  }

  void run() {
    for (int round = 0; round < ROUNDS; round++) {
      write();
      if (Feature.CHANGE_FILTER.isOn()) {
        Scenario.insist(check, filtered(), dice);
        // Any request may follow, and has to cope with a journal that took back parts of changes.
        Scenario.insist(check, dice.oneIn(3) ? asks.next() : filtered(), dice);
      }
      if (Feature.CHILDREN.isOn()) {
        Scenario.insist(check, widened(), dice);
      }
    }
  }

  private void write() {
    for (int left = 3; left > 0 || history.changes.isEmpty(); left--) {
      application.transact(Feature.DDL.isOn() && dice.oneIn(8));
    }
  }

  private Ask filtered() {
    var ask =
        Stream.generate(asks::next)
            .filter(each -> each.selection().isUndo() && !named(each).isEmpty())
            .findFirst()
            .orElseThrow();
    var choice = ChangeChoice.among(named(ask), ask, history.schema, dice);
    if (!choice.columns().isEmpty()) {
      tally.count("option", "column");
    }
    if (choice.only() != null) {
      tally.count("option", "only");
    }
    if (choice.when() != null) {
      tally.count("option", "when");
    }
    return ask.choosing(choice);
  }

  /** Mostly for some rows of a parent table, if there is one. */
  private Ask widened() {
    var ask =
        Stream.generate(asks::next)
            .filter(each -> !each.kind().equals("redo"))
            .findFirst()
            .orElseThrow();
    var parents =
        history.schema.rules(ForeignKey.class).stream().map(ForeignKey::parent).distinct().toList();
    boolean takesChildren = isUnbroken(ask) && (!parents.isEmpty() || dice.oneIn(2));
    boolean namesSchema =
        !takesChildren || parents.isEmpty() || !ask.ignoredTables().isEmpty() || dice.oneIn(4);
    var widened =
        ask.reaching(
            namesSchema ? List.of() : List.of(dice.pick(parents)),
            takesChildren && !dice.oneIn(5) ? asks.condition() : ask.where(),
            new Request.Breadth(namesSchema ? List.of("public") : List.of(), takesChildren));
    if (takesChildren) {
      tally.count("option", "with children");
    }
    if (namesSchema) {
      tally.count("option", "schema");
    }
    return takesChildren
            && Feature.CHANGE_FILTER.isOn()
            && ask.selection().isUndo()
            && !named(ask).isEmpty()
            && dice.oneIn(4)
        ? widened.choosing(ChangeChoice.among(named(ask), ask, history.schema, dice))
        : widened;
  }

  /** The model does not work out which unchanged tables the way to a child passes through. */
  private boolean isUnbroken(Ask ask) {
    int start = history.commits.get(Collections.min(ask.commits()) - 1).lastStep();
    return history.schema.tables.stream()
        .allMatch(table -> table.brokenAt <= start && table.rotatedSince(start).isEmpty());
  }

  private List<Change> named(Ask ask) {
    return history.changes.stream()
        .filter(change -> ask.commits().contains(change.commit()) && ask.names(change.table()))
        .toList();
  }
}
