package dev.hindsight.undo;

import static dev.hindsight.undo.TriggerEffectsTest.trigger;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.preview;
import static dev.hindsight.undo.Undos.undo;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a preview says of the columns that triggers write. */
@ExtendWith(Installed.class)
class DerivedColumnsTest {
  private static List<String> restored(TestDatabase db, Request request) {
    return preview(db, request).tables().stream()
        .flatMap(table -> table.samples().stream())
        .flatMap(row -> row.cells().stream())
        .map(cell -> cell.column() + ": " + cell.restored())
        .toList();
  }

  @Test
  void aStampIsNotShownAsRestored(TestDatabase db) {
    captureAll(
        db,
        "create table doc (id integer primary key, n integer, updated_at timestamp, version integer, tick integer)",
        "create table plain (id integer primary key, updated_at date)",
        "insert into doc values (1, 1, '2001-01-01', 1, 1); insert into plain values (1, '2001-01-01')",
        trigger(
            "stamp",
            "before update on doc",
            "new.updated_at := now(); new.version := old.version + 1; new.tick := old.tick + 1"));
    var mistake = commit(db, "update doc set n = 2", "update plain set updated_at = now()");
    assertThat(restored(db, Request.of(mistake)))
        .containsExactly(
            "n: 1",
            "updated_at: (a trigger may set it)",
            "version: (a trigger may set it)",
            "tick: 1",
            "updated_at: 2001-01-01");

    undo(db, mistake);
    assertThat(restored(db, Request.of(commit(db, "update doc set n = 3"))))
        .as("once an undo has seen what the trigger does")
        .contains("n: 1", "tick: (a trigger may set it)");
  }

  @Test
  void theyAreSuggestedBesideOtherConflicts(TestDatabase db) {
    captureAll(
        db,
        "create table cart (id integer primary key, total integer, fee integer)",
        "create table line (id integer primary key, cart integer references cart, amount integer, updated_at timestamptz)",
        "insert into cart values (1, 3, 0); insert into line values (1, 1, 1), (2, 1, 2)",
        trigger("stamp", "before update on line", "new.updated_at := now()"),
        trigger(
            "add_up",
            "after update on line",
            "update cart set total = total - old.amount + new.amount"));
    var mistake = Request.of(commit(db, "update line set amount = 9", "update cart set fee = 9"));
    db.execute("update line set amount = 5 where id = 1", "update cart set fee = 5");

    assertThat(preview(db, mistake).derivedColumns())
        .containsExactly("public.cart.total", "public.line.updated_at");
    assertThat(restored(db, mistake.onConflict(OnConflict.OVERWRITE)))
        .contains("total: (a trigger may set it)", "fee: 0", "amount: 1");
  }
}
