package dev.hindsight.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** An application on a server of its own, and a way of recording what it changes. */
sealed interface Auditing {
  String title();

  Application application();

  /** Returns once all that is written is recorded. */
  default void catchUp() throws IOException, InterruptedException {}

  default void verify() throws IOException, InterruptedException {}

  record None(Application application) implements Auditing {
    static None start(Cleanup cleanup, SourceTable table) throws IOException {
      var server = withoutLogicalDecoding(cleanup, table);
      return new None(cleanup.open(() -> new Application(server, table)));
    }

    @Override
    public String title() {
      return "Neither";
    }
  }

  record Trigger(Server server, Application application) implements Auditing {
    static Trigger start(Cleanup cleanup, SourceTable table) throws IOException {
      var server = withoutLogicalDecoding(cleanup, table);
      server.load(Server.SOURCE_DATABASE, "audit.sql");
      server.execute(
          Server.SOURCE_DATABASE,
          "alter table audit alter row_id type %s using null".formatted(table.shape.keyType));
      return new Trigger(server, cleanup.open(() -> new Application(server, table)));
    }

    @Override
    public String title() {
      return "Audit trigger";
    }

    @Override
    public void verify() {
      var written = application.finish();
      try (var session = server.connect(Server.SOURCE_DATABASE)) {
        if (session.number("select count(*) from audit") != written.changes()) {
          throw new BenchmarkException("the audit table does not hold every change");
        }
      }
    }
  }

  record Capture(
      Server server, Application application, Contender contender, Contender.Running running)
      implements Auditing {
    static Capture start(Path checkout, Cleanup cleanup, SourceTable table)
        throws IOException, InterruptedException {
      var server = cleanup.open(() -> new Server(Map.of()));
      table.create(server, Server.SOURCE_DATABASE);
      var contender = new HindsightContender(server, checkout, cleanup);
      contender.createSlot();
      return new Capture(
          server,
          cleanup.open(() -> new Application(server, table)),
          contender,
          cleanup.open(contender::start));
    }

    @Override
    public String title() {
      return "Hindsight";
    }

    @Override
    public void catchUp() throws IOException, InterruptedException {
      try (var session = server.connect(Server.SOURCE_DATABASE)) {
        Turn.awaitLast(session, contender, running, application.finish());
      }
    }

    @Override
    public void verify() throws IOException, InterruptedException {
      var written = application.finish();
      try (var session = server.connect(Server.SOURCE_DATABASE)) {
        Turn.awaitLast(session, contender, running, written);
        session.script("reset all; set work_mem = '256MB'");
        contender.verify(session, written);
      }
    }
  }

  /** It logs no more than a server without Hindsight has to. */
  private static Server withoutLogicalDecoding(Cleanup cleanup, SourceTable table)
      throws IOException {
    var server = cleanup.open(() -> new Server(Map.of("wal_level", "replica")));
    table.create(server, Server.SOURCE_DATABASE);
    server.execute(Server.SOURCE_DATABASE, "alter table orders replica identity default");
    return server;
  }
}
