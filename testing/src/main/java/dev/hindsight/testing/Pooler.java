package dev.hindsight.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/** PgBouncer in transaction mode, before a test's database. The test is skipped without it. */
public final class Pooler implements AutoCloseable {
  /** Used in turn, so that each transaction meets another backend than the last. */
  public static final int BACKENDS = 3;

  private final Process process;
  private final String url;

  public Pooler(TestDatabase db, Path folder) throws IOException, InterruptedException {
    int port = Relay.freePort();
    var users =
        Files.writeString(
            folder.resolve("users"), "\"postgres\" \"%s\"\n".formatted(db.password()));
    var settings =
        Files.writeString(
            folder.resolve("pgbouncer.ini"),
            """
            [databases]
            %s = host=127.0.0.1 port=%d
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = %d
            unix_socket_dir =
            auth_type = scram-sha-256
            auth_file = %s
            pool_mode = transaction
            default_pool_size = %d
            min_pool_size = %5$d
            server_round_robin = 1
            """
                .formatted(db.name(), db.port(), port, users, BACKENDS));
    var log = folder.resolve("pgbouncer.log");
    process =
        Programs.unprivileged(Programs.find("pgbouncer"), settings.toString())
            .redirectOutput(log.toFile())
            .start();
    while (!Files.readString(log).contains("process up")) {
      if (process.waitFor(10, TimeUnit.MILLISECONDS)) {
        throw new AssertionError(Files.readString(log));
      }
    }
    url = db.urlThrough(port);
  }

  public String url() {
    return url;
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
