package dev.hindsight.feed;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.scan;
import static dev.hindsight.fixture.Cdc.start;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Database;
import dev.hindsight.fixture.Installed;
import dev.hindsight.history.ForgetRequest;
import dev.hindsight.history.Window;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Cluster;
import dev.hindsight.testing.Pooler;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Every wait here has five minutes, so one that ends within the test's patience was woken. */
@Tag("slow")
@ExtendWith(Installed.class)
class WaitForChangesTest {
  private static final Duration LONG = Duration.ofMinutes(5);
  private static final String WAIT = "select * from cdc.wait_for_changes('billing', '5 min')";
  private static final String LOOK =
      "select capture_instance from cdc.wait_for_changes('billing', 0)";
  private static final String AT_THE_BELL =
      "exists (select from pg_stat_activity where datname = current_database() and wait_event = 'advisory')";
  private static final String ASLEEP =
      "exists (select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep')";

  private static void prepare(TestDatabase db) {
    captureItem(db, ITEM, "create table other (id integer primary key)");
    db.execute(enable("other"), "call cdc.create_consumer('billing', 'public_item')");
  }

  private static <T> Future<T> later(Callable<T> work) {
    var task = new FutureTask<>(work);
    new Thread(task).start();
    return task;
  }

  private static <T> T soon(Future<T> result) throws Exception {
    return result.get(60, SECONDS);
  }

  /** The ids in a window that {@link #WAIT} gave. */
  private static List<String> ids(Client client, String window) {
    var parts = window.split("\\|", -1);
    return client.rows(
        "select id from cdc.fn_cdc_get_all_changes_%s(?, ?, 'all')".formatted(parts[0]),
        parts[1],
        parts[2]);
  }

  private static void acknowledge(Client client, String window) {
    var parts = window.split("\\|", -1);
    client.execute("call cdc.acknowledge('billing', '%s', '%s')".formatted(parts[2], parts[0]));
  }

  @Test
  void anOrdinaryRoleWakesForItsOwnTablesOnly(TestDatabase db) throws Exception {
    prepare(db);
    var role = db.createRole("");
    db.execute("grant select on item to " + role, "call cdc.drop_consumer('billing')");
    var reader = db.connect(role);
    reader.execute("call cdc.create_consumer('billing', 'public_item')");
    start(db);
    scan(db);

    var waiting = later(() -> reader.value(WAIT));
    db.await(AT_THE_BELL);
    db.execute("insert into other values (1)");
    scan(db);
    db.await(
        """
        array_agg(granted) = '{f}' from pg_locks join pg_stat_activity using (pid)
        where usename = ? and locktype in ('relation', 'advisory')
        """,
        role);
    assertThat(waiting).isNotDone();
    db.execute("insert into item values (7)");
    assertThat(ids(reader, soon(waiting))).containsExactly("7");

    assertThat(reader.rows(LOOK)).containsExactly("public_item");
    acknowledge(reader, soon(waiting));
    assertThat(reader.rows("select * from cdc.wait_for_changes(' Billing', 0.05)")).isEmpty();
    assertRefused(db.connect(db.createRole("")), LOOK, "42501");
    db.execute("revoke select on item from " + role);
    assertRefused(reader, LOOK, "22981");
  }

  @Test
  void itWakesForATruncateAnErasureAndABreak(TestDatabase db) throws Exception {
    prepare(db);
    db.execute("insert into item values (1), (2)");
    start(db);
    var reader = db.connect();
    acknowledge(reader, reader.value(WAIT));

    var truncated = later(() -> reader.value(WAIT));
    db.await(AT_THE_BELL);
    db.execute("begin", "truncate item", "insert into other values (1)", "commit");
    assertThat(ids(reader, soon(truncated))).containsExactly("1", "2");
    acknowledge(reader, soon(truncated));

    var forgotten = later(() -> reader.value(WAIT));
    db.await(AT_THE_BELL);
    Hindsight.open(db.url()).forget(ForgetRequest.where("item", "id = 2"));
    assertThat(ids(reader, soon(forgotten))).containsExactly("2");
    db.execute("insert into item values (3)");
    scan(db);
    acknowledge(reader, reader.value(WAIT));

    var broken =
        later(
            () -> {
              acknowledge(reader, reader.value(WAIT));
              return reader.value(WAIT);
            });
    db.await(AT_THE_BELL);
    db.execute("alter table item add n integer default 1");
    assertThatThrownBy(() -> soon(broken)).hasMessageContaining("HS108");
  }

