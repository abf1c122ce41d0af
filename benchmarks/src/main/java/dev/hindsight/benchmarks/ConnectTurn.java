package dev.hindsight.benchmarks;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.hindsight.capture.CaptureJob;
import dev.hindsight.capture.Jobs;
import dev.hindsight.catalog.Installation;
import dev.hindsight.database.Session;
import dev.hindsight.testing.Kafka;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One connector's snapshot of a new table, and then its catching up with an update of each row. */
record ConnectTurn(Server server, Kafka kafka, Cleanup cleanup, Source source, String name) {
  private static final ObjectMapper JSON = new ObjectMapper();

  enum Source {
    HINDSIGHT,
    DEBEZIUM
  }

  /** Records per second, and the seconds of CPU that they took. */
  record Phase(double rate, Map<ConnectCpu.Part, Double> cpu) {}

  record Rates(Phase snapshot, Phase updates) {}

  Rates run(long rows, int transactionRows) throws IOException, InterruptedException {
    server.execute(Server.SOURCE_DATABASE, "create database " + name);
    server.load(name, "source.sql");
    try (var ignored = cleanup.scope()) {
      var session = cleanup.open(() -> server.connect(name));
      var topic = cleanup.open(() -> new OrdersTopic(kafka, name));
      fill(session, rows);
      long postmaster =
          ProcessHandle.of(session.number("select pg_backend_pid()"))
              .flatMap(ProcessHandle::parent)
              .orElseThrow()
              .pid();
      var snapshot = time(postmaster, topic, rows, "/config", JSON.writeValueAsString(settings()));
      kafka.stopConnector(name);
      for (long done = 0; done < rows; done += transactionRows) {
        session.execute(
            "update orders set revision = 2, status = 'shipped', amount = amount + 1 where id > ? and id <= ?",
            done,
            done + transactionRows);
      }
      var updates = time(postmaster, topic, rows, "/resume", null);
      kafka.stopConnector(name);
      topic.verify(session);
      return new Rates(snapshot, updates);
    }
  }

  private void fill(Session session, long rows) {
    session.execute(
        """
        insert into orders
        select n, n % 100000, 1 + n % 20, 1, n % 99991 / 100.0, 'placed',
               case when n % 5 > 0 then 'Leave at door ' || md5(n::text) end,
               timestamptz '2025-01-01 00:00+00' + n * interval '1.234567 s', n % 2 = 0, md5((-n)::text)::uuid
        from generate_series(1, ?) n
        """,
        rows);
    session.script("vacuum (freeze, analyze) orders");
    if (source == Source.HINDSIGHT) {
      Installation.install(session);
      session.execute("call sys.sp_cdc_enable_db()");
      session.execute("call sys.sp_cdc_enable_table('public', 'orders')");
      try (var job = new CaptureJob(server.database(name))) {
        job.catchUp();
      }
    }
  }

  private Phase time(
      long postmaster, OrdersTopic topic, long records, String action, @Nullable String body)
      throws IOException, InterruptedException {
    server.checkpoint();
    try (var ignored = cleanup.scope()) {
      var cpu = new ConnectCpu(kafka, postmaster);
      long start = System.nanoTime();
      if (source == Source.HINDSIGHT) {
        new Thread(cleanup.open(() -> new Jobs(server.database(name)))::run).start();
      }
      kafka.call("PUT", "/connectors/" + name + action, body);
      topic.await(records);
      return new Phase(records * 1e9 / (System.nanoTime() - start), cpu.spent());
    }
  }

  private Map<String, String> settings() {
    var settings = new HashMap<String, String>();
    settings.put("topic.prefix", name);
    settings.put("exactly.once.support", "required");
    if (source == Source.HINDSIGHT) {
      settings.put("connector.class", "dev.hindsight.connect.HindsightSourceConnector");
      settings.put("database.url", server.url(name));
      return settings;
    }
    settings.put("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
    settings.put("database.hostname", "127.0.0.1");
    settings.put("database.port", String.valueOf(server.port()));
    settings.put("database.user", "postgres");
    settings.put("database.password", server.password());
    settings.put("database.dbname", name);
    settings.put("plugin.name", "pgoutput");
    settings.put("slot.name", name);
    // Fewer Kafka transactions, shorter stalls, and no work that Hindsight does not do.
    settings.put("max.batch.size", "8192");
    settings.put("max.queue.size", "32768");
    settings.put("poll.interval.ms", "50");
    settings.put("extended.headers.enabled", "false");
    settings.put("statistics.metrics.enabled", "false");
    return settings;
  }
}
