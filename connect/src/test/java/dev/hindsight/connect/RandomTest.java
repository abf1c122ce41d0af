package dev.hindsight.connect;

import static dev.hindsight.connect.Captured.ITEM;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.Random;
import java.util.TreeMap;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Writes and restarts at random. Each record must follow from the ones before it. */
@ExtendWith(Postgres.class)
class RandomTest {
  private final Random random = new Random(Long.getLong("seed", 7));
  private final TreeMap<Integer, String> copy = new TreeMap<>();
  private int lastId = 40;

  @Test
  void aCopyThatAppliesEachRecordEqualsTheTable(TestDatabase db) throws Exception {
    Captured.tables(db, ITEM, "insert into item select n, 'first' from generate_series(1, 40) n");
    Captured.startJobs(db);
    var driver = Driver.of(db, "max.batch.size", "7");
    for (int round = 0; round < 10; round++) {
      db.execute(write() + write() + "insert into item values (%s, 'new')".formatted(++lastId));
      for (int count = 1 + random.nextInt(5); count > 0; count--) {
        apply((Struct) driver.event().value());
        db.execute("insert into item values (%s, 'new')".formatted(++lastId));
      }
      driver.close();
    }
    db.execute("insert into item values (0, 'last')");
    while (!copy.containsKey(0)) {
      apply((Struct) driver.event().value());
      if (random.nextInt(25) == 0) {
        driver.close();
      }
    }

    assertThat(copy.entrySet())
        .map(row -> row.getKey() + "|" + row.getValue())
        .isEqualTo(db.rows("select * from item order by id"));
  }

  private String write() {
    var rows = " where id %% 11 = %s;".formatted(random.nextInt(11));
    return switch (random.nextInt(4)) {
      case 0 -> "delete from item" + rows;
      case 1 -> "update item set id = -id" + rows;
      default -> "update item set name = '%s'%s".formatted(random.nextInt(), rows);
    };
  }

  private void apply(Struct event) {
    if (event == null) {
      return;
    }
    var before = event.getStruct("before");
    var after = event.getStruct("after");
    if (before != null) {
      assertThat(copy.remove(before.getInt32("id"))).as("%s", event).isEqualTo(before.get("name"));
    }
    if (after != null) {
      assertThat(copy.put(after.getInt32("id"), after.getString("name"))).as("%s", event).isNull();
    }
  }
}
