package dev.hindsight.oracle;

import dev.hindsight.database.Database;
import dev.hindsight.fixture.Cdc;
import dev.hindsight.oracle.Prediction.Verdict;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.undo.OnConflict;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** One seed: a history of transactions and undos in a database of its own, checked as it grows. */
final class Scenario {
  private static final int ROUNDS = 7;
  private static final int ROUNDS_BEFORE_DROP = 5;

  private final int seed;
  private final TestDatabase db;
  private final Tally tally;
  private final Dice dice;
  private final Schema schema = new Schema();
  private final Script script = new Script();

  private Application application;
  private History history;
  private Product product;
  private Asks asks;

  Scenario(int seed, TestDatabase db, Tally tally) {
    this.seed = seed;
    this.db = db;
    this.tally = tally;
    dice = new Dice(seed);
  }

  void run() {
    play(
        families(),
        () -> {
          for (int round = 0; round < ROUNDS; round++) {
            if (round == ROUNDS_BEFORE_DROP && Feature.DROP_TABLE.isOn() && Feature.UNDO.isOn()) {
              new DroppedTableCheck(db, application, product.undo(), asOfCheck(), dice, tally)
                  .check();
            }
            write();
            if (Feature.UNDO.isOn()) {
              undo();
              undo();
            }
          }
          read();
          forget();
          if (Feature.DDL.isOn() && Feature.UNDO.isOn()) {
            new DroppedColumnCheck(application, product.undo(), dice, tally).check();
          }
          if (Feature.UNDO.isOn()) {
            new ClosingPhase(seed, application, product.undo(), tally).run();
          }
        });
  }

  /** Takes the place of the random history. */
  void run(RareCase rare) {
    play(List.of(rare.family), () -> rare.stage(application).forEach(undoCheck()::check));
  }

  private UndoCheck undoCheck() {
    return new UndoCheck(application, product.undo(), tally);
  }

  private AsOfCheck asOfCheck() {
    return new AsOfCheck(product, history, db.majorVersion() >= 18, tally);
  }

  private void play(List<Family> families, Runnable story) {
    var database = Database.of(db.url());
    try (var session = database.open()) {
      var scanner = db.connect();
      product = new Product(database, session, () -> scanner.execute("call sys.sp_cdc_scan()"));
      families.forEach(family -> family.addTo(schema));
      application = new Application(db, schema, dice, script, this::enable);
      history = application.history;
      asks = new Asks(history, dice);
      story.run();
    } catch (RuntimeException e) {
      throw new AssertionError(
          "Seed %s. After hindsight install, this script for psql shows it:\n\n%s\n%s"
              .formatted(seed, script, e.getMessage()),
          e instanceof Disagreement ? null : e);
    }
  }

  /** The first few seeds have each family once. */
  private List<Family> families() {
    var all = Feature.families();
    var first = all.get(Math.floorMod(2 * (seed - 1), all.size()));
    var second = 2 * seed <= all.size() ? all.get(2 * seed - 1) : dice.pick(all);
    return first == second ? List.of(first) : List.of(first, second);
  }

  private void enable() {
    Cdc.prepare(db);
    script.sql("call sys.sp_cdc_enable_db()");
    for (var table : schema.tables) {
      db.execute(Cdc.enable(table.name));
      script.sql(Cdc.enable(table.name));
    }
    Cdc.start(db);
    Cdc.scan(db);
  }

  private void write() {
    for (int left = dice.between(2, 4); left > 0 || history.changes.isEmpty(); left--) {
      application
          .transact(Feature.DDL.isOn() && dice.oneIn(6))
          .forEach(kind -> tally.count("migration", kind));
    }
    // Not by the dice, and not in the script: no answer may depend on it.
    if (seed % 2 == 1) {
      db.execute("select cdc_internal.add_segment(instance_id) from cdc_internal.marks");
    }
  }

  private void undo() {
    insist(undoCheck(), asks.next(), dice);
  }

  /** As a person would: if conflicts block the request, it is made again in another mode. */
  static void insist(UndoCheck check, Ask ask, Dice dice) {
    var modes = new ArrayList<>(List.of(OnConflict.SKIP, OnConflict.OVERWRITE, OnConflict.CASCADE));
    modes.removeIf(mode -> !Feature.valueOf(mode.name()).isOn());
    var verdict = check.check(ask);
    while (!modes.isEmpty()
        && (verdict == Verdict.BLOCKED || verdict == Verdict.BLOCKED_BY_TRIGGER)) {
      verdict = check.check(ask.in(modes.remove(dice.between(0, modes.size() - 1))));
    }
  }

  private void read() {
    if (Feature.LOG.isOn()) {
      new LogCheck(product, history, tally).check();
    }
    var asOf = asOfCheck();
    for (int i = 0; i < 4; i++) {
      var version = dice.pick(history.changes).image();
      var commit = dice.pick(history.commits);
      if (Feature.AS_OF.isOn()) {
        asOf.check(version.table(), commit);
      }
      if (Feature.HISTORY.isOn() && version.table().hasKey()) {
        new RowHistoryCheck(product, history, tally).check(version);
      }
    }
    if (Feature.AS_OF.isOn()) {
      asOf.checkDuring(
          () -> IntStream.range(0, 6).forEach(n -> application.transact(false)),
          dice.pick(history.changes).image().table(),
          dice.pick(history.commits));
    }
  }

  private void forget() {
    var check = new ForgetCheck(product, history, tally);
    for (var table : schema.tables) {
      var changes = history.changesOf(table);
      if (!Feature.FORGET.isOn() || changes.isEmpty()) {
        continue;
      }
      if (table.hasKey() && dice.oneIn(2)) {
        check.byKey(dice.pick(changes).image());
      } else {
        check.byCondition(table, asks.condition());
      }
    }
  }
}
