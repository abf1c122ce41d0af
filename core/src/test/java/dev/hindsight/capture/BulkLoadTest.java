package dev.hindsight.capture;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.inBackground;
import static dev.hindsight.fixture.Cdc.scan;
import static dev.hindsight.fixture.Cdc.start;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.Cluster;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A segment counts as large from 64 kB here, and a batch is full with five transactions. */
@Tag("slow")
@ExtendWith(Installed.class)
class BulkLoadTest {
  private static final String STORED =
      "select count(*), count(distinct id), count(distinct __$start_lsn) from cdc.public_item_ct";
  private static final String WHOLE = "20000|20000|20";

  private static void capture(TestDatabase db) {
    captureItem(db, ITEM, "create table other (id integer)");
    db.execute(
        enable("other"), SegmentsTest.SMALL_SEGMENTS, "call sys.sp_cdc_change_job(maxtrans => 5)");
    catchUp(db);
  }

  /** Twenty transactions of a thousand rows. */
  private static void fallBehind(TestDatabase db) {
    for (int i = 0; i < 20; i++) {
      db.execute(
          "insert into item select n, repeat('x', 100) from generate_series(%s, %1$s + 999) n; insert into other values (1)"
              .formatted(1000 * i));
    }
  }

  private static void runJob(TestDatabase db) {
    start(db, db.url(db.createRole("replication in role hindsight_service")));
    scan(db);
  }

  private static List<String> tables(TestDatabase db) {
    return db.rows(
        """
        select relname, (select count(*) from pg_index where indrelid = pg_class.oid) from pg_class
        where relnamespace = 'cdc_history'::regnamespace and relkind = 'r' order by 1
        """);
  }

  @Test
  void aBacklogGoesIntoANewSegmentWithOneCommit(TestDatabase db) {
    capture(db);
    fallBehind(db);
    runJob(db);

    assertThat(db.value(STORED)).isEqualTo(WHOLE);
    assertThat(tables(db)).containsExactly("changes_1|2", "changes_1_1|2", "changes_2|1");
    assertThat(
            db.rows(
                    "select count(*) from cdc_history.changes_1_1 group by xmin::text order by 1 desc")
                .get(0))
        .as("more than a batch in one transaction")
        .matches(rows -> Integer.parseInt(rows) > 5000);
    assertThat(db.value("select count(*) from cdc.public_other_ct")).isEqualTo("20");
    assertThat(db.value("select count(*) from cdc.transactions")).isEqualTo("20");
  }

  @Test
  void aLoadTakesTheLastChangesAlongIfTheLogGoesOnWithoutAny(TestDatabase db) {
    capture(db);
    fallBehind(db);
    db.execute(
        "insert into item values (-1, 'last')",
        "create table uncaptured as select generate_series(1, 100000)");
    start(db);
    db.await("exists (select from cdc_internal.segments_of(1) where number = 1)");

    assertThat(db.value(STORED)).isEqualTo("20001|20001|21");
  }

  @Test
  void aMigrationInTheBacklogEndsTheLoad(TestDatabase db) {
    capture(db);
    fallBehind(db);
    db.execute("alter table item add size integer", "insert into item values (-1, 'a', 7)");
    runJob(db);

    assertThat(db.value(STORED)).isEqualTo("20001|20001|21");
    assertThat(db.value("select sum(size) from cdc.public_item_ct")).isEqualTo("7");
  }

  @Test
  void aTableThatSomebodyHasOpenTakesTheOrdinaryWay(TestDatabase db) {
    capture(db);
    fallBehind(db);
    var reader = db.connect();
    reader.execute("begin", STORED);
    runJob(db);

    assertThat(reader.value(STORED)).isEqualTo(WHOLE);
    assertThat(tables(db)).containsExactly("changes_1|2", "changes_2|1");
  }

