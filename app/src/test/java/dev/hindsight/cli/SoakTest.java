package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Cluster;
import dev.hindsight.testing.Relay;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Two job processes under load and random faults. "checks/run soak" makes it long. */
class SoakTest {
  private enum Fault {
    KILL_ONE_JOB,
    KILL_BOTH_JOBS,
    CRASH_SERVER,
    CUT_CONNECTIONS,
    SILENCE_CONNECTIONS,
    END_A_BACKEND,
    FAIL_WRITES,
    UNSTORABLE_VALUE,
    UNSENDABLE_ROW,
    IDLE_READER,
    OWNERS_DUMP
  }

  private record Job(Process process, Path log) {}

  private final int faults = Integer.getInteger("soak.faults", Fault.values().length);
  private final long seed = Long.getLong("soak.seed", 1);
  private final Random random = new Random(seed);
  private final List<Job> jobs = new ArrayList<>();
  @TempDir private Path folder;
  private Cluster cluster;
  private TestDatabase db;
  private Relay relay;
  private SoakHarm harm;
  private long longestDelay;

  /** Keeps a change table open through the next fault too. */
  private Client idleReader;

  @Test
  @Timeout(value = 12, unit = TimeUnit.HOURS)
  @Tag("slow")
  void replayedHistoryEqualsTheTables() throws Exception {
    try (var server =
            new Cluster(Map.of("wal_sender_timeout", "2s", "max_wal_senders", "50", "jit", "off"));
        var network = new Relay(server.connect())) {
      cluster = server;
      relay = network;
      db = cluster.connect();
      try (var script = SoakTest.class.getResourceAsStream("/soak.sql")) {
        db.execute(new String(script.readAllBytes(), UTF_8));
      }
      harm = new SoakHarm(db);
      Run.ok(db, "enable", "--schema", "public");
      db.execute(
          "create trigger fail after insert on cdc_internal.transactions execute function soak.fail()",
          "create or replace function cdc_internal.least_segment() returns bigint return 8192",
          "call sys.sp_cdc_change_job(maxtrans => 20)");
      Run.ok(db, "run", "--once");
      var summary = soak();
      var verdict = verdict();
      System.out.printf(
          "Soak on PostgreSQL %d, seed %d: %s; %s change rows; lost|repeated: %s%n",
          db.majorVersion(), seed, summary, db.value("select count(*) from soak.ledger"), verdict);
      assertThat(verdict).as("lost|repeated").isEqualTo("0|0");
      assertThat(db.rows("table soak.wrong_breaks")).isEmpty();

      db.execute(
          "insert into receipt default values",
          "update cdc_internal.epochs set position = pg_current_wal_lsn()");
      assertThat(verdict()).as("with a position that is ahead of the rows").isEqualTo("1|0");
    }
  }

  private String verdict() {
    Run.ok(db, "run", "--once");
    db.execute("call soak.replay()");
    return db.value("table soak.verdict");
  }

  private String soak() throws Exception {
    var struck = new EnumMap<Fault, Integer>(Fault.class);
    var kinds = new ArrayList<>(List.of(Fault.values()));
    try (var load = new SoakLoad(db.url(), seed)) {
      startJobs();
      for (int i = 0; i < faults; i++) {
        if (i % kinds.size() == 0) {
          Collections.shuffle(kinds, random);
        }
        var fault = kinds.get(i % kinds.size());
        db.execute("select pg_sleep(%d / 1000.0)".formatted(random.nextInt(300)));
        var reader = idleReader;
        idleReader = null;
        strike(fault, load);
        if (reader != null) {
          awaitCapture(load);
          reader.close();
        }
        struck.merge(fault, 1, Integer::sum);
        // Otherwise the next fault strikes during recovery.
        if (random.nextInt(3) > 0) {
          awaitCapture(load);
        }
      }
      if (idleReader != null) {
        idleReader.close();
      }
      for (int round = 0;
          round < 3000 && (load.done().size() < 4 || load.done().containsValue(0));
          round++) {
        awaitCapture(load);
      }
      awaitCapture(load);
      assertThat(load.done()).hasSize(4).doesNotContainValue(0);
      var segments =
          db.value(
              "select max(number) || ' added, ' || max(number) + 1 - count(*) || ' dropped' from cdc_internal.segments_of(1)");
      assertThat(segments).doesNotStartWith("0 ");
      return "%d faults %s under %s; segments of one table: %s; other tables at most %d ms behind"
          .formatted(faults, struck, load.done(), segments, longestDelay);
    } finally {
      kill(jobs.size());
    }
  }

