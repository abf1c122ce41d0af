package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** Makes databases in which to undo, and runs one checkout's command on them. */
record UndoSite(Server server, SourceTable source, Cleanup cleanup, Path checkout) {
  /** A database with the job running, in which orders has that many rows from before capture. */
  Session createWithJob(String name, long size) throws IOException {
    server.execute(Server.SOURCE_DATABASE, "create database " + name);
    source.create(server, name);
    server.load(name, "undo.sql");
    server.execute(name, "insert into orders select * from made_orders(1, %s)".formatted(size));
    server.execute(name, "vacuum analyze orders");
    run(name, "enable", "orders");
    cleanup.open(() -> launch(name, "run"));
    return cleanup.open(() -> server.connect(name));
  }

  private Child launch(String database, String... arguments) throws IOException {
    return new Launcher(checkout, server.url(database), "-Xmx256m").start(arguments);
  }

  void run(String database, String... arguments) {
    try (var ignored = cleanup.scope()) {
      cleanup.open(() -> launch(database, arguments)).awaitSuccess(Launcher.LIMIT);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new BenchmarkException("interrupted");
    }
  }

  static double seconds(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e9;
  }
}
