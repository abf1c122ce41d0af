package dev.hindsight.oracle;

import static java.util.stream.Collectors.joining;

import dev.hindsight.oracle.Migrations.Migration;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Runs transactions on the server, and keeps the {@link History} and the {@link Script} of them.
 */
final class Application {
  final History history;

  private final Client db;
  private final Schema schema;
  private final Dice dice;
  private final Script script;
  private final Workload workload;
  private final Migrations migrations;
  private final Witness witness;
  private int steps;

  /** By step, a truncated table's rows in the order in which they were stored. */
  private final Map<Integer, List<Row>> truncated = new HashMap<>();

  /**
   * A statement that succeeded.
   *
   * @param end the witness's position after it
   * @param migration null unless it is one
   */
  private record Step(
      int number, String sql, long end, Map<Table, Map<String, String>> ids, Migration migration) {}

  /** Creates the tables and fills them, and only then has them enabled. */
  Application(TestDatabase db, Schema schema, Dice dice, Script script, Runnable enable) {
    this.db = db;
    this.schema = schema;
    this.dice = dice;
    this.script = script;
    workload = new Workload(schema, dice);
    migrations = new Migrations(db, dice);
    db.execute("begin");
    schema.definitions.forEach(db::execute);
    schema.definitions.forEach(script::sql);
    for (var table : schema.tables) {
      for (int i = 0; i < Workload.LARGEST; i++) {
        attempt(workload.insertInto(table), script::sql);
      }
    }
    db.execute("commit");
    enable.run();
    witness = new Witness(db);
    history = new History(schema, rows());
    finish(0, null);
  }

  /** Goes on with the same tables, other dice and a history that starts now. */
  Application(Application earlier, Dice dice) {
    db = earlier.db;
    schema = earlier.schema;
    script = earlier.script;
    witness = earlier.witness;
    steps = earlier.steps;
    this.dice = dice;
    workload = new Workload(schema, dice).withWideUpdates();
    migrations = new Migrations(db, dice);
    for (var table : schema.tables) {
      var names = table.ids().keySet();
      table.everyColumn.removeIf(column -> column.isDropped && names.contains(column.name));
    }
    witness.events();
    history = new History(schema, rows());
    finish(0, null);
  }

  List<Row> rows() {
    return witness.rows(schema.present());
  }

  /** Runs statements together, and says whether the constraints let them. */
  private boolean attempt(List<String> statements, Consumer<String> afterEach) {
    db.execute("savepoint attempt");
    try {
      for (var sql : statements) {
        db.execute(sql);
        afterEach.accept(sql);
      }
      db.execute("release attempt");
      return true;
    } catch (Client.SqlFailure e) {
      if (!e.getMessage().startsWith("23")) {
        throw e;
      }
      db.execute("rollback to attempt; release attempt");
      return false;
    }
  }

  /** Commits a few statements, now and then with a migration among them, and returns its kind. */
  List<String> transact(boolean migrates) {
    var kinds = new ArrayList<String>();
    commit(
        done -> {
          int count = dice.pick(List.of(1, 2, 2, 3, 4, 7));
          int migrationPlace = migrates ? dice.between(0, count - 1) : -1;
          for (int i = 0; i < count; i++) {
            if (i == migrationPlace) {
              kinds.add(migrate(migrations.next(dice.pick(schema.tables), ++steps), done));
            } else {
              run(workload.next(), done);
            }
          }
        });
    return kinds;
  }

  /** Commits just these statements. */
  Commit transact(String... statements) {
    return commit(done -> run(new Workload.Work(List.of(statements), null), done));
  }

  void detachPartition(Table table, long zone) {
    commit(done -> migrate(migrations.detachPartition(table, zone, ++steps), done));
  }

  Commit dropColumn(Table table, Column column) {
    return commit(
        done -> {
          steps++;
          migrate(Migrations.drop(table, column), done);
        });
  }

  /** Drops the tables at the end of a transaction with that many other statements. */
  Commit dropTables(List<Table> tables, int others) {
    return commit(
        done -> {
          for (int i = 0; i < others; i++) {
            run(workload.next(), done);
          }
          var sql =
              tables.stream()
                  .map(Table::toString)
                  .collect(joining(", ", "drop table ", " cascade"));
          db.execute(sql);
          tables.forEach(table -> table.isDropped = true);
          done.add(step(++steps, sql, null));
        });
  }

