package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.util.Optional;
import java.util.OptionalLong;

/** PostgreSQL's own logical replication, into a copy of the table in a second database. */
final class SubscriptionContender implements Contender {
  private static final String DATABASE = "subscriber";

  private final Server server;
  private final SourceTable table;

  SubscriptionContender(Server server, SourceTable table) {
    this.server = server;
    this.table = table;
  }

  @Override
  public void createTarget() throws IOException {
    server.execute(Server.SOURCE_DATABASE, "create publication subscriber for table orders");
    server.execute(Server.SOURCE_DATABASE, "create database " + DATABASE);
    table.create(server, DATABASE);
    // Nothing reads the copy's log, so it need not pay for logging whole old rows.
    server.execute(DATABASE, "alter table orders replica identity default");
    // A subscription that created its slot on its own server would wait for itself forever.
    server.execute(
        DATABASE,
        """
        create subscription benchmark
        connection '%s'
        publication subscriber
        with (binary = true, enabled = false, copy_data = false, disable_on_error = true,
              create_slot = false, slot_name = '%s')
        """
            .formatted(server.sourceUrl(), slotPrefix()));
  }

  @Override
  public void createSlot() {
    server.createSlot(slotPrefix());
  }

  @Override
  public String slotPrefix() {
    return "subscriber";
  }

  @Override
  public Running start() {
    server.execute(DATABASE, "alter subscription benchmark enable");
    return new Enabled(server.connect(DATABASE));
  }

  @Override
  public String targetDatabase() {
    return DATABASE;
  }

  @Override
  public String target() {
    return "orders";
  }

  @Override
  public void verify(Session source, Backlog backlog) {
    try (var copy = server.connect(DATABASE)) {
      Digest.ofOrders(copy)
          .requireEqual(Digest.ofOrders(source), "the subscription's copy differs from the source");
    }
  }

  @Override
  public Optional<ChangeTable> changeTable() {
    return Optional.empty();
  }

  private final class Enabled implements Running {
    private final Session session;

    Enabled(Session session) {
      this.session = session;
    }

    @Override
    public void requireAlive() throws IOException {
      if (!session.test("select subenabled from pg_subscription where subname = 'benchmark'")) {
        throw failure("stopped on an error");
      }
    }

    @Override
    public BenchmarkException failure(String problem) throws IOException {
      var errors = server.errors();
      return new BenchmarkException(
          "the subscription "
              + problem
              + (errors.isEmpty() ? "" : ". The server logged:\n" + errors));
    }

    @Override
    public OptionalLong peakResidentBytes() {
      return OptionalLong.empty();
    }

    @Override
    public void close() {
      try (session) {
        session.execute("alter subscription benchmark disable");
      }
    }
  }
}
