package dev.hindsight.capture;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.inBackground;
import static dev.hindsight.fixture.Cdc.scan;
import static dev.hindsight.fixture.Cdc.start;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Postgres.class)
class WaitingTest {
  private static final String WAIT = "select cdc.wait_for_capture()";

  @Test
  void anyReaderCanWaitInsideAReadOnlyTransaction(TestDatabase db) {
    captureItem(db, ITEM);
    var role = db.createRole("");
    db.execute("grant select on item to " + role);
    start(db);
    scan(db);
    // Only a heartbeat gets a change stored sooner than this.
    db.execute("call sys.sp_cdc_change_job(pollinginterval => 3600)");
    scan(db);

    var reader = db.connect(role);
    reader.execute("begin read only");
    for (int id = 1; id <= 3; id++) {
      db.execute("insert into item values (" + id + ")");
      var reached = reader.value(WAIT);
      assertThat(
              reader.value(
                  "select count(*) from cdc.public_item_ct where __$start_lsn <= '%s'"
                      .formatted(reached)))
          .isEqualTo("" + id);
    }
    assertThat(reader.rows("select cdc_internal.is_waiting(pg_backend_pid())"))
        .containsExactly("f");
    reader.execute("commit", "begin isolation level repeatable read", WAIT);
    db.execute("insert into item values (4)");
    assertRefused(reader, WAIT, "HS008");

    db.execute("call sys.sp_cdc_stop_job()");
    assertRefused(db, WAIT, "HS004").hasMessageContaining("was stopped");
  }

  @Test
  void aWaiterIsAnsweredWhileOneBatchFollowsAnother(TestDatabase db) {
    captureItem(db, ITEM);
    // Each batch is slow, and counts itself if somebody waits for capture meanwhile.
    db.execute(
        "create sequence passed_over",
        """
        create function slow_batch() returns trigger language plpgsql security definer as $$
        begin
          perform pg_sleep(0.02);
          perform nextval('public.passed_over') from pg_stat_activity
          where datname = current_database() and cdc_internal.is_waiting(pid);
          return null;
        end $$
        """,
        "create trigger slow after update of position on cdc_internal.epochs execute function slow_batch()");
    start(db);
    scan(db);
    var isOver = new AtomicBoolean();
    var writer = db.connect();
    var writing =
        inBackground(
            () -> {
              for (int id = 1; !isOver.get(); id++) {
                writer.execute("insert into item select %s from pg_sleep(0.002)".formatted(id));
              }
            });

    for (int i = 0; i < 3; i++) {
      db.execute(WAIT);
    }
    isOver.set(true);
    writing.join();

    assertThat(Integer.parseInt(db.value("select last_value from passed_over"))).isBetween(3, 100);
  }

  @Test
  void itSaysSoIfNoJobIsRunning(TestDatabase db) {
    captureItem(db, ITEM);
    assertRefused(db, WAIT, "HS004").hasMessageContaining("no capture job is running");
  }
}
