package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/**
 * Clients that write to {@code orders} and wait for each commit. Each changes only rows that it
 * inserted, so none waits for another.
 */
final class Application implements AutoCloseable {
  static final int CLIENTS = 8;

  private record Range(long first, long last) {
    int size() {
      return (int) (last - first + 1);
    }
  }

  private final SourceTable table;
  private final List<Client> clients;
  private final AtomicLong inserts = new AtomicLong();
  private final AtomicLong updates = new AtomicLong();
  private final AtomicLong deletes = new AtomicLong();

  Application(Server server, SourceTable table) {
    this.table = table;
    var random = new SplittableRandom(table.seed);
    clients =
        IntStream.range(0, CLIENTS)
            .mapToObj(i -> new Client(server.connect(Server.SOURCE_DATABASE), random.split()))
            .toList();
  }

  /** Writes transactions of that many rows as fast as it can, and gives their rate. */
  double flatOut(int rows, int seconds) {
    return write(rows, seconds, 0, row -> {}, nanos -> {});
  }

  /**
   * Writes one-row transactions on a schedule, and gives the rate that it reached.
   *
   * @param inserted is given each new row's number as soon as its commit returns
   */
  double paced(int perSecond, int seconds, LongConsumer inserted) {
    return write(1, seconds, 1_000_000_000L / perSecond, inserted, nanos -> {});
  }

  /** Writes one-row transactions on a schedule, and times each from sending it to its commit. */
  Latency.Round commitTimes(int perSecond, int seconds) {
    var millis = new ConcurrentLinkedQueue<Double>();
    double reached =
        write(1, seconds, 1_000_000_000L / perSecond, row -> {}, nanos -> millis.add(nanos / 1e6));
    return new Latency.Round(reached, millis.stream().sorted().toList());
  }

  /** Ends with one more insert, so that whoever has the last row has everything. */
  Backlog finish() {
    var client = clients.get(0);
    long position = client.session.number("select (pg_current_wal_insert_lsn() - '0/0')::bigint");
    client.insert(1);
    return new Backlog(inserts.get(), updates.get(), deletes.get(), position);
  }

  long lastRow() {
    return inserts.get();
  }

  private double write(
      int rows, int seconds, long nanosApart, LongConsumer inserted, LongConsumer took) {
    var tickets = new AtomicLong();
    long start = System.nanoTime();
    long end = start + seconds * 1_000_000_000L;
    clients.forEach(client -> client.live.clear());
    var running =
        clients.stream()
            .map(
                client ->
                    CompletableFuture.runAsync(
                        () -> {
                          while (System.nanoTime() < end) {
                            long due = start + tickets.getAndIncrement() * nanosApart;
                            LockSupport.parkNanos(due - System.nanoTime());
                            long sent = System.nanoTime();
                            client.write(rows, inserted);
                            took.accept(System.nanoTime() - sent);
                          }
                        },
                        task -> new Thread(task).start()))
            .toList();
    running.forEach(CompletableFuture::join);
    return tickets.get() / ((System.nanoTime() - start) / 1e9);
  }

  @Override
  public void close() {
    clients.forEach(client -> client.session.close());
  }

  private final class Client {
    private final Session session;
    private final SplittableRandom random;
    private final List<Range> live = new ArrayList<>();

    Client(Session session, SplittableRandom random) {
      this.session = session;
      this.random = random;
      session.script("set enable_seqscan = off; set plan_cache_mode = force_generic_plan");
    }

    void write(int rows, LongConsumer inserted) {
      double draw = random.nextDouble();
      if (draw < table.shape.insertShare || live.isEmpty()) {
        inserted.accept(insert(rows));
      } else if (draw < table.shape.insertShare + table.shape.updateShare) {
        change(
            "update orders set revision = revision + 1, status = 'shipped', updated_at = now()",
            live.get(random.nextInt(live.size())),
            updates);
      } else {
        change("delete from orders", live.remove(live.size() - 1), deletes);
      }
    }

    long insert(int rows) {
      long last = inserts.addAndGet(rows);
      var range = new Range(last - rows + 1, last);
      session.execute("insert into orders select * from made_orders(?, ?)", range.first(), last);
      live.add(range);
      return last;
    }

    private void change(String statement, Range range, AtomicLong count) {
      session.execute(statement + " where " + table.rowsBetween(), range.first(), range.last());
      count.addAndGet(range.size());
    }
  }
}