  Column addAgain(Table table, Column dropped) {
    var heir = new Column("added" + ++steps, dropped.role, dropped.sample);
    heir.addedAt = steps;
    commit(done -> migrate(Migrations.addAgain(table, dropped, heir), done));
    return heir;
  }

  private String migrate(Migration migration, List<Step> done) {
    db.execute(migration.sql());
    done.add(step(steps, migration.sql(), migration));
    return migration.kind();
  }

  private void run(Workload.Work work, List<Step> done) {
    var tried = new ArrayList<Step>();
    if (work.truncated() != null) {
      truncated.put(steps + 1, witness.rows(List.of(work.truncated())));
    }
    if (attempt(work.statements(), sql -> tried.add(step(++steps, sql, null)))) {
      done.addAll(tried);
    }
  }

  private Commit commit(Consumer<List<Step>> work) {
    db.execute("begin");
    long xid = Long.parseLong(db.value("select pg_current_xact_id()"));
    var done = new ArrayList<Step>();
    work.accept(done);
    db.execute("commit");
    script.begin(history.commits.size());
    record(done, Map.of());
    script.sql("commit");
    return finish(xid, null);
  }

  private Step step(int number, String sql, Migration migration) {
    return new Step(number, sql, witness.position(), schema.ids(), migration);
  }

  /** Adds what an undo wrote to the history. */
  Commit recordEntry(String command, long id, Prediction prediction) {
    script.entry(history.commits.size(), command);
    record(List.of(step(++steps, "", null)), prediction.written());
    long xid = Long.parseLong(db.value("select xid from cdc.undos where undo_id = " + id));
    return finish(xid, new Commit.Entry(id, prediction.takenBack()));
  }

  /** Adds an undo to the script alone. */
  void recordUnfollowed(String command) {
    script.entry(history.commits.size(), command);
  }

  /** Whether any row was written, even with its own values, since the last recorded transaction. */
  boolean hasUnrecordedWrites() {
    return !witness.events().isEmpty();
  }

  private void record(List<Step> done, Map<Integer, Row> meant) {
    var events = new ArrayDeque<>(witness.events());
    for (var step : done) {
      int first = history.changes.size();
      while (!events.isEmpty() && events.peek().position() < step.end()) {
        var event = events.remove();
        var table = schema.table(event.table());
        if (event.before() == null && event.after() == null) {
          // As a migration it bypasses the recycle bin, and is a break.
          if (step.migration() == null) {
            truncated
                .get(step.number())
                .forEach(row -> history.add(step.number(), row, null, false, Map.of()));
          }
          continue;
        }
        history.add(
            step.number(),
            row(table, step, event.before()),
            row(table, step, event.after()),
            table.isPartitioned() && event.before() == null && step.sql().startsWith("update"),
            meant);
      }
      var dropped = schema.tables.stream().filter(table -> !step.ids().containsKey(table)).toList();
      dropped.forEach(table -> history.deleteAll(step.number(), table));
      if (step.migration() != null) {
        history.clearDropped(step.number(), step.migration().table(), step.ids());
        history.rewrite(step.migration().table(), step.migration().effect());
      }
      var changes = history.changes.subList(first, history.changes.size());
      if (!step.sql().isEmpty()
          && (step.migration() != null || !dropped.isEmpty() || !changes.isEmpty())) {
        script.sql(step.sql());
      }
      changes.forEach(script::comment);
    }
  }

  private static Row row(Table table, Step step, Map<String, String> image) {
    if (image == null) {
      return null;
    }
    var values = new LinkedHashMap<String, String>();
    step.ids().get(table).forEach((name, id) -> values.put(id, image.getOrDefault(name, Row.NULL)));
    return new Row(table, values);
  }

  private Commit finish(long xid, Commit.Entry entry) {
    long micros =
        Long.parseLong(db.value("select (extract(epoch from clock_timestamp()) * 1e6)::bigint"));
    var commit = history.commit(xid, steps, Instant.EPOCH.plus(micros, ChronoUnit.MICROS), entry);
    script.moment(commit.number());
    var difference = Difference.between(commit.rows(), rows());
    if (!difference.isEmpty()) {
      throw new IllegalStateException("the model has lost track of the tables:\n" + difference);
    }
    return commit;
  }
}
