package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.inBackground;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.fixture.Cdc.start;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.redo;
import static dev.hindsight.undo.Undos.undo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Database;
import dev.hindsight.history.AsOf;
import dev.hindsight.history.Moment;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@ExtendWith(Postgres.class)
class UndoPropertyTest {
  /** More seeds with -Dundo.seeds=N. */
  static IntStream seeds() {
    return IntStream.rangeClosed(1, Integer.getInteger("undo.seeds", 3));
  }

  private static final List<String> TABLES = List.of("team", "person", "task", "tag", "event");

  private static final String[] SCHEMA = {
    "create table team (id integer primary key, code integer not null unique, lead integer)",
    """
    create table person (
      id integer primary key, team integer not null references team on delete cascade on update cascade,
      boss integer references person on delete set null on update cascade, mail text unique, pay numeric)
    """,
    "alter table team add foreign key (lead) references person",
    """
    create table task (
      person integer references person on delete cascade on update cascade, n integer, is_top boolean not null,
      primary key (person, n))
    """,
    "create unique index on task (person) where is_top",
    "create table tag (team_code integer references team (code) on delete restrict, doc json)",
    "create table event (id integer, kind integer, n integer, primary key (id, kind)) partition by list (kind)",
    "create table event_low partition of event for values in (1, 2)",
    "create table event_high partition of event default",
    // Runs a statement unless a constraint refuses it.
    "create procedure try(sql text) language plpgsql as 'begin execute sql; exception when integrity_constraint_violation then null; end'"
  };

  /** Each # stands for a small number, so that keys and unique values meet often. */
  private static final List<String> STATEMENTS =
      List.of(
          "insert into team values (#, #, null)",
          "insert into team values (#, #, null)",
          "insert into person values (#, #, null, 'm#', #.0)",
          "insert into person values (#, #, #, null, #)",
          "insert into person select #, min(id) from team",
          "insert into task values (#, #, # = 1)",
          "insert into task select id, #, false from person",
          "insert into tag select code, '[#]' from team where id = #",
          "insert into event values (#, #, #)",
          "update team set id = # where id = #",
          "update team set code = # where id = #",
          "update team set lead = nullif(#, 1) where id = #",
          "update person set id = # where id = #",
          "update person set id = # where id = #",
          "update person set team = # where id = #",
          "update person set boss = # where id >= #",
          "update person set mail = 'm#' where id = #",
          "update person set pay = pay * 1.0 where id <= #",
          "update task set is_top = not is_top where person = # and n = #",
          "update task set person = #, n = # where person = # and n < 3",
          "update tag set doc = '{}' where team_code = #",
          "update event set kind = # where id = #",
          "update event set id = #, n = # where kind = #",
          "delete from team where id = #",
          "delete from person where id = #",
          "delete from task where n = #",
          "delete from tag where team_code <= #",
          "delete from event where id = #");

  private static void write(TestDatabase db, Random random, int count) {
    var calls = new ArrayList<String>();
    for (int i = 0; i < count; i++) {
      var statement =
          Pattern.compile("#")
              .matcher(STATEMENTS.get(random.nextInt(STATEMENTS.size())))
              .replaceAll(found -> "" + (1 + random.nextInt(5)));
      calls.add("call try($$" + statement + "$$)");
    }
    commit(db, String.join("; ", calls));
  }

  private static List<String> rows(TestDatabase db, String table) {
    return db.rows("select whole::text collate \"C\" from %s whole order by 1".formatted(table));
  }

