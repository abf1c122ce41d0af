package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Times each insert from the return of its commit until a query finds it in a change table. */
record Latency(
    Server server, SourceTable table, Contender contender, int perSecond, Cleanup cleanup) {
  /** The rate that the application reached, and the delays in ascending order. */
  record Round(double perSecond, List<Double> millis) {
    double percentile(double percent) {
      return millis.get((int) Math.ceil(millis.size() * percent / 100) - 1);
    }
  }

  /** Two rounds come first and do not count, so that both JVMs have compiled their hot code. */
  List<Round> measure(int rounds, int seconds) throws IOException, InterruptedException {
    table.create(server, Server.SOURCE_DATABASE);
    contender.createTarget();
    contender.createSlot();
    var running = cleanup.open(contender::start);
    var application = cleanup.open(() -> new Application(server, table));
    var session = cleanup.open(() -> server.connect(Server.SOURCE_DATABASE));
    Turn.awaitLast(session, contender, running, application.finish());
    round(application, session, running, 2 * seconds);
    var results = new ArrayList<Round>();
    for (int round = 0; round < rounds; round++) {
      results.add(round(application, session, running, seconds));
    }
    var written = application.finish();
    Turn.awaitLast(session, contender, running, written);
    session.execute("reset all");
    contender.verify(session, written);
    return results;
  }

  private Round round(
      Application application, Session session, Contender.Running running, int seconds)
      throws IOException, InterruptedException {
    var watcher = new Watcher(session, table, contender, running, application::lastRow);
    Map<Long, Long> committedAt = new ConcurrentHashMap<>();
    var rate =
        CompletableFuture.supplyAsync(
            () ->
                application.paced(perSecond, seconds, id -> committedAt.put(id, System.nanoTime())),
            task -> new Thread(task).start());
    watcher.until(
        () ->
            rate.isCompletedExceptionally()
                || (rate.isDone() && watcher.hasSeenUpTo(application.lastRow())));
    return new Round(rate.join(), watcher.millisSince(committedAt));
  }
}
