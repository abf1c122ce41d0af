package dev.hindsight.connect;

import static dev.hindsight.connect.Captured.ITEM;
import static dev.hindsight.connect.Captured.cleanUp;
import static dev.hindsight.connect.Captured.commit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.testing.Cluster;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Postgres.class)
class OffsetsTest {
  private static final String CAUGHT_UP = "last_lsn = sys.fn_cdc_get_max_lsn() from cdc.consumers";

  @Test
  void aRestartAfterEveryRecordRepeatsAndLosesNone(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item values (1, 'a'), (2, 'b'), (3, 'c')");
    var driver = Driver.of(db, "max.batch.size", "1");
    var events = new ArrayList<>(driver.take(1));
    driver.close();
    commit(
        db,
        "update item set name = 'B' where id = 2; update item set id = 4 where id = 3;"
            + " insert into item values (0, 'z'); update item set name = 'Z' where id = 0",
        "delete from item where id = 1",
        "insert into item values (9, 'last')");
    while (events.size() < 12) {
      events.addAll(driver.take(1));
      driver.close();
    }

    assertThat(events)
        .containsExactly(
            "r 1 - 1|a",
            "r 2 - 2|b",
            "r 3 - 3|c",
            "u 2 2|b 2|B",
            "d 3 3|c -",
            "tombstone 3",
            "c 4 - 4|c",
            "c 0 - 0|z",
            "u 0 0|z 0|Z",
            "d 1 1|a -",
            "tombstone 1",
            "c 9 - 9|last");
  }

  @Test
  void aKeylessSnapshotGoesOnAmongEqualRows(TestDatabase db) throws Exception {
    Captured.tables(
        db, "create table item (name text)", "insert into item values ('b'), ('a'), ('a')");
    var driver = Driver.of(db);
    assertThat(driver.take(1)).containsExactly("r - - a");
    driver.close();
    commit(db, "delete from item where name = 'b'", "insert into item values ('0')");

    assertThat(driver.take(4)).containsExactly("r - - a", "r - - b", "d - b -", "c - - 0");
  }

  @Test
  void aTableThatWasEmptyMissesNoChangeWhileTheTaskIsDown(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM);
    var driver = Driver.of(db);
    assertThat(driver.untilProgress()).isEmpty();
    driver.close();
    commit(db, "insert into item values (1, 'a')", "delete from item");

    assertThat(driver.take(3)).containsExactly("c 1 - 1|a", "d 1 1|a -", "tombstone 1");
  }

  @Test
  void withoutASnapshotItStartsWithTheHistory(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item values (1, 'a')");
    db.execute("update item set name = 'b'");

    assertThat(Driver.of(db, "snapshot.mode", " No_Data ").take(1)).containsExactly("u 1 1|a 1|b");
  }

  @Test
  void anotherPrefixStartsWithASnapshot(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item values (1, 'a')");
    var driver = Driver.of(db);
    driver.untilProgress();
    driver.close();
    driver.settings.put("topic.prefix", "store");
    commit(db, "insert into item values (2, 'b')");

    assertThat(driver.take(1)).containsExactly("r 1 - 1|a");
  }

  @Test
  void aQuietTableLetsHistoryGoAndNeverFallsBehind(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "create table busy (id integer)");
    var driver = Driver.of(db, "tables", "item");
    driver.untilProgress();
    commit(db, "insert into item values (1, 'a')", "insert into busy values (1)");
    driver.take(1);
    driver.idleUntil(db, CAUGHT_UP);
    driver.close();
    db.execute("insert into busy values (2)");
    cleanUp(db);
    assertThat(db.value("select count(*) from cdc.public_item_ct")).isEqualTo("0");
    commit(db, "insert into item values (2, 'b')");

    assertThat(driver.take(1)).containsExactly("c 2 - 2|b");
  }

  @Test
  void aDroppedTombstoneDoesNotHoldTheOffsetBack(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item values (1, 'a')");
    var driver = Driver.of(db);
    driver.drops = record -> record.value() == null;
    driver.untilProgress();
    commit(db, "delete from item");
    assertThat(driver.untilProgress()).containsExactly("d 1 1|a -", "tombstone 1");
    driver.close();
    cleanUp(db);
    commit(db, "insert into item values (2, 'b')");

    assertThat(driver.take(1)).containsExactly("c 2 - 2|b");
  }

  @Test
  void onlyStoredOffsetsAreAcknowledgedAndLostChangesAreAnError(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM);
    var driver = Driver.of(db);
    driver.untilProgress();
    driver.drops = record -> true;
    commit(db, "insert into item values (1, 'a')");
    assertThat(driver.untilProgress()).containsExactly("c 1 - 1|a");
    db.await("acknowledged_at is not null from cdc.consumers");
    assertThat(db.value("select last_lsn < __$start_lsn from cdc.consumers, cdc.public_item_ct"))
        .isEqualTo("t");
    driver.close();
    cleanUp(db);

    assertThatThrownBy(driver::event).hasMessageContainingAll("fallen behind", "reset its offsets");
  }

  @Test
  void anOffsetFromAnotherDatabaseIsRefused(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item values (1, 'a')");
    var driver = Driver.of(db);
    driver.untilProgress();
    driver.close();
    var stored = Map.copyOf(driver.offsets);
    var other = db.sibling("");
    Captured.tables(other, ITEM);
    commit(other, "insert into item values (2, 'b')");
    driver.settings.put("database.url", other.url());

    assertThatThrownBy(driver::next).hasMessageContainingAll("another database", "HS502");
    assertThat(driver.offsets).isEqualTo(stored);
  }

  @Test
  void anOffsetOnALostTimelineIsRefused(@TempDir Path folder) throws Exception {
    try (var primary = new Cluster(Map.of())) {
      var old = primary.connect();
      Captured.tables(old, ITEM);
      commit(old);
      try (var standby = primary.standby(folder, "")) {
        var promoted = standby.connect();
        promoted.execute("select pg_promote()");
        commit(primary.connect(), "insert into item values (1, 'lost')");
        var driver = Driver.of(primary.connect());
        assertThat(driver.untilProgress()).containsExactly("r 1 - 1|lost");
        driver.close();
        driver.settings.put("database.url", promoted.url());

        assertThatThrownBy(driver::next).hasMessageContainingAll("timeline", "lost", "HS502");
      }
    }
  }

  @Test
  void aStalledSnapshotLetsGoOfTheTableAndGoesOn(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item select n, 'a' from generate_series(1, 50) n");
    var driver = Driver.of(db, "max.batch.size", "10", "snapshot.stall.timeout.ms", "300");
    var events = new ArrayList<>(driver.take(1));
    db.execute("begin; lock table item; commit");
    events.addAll(driver.untilProgress());

    assertThat(events)
        .isEqualTo(
            IntStream.rangeClosed(1, 50).mapToObj(n -> "r " + n + " - " + n + "|a").toList());
  }

  @Test
  void itReconnectsAndPagesThroughLargeValues(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM);
    var driver = Driver.of(db);
    driver.untilProgress();
    db.await(
        "count(pg_terminate_backend(pid)) > 0 from pg_stat_activity"
            + " where application_name = 'hindsight connect' and datname = current_database()");
    commit(db, "insert into item select n, repeat('x', 1000000) from generate_series(1, 25) n");

    for (int id = 1; id <= 25; id++) {
      assertThat(driver.take(1).get(0).replace("x".repeat(1000), "")).isEqualTo("c %s - %1$s|", id);
    }
  }
}
