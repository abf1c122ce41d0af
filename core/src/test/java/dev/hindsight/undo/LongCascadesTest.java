package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.conflicts;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.redo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.Database;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Cascades down a chain of transactions, each of which depends only on the one before. */
@Tag("slow")
@ExtendWith(Installed.class)
class LongCascadesTest {
  private static final int LINKS = 20;
  private static final int MOST_PLANS = 6;

  private static final String[] TABLES = {
    "create table account (id integer primary key, balance integer, place integer unique, note text)",
    "insert into account select id, 100, id from generate_series(0, %s) id".formatted(LINKS + 5),
    "create table post (id integer primary key, parent integer references post)",
    "insert into post select -id, nullif(-id - 1, %s) from generate_series(0, %s) id"
        .formatted(-LINKS - 2, LINKS + 1)
  };

  private static final String TRANSFER =
      "update account set balance = balance + case id when # then -1 else 1 end where id in (#, # + 1)";

  @ParameterizedTest
  @ValueSource(
      strings = {
        TRANSFER,
        "insert into post values (# + 1, #)",
        "delete from post where id = -#",
        "update account set place = place - 1 where id = #",
        "insert into post values (# + 1, case when # % 2 = 0 then # end); update account set balance = -# where id = # / 2"
      })
  void itTakesOnlyAFewPlans(String link, TestDatabase db) {
    captureAll(db, TABLES);
    var before = contents(db);
    var mistake = Request.of(chain(db, link, 0, LINKS));
    db.execute("update account set note = 'stays'");

    assertCascades(db, mistake, LINKS + 1);
    db.execute("update account set note = null where note = 'stays'");
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  void alsoAfterAnUndoAndARedo(TestDatabase db) {
    captureAll(db, TABLES);
    var before = contents(db);
    var mistake = Request.of(chain(db, TRANSFER, 0, LINKS));
    apply(db, mistake.onConflict(OnConflict.CASCADE));
    redo(db);

    assertCascades(db, mistake, LINKS + 1);
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  void itEndsWhereTheChangesOfOneRoundCancelOut(TestDatabase db) {
    captureAll(db, TABLES);
    var mistake = Request.of(chain(db, TRANSFER, 0, 8));
    for (var note : new String[] {"'busy'", "null"}) {
      commit(
          db,
          "update account set balance = balance + 1 where id = 9",
          "update account set note = %s where id = 20".formatted(note));
    }
    db.execute("update account set note = 'stays' where id = 20");

    assertCascades(db, mistake, 11);
    assertThat(db.rows("select distinct balance, note from account order by 2"))
        .containsExactly("100|stays", "100|null");
  }

  @Test
  void itGoesOnThroughAnotherTable(TestDatabase db) {
    captureAll(db, TABLES);
    var before = contents(db);
    var mistake = Request.of(chain(db, TRANSFER, 0, 8));
    commit(db, TRANSFER.replace("#", "9"), "insert into post values (1, 0)");
    chain(db, "insert into post values (# + 1, #)", 1, 8);

    assertCascades(db, mistake, 18);
    assertThat(contents(db)).isEqualTo(before);
  }

  @Test
  void itLeavesTheTransactionWhoseChildHasGoneAgain(TestDatabase db) {
    captureAll(db, TABLES);
    var mistake = Request.of(commit(db, "insert into post values (1, null)"));
    commit(db, "insert into post values (2, 1)", "update account set note = 'stays'");
    var second = commit(db, "insert into post values (3, 1)");
    db.execute("update post set id = id + 10 where parent = 1", "delete from post where id = 12");

    assertThat(conflicts(preview(db, mistake)))
        .containsExactly(
            "public.post id=1: rows of public.post outside the plan refer to it " + second.xids());
  }

  /** Commits the statement with each number in place of {@code #}, and selects the first. */
  private static Selection chain(TestDatabase db, String link, int first, int last) {
    var start = commit(db, link.replace("#", "" + first));
    for (int i = first + 1; i <= last; i++) {
      commit(db, link.replace("#", "" + i));
    }
    return start;
  }

  private static void assertCascades(TestDatabase db, Request request, int transactions) {
    var stages = new ArrayList<String>();
    try (var session = Database.of(db.url()).open()) {
      var outcome =
          new Undo(session, () -> catchUp(db), stages::add)
              .apply(request.onConflict(OnConflict.CASCADE), null);
      assertThat(outcome.plan().transactionCount()).isEqualTo(transactions);
    }
    assertThat(stages).filteredOn("Checking for conflicts"::equals).hasSizeBetween(2, MOST_PLANS);
  }
}