  @Test
  void aReaderThatComesDuringTheLoadGetsItsRowsInTheOpenSegment(TestDatabase db) {
    capture(db);
    fallBehind(db);
    var blocker = db.connect();
    blocker.execute("begin", "lock table cdc_history.changes_2 in share mode");
    var job = inBackground(() -> runJob(db));
    var reader = db.connect();
    reader.await(
        "exists (select from pg_locks where not granted and relation = 'cdc_history.changes_2'::regclass)");
    reader.execute("begin", STORED);
    blocker.execute("commit");
    job.join();

    assertThat(reader.value(STORED)).isEqualTo(WHOLE);
    assertThat(tables(db)).containsExactly("changes_1|2", "changes_2|1");
  }

  @Test
  void noReaderIsKeptOutWhileAnotherTablesRowsAreMoved(TestDatabase db) {
    capture(db);
    db.execute(
        "create sequence lockouts",
        """
        create function look() returns event_trigger language plpgsql security definer as $$
        begin
          perform nextval('public.lockouts') from pg_locks
          where relation = 'cdc_history.changes_1'::regclass and pid = pg_backend_pid() and mode = 'AccessExclusiveLock';
        end $$
        """,
        "create event trigger look on ddl_command_start when tag in ('DROP TABLE') execute function look()");
    for (int i = 0; i < 20; i++) {
      db.execute(
          "with added as (insert into item select generate_series(%s, %1$s + 999) returning id) insert into other table added"
              .formatted(1000 * i));
    }
    var blocker = db.connect();
    blocker.execute("begin", "lock table cdc_internal.transactions in share mode");
    var job = inBackground(() -> runJob(db));
    var reader = db.connect();
    reader.await(
        "exists (select from pg_stat_activity where datname = current_database() and wait_event = 'relation' and query ilike 'copy%')");
    reader.execute("begin", "select from cdc.public_other_ct");
    blocker.execute("commit");
    job.join();

    assertThat(db.value(STORED)).isEqualTo(WHOLE);
    assertThat(reader.value("select count(*) from cdc.public_other_ct")).isEqualTo("20000");
    assertThat(tables(db)).containsExactly("changes_1|2", "changes_1_1|2", "changes_2|1");
    assertThat(db.value("select is_called from lockouts")).isEqualTo("f");
  }

  @Test
  void aLoadEndsLongBeforeTheSlotCouldBeLost() throws Exception {
    try (var cluster = new Cluster(Map.of("max_slot_wal_keep_size", "32MB"))) {
      var db = cluster.connect();
      capture(db);
      var length = "select backlog_end - '0/0' from cdc_internal.plan_bulk_load('{1}', 0, '0/0')";
      assertThat(db.rows(length)).as("64 segments").containsExactly("4194304");

      db.execute(
          "create or replace function cdc_internal.least_segment() returns bigint return 1e6");
      assertThat(db.value(length)).asInt().isBetween(3_000_000, 12 << 20);
    }
  }

  @Test
  void aLoadThatFailsIsStoredTheOrdinaryWay(TestDatabase db) {
    capture(db);
    db.execute(
        "create function refuse() returns event_trigger language plpgsql as $$ begin raise 'not here'; end $$",
        "create event trigger refuse on ddl_command_start when tag in ('CREATE INDEX') execute function refuse()");
    fallBehind(db);
    runJob(db);

    assertThat(db.value(STORED)).isEqualTo(WHOLE);
    assertThat(tables(db)).containsExactly("changes_1|2", "changes_2|1");
  }

  @Test
  void aLoadThatIsKilledWhileItIndexesLeavesNothingAndIsRepeated(TestDatabase db) {
    capture(db);
    db.execute(
        "create sequence attempts",
        """
        create function die() returns event_trigger language plpgsql security definer as $$
        begin
          perform pg_terminate_backend(pg_backend_pid()) where nextval('public.attempts') = 2;
        end $$
        """,
        "create event trigger die on ddl_command_end when tag in ('CREATE INDEX') execute function die()");
    fallBehind(db);
    runJob(db);

    assertThat(db.value(STORED)).isEqualTo(WHOLE);
    assertThat(db.value("select last_value > 2 from attempts")).isEqualTo("t");
    assertThat(tables(db)).containsExactly("changes_1|2", "changes_1_1|2", "changes_2|1");
  }
}
