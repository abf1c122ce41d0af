package dev.hindsight.capture;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.install;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.fixture.Cdc.resume;
import static dev.hindsight.fixture.Cdc.start;
import static dev.hindsight.fixture.Cdc.whole;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Database;
import dev.hindsight.fixture.Installed;
import dev.hindsight.history.ForgetRequest;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Cluster;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A segment counts as large from 64 kB here, which 1,000 rows fill. */
@Tag("slow")
@ExtendWith(Installed.class)
class SegmentsTest {
  static final String SMALL_SEGMENTS =
      "create or replace function cdc_internal.least_segment() returns bigint return 65536";
  private static final String COUNT = "select count(*) from cdc.public_item_ct";
  private static final String VALID = "select count(*) from " + whole("all", "public_item", "all");

  private static void capture(TestDatabase db) {
    captureItem(db, ITEM);
    db.execute(SMALL_SEGMENTS);
  }

  private static void insertThousand(TestDatabase db) {
    db.execute(
        "insert into item select n, 'row' from (select coalesce(max(id), 0) from item) ids(last),"
            + " generate_series(last + 1, last + 1000) n");
    catchUp(db);
  }

  /** Ends with a commit, since retention counts back from the newest. */
  private static void pass(TestDatabase db, String time) {
    db.rows(
        "update cdc_internal.transactions set commit_time = commit_time - ?::interval returning 1",
        time);
    catchUp(db);
    db.execute("delete from cdc_internal.clock_jumps", "delete from cdc_internal.latecomers");
  }

  private static void runJob(TestDatabase db) {
    new CleanupJob(Database.of(db.url())).runOnce();
  }

  /** The rows in each, by its number. */
  private static List<String> segments(Client db) {
    return db.rows(
        """
        select number, (select count(*) from cdc_history.changes_1 where tableoid = segment)
        from cdc_internal.segments_of(1) order by 1
        """);
  }

  /** Leaves 1,000 changes in each of three segments, 13 hours apart. */
  private static void fillThree(TestDatabase db) {
    capture(db);
    for (int i = 0; i < 3; i++) {
      insertThousand(db);
      pass(db, "13 hours");
      runJob(db);
    }
    assertThat(segments(db)).containsExactly("0|1000", "1|1000", "2|1000", "3|0");
  }

  private static String cleanUpAll() {
    return "call sys.sp_cdc_cleanup_change_table('public_item', sys.fn_cdc_get_max_lsn())";
  }

  /** Lets all expire, and runs the job while an older snapshot keeps the segments from going. */
  private static Client expireBesideASnapshot(TestDatabase db) {
    catchUp(db);
    db.execute("insert into item values (-1)");
    catchUp(db);
    pass(db, "80 hours");
    var reader = db.connect();
    reader.execute("begin isolation level repeatable read", "select");
    runJob(db);
    return reader;
  }

