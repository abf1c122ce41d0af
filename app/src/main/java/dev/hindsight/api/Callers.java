package dev.hindsight.api;

import dev.hindsight.access.Login;
import dev.hindsight.access.Passwords;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** The roles that have called lately. */
final class Callers implements AutoCloseable {
  /** Each request that waits for its turn holds one of the threads that all roles share. */
  static final int MOST_ADMITTED = 64;

  private final Database server;
  private final Passwords passwords;
  private final Clock clock;
  private final Map<String, Caller> byRole = new ConcurrentHashMap<>();

  /** Also those that have been replaced, until their requests have ended. */
  private final Set<Caller> open = ConcurrentHashMap.newKeySet();

  Callers(Database server, Passwords passwords, Clock clock) {
    this.server = server;
    this.passwords = passwords;
    this.clock = clock;
  }

  /**
   * Goes on only with the role's password. A blocked role is refused also with the one that is
   * known to be right, or else guessing could go on.
   */
  <T> T admit(Credentials credentials, Function<Caller, T> request) {
    var caller =
        passwords.check(
            credentials.role(),
            credentials.password(),
            () -> known(credentials),
            () -> logIn(credentials));
    try {
      return request.apply(caller);
    } finally {
      caller.requests.decrementAndGet();
    }
  }

  private Optional<Caller> known(Credentials credentials) {
    return Optional.ofNullable(byRole.get(credentials.role()))
        .filter(caller -> !caller.hasExpired() && caller.accepts(credentials) && enter(caller));
  }

  private Caller logIn(Credentials credentials) {
    if (!byRole.containsKey(credentials.role()) && byRole.size() >= Login.MOST) {
      throw new HindsightException(
          Login.TOO_MANY,
          Login.MOST + " roles are using the API already",
          "Try again when one has been idle for half an hour.");
    }
    var caller = new Caller(server, credentials, clock);
    synchronized (this) {
      byRole.put(credentials.role(), caller);
      open.add(caller);
      enter(caller);
    }
    return caller;
  }

  /** False if it has just been swept. */
  private synchronized boolean enter(Caller caller) {
    if (!byRole.containsValue(caller)) {
      return false;
    }
    if (caller.requests.get() >= MOST_ADMITTED) {
      throw new HindsightException(
          Login.TOO_MANY,
          "your role has %s requests at work or waiting".formatted(MOST_ADMITTED),
          "Send fewer at a time.");
    }
    caller.touch();
    caller.requests.incrementAndGet();
    return true;
  }

  synchronized void sweep() {
    byRole.values().removeIf(Caller::hasExpired);
    for (var caller : List.copyOf(open)) {
      if (!byRole.containsValue(caller) && caller.requests.get() == 0) {
        open.remove(caller);
        caller.close();
      }
    }
  }

  @Override
  public void close() {
    open.forEach(Caller::close);
  }
}