  @Test
  void acknowledgingAllInstancesSkipsNeitherABreakNorPostponedChanges(TestDatabase db)
      throws Exception {
    prepare(db);
    db.execute("call cdc.create_consumer('billing', 'public_other')");
    start(db);
    scan(db);
    var holder = db.connect();
    holder.execute("begin", "table cdc.public_item_ct");
    db.execute(
        "alter table item add n integer",
        "insert into item values (1)",
        "insert into other values (2)");
    scan(db);

    var other = db.value(WAIT);
    assertThat(ids(db, other)).containsExactly("2");
    db.execute("call cdc.acknowledge('billing', '%s')".formatted(other.split("\\|", -1)[2]));
    var reader = db.connect();
    var waiting = later(() -> reader.value(WAIT));
    db.await(AT_THE_BELL);
    holder.execute("commit");
    assertThat(ids(db, soon(waiting))).containsExactly("1");

    db.execute(
        "insert into other values (3)",
        "alter table item add m integer default 1",
        "insert into other values (4)");
    scan(db);
    assertThat(db.rows(WAIT).stream().map(window -> ids(db, window)))
        .containsExactly(List.of("1"), List.of("3"));
  }

  @Test
  void aQuietTableGathersNoLag(TestDatabase db) {
    prepare(db);
    db.execute("insert into other values (1)", "insert into other values (2)");
    catchUp(db);

    db.execute("begin read only");
    assertThat(db.rows(LOOK)).isEmpty();
    db.execute("commit");
    assertThat(db.rows(LOOK)).isEmpty();
    assertThat(db.value("select last_lsn = sys.fn_cdc_get_max_lsn() from cdc.consumers"))
        .isEqualTo("t");
  }

  @Test
  void itRefusesAWaitThatCouldNotEndOrWouldDoHarm(TestDatabase db) {
    prepare(db);
    catchUp(db);

    for (var timeout : List.of("'1 hour'", "-1", "null")) {
      assertRefused(db, "select cdc.wait_for_changes('billing', %s)".formatted(timeout), "22023");
    }
    assertRefused(db, "select cdc.wait_for_changes('nobody')", "HS503");
    db.execute("begin isolation level repeatable read");
    assertThat(db.rows(LOOK)).isEmpty();
    assertRefused(db, WAIT, "HS008");
    db.execute("rollback");
  }

  @Test
  void itGivesWayToAnIndexBuildWithOrWithoutAJob(TestDatabase db) throws Exception {
    prepare(db);
    catchUp(db);
    var reader = db.connect();

    var alone = later(() -> reader.rows(WAIT));
    db.await(ASLEEP);
    db.execute("create index concurrently on item (name)");
    assertThat(soon(alone)).isEmpty();

    start(db);
    scan(db);
    var beside = later(() -> reader.rows(WAIT));
    db.await(AT_THE_BELL);
    db.execute("create index concurrently on item (name)");
    assertThat(soon(beside)).isEmpty();
  }

  @Test
  void twoSqlWorkersNeverGetTheSameWindow(TestDatabase db) throws Exception {
    prepare(db);
    db.execute("insert into item values (1)");
    catchUp(db);
    var first = db.connect();
    var second = db.connect();
    var unread = "select 'public_item', * from cdc.unread('billing', 'public_item')";

    first.execute("begin");
    var window = first.value(WAIT);
    assertThat(second.rows(LOOK)).isEmpty();
    var taken = later(() -> second.value(WAIT));
    db.await(ASLEEP);
    first.execute("rollback");
    assertThat(soon(taken)).isEqualTo(window);

    first.execute("begin");
    assertThat(first.value(unread)).isEqualTo(window);
    var blocked = later(() -> second.value(unread));
    db.await(AT_THE_BELL);
    var stale = db.connect();
    stale.execute("begin isolation level repeatable read", "select");
    acknowledge(first, window);
    first.execute("commit");
    assertThat(ids(second, soon(blocked))).isEmpty();
    assertThatThrownBy(() -> stale.value(unread)).hasMessageStartingWith("40001");
  }