  private static List<String> asOf(TestDatabase db, String table, Moment moment) {
    var rows = new ArrayList<String>();
    try (var session = Database.of(db.url()).open()) {
      new AsOf(
              session,
              Database.of(db.url()),
              Instance.of(session, List.of(table)).get(0),
              () -> catchUp(db),
              null)
          .read(
              moment,
              query ->
                  rows.addAll(
                      session.listPlain(
                          "select whole::text collate \"C\" from (" + query + ") whole order by 1",
                          row -> row.getString(1))));
    }
    return rows;
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aRewindEqualsASnapshotAndAsOfAndARedoRestoresTheEnd(int seed, TestDatabase db) {
    var random = new Random(seed);
    prepare(db, SCHEMA);
    write(db, random, 150);
    TABLES.forEach(table -> db.execute(enable(table)));
    start(db);
    var snapshots = new LinkedHashMap<Selection.Since, List<List<String>>>();
    for (int point = 0; point < 3; point++) {
      snapshots.put(mark(db), TABLES.stream().map(table -> rows(db, table)).toList());
      for (int i = 1 + random.nextInt(20); i > 0; i--) {
        write(db, random, 1 + random.nextInt(10));
      }
    }
    var end = contents(db);

    snapshots.forEach(
        (point, snapshot) -> {
          assertThat(TABLES.stream().map(table -> asOf(db, table, point.moment())))
              .as("as-of")
              .isEqualTo(snapshot);
          var rewind = undo(db, point, TABLES.toArray(String[]::new));
          assertThat(TABLES.stream().map(table -> rows(db, table)))
              .as("rewind")
              .isEqualTo(snapshot);
          if (rewind.undoId() != null) {
            redo(db);
          }
          assertThat(contents(db)).as("redo").isEqualTo(end);
        });
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anyTransactionCanBeUndoneByCascadeOrInPartAndRedone(int seed, TestDatabase db) {
    var random = new Random(-seed);
    prepare(db, SCHEMA);
    write(db, random, 150);
    TABLES.forEach(table -> db.execute(enable(table)));
    start(db);
    var from = mark(db).moment();
    write(db, random, 20);
    var mistake = Request.of(new Selection.Between(from, mark(db).moment()));
    for (int i = 0; i < 8; i++) {
      write(db, random, 4);
    }
    var end = contents(db);

    for (var mode : List.of(OnConflict.SKIP, OnConflict.CASCADE)) {
      if (apply(db, mistake.onConflict(mode)).undoId() != null) {
        assertThat(contents(db)).isNotEqualTo(end);
        redo(db);
      }
      assertThat(contents(db)).as(mode.name()).isEqualTo(end);
    }
  }

  /**
   * Writers add to both columns, and to the children, and keep their own count of what they did.
   */
  @Test
  void liveWritersLoseNoWrite(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, marked text not null default '', other integer not null default 0)",
        "create table part (item integer references item on delete cascade)",
        "insert into item select generate_series(1, 300)");
    start(db);
    var isOver = new AtomicBoolean();
    var marks = new AtomicLong();
    var others = new AtomicLong();
    var parts = new AtomicLong();
    var writers =
        IntStream.range(0, 2)
            .mapToObj(
                seed -> {
                  var client = db.connect();
                  var random = new Random(seed);
                  return inBackground(
                      () -> {
                        while (!isOver.get()) {
                          marks.addAndGet(
                              client
                                  .rows(
                                      "update item set marked = marked || 'w' where id = "
                                          + (1 + random.nextInt(400))
                                          + " returning 1")
                                  .size());
                          others.addAndGet(
                              client
                                  .rows(
                                      "update item set other = other + 1 where id = "
                                          + (1 + random.nextInt(400))
                                          + " returning 1")
                                  .size());
                          parts.addAndGet(
                              client
                                  .rows(
                                      "insert into part select id from item where id = "
                                          + (1 + random.nextInt(400))
                                          + " for key share returning 1")
                                  .size());
                          client.execute("select pg_sleep(0.01)");
                        }
                      });
                })
            .toList();

    long undone = 0;
    for (int round = 0; round < 5; round++) {
      var mistake =
          commit(
              db,
              "update item set marked = marked || 'X'",
              "insert into item select generate_series(301, 400) on conflict do nothing");
      undone += apply(db, Request.of(mistake).onConflict(OnConflict.SKIP)).plan().rowCount();
    }
    isOver.set(true);
    writers.forEach(CompletableFuture::join);

    assertThat(undone).isPositive();
    assertThat(
            db.value(
                "select sum(length(replace(marked, 'X', ''))), sum(other), (select count(*) from part) from item"))
        .isEqualTo(marks + "|" + others + "|" + parts);
    assertThat(marks.get()).isPositive();
  }
}
