package dev.hindsight.cli;

import dev.hindsight.database.Session;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The connection of an undo, which is opened while picocli still reads the arguments. */
final class EarlyConnection {
  private static final AtomicReference<@Nullable EarlyConnection> WAITING = new AtomicReference<>();

  private final @Nullable String url;
  private final Map<String, String> environment;
  private final CompletableFuture<Session> session = new CompletableFuture<>();

  private EarlyConnection(@Nullable String url, Map<String, String> environment) {
    this.url = url;
    this.environment = environment;
  }

  /** Empty unless the command is about to connect, to a database that the user has named. */
  static Optional<EarlyConnection> expect(List<String> arguments, Map<String, String> environment) {
    if (arguments.size() < 2 || !List.of("undo", "rewind", "redo").contains(arguments.get(0))) {
      return Optional.empty();
    }
    String url = null;
    for (int i = 1; i < arguments.size(); i++) {
      var word = arguments.get(i);
      if (List.of("-h", "--help", "-V", "--version", "--").contains(word)) {
        return Optional.empty();
      } else if (word.startsWith("--db=")) {
        url = word.substring("--db=".length());
      } else if (word.equals("--db")) {
        url = ++i < arguments.size() ? arguments.get(i) : "";
      }
    }
    if (Objects.requireNonNullElse(url, environment.getOrDefault("HINDSIGHT_DB", "")).isBlank()) {
      return Optional.empty();
    }
    var expected = new EarlyConnection(url, environment);
    WAITING.set(expected);
    return Optional.of(expected);
  }

  /** To be called on another thread. */
  void open() {
    try {
      session.complete(DatabaseOption.resolve(url, environment).open());
    } catch (RuntimeException | Error e) {
      session.completeExceptionally(e);
    }
  }

  /**
   * Waits for the connection to this URL, if there is one, and hands it out once. Its failure is
   * thrown here: a second try would wait again, and count twice against a wrong password.
   */
  static Optional<Session> take(@Nullable String url) {
    var early = WAITING.getAndSet(null);
    if (early == null || !Objects.equals(early.url, url)) {
      return Optional.empty();
    }
    try {
      return Optional.of(early.session.join());
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
