package dev.hindsight.capture;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.inBackground;
import static dev.hindsight.fixture.Cdc.scan;
import static dev.hindsight.fixture.Cdc.start;
import static dev.hindsight.fixture.Cdc.whole;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Database;
import dev.hindsight.fixture.Installed;
import dev.hindsight.history.Erasure;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What an ordinary role keeps open holds up no other table. */
@ExtendWith(Installed.class)
class StallsTest {
  private static final String LOCK = "lock table cdc.public_item_ct in access share mode";

  private static void captureTwo(TestDatabase db) {
    captureItem(db, ITEM, "create table other (id integer primary key)");
    db.execute(enable("other"));
    catchUp(db);
  }

  private static Client stranger(TestDatabase db, String... statements) {
    var stranger = db.connect(db.createRole(""));
    stranger.execute("begin");
    stranger.execute(statements);
    return stranger;
  }

  @Test
  void anOpenChangeTableIsPostponedAndThenWhole(TestDatabase db) throws Exception {
    captureTwo(db);
    db.execute(
        "call cdc.create_consumer('feed', 'public_item')", "insert into item values (1, 'a')");
    catchUp(db);
    var before = db.value("select sys.fn_cdc_get_max_lsn()");
    var holder = stranger(db, LOCK);
    var session = "session " + holder.value("select pg_backend_pid()");
    db.execute(
        "update item set name = 'b'",
        "alter table item add price numeric, add note char(3)",
        "update item set price = 1.50, note = 'x'",
        "insert into other values (1)");
    catchUp(db);
    db.execute(
        "alter table item drop note",
        "alter table item rename name to title",
        "alter table item add tags text[]",
        "insert into item values (2, E'\\\\N\"\\t\\n{,}\\\\', null, array['', null, '\"']), (3, '', 0, '{}'), (4, 'NULL', null, null)",
        "insert into other values (2)");
    catchUp(db);

    assertThat(db.rows("select id from cdc.public_other_ct")).containsExactly("1", "2");
    assertRefused(db, "table cdc.public_item_ct", "55P03").hasMessageContaining(session);
    assertRefused(db, "select from " + whole("net", "public_item", "all"), "55P03");
    var earlier =
        "select name from cdc.fn_cdc_get_all_changes_public_item(sys.fn_cdc_get_min_lsn('public_item'), ?, 'all')";
    assertThat(db.rows(earlier, before)).containsExactly("a");
    try (var hindsight = Hindsight.open(db.url())) {
      assertThat(hindsight.subscribe("feed", "item").poll(Duration.ZERO, change -> {})).isOne();
    }

    holder.execute("commit");
    assertThat(changes(db, "id, price, note").subList(0, 5))
        .containsExactly(
            "2|1|null|null", "3|1|null|null", "4|1|null|null", "3|1|null|null", "4|1|1.50|x  ");
    assertThat(
            db.rows(
                "select id, title, price, tags from "
                    + whole("net", "public_item", "all")
                    + " order by 1"))
        .isEqualTo(db.rows("table item order by 1"));
    assertThat(db.rows("select reason from cdc.breaks")).isEmpty();
    assertThat(db.rows("select from cdc_internal.staged")).isEmpty();
  }

  @Test
  void aRunningJobMovesALargeBacklogByItselfAndCleanupLeavesIt(TestDatabase db) {
    captureTwo(db);
    start(db);
    // Planning takes a lock, and needs no right.
    var holder = stranger(db, "prepare look as table cdc_internal.all_changes_1");
    db.execute(
        "alter table item add spot circle",
        "insert into item values (0, 'a', circle(point '(0,0)', -1))",
        "insert into item select n, 'a', circle '<(0,0),1>' from generate_series(1, 25000) n",
        "insert into other values (1)");
    scan(db);
    db.execute("call sys.sp_cdc_cleanup_change_table('public_item', sys.fn_cdc_get_max_lsn())");
    assertThat(db.rows("select id from cdc.public_other_ct")).containsExactly("1");
    holder.execute("rollback");

    db.await("not exists (table cdc_internal.postponements)");
    assertThat(db.value("select count(spot) from " + whole("all", "public_item", "all")))
        .isEqualTo("25000");
    assertThat(db.rows("select kind, column_name from cdc.breaks")).containsExactly("value|spot");
  }

