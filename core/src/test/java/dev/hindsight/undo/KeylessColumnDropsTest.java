package dev.hindsight.undo;

import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.mark;
import static dev.hindsight.undo.Undos.undo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.SqlState;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Rows that a dropped column leaves equal. */
@ExtendWith(Installed.class)
class KeylessColumnDropsTest {
  private static final String BAG = "create table bag (n integer, note text)";
  private static final String DROP = "alter table bag drop note";

  private static List<String> bag(TestDatabase db) {
    return db.rows("select bag::text from bag order by n, note");
  }

  @ParameterizedTest
  @Tag("slow")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          (1, 'a'), (1, 'b')  | update bag set n = 2 where ctid = '(0,1)'
          (1, 'a'), (1, null) | delete from bag where ctid = '(0,2)'
          (1, 'a')            | insert into bag values (1); update bag set n = 2 where ctid = '(0,1)'
          (1, 'a'), (2, 'b')  | update bag set n = n + 1
          (1, 'a'), (1, 'b'), (3, 'b') | update bag set n = 3 where n = 1; update bag set n = 4 where ctid = '(0,3)'
          """)
  void aValueThatCouldBeAnothersIsAConflictEvenToOverwriting(
      String rows, String later, TestDatabase db) {
    captureAll(db, BAG, "insert into bag values " + rows);
    var drop = Request.of(commit(db, DROP));
    db.execute(later);

    assertFails(db, drop.onConflict(OnConflict.OVERWRITE), SqlState.CONFLICT, "equal to another");
  }

  @Test
  void onlyRowsInDoubtAreSkipped(TestDatabase db) {
    captureAll(
        db,
        BAG,
        "insert into bag values (1, 'a'), (1, 'b'), (2, 'c'), (2, 'd'), (2, null), (3, 'e'), (3, 'e'), (4, 'f'), (5, 'g'), (5, 'h')");
    var drop = Request.of(commit(db, DROP));
    db.execute(
        "update bag set n = 10 * n where n in (2, 4) or ctid in ('(0,1)', '(0,6)')",
        "insert into bag values (5)");

    apply(db, drop.onConflict(OnConflict.SKIP));

    assertThat(String.join(" ", bag(db)))
        .isEqualTo("(1,) (3,e) (5,g) (5,h) (5,) (10,) (20,c) (20,d) (20,) (30,e) (40,f)");
  }

  @Test
  @Tag("slow")
  void takingTheLaterChangesBackTooLeavesNoDoubt(TestDatabase db) {
    captureAll(db, BAG, "insert into bag values (1, 'a'), (1, 'b'), (2, 'c'), (2, null)");
    var before = bag(db);
    var start = mark(db);
    db.execute(DROP, "update bag set n = n + 1");
    undo(db, start);
    assertThat(bag(db)).isEqualTo(before);

    var drop = commit(db, DROP);
    db.execute("update bag set n = 2 where ctid = (select min(ctid) from bag where n = 1)");
    apply(db, Request.of(drop).onConflict(OnConflict.CASCADE));
    assertThat(bag(db)).isEqualTo(before);
  }

  @Test
  @Tag("slow")
  void manyRowsInDoubtAreAllFound(TestDatabase db) {
    captureAll(db, BAG, "insert into bag select n / 2, n from generate_series(0, 9999) n");
    var drop = Request.of(commit(db, DROP));
    db.execute(
        "update bag set n = -n where ctid in (select min(ctid) from bag where n >= 2500 group by n)");

    apply(db, drop.onConflict(OnConflict.SKIP));

    assertThat(db.rows("select count(note), max(note::integer) from bag"))
        .containsExactly("5000|4999");
  }

  /** The test knows each row by its place in the table, which history does not have. */
  @Test
  @Tag("slow")
  void noRowGetsAnothersValueWhateverIsDoneToThem(TestDatabase db) {
    var random = new Random(16);
    var outcomes = new HashSet<Boolean>();
    captureAll(db, BAG);
    for (int round = 0; round < 12; round++) {
      db.execute("truncate bag");
      var notes = new TreeMap<String, String>();
      for (int i = 0; i < 6; i++) {
        var note = List.of("", "a", "b").get(random.nextInt(3));
        var insert = "insert into bag values (%s, nullif('%s', '')) returning ctid";
        notes.put(db.value(insert.formatted(random.nextInt(5), note)), note);
      }
      var drop = Request.of(commit(db, DROP)).onConflict(OnConflict.SKIP);
      for (int left = 1 + random.nextInt(4); left > 0; left--) {
        var place = List.copyOf(notes.keySet()).get(random.nextInt(notes.size()));
        var update = "update bag set n = %s where ctid = '%s' returning ctid";
        notes.put(db.value(update.formatted(random.nextInt(5), place)), notes.remove(place));
      }
      var truth = new ArrayList<String>();
      notes.forEach(
          (place, note) ->
              truth.add(
                  "(%s,%s)"
                      .formatted(
                          db.value("select n from bag where ctid = '%s'".formatted(place)), note)));

      boolean isWhole = apply(db, drop).plan().conflicts().isEmpty();

      outcomes.add(isWhole);
      for (var row : bag(db)) {
        assertThat(truth.remove(row) || (!isWhole && row.endsWith(",)"))).as(row).isTrue();
      }
    }
    assertThat(outcomes).hasSize(2);
  }

  @ParameterizedTest
  @CsvSource({"integer, 1", "integer primary key, 2"})
  void anEarlierChangeFindsItsRowOnceTheColumnIsBack(String type, int victim, TestDatabase db) {
    captureAll(
        db,
        "create table tag (name text, size integer, id %s)".formatted(type),
        "insert into tag select case when id = %s then 'a' else 'z' end, 0, id from generate_series(1, 5) id"
            .formatted(victim));
    db.execute("update tag set size = 1");
    var before = contents(db);
    db.execute("update tag set size = 0");
    var rename = commit(db, "update tag set name = 'z' where id = " + victim);
    var drop = commit(db, "alter table tag drop id");
    db.execute("update tag set size = 1");
    undo(db, drop);

    undo(db, rename);

    assertThat(contents(db)).isEqualTo(before);
  }
}
