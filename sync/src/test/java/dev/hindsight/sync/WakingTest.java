package dev.hindsight.sync;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Postgres.class)
class WakingTest {
  @Test
  void aFollowerIsWokenByAChangeAndByTheJobsChannel(TestDatabase db, @TempDir Path folder)
      throws InterruptedException {
    var side = new Setup(db, folder, "create table item (id integer primary key)").postgres;
    db.await(
        "exists (select from pg_replication_slots where database = current_database() and active)");
    var sync = side.sync(new Sync.Options(List.of(), null, "", false), new Sync.Listener() {});
    var rounds = new LinkedBlockingQueue<Sync.Result>();
    var follower =
        new Thread(
            new FutureTask<Void>(
                () -> {
                  sync.follow(Duration.ZERO, Duration.ofDays(1), rounds::add);
                  return null;
                }));
    follower.start();
    try {
      var last = rounds.take();
      db.execute("insert into item values (1)");
      while (last.outcomes().get(0).rows() == 0) {
        last = rounds.take();
      }
      assertThat(side.rows("select id from public.item")).containsExactly("1");

      // Looking at the newest LSN would never start a round that ends where the last one did.
      Sync.Result before;
      do {
        before = last;
        do {
          db.execute("notify hindsight");
          last = rounds.poll(50, MILLISECONDS);
        } while (last == null);
      } while (!last.position().equals(before.position()));
    } finally {
      follower.interrupt();
      follower.join();
    }
  }
}
