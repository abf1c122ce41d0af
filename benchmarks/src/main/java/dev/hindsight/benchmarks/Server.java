package dev.hindsight.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.embedded.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.Map;

/** A new, durable PostgreSQL with the same settings for every contender. */
final class Server implements AutoCloseable {
  static final String SOURCE_DATABASE = "postgres";

  private static final Map<String, String> SETTINGS =
      Map.of(
          "fsync", "on",
          "shared_buffers", "512MB",
          "max_wal_size", "8GB",
          // A timed checkpoint, or a vacuum of one contender's table, would slow another's turn.
          "checkpoint_timeout", "1h",
          "autovacuum", "off");

  private final LocalServer local;

  Server(Map<String, String> overrides) throws IOException {
    var settings = new HashMap<>(SETTINGS);
    settings.putAll(overrides);
    local = LocalServer.temporary(settings);
  }

  Database database(String name) {
    return Database.of(url(name));
  }

  String url(String database) {
    return local.url().replaceFirst("[^/]+$", database);
  }

  Session connect(String name) {
    return database(name).open(Map.of("prepareThreshold", "5"));
  }

  void execute(String database, String sql) {
    try (var session = connect(database)) {
      session.script(sql);
    }
  }

  /** Runs one of this package's SQL files. */
  void load(String database, String resource) throws IOException {
    try (var sql = requireNonNull(Server.class.getResourceAsStream(resource), resource)) {
      execute(database, new String(sql.readAllBytes(), UTF_8));
    }
  }

  void createSlot(String name) {
    try (var session = connect(SOURCE_DATABASE)) {
      session.execute("select pg_create_logical_replication_slot(?, 'pgoutput')", name);
    }
  }

  void checkpoint() {
    execute(SOURCE_DATABASE, "checkpoint");
  }

  String version() {
    try (var session = connect(SOURCE_DATABASE)) {
      return session.text("show server_version").orElseThrow();
    }
  }

  /** The first few errors in the server's log. */
  String errors() throws IOException {
    try (var lines = Files.lines(local.urlFile().resolveSibling("postgres.log"), ISO_8859_1)) {
      return lines.filter(line -> line.contains("ERROR:")).limit(5).collect(joining("\n"));
    }
  }

  String sourceUrl() {
    return local.url();
  }

  int port() {
    return local.port();
  }

  String password() {
    return local.password();
  }

  @Override
  public void close() throws IOException {
    // The server gets only a few seconds to stop, too few to write out all its buffers.
    try (local) {
      checkpoint();
    }
  }
}
