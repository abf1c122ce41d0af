package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.undo.Undos.assertRoundTrip;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.conflicts;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.preview;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.fixture.Installed;
import dev.hindsight.history.ForgetRequest;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows that changed only once are planned and written from history, with the same results. */
@Tag("slow")
@ExtendWith(Installed.class)
class UncopiedPlansTest {
  private static final String COPIES =
      "select count(*) from pg_attribute join pg_class on oid = attrelid where relnamespace = pg_my_temp_schema() and attname = 'pick'";

  private static final String[] MISTAKE = {
    "update item set price = 0 where id <= 100",
    "update item set name = 'x', mood = 'sad' where id between 101 and 110",
    "delete from item where id between 111 and 120",
    "insert into item select n, 'new', 1, 'glad' from generate_series(201, 210) n"
  };

  /** What a cleanup has done when its first batch ends after one row. */
  private static final String CLEANUP_OF_ONE_ROW =
      """
      select cdc_internal.raise_marks(array[instance_id], sys.fn_cdc_get_max_lsn(), null, true) from cdc_internal.instances;
      select cdc_internal.delete_expired(instance_id, 1, null, '', '') from cdc_internal.instances
      """;

  private static void create(TestDatabase db) {
    captureAll(
        db,
        "create type mood as enum ('glad', 'sad')",
        "create table item (id integer primary key, name text, price numeric, mood mood)",
        "create index on item (name)",
        "insert into item select n, 'item ' || n, n, 'glad' from generate_series(1, 200) n");
  }

  @Test
  void makesNoCopyAndHasTheHashOfAPlanThatDoes(TestDatabase db) {
    create(db);
    var before = contents(db);
    var request = Request.of(commit(db, MISTAKE), "item");
    db.execute("update item set price = 7 where id = 150");
    var copied = preview(db, request.where("true"));

    var copies = new ArrayList<Long>();
    try (var session = Database.of(db.url()).open()) {
      var undo =
          new Undo(
              session,
              () -> catchUp(db),
              stage -> {
                if (stage.equals("Verifying")) {
                  copies.add(session.number(COPIES));
                }
              });
      var plan = undo.preview(request, cells -> copies.add(session.number(COPIES)));
      assertThat(plan.hash()).isEqualTo(copied.hash());
      assertThat(undo.apply(request, copied.hash()).plan().tables()).isEqualTo(copied.tables());
    }

    assertThat(copies).containsExactly(0L, 0L);
    db.execute("update item set price = 150 where id = 150");
    assertThat(contents(db)).isEqualTo(before);
  }

  /** Each number of later changes is matched with the selected ones in another way. */
  @ParameterizedTest
  @ValueSource(ints = {0, 50, 2000, 40_000})
  void findsALaterChangeAmongAnyNumber(int later, TestDatabase db) {
    create(db);
    db.execute("insert into item (id) select generate_series(-1000, 0)");
    var mistake = commit(db, MISTAKE);
    db.execute(
        "insert into item (id) select 1000 + n from generate_series(1, %s) n".formatted(later));
    var edit =
        commit(db, "update item set price = 5 where id = 7", "insert into item values (111)");

    assertThat(conflicts(preview(db, Request.of(mistake))))
        .containsExactlyInAnyOrder(
            "public.item id=7: price has been changed and is now 5 " + edit.xids(),
            "public.item id=111: it has been inserted again " + edit.xids());
  }

  @ParameterizedTest
  @ValueSource(strings = {"a", "b", "a, b", "b, c"})
  void aRowThatChangedTwiceIsNoticedUnderAnyKey(String key, TestDatabase db) {
    captureAll(
        db,
        "create table item (a integer, b text, c numeric, v integer, primary key (%s))"
            .formatted(key),
        "insert into item select n, n, n, n from generate_series(1, 3) n");

    assertRoundTrip(db, "update item set v = v + 10", "update item set v = v + 10 where a = 2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Checking", "Writing"})
  void historyThatExpiresAfterItWasCountedIsRefused(String moment, TestDatabase db) {
    create(db);
    var request = Request.of(commit(db, MISTAKE));

    assertTooLate(
        db,
        moment,
        "call sys.sp_cdc_cleanup_change_table('public_item', sys.fn_cdc_get_max_lsn())",
        undo -> undo.apply(request, null));
  }

  /** A unique value makes the plan a copy, and without one it is written from history. */
  @ParameterizedTest
  @ValueSource(strings = {"", "unique"})
  void anUpdateThatCleanupHasCutInHalfIsRefused(String constraint, TestDatabase db) {
    prepare(
        db,
        "create table item (id integer primary key, price integer %s)".formatted(constraint),
        "insert into item values (1, 1), (2, 2)");
    db.execute(enable("item"));
    var request = Request.of(commit(db, "update item set price = price + 10"));

    assertTooLate(db, "Checking", CLEANUP_OF_ONE_ROW, undo -> undo.apply(request, null));
  }

  @Test
  void aPreviewThatCleanupHasOvertakenIsRefused(TestDatabase db) {
    create(db);
    var request = Request.of(commit(db, MISTAKE[0]));

    assertTooLate(db, "Checking", CLEANUP_OF_ONE_ROW, undo -> undo.preview(request));
  }

  @Test
  void rowsThatAreForgottenAfterTheyWereCountedAreLeftAsTheyAre(TestDatabase db) {
    create(db);
    var request = Request.of(commit(db, MISTAKE));
    var forgotten = ForgetRequest.where("item", "id in (7, 111, 201)");
    var isForgotten = new AtomicBoolean();

    try (var session = Database.of(db.url()).open();
        var other = Database.of(db.url()).open()) {
      var undo =
          new Undo(
              session,
              () -> catchUp(db),
              stage -> {
                if (stage.startsWith("Writing") && !isForgotten.getAndSet(true)) {
                  forgotten.run(other, () -> catchUp(db), true);
                }
              });
      assertThat(undo.apply(request, null).plan().tables())
          .extracting(Plan.Table::inserts, Plan.Table::updates, Plan.Table::deletes)
          .containsExactly(tuple(9L, 109L, 9L));
    }

    assertThat(
            db.rows(
                """
                select coalesce(id, n), price
                from item full join generate_series(1, 200) n on id = n
                where (name, price, mood) is distinct from ('item ' || n, n, 'glad'::mood)
                order by 1
                """))
        .containsExactly("7|0", "111|null", "201|1");
  }

  /** Cleans up when the work reaches that stage, which then has to fail and change nothing. */
  private static void assertTooLate(
      TestDatabase db, String moment, String cleanup, Consumer<Undo> work) {
    db.execute("insert into item values (999)");
    var before = contents(db);

    try (var session = Database.of(db.url()).open()) {
      var undo =
          new Undo(
              session,
              () -> catchUp(db),
              stage -> {
                if (stage.startsWith(moment)) {
                  db.execute(cleanup);
                }
              });
      var failure = catchThrowableOfType(HindsightException.class, () -> work.accept(undo));
      assertThat(contents(db)).isEqualTo(before);
      assertThat(failure)
          .extracting(HindsightException::sqlState)
          .isEqualTo(SqlState.RANGE_TOO_LOW);
    }
  }
}