  private static void forgetFirst(TestDatabase db) {
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.forget(ForgetRequest.where("item", "id = 1"));
    }
  }

  @Test
  void expiredSegmentsGoWholeAndTheirSpaceReturns(TestDatabase db) {
    fillThree(db);
    var size = "select cdc_internal.history_size(1)";
    long before = Long.parseLong(db.value(size));
    pass(db, "48 hours");
    db.execute(
        "create function refuse() returns trigger language plpgsql as $$ begin raise 'by row'; end $$",
        "create trigger by_row before delete on cdc_history.changes_1 for each row execute function refuse()",
        "create trigger by_row before delete on cdc_history.changes_1_1 for each row execute function refuse()");
    runJob(db);

    assertThat(segments(db)).containsExactly("0|0", "2|1000", "3|0");
    assertThat(db.value(VALID)).isEqualTo("1000");
    assertThat(Long.parseLong(db.value(size))).isLessThan(before * 6 / 10);
    assertThat(db.rows("table sys.dm_cdc_errors")).isEmpty();
    assertThat(db.rows("table cdc_internal.expired_segments")).isEmpty();
  }

  @Test
  void aSegmentStaysValidUntilItsLastChangeHasExpired(TestDatabase db) {
    capture(db);
    insertThousand(db);
    pass(db, "13 hours");
    insertThousand(db);
    runJob(db);
    pass(db, "65 hours");
    runJob(db);
    assertThat(db.value(VALID)).as("after 78 and 65 hours").isEqualTo("2000");

    pass(db, "8 hours");
    runJob(db);
    assertThat(segments(db)).containsExactly("0|0", "1|0");
    assertThat(db.value("select pg_relation_size('cdc_history.changes_1')")).isEqualTo("0");
  }

  @Test
  void aSegmentThatCoversMoreThanAQuarterOfTheRetentionLosesRowsOnTime(TestDatabase db) {
    capture(db);
    insertThousand(db);
    pass(db, "1 hour");
    insertThousand(db);
    pass(db, "1 hour");
    pass(db, "40 hours");
    insertThousand(db);
    pass(db, "33 hours");
    runJob(db);

    assertThat(segments(db)).containsExactly("0|1000", "1|0");
  }

  @Test
  void aSmallHistoryKeepsOneTable(TestDatabase db) {
    captureItem(db, ITEM);
    insertThousand(db);
    pass(db, "13 hours");
    runJob(db);

    assertThat(segments(db)).containsExactly("0|1000");
  }

  @Test
  void aManualCleanupCutsASegmentAtItsMark(TestDatabase db) {
    capture(db);
    insertThousand(db);
    db.execute("select cdc_internal.add_segment(1)");
    insertThousand(db);
    insertThousand(db);
    db.execute("select cdc_internal.add_segment(1)");
    insertThousand(db);
    var third = db.value("select __$start_lsn from cdc.public_item_ct where id = 2001");
    db.execute("call sys.sp_cdc_cleanup_change_table('public_item', '" + third + "', 300)");

    assertThat(segments(db)).containsExactly("0|0", "1|1000", "2|1000");
    assertThat(db.value("select min(id), max(id) from cdc.public_item_ct")).isEqualTo("2001|4000");
  }

  @Test
  void anOlderSnapshotKeepsItsRowsAndTheJobDropsThemAfterwards(TestDatabase db) {
    fillThree(db);
    pass(db, "48 hours");
    var reader = db.connect();
    reader.execute("begin isolation level repeatable read", "select");
    runJob(db);

    assertThat(db.value(VALID)).isEqualTo("1000");
    assertThat(segments(db)).containsExactly("0|1000", "1|1000", "2|1000", "3|0");
    assertThat(reader.value(VALID)).isEqualTo("3000");

    reader.execute("commit");
    runJob(db);
    assertThat(segments(db)).containsExactly("0|0", "2|1000", "3|0");
  }

  @Test
  void whatCannotBeDroppedIsDeletedByAManualCleanupAndAtLastByTheJob(TestDatabase db) {
    fillThree(db);
    pass(db, "48 hours");
    db.connect().execute("begin", COUNT);
    runJob(db);
    assertThat(db.value(COUNT)).isEqualTo("3000");

    db.execute("update cdc_internal.expired_segments set expired_at = now() - interval '7 hours'");
    runJob(db);
    assertThat(segments(db)).containsExactly("0|0", "1|0", "2|1000", "3|0");

    db.execute(cleanUpAll());
    assertThat(db.value(COUNT)).isEqualTo("0");
  }

  @Test
  void aCleanupWithOneSnapshotDropsNothing(TestDatabase db) {
    fillThree(db);
    db.execute("set default_transaction_isolation = 'repeatable read'", cleanUpAll());

    assertThat(segments(db)).containsExactly("0|0", "1|0", "2|0", "3|0");
  }

  @Test
  void noSegmentIsAddedBehindTheBackOfAReader(TestDatabase db) {
    capture(db);
    insertThousand(db);
    pass(db, "13 hours");
    var reader = db.connect();
    reader.execute(
        "set plan_cache_mode = force_generic_plan",
        "prepare counting as " + VALID,
        "begin",
        "execute counting");
    runJob(db);
    insertThousand(db);
    assertThat(segments(db)).containsExactly("0|2000");

    reader.execute("commit");
    runJob(db);
    insertThousand(db);
    assertThat(segments(db)).containsExactly("0|2000", "1|1000");
    assertThat(reader.value("execute counting")).isEqualTo("3000");
  }

  @Test
  void aReadersRightsAreCheckedOnceForAllSegments(TestDatabase db) {
    fillThree(db);
    db.execute("set track_functions = 'pl'", "begin", COUNT);

    assertThat(
            db.value(
                "select calls from pg_stat_xact_user_functions where funcname = 'require_reader'"))
        .isEqualTo("1");
  }

  @Test
  void nothingIsAddedOrDroppedDuringADump(TestDatabase db) {
    fillThree(db);
    insertThousand(db);
    db.connect().execute("set application_name = 'pg_dump'");
    pass(db, "48 hours");
    runJob(db);

    assertThat(segments(db)).containsExactly("0|1000", "1|1000", "2|1000", "3|1000");
  }

  @Test
  void aDropIsTakenBackIfADumpBeginsMeanwhile(TestDatabase db) {
    fillThree(db);
    insertThousand(db);
    pass(db, "48 hours");
    db.execute(
        """
        create function begin_dump() returns event_trigger language plpgsql as $$
        begin perform set_config('application_name', 'pg_dump', true); end $$
        """,
        "create event trigger dump on sql_drop execute function begin_dump()");
    runJob(db);
    assertThat(segments(db)).contains("1|1000");

    db.execute("drop event trigger dump");
    runJob(db);
    assertThat(segments(db)).doesNotContain("1|1000");
  }

  @Test
  void aRunningJobMovesOnToTheNewSegment(TestDatabase db) {
    capture(db);
    start(db);
    insertThousand(db);
    db.await("cdc_internal.add_segment(1)");
    while (segments(db).contains("1|0")) {
      insertThousand(db);
    }
    db.execute(cleanUpAll());
    insertThousand(db);

    assertThat(segments(db)).containsExactly("0|0", "1|1000");
  }

  @Test
  void migrationsSavedRowsAndDisablingReachEverySegment(TestDatabase db) {
    captureItem(db, ITEM);
    db.execute("insert into item values (1, 'a')");
    catchUp(db);
    db.execute(
        "select cdc_internal.add_segment(1)",
        "alter table item add size integer, drop constraint item_pkey, add primary key (name)",
        "insert into item values (2, 'b', 7)",
        "truncate item");

    assertThat(changes(db, "id, size")).containsExactly("2|1|null", "2|2|7", "1|1|null", "1|2|7");
    assertThat(segments(db)).containsExactly("0|1", "1|3");
    assertThat(db.rows("select indexdef from pg_indexes where indexname ~ '^changes_.*_row_key'"))
        .hasSize(2)
        .allMatch(definition -> definition.contains("(c2) WHERE"));

    db.execute("call sys.sp_cdc_disable_table('public', 'item', 'all')");
    assertThat(db.rows("select from pg_class where relname ~ '^changes_'")).isEmpty();
  }

  @Test
  void forgettingErasesOneRowInEverySegmentAndFromTheirStatistics(TestDatabase db) {
    captureItem(db, ITEM);
    db.execute("insert into item values (1, 'secret'), (2, 'b'), (3, 'c')");
    catchUp(db);
    db.execute(
        "select cdc_internal.add_segment(1)",
        "delete from item where id = 2",
        "delete from item where id = 1");
    catchUp(db);
    db.execute("analyze cdc_history.changes_1, cdc_history.changes_1_1");
    var mentions =
        "select from pg_stats where tablename ~ '^changes' and pg_stats::text ~ 'secret'";
    assertThat(db.rows(mentions)).hasSize(3);
    forgetFirst(db);

    assertThat(changes(db, "id, name")).containsExactly("2|2|b", "2|3|c", "1|2|b", "1|1|null");
    assertThat(db.rows(mentions)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "delete from item where id = 1",
        "update item set id = 0, name = 'new' where id = 1",
        "alter table item alter name type text using 'new'"
      })
  void forgettingBringsNothingBackFromASegmentThatWaitsToBeDropped(String change, TestDatabase db) {
    capture(db);
    insertThousand(db);
    db.execute("select cdc_internal.add_segment(1)", change);
    expireBesideASnapshot(db);
    assertThat(segments(db)).contains("0|1000");
    forgetFirst(db);

    assertThat(db.rows("select id from cdc.public_item_ct where id <= 1 and name = 'row'"))
        .isEmpty();
  }

  @Test
  void theRowsBeforeASegmentGoFirstAndItFollowsInTheSamePass(TestDatabase db) {
    capture(db);
    db.execute("insert into item values (0)");
    catchUp(db);
    db.execute("select cdc_internal.add_segment(1)");
    insertThousand(db);
    db.execute(
        "select cdc_internal.add_segment(1)",
        "create function refuse() returns trigger language plpgsql as $$ begin raise 'by row'; end $$",
        "create trigger by_row before delete on cdc_history.changes_1 for each row execute function refuse()",
        "create trigger by_row before delete on cdc_history.changes_1_1 for each row execute function refuse()");
    catchUp(db);
    pass(db, "80 hours");
    runJob(db);
    assertThat(segments(db)).containsExactly("0|1", "1|1000", "2|0");

    db.execute("drop trigger by_row on cdc_history.changes_1");
    runJob(db);
    assertThat(segments(db)).containsExactly("0|0", "2|0");
  }

  @Test
  void anEarlierTablesSegmentGetsNoNewReadersWhileItWaitsToBeDropped(TestDatabase db) {
    var stranger = db.connect(db.createRole(""));
    prepare(db, "call cdc.enable_schema('public')", ITEM, SMALL_SEGMENTS);
    insertThousand(db);
    db.execute(
        "select cdc_internal.add_segment(1)",
        "drop table item",
        ITEM,
        "grant select on item to public");
    var reader = expireBesideASnapshot(db);
    assertRefused(stranger, COUNT, "42501");

    reader.execute("commit");
    runJob(db);
    assertThat(stranger.rows("select from cdc.public_item_ct where id > 0")).isEmpty();
  }

  @Test
  void forgettingTakesAnOrdinarySampleOnceTheFirstSegmentIsEmpty(TestDatabase db) {
    fillThree(db);
    db.execute("analyze cdc_history.changes_1");
    pass(db, "35 hours");
    db.execute("delete from item where id = 1");
    runJob(db);
    assertThat(segments(db)).contains("0|0");
    forgetFirst(db);

    var statistics = "from pg_stats where tablename = 'changes_1' and attname = 'c1' and ";
    assertThat(db.rows("select histogram_bounds " + statistics + "not inherited"))
        .containsExactly("null");
    assertThat(db.value("select array_length(histogram_bounds, 1) " + statistics + "inherited"))
        .asInt()
        .isBetween(100, 110);
  }

  @Test
  void aRestoreBringsBackEverySegmentWithAColumnAddedInBetween(
      TestDatabase db, @TempDir Path folder) throws Exception {
    capture(db);
    insertThousand(db);
    db.execute("select cdc_internal.add_segment(1)", "alter table item add size integer");
    insertThousand(db);
    db.execute("select cdc_internal.add_segment(1)", "update item set size = 7 where id = 1");
    catchUp(db);
    var dump = folder.resolve("dump").toString();
    db.run("pg_dump", "-Fd", "-j2", "-f", dump);
    var copy = db.sibling("");
    copy.execute("alter default privileges grant select on tables to public");
    copy.run("pg_restore", "-j2", "--no-privileges", dump, "-d");
    install(copy);
    resume(copy);
    copy.execute("select cdc_internal.add_segment(1)", "update item set size = 8 where id = 1");
    catchUp(copy);

    assertThat(segments(copy)).containsExactly("0|1000", "1|1000", "2|2", "3|2");
    assertThat(copy.value("select sum(size) from cdc.public_item_ct")).isEqualTo("22");
    assertThat(
            copy.rows(
                "select segment from cdc_internal.segments_of(1) where has_table_privilege('public', segment, 'select')"))
        .isEmpty();
  }

  @Test
  void aSegmentHasTheRightsOfTheFirst(TestDatabase db) {
    var owner = db.createRole("");
    captureItem(db, "alter database " + db.name() + " owner to " + owner, ITEM);
    db.execute(
        "grant select on item to " + owner,
        "alter default privileges grant select on tables to public",
        "select cdc_internal.add_segment(1)",
        "insert into item values (1)");
    try (var job =
        new CaptureJob(
            Database.of(db.url(db.createRole("replication in role hindsight_service"))))) {
      job.catchUp();
    }
    var client = db.connect(owner);
    assertThat(client.rows("table cdc_history.changes_1_1")).hasSize(1);
    assertThat(client.value(COUNT)).isEqualTo("1");

    db.execute("revoke select on item from " + owner);
    assertThat(
            db.value("select has_table_privilege(?, 'cdc_history.changes_1_1', 'select')", owner))
        .isEqualTo("f");
  }

  @Test
  void aStandbysOlderSnapshotIsRefusedOrWaitedFor(@TempDir Path folder) throws Exception {
    try (var primary = new Cluster(Map.of("autovacuum", "off"))) {
      var db = primary.connect();
      fillThree(db);
      pass(db, "35 hours");
      try (var standby = primary.standby(folder, "wal_receiver_status_interval = 1")) {
        db = primary.connect();
        var reader = standby.connect();
        var watcher = standby.connect();
        reader.execute("begin isolation level repeatable read", "select");
        runJob(db);
        watcher.await("pg_relation_size(cdc_internal.stored_relation('changes_1')) = 0");
        assertRefused(reader, VALID, "40001");
        reader.execute("rollback");
        assertThat(reader.value(VALID)).isEqualTo("2000");

        watcher.execute("alter system set hot_standby_feedback = on", "select pg_reload_conf()");
        reader.execute("begin isolation level repeatable read", "select");
        db.await("exists (select from pg_replication_slots where xmin is not null)");
        pass(db, "13 hours");
        runJob(db);
        assertThat(segments(db)).containsExactly("0|0", "1|1000", "2|1000", "3|0");
        assertThat(reader.value(VALID)).isEqualTo("2000");
      }
    }
  }
}