  @Test
  void aPostponedInstanceCanBeDisabledButNotForgottenFrom(TestDatabase db) {
    captureTwo(db);
    db.execute("insert into item values (1, 'a')", "delete from item");
    catchUp(db);
    var holder = stranger(db, LOCK);
    db.execute(
        "alter table item add price integer",
        "insert into item values (1, 'b')",
        """
        select cdc_internal.plan_erasure('{1}', '{1}', '{}', array(select __$start_lsn || __$seqval from cdc.public_item_ct),
                                         '{}', '{}', '{}', '{}', false, true, true)
        """);
    assertThat(db.rows("select from cdc.erasures")).hasSize(1);
    catchUp(db);
    assertThat(db.rows("select from cdc.erasures")).as("the request is dropped").isEmpty();

    holder.execute("commit");
    db.execute(
        "call sys.sp_cdc_disable_table('public', 'item', 'all')", "insert into other values (1)");
    catchUp(db);
    assertThat(db.rows("select id from cdc.public_other_ct")).containsExactly("1");
    assertThat(db.rows("select from cdc_internal.staged")).isEmpty();
  }

  @Test
  void aChangeTableThatCannotBeAlteredIsPostponedToo(TestDatabase db) {
    captureTwo(db);
    db.execute(
        "create function veto() returns event_trigger language plpgsql as $$ begin raise 'no new views'; end $$",
        "create event trigger veto on ddl_command_start when tag in ('CREATE VIEW') execute function veto()",
        "alter table item add price integer",
        "insert into item values (1, 'a', 2)",
        "insert into other values (1)");
    catchUp(db);

    assertThat(db.rows("select id from cdc.public_other_ct")).containsExactly("1");
    assertRefused(db, "table cdc.public_item_ct", "55P03").hasMessageContaining("no new views");
    db.execute("drop event trigger veto");
    assertThat(changes(db, "price")).containsExactly("2|2");
  }

  @Test
  void locksThatAnyRoleCanTakeHoldUpNeitherCaptureNorCleanupNorForgetting(TestDatabase db) {
    captureTwo(db);
    var role = db.createRole("");
    db.execute(
        "alter table item owner to " + role,
        "begin; select cdc.set_context('ann'); insert into other values (1); commit",
        "delete from other",
        "insert into other values (2)");
    catchUp(db);
    var holder = db.connect(role);
    holder.execute(
        "set application_name = 'hindsight run'",
        "begin",
        "select cdc_internal.heartbeat()",
        "call cdc.create_consumer('feed', 'public_item')",
        "lock table item",
        "select pg_advisory_lock('cdc_internal.activity'::regclass::oid::integer, 0)",
        "prepare look as delete from cdc_internal.activity_mark");

    var work =
        inBackground(
            () -> {
              try (var session = Database.of(db.url()).open()) {
                Erasure.ofKey(session, "other", () -> catchUp(db), Map.of("id", "1"))
                    .forEach(Erasure::apply);
                session.execute(
                    "select cdc_internal.raise_marks(array(select instance_id from cdc_internal.marks), sys.fn_cdc_get_max_lsn(), '', false)");
              }
            });

    assertThat(work).succeedsWithin(Duration.ofSeconds(30));
    assertThat(db.rows("select from cdc.transactions where actor = 'ann'")).isEmpty();
    assertThat(db.value("select sys.fn_cdc_get_min_lsn('public_other') = sys.fn_cdc_get_max_lsn()"))
        .isEqualTo("t");
    holder.execute("commit");
    db.execute("drop owned by " + role + " cascade");
  }
}
