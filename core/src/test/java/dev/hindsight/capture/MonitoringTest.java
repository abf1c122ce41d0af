package dev.hindsight.capture;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.scan;
import static dev.hindsight.fixture.Cdc.start;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Installed.class)
class MonitoringTest {
  private static final String SCANS = "sys.dm_cdc_log_scan_sessions";

  @Test
  void aScanReportsWhatItStored(TestDatabase db) {
    captureItem(db, ITEM);
    catchUp(db);
    db.execute(
        "insert into item values (1), (2)",
        "alter table item add price integer",
        "update item set name = 'a' where id = 1");
    catchUp(db);

    assertThat(
            db.value(
                """
                select scan_phase, tran_count, command_count, schema_change_count, error_count, log_record_count > 7,
                       lower(replace(last_commit_cdc_lsn, ':', '')) = encode(last.start_lsn, 'hex'),
                       last_commit_cdc_time = last.commit_time, end_time between last.commit_time and now(),
                       first_begin_cdc_lsn between scan.start_lsn and last_commit_cdc_lsn, latency between 0 and 60
                from sys.dm_cdc_log_scan_sessions scan, (select * from cdc.transactions order by 1 desc limit 1) last
                where session_id > 0 and tran_count > 0
                """))
        .isEqualTo("Done|2|4|1|0|t|t|t|t|t|t");
  }

  @Test
  void theLast32ScansAreKeptAndSessionZeroAddsUpAll(TestDatabase db) {
    captureItem(db, ITEM);
    db.execute("call sys.sp_cdc_change_job(maxtrans => 1)");
    IntStream.range(0, 50).forEach(id -> db.execute("insert into item values (" + id + ")"));
    catchUp(db);

    assertThat(db.rows("select from " + SCANS)).hasSize(33);
    assertThat(
            db.value(
                "select scan_phase, tran_count, command_count from "
                    + SCANS
                    + " where session_id = 0"))
        .isEqualTo("Aggregate|50|50");
  }

  @Test
  void smallBatchesInQuickSuccessionShareAScanThatNobodyHasToAskFor(TestDatabase db) {
    captureItem(db, ITEM);
    start(db);
    scan(db);
    db.execute(
        """
        do $$ begin
          for id in 1..40 loop
            insert into item values (id);
            commit;
            perform pg_sleep(0.005);
          end loop;
        end $$
        """);

    db.await("(tran_count, command_count) = (40, 40) from " + SCANS + " where session_id = 0");
    assertThat(
            db.value(
                """
                select sum(tran_count), bool_and(start_lsn <= first_begin_cdc_lsn),
                       bool_and(last_commit_cdc_lsn <= end_lsn),
                       count(*) <= 3 + 10 * extract(epoch from max(end_time) - min(start_time))
                from sys.dm_cdc_log_scan_sessions
                where session_id > 0 and tran_count > 0
                """))
        .isEqualTo("40|t|t|t");
  }

  @Test
  void anIdleJobCountsEmptyScansInOneRowWithoutATransaction(TestDatabase db) {
    captureItem(db, ITEM);
    start(db);
    scan(db);
    var last = " from " + SCANS + " order by session_id desc limit 1";
    var before = db.value("select now()");
    db.await("end_time > ?" + last, before);
    var session = db.value("select session_id" + last);
    var position = db.value("select position from cdc_internal.progress");
    var count = db.value("select empty_scan_count" + last);

    db.await("empty_scan_count >= ? + 2" + last, count);
    assertThat(db.value("select session_id, tran_count, latency, start_lsn" + last))
        .isEqualTo(session + "|0|0|00000000:00000000:0000");
    assertThat(db.value("select position from cdc_internal.progress")).isEqualTo(position);
  }

  @Test
  void failuresAreRecordedWhetherOrNotTheJobSurvivesThem(TestDatabase db) {
    captureItem(db, ITEM);
    var job = start(db);
    scan(db);
    db.execute("select pg_terminate_backend(active_pid) from cdc_internal.slot");
    db.await("count(*) = 1 from sys.dm_cdc_errors where session_id > 0");

    db.execute(
        "alter table cdc_history.changes_1 add check (c1 < 5)", "insert into item values (7)");
    assertThat(job.result()).failsWithin(Duration.ofMinutes(1));
    assertThat(db.rows("select sql_state, error_message from sys.dm_cdc_errors"))
        .last()
        .asString()
        .startsWith("23514|cannot store changes in public_item");
    assertThat(
            db.value(
                "select error_count, failed_sessions_count from "
                    + SCANS
                    + " where session_id = 0"))
        .isEqualTo("2|2");

    db.execute("alter table cdc_history.changes_1 drop constraint changes_1_c1_check");
    assertThat(changes(db, "id")).containsExactly("2|7");
  }

  @Test
  void onlyOperatorsAndMonitorsMayLook(TestDatabase db) {
    captureItem(db, ITEM);
    catchUp(db);

    for (var view : List.of(SCANS, "sys.dm_cdc_errors")) {
      assertRefused(db.connect(db.createRole("")), "select * from " + view, "42501")
          .hasMessageContaining("grant pg_monitor");
    }
    assertThat(db.connect(db.createRole("in role pg_monitor")).rows("select * from " + SCANS))
        .isNotEmpty();
  }
}