  private void strike(Fault fault, SoakLoad load) throws Exception {
    switch (fault) {
      case KILL_ONE_JOB, KILL_BOTH_JOBS -> {
        requireJobs();
        Collections.shuffle(jobs, random);
        kill(fault == Fault.KILL_ONE_JOB ? 1 : 2);
        startJobs();
      }
      case CRASH_SERVER -> {
        cluster.crash();
        db = cluster.connect();
      }
      case CUT_CONNECTIONS -> relay.cut();
      case SILENCE_CONNECTIONS ->
          relay.silence(List.of("", "replication", "hindsight run").get(random.nextInt(3)));
      case END_A_BACKEND ->
          db.execute(
              "select pg_terminate_backend(pid) from pg_stat_activity where "
                  + (random.nextBoolean()
                      ? "backend_type = 'walsender'"
                      : "application_name = 'hindsight run'"));
      case FAIL_WRITES ->
          db.execute("alter sequence soak.failures maxvalue 10 restart " + random.nextInt(3));
      case UNSTORABLE_VALUE, UNSENDABLE_ROW -> {
        db.execute("call soak.write_junk(%s)".formatted(fault == Fault.UNSTORABLE_VALUE));
        requireOthersToKeepUp(load);
      }
      case IDLE_READER -> {
        idleReader = harm.holdChangeTable(db);
        requireOthersToKeepUp(load);
        assertThat(db.rows("select capture_instance from cdc_internal.postponed"))
            .containsExactly("public_account");
      }
      case OWNERS_DUMP -> {
        harm.dump(db);
        requireOthersToKeepUp(load);
      }
    }
  }

  /** Also keeps the longest time that this took, which includes recovery from an earlier fault. */
  private void requireOthersToKeepUp(SoakLoad load) throws Exception {
    long started = System.nanoTime();
    // The pin keeps cleanup from taking the row before it has been looked for.
    try (var pin = db.connect()) {
      pin.execute("begin", "select from soak.cursor for update");
      var id = db.value("insert into receipt default values returning id");
      awaitCapture(load);
      assertThat(db.rows("select from cdc.public_receipt_ct where id = " + id)).hasSize(1);
    }
    longestDelay =
        Math.max(longestDelay, TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - started));
  }

  private void kill(int count) throws InterruptedException {
    for (int i = 0; i < count; i++) {
      jobs.remove(0).process().destroyForcibly().waitFor();
    }
  }

  /** Returns once each has connected, as a job gives up if its first connection fails. */
  private void startJobs() throws Exception {
    while (jobs.size() < 2) {
      var log = Files.createTempFile(folder, "job", ".log");
      jobs.add(
          new Job(Run.spawn(relay.url(), log, List.of("-XX:TieredStopAtLevel=1"), "run"), log));
    }
    for (var job : jobs) {
      while (!Files.readString(job.log()).contains("Captur")
          && !job.process().waitFor(20, TimeUnit.MILLISECONDS)) {
        requireJobs();
      }
    }
  }

  private void requireJobs() throws Exception {
    for (var job : jobs) {
      if (!job.process().isAlive()) {
        throw new AssertionError(
            "With seed %d a job gave up:%n%s".formatted(seed, Files.readString(job.log())));
      }
    }
  }

  private void awaitCapture(SoakLoad load) throws Exception {
    load.done();
    var now = db.value("select pg_current_wal_insert_lsn()");
    var deadline = db.value("select now() + interval '1 minute'");
    while (db.value("select position > ? from cdc_internal.progress, pg_sleep(0.02)", now)
        .equals("f")) {
      requireJobs();
      assertThat(db.value("select now() < ?", deadline))
          .as("capture goes on, with seed " + seed)
          .isEqualTo("t");
    }
  }
}
