package dev.hindsight.cli;

import dev.hindsight.Hindsight;
import dev.hindsight.catalog.WaitWatch;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The --db option. */
final class DatabaseOption {
  private final Terminal terminal;

  @Option(
      names = "--db",
      paramLabel = "URL",
      description = "A postgresql:// or JDBC URL. Default: HINDSIGHT_DB, else the PG* variables.")
  private @Nullable String url;

  DatabaseOption(Terminal terminal) {
    this.terminal = terminal;
  }

  boolean isGiven() {
    return url != null;
  }

  /** The URL that was given, unless it may hold a password. */
  Optional<String> printable() {
    return Optional.ofNullable(url)
        .filter(given -> !given.matches("(?is).*(password|%|//.*:.*@).*"));
  }

  Database resolve() {
    return resolve(url, terminal.environment());
  }

  static Database resolve(@Nullable String url, Map<String, String> environment) {
    return Database.resolve(url, environment).worded(CommandWording.INSTANCE);
  }

  /** Connects, and shows the server's warnings and whose locks the command waits for. */
  Session open() {
    var database = resolve();
    var session = EarlyConnection.take(url).orElseGet(database::open);
    return WaitWatch.ofLocks(database, session.onWarning(terminal::warn), terminal::warn);
  }

  /** The API, working on a session that {@link #open} gave. */
  Hindsight on(Session session) {
    return on(session, stage -> {});
  }

  /** The same, with a listener for the stages of an undo. */
  Hindsight on(Session session, Consumer<String> stages) {
    return Hindsight.on(resolve(), session, stages, terminal::warn);
  }

  /** Keeps a URL that was typed without --db, and its password, out of errors about tables. */
  static void refuseUrlsAmong(List<String> tables) {
    if (tables.stream().anyMatch(table -> table.matches("(?is)\\W*(jdbc:)?postgres(ql)?:.*"))) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER, "a URL stands where a table should", "Put --db before it.");
    }
  }
}
