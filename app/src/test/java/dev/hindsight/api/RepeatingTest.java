package dev.hindsight.api;

import static dev.hindsight.api.Program.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.console.Site;
import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.undo.Receipt;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** An apply runs once, and only its own repetition gets its answer. */
@Tag("slow")
@ExtendWith(Postgres.class)
class RepeatingTest {
  private static final String ITEMS = "insert into item values (1, 'lamp', 5), (2, 'desk', 90)";
  private static final String PRICES = "select price from item order by id";

  @Test
  void anotherRequestWithThePlanOfAnAppliedOneIsRefused(TestDatabase db) {
    var site = new Site(db, Site.ITEM, ITEMS, "grant all on item to public");
    var api = new Program(site.url(), db.createRole(""));
    var lsn = site.commit("update item set price = 0");
    var apply =
        api.preview("undo", "{'lsns': ['%s'], 'where': [{'column': 'id', 'value': 1}]}", lsn)
            .get("apply");
    var answer = api.post("/undo/apply", apply).ok();
    var plan = apply.get("plan");
    var reordered = "{'plan': %s, 'where': [{'value': %s, 'column': 'id'}], 'lsns': ['%s']}";

    assertThat(api.post("/undo/apply", json(reordered, plan, 1, lsn)).ok()).isEqualTo(answer);
    api.post("/undo/apply", json(reordered, plan, 2, lsn)).refused(400, "22023", "another request");
    api.post("/redo/apply", json("{'undo_id': %s, 'plan': %s}", answer.get("undo_id"), plan))
        .refused(400, "22023", "another request");
    assertThat(db.rows(PRICES)).containsExactly("5", "0");
  }

  /** The redo leaves the rows as they were previewed, so only the receipt can stop the first. */
  @Test
  void anApplyThatItsRepetitionOvertakesDoesNotRun(TestDatabase db) {
    new Site(db, Site.ITEM, ITEMS).commit("update item set price = 0");
    long xid = Long.parseLong(db.value("select xid::text from cdc.transactions limit 1"));
    var request = Request.of(new Selection.Transactions(List.of(xid), List.of()));
    var receipt = new Receipt("key", outcome -> "undo " + outcome.undoId());
    var database = Database.of(db.url());
    var overtaking = new ArrayList<String>();

    try (var other = Hindsight.open(db.url());
        var session = database.open()) {
      var hash = other.preview(request).hash();
      try (var overtaken =
          Hindsight.on(
              database,
              session,
              stage -> {
                if (overtaking.isEmpty()) {
                  overtaking.add(other.applyOnce(() -> request, hash, receipt));
                  other.apply(Request.of(new Selection.Redo(1L)));
                }
              },
              wait -> {})) {
        assertThat(overtaken.applyOnce(() -> request, hash, receipt)).isEqualTo("undo 1");
      }
    }
    assertThat(overtaking).containsExactly("undo 1");
    assertThat(db.rows(PRICES)).containsExactly("0", "0");
  }

  @Test
  void anApplyThatFailsOnlyBecauseItWasOvertakenGetsTheAnswer(TestDatabase db) {
    new Site(db, Site.ITEM, ITEMS).commit("update item set price = 0");
    long xid = Long.parseLong(db.value("select xid::text from cdc.transactions limit 1"));
    var request = Request.of(new Selection.Transactions(List.of(xid), List.of()));
    var receipt = new Receipt("key", outcome -> "undo " + outcome.undoId());

    try (var hindsight = Hindsight.open(db.url())) {
      var hash = hindsight.preview(request).hash();
      var answer =
          hindsight.applyOnce(
              () -> {
                hindsight.applyOnce(() -> request, hash, receipt);
                throw Problem.missing("what the request names is gone", "Name another.");
              },
              hash,
              receipt);
      assertThat(answer).isEqualTo("undo 1");
    }
    assertThat(db.rows(PRICES)).containsExactly("5", "90");
  }
}