  @Test
  void aSubscriptionKeepsItsWindowFromOthersAndHoldsNothingElse(
      TestDatabase db, @TempDir Path folder) throws Exception {
    prepare(db);
    db.execute("insert into item values (1)");
    catchUp(db);
    start(db);
    scan(db);
    var pooled = db.closeLater(Hindsight.open(db.closeLater(new Pooler(db, folder)).url()));
    var first = pooled.subscribe("billing", "item");
    var second = db.closeLater(Hindsight.open(db.url())).subscribe("Billing", "item");
    var seen = new ArrayList<Integer>();

    assertThat(first.poll(LONG, change -> {})).isOne();
    assertThat(second.poll(Duration.ofMillis(150), change -> {})).isZero();
    assertThat(db.rows(LOOK)).isEmpty();
    assertThat(
            db.rows(
                """
                select locktype, backend_xmin, backend_xid from pg_locks join pg_stat_activity using (pid)
                where datname = current_database() and state = 'idle in transaction' and locktype <> 'virtualxid'
                  and application_name = 'hindsight'
                """))
        .containsExactly("advisory|null|null");
    first.close();
    assertThat(second.poll(LONG, change -> seen.add(change.getInt("id")))).isOne();
    second.acknowledge();

    for (var worker : List.of(first, second)) {
      var waiting = later(() -> worker.poll(LONG, change -> seen.add(change.getInt("id"))));
      db.execute("insert into item select max(id) + 1 from item");
      assertThat(soon(waiting)).isOne();
      worker.acknowledge();
    }
    assertThat(seen).containsExactly(1, 2, 3);
  }

  @Test
  void theNotifyIsEmptyAndAHeartbeatSendsNone(TestDatabase db) throws Exception {
    prepare(db);
    catchUp(db);
    try (var listener = Database.of(db.url()).open()) {
      listener.script("listen hindsight");
      catchUp(db);
      db.execute("notify hindsight, 'mark'", "insert into item values (1, 'secret')");
      catchUp(db);

      var payloads = new ArrayList<String>();
      while (payloads.size() < 2) {
        var heard = listener.driver(own -> own.getNotifications(60_000));
        assertThat(heard).isNotEmpty();
        List.of(heard).forEach(each -> payloads.add(each.getParameter()));
      }
      assertThat(payloads).containsExactly("mark", "");
    }
  }

  @Test
  void aFullQueueStopsNeitherCaptureNorTheWaiters(TestDatabase any) throws Exception {
    assumeTrue(any.majorVersion() >= 17, "the queue's size is fixed");
    try (var cluster = new Cluster(Map.of("max_notify_queue_pages", "64"))) {
      var db = cluster.connect();
      prepare(db);
      start(db);
      var deaf = db.connect();
      deaf.execute("listen hindsight", "begin");
      assertThatThrownBy(
              () -> {
                for (int page = 0; page < 100; page++) {
                  db.execute("select pg_notify('other', repeat('y', 7000))");
                }
              })
          .hasMessageStartingWith("54000");
      scan(db);
      var reader = db.connect();
      var listener = db.closeLater(Database.of(db.url()).open());
      var seen = Window.lastCaptured(listener);
      var waiting = later(() -> reader.value(WAIT));
      var woken =
          later(
              () -> {
                new Wakeup(listener).await(seen, LONG);
                return true;
              });
      db.await(AT_THE_BELL);

      db.execute("insert into item values (1)");
      assertThat(ids(reader, soon(waiting))).containsExactly("1");
      assertThat(soon(woken)).isTrue();
      assertThat(db.rows("table sys.dm_cdc_errors")).isEmpty();

      listener.script("listen hindsight");
      deaf.execute("commit", "unlisten *");
      assertThat(listener.<Integer>driver(own -> own.getNotifications(60_000).length)).isOne();
    }
  }

  @Test
  void bothKindsOfWaitEndOnAStandby(@TempDir Path folder) throws Exception {
    try (var cluster = new Cluster(Map.of())) {
      prepare(cluster.connect());
      catchUp(cluster.connect());
      try (var copy = cluster.standby(folder, "")) {
        var db = cluster.connect();
        var standby = copy.connect();
        start(db);
        var reader = standby.connect();
        var session = standby.closeLater(Database.of(standby.url()).open());
        var seen = Window.lastCaptured(session);
        var waiting = later(() -> reader.value(WAIT));
        var woken =
            later(
                () -> {
                  new Wakeup(session).await(seen, LONG);
                  return true;
                });
        standby.await(ASLEEP);

        db.execute("insert into item values (1)");
        assertThat(ids(reader, soon(waiting))).containsExactly("1");
        assertThat(soon(woken)).isTrue();
      }
    }
  }
}
