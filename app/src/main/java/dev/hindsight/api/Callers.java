package dev.hindsight.api;

import dev.hindsight.access.Login;
import dev.hindsight.access.Passwords;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import java.time.Clock;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** The roles that have called lately. */
final class Callers implements AutoCloseable {
  private final Database server;
  private final Passwords passwords;
  private final Clock clock;
  private final Map<String, Caller> byRole = new HashMap<>();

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
        passwords.check(credentials.role(), credentials.password(), () -> enter(credentials));
    try {
      return request.apply(caller);
    } finally {
      caller.requests.decrementAndGet();
    }
  }

  private synchronized Caller enter(Credentials credentials) {
    var caller = byRole.get(credentials.role());
    if (caller == null && byRole.size() >= Login.MOST) {
      throw new HindsightException(
          Login.TOO_MANY,
          Login.MOST + " roles are using the API already",
          "Try again when one has been idle for half an hour.");
    }
    if (caller == null || caller.hasExpired() || !caller.accepts(credentials)) {
      caller = new Caller(server, credentials, clock);
      byRole.put(credentials.role(), caller);
      open.add(caller);
    }
    caller.touch();
    caller.requests.incrementAndGet();
    return caller;
  }

  synchronized void sweep() {
    byRole.values().removeIf(Caller::hasExpired);
    for (var caller : open) {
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
