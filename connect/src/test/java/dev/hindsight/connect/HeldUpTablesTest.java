package dev.hindsight.connect;

import static dev.hindsight.connect.Captured.ITEM;
import static dev.hindsight.connect.Captured.commit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The table that is held up has its turn before the other. */
@Tag("slow")
@ExtendWith(Postgres.class)
class HeldUpTablesTest {
  private static final String OTHER = "create table other (id integer primary key)";

  @Test
  void aPostponedTableWaitsAloneAndLosesNothing(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, OTHER);
    var driver = Driver.of(db);
    driver.untilProgress();
    driver.untilProgress();
    driver.close();
    var reader = db.connect();
    reader.execute("begin", "select from cdc.public_item_ct");
    commit(
        db,
        "alter table item add size integer",
        "insert into item values (1, 'a', 2)",
        "insert into other values (7)");

    assertThat(driver.take(1)).containsExactly("c 7 - 7");
    commit(db, "insert into other values (8)");
    assertThat(driver.take(1)).containsExactly("c 8 - 8");
    reader.execute("commit");
    Captured.startJobs(db);
    assertThat(driver.take(1)).containsExactly("c 1 - 1|a|2");
  }

  @Test
  void aSnapshotBehindALongMigrationWaitsAlone(TestDatabase db) throws Exception {
    Captured.tables(
        db, ITEM, OTHER, "insert into item values (1, 'a')", "insert into other values (7)");
    commit(db);
    var migration = db.connect();
    migration.execute("begin", "lock table item");
    var driver = Driver.of(db);

    assertThat(driver.take(1)).containsExactly("r 7 - 7");
    migration.execute("commit");
    assertThat(driver.take(1)).containsExactly("r 1 - 1|a");
  }
}
