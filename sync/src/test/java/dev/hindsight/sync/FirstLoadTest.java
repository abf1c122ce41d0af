package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Database;
import dev.hindsight.feed.Position;
import dev.hindsight.history.Column;
import dev.hindsight.history.SharedSnapshot;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Postgres.class)
class FirstLoadTest {
  @Test
  void quietTablesShareOneWaitAndEveryTableIsAsAtTheCommit(TestDatabase db) {
    var tables = List.of("quiet", "later", "early", "emptied", "rewritten");
    Setup.capture(
        db,
        tables.stream()
            .map(
                "create table %1$s (id integer primary key); insert into %1$s values (1)"
                    ::formatted)
            .toArray(String[]::new));
    var database = Database.of(db.url());
    var waits = new AtomicInteger();
    try (var session = database.open();
        var job = new CaptureJob(database);
        var snapshot =
            new SharedSnapshot(
                session,
                database,
                on -> {
                  waits.incrementAndGet();
                  job.catchUp(on);
                })) {
      job.catchUp();
      var at = Position.latest(session).lsn();
      Function<String, List<String>> read =
          table -> {
            var instance = Instance.of(session, List.of(table)).get(0);
            var rows = new ArrayList<String>();
            snapshot.read(
                instance,
                at,
                Column.of(session, instance),
                query -> rows.addAll(Setup.rowsOf(session, query)));
            return rows;
          };

      db.execute("update early set id = 2");
      assertThat(read.apply("quiet")).containsExactly("1");
      db.execute(
          "update later set id = 2",
          "truncate emptied",
          "alter table rewritten alter id type integer using id");
      assertThat(read.apply("later")).containsExactly("1");
      assertThat(waits).hasValue(1);

      assertThat(read.apply("early")).containsExactly("1");
      assertThat(read.apply("emptied")).containsExactly("1");
      assertThat(read.apply("rewritten")).containsExactly("1");
    }
  }
}
