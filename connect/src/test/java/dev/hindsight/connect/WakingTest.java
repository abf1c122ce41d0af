package dev.hindsight.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Postgres.class)
class WakingTest {
  @Test
  @Timeout(120)
  void aChangeEndsTheWaitLongBeforeThePollInterval(TestDatabase db) throws Exception {
    Captured.tables(db, Captured.ITEM);
    Captured.startJobs(db);
    var driver = Driver.of(db, "poll.interval.ms", "3600000", "upkeep.interval.ms", "3600000");
    assertThat(driver.untilProgress()).isEmpty();
    driver.idleUntil(
        db,
        """
        exists (select from pg_stat_activity
                where datname = current_database() and state = 'idle' and query like 'select coalesce(sys.fn_cdc_get_max_lsn()%'
                  and state_change < now() - interval '100 ms')
        """);

    db.execute("insert into item values (7)");
    assertThat(((Struct) driver.event().value()).getStruct("after").get("id")).isEqualTo(7);
  }
}
