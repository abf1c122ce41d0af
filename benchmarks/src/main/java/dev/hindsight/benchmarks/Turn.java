package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Times one contender, from its slot becoming active to the last change being in its target. */
record Turn(Server server, Contender contender, Cleanup cleanup) {
  /** Looking costs the server time that the contender would have had. */
  private static final long POLL_MILLIS = 25;

  private static final Duration HEALTH_CHECK_INTERVAL = Duration.ofMillis(500);
  private static final long START_POLL_MILLIS = 5;
  private static final Duration SLOT_LIMIT = Duration.ofMinutes(2);

  /** Returns only when the contender has stopped and the server has stopped decoding for it. */
  Measurement drain(Backlog backlog) throws IOException, InterruptedException {
    server.checkpoint();
    try (var session = server.connect(contender.targetDatabase())) {
      var measurement = measure(session, backlog);
      if (!poll(() -> !isSlotActive(session), SLOT_LIMIT, POLL_MILLIS)) {
        throw new BenchmarkException("the slot " + contender.slotPrefix() + " is still in use");
      }
      return measurement;
    }
  }

  private Measurement measure(Session session, Backlog backlog)
      throws IOException, InterruptedException {
    try (var ignored = cleanup.scope()) {
      var before = Footprint.of(server);
      var running = start(session);
      long start = System.nanoTime();
      awaitLast(session, contender, running, backlog);
      double seconds = (System.nanoTime() - start) / 1e9;
      running.requireAlive();
      var stored = Footprint.of(server).since(before);
      contender.finish(session);
      return new Measurement(backlog.changes() / seconds, running.peakResidentBytes(), stored);
    }
  }

  /** Has changes written while the contender runs, and gives what both took together. */
  Footprint follow(Supplier<Backlog> application) throws IOException, InterruptedException {
    try (var ignored = cleanup.scope();
        var session = server.connect(Server.SOURCE_DATABASE)) {
      var running = start(session);
      contender.finish(session);
      var before = Footprint.of(server);
      var written = application.get();
      awaitLast(session, contender, running, written);
      var both = Footprint.of(server).since(before);
      contender.finish(session);
      session.script("reset all; set work_mem = '256MB'");
      contender.verify(session, written);
      return both;
    }
  }

  private Contender.Running start(Session session) throws IOException, InterruptedException {
    var running = cleanup.open(contender::start);
    await(running, "open its slot", SLOT_LIMIT, START_POLL_MILLIS, () -> isSlotActive(session));
    return running;
  }

  /** Waits until the backlog's last row is in the contender's target. */
  static void awaitLast(
      Session session, Contender contender, Contender.Running running, Backlog backlog)
      throws IOException, InterruptedException {
    // A plan made while the target is empty would scan it at every poll once it is full. So
    // would EXISTS, which bets on an early match.
    session.execute("set enable_seqscan = off");
    var lookUp =
        "select count(*) > 0 from %s where id = order_key(?)".formatted(contender.target());
    await(
        running,
        "drain the backlog",
        backlog.timeLimit(),
        POLL_MILLIS,
        () -> contender.mayBeDone(session, backlog) && session.test(lookUp, backlog.lastRow()));
  }

  private boolean isSlotActive(Session session) {
    return session.test(
        "select exists (select from pg_replication_slots where active and starts_with(slot_name, ?))",
        contender.slotPrefix());
  }

  private static void await(
      Contender.Running running,
      String goal,
      Duration limit,
      long millisApart,
      BooleanSupplier reached)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    while (!poll(reached, HEALTH_CHECK_INTERVAL, millisApart)) {
      running.requireAlive();
      if (System.nanoTime() - start > limit.toNanos()) {
        throw running.failure("did not %s in %d s".formatted(goal, limit.toSeconds()));
      }
    }
  }

  private static boolean poll(BooleanSupplier condition, Duration limit, long millisApart)
      throws InterruptedException {
    long start = System.nanoTime();
    while (System.nanoTime() - start < limit.toNanos()) {
      if (condition.getAsBoolean()) {
        return true;
      }
      Thread.sleep(millisApart);
    }
    return false;
  }
}
