package dev.hindsight.api;

import dev.hindsight.access.Login;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/** A role that uses the API. Its connections stay open between requests. */
final class Caller extends Login {
  /** A password counts as checked for so long. A login for each request would double its time. */
  private static final Duration TRUST = Duration.ofSeconds(5);

  private static final Duration PATIENCE = Duration.ofSeconds(5);

  /** How many have been admitted and not yet answered. */
  final AtomicInteger requests = new AtomicInteger();

  private final Credentials credentials;
  private final Semaphore turns = new Semaphore(MOST_RUNNING, true);
  private final Set<Call> running = new HashSet<>();
  private volatile Instant checked;

  Caller(Database server, Credentials credentials, Clock clock) {
    super(server, credentials.role(), credentials.password(), "hindsight api", "UTC", clock);
    this.credentials = credentials;
    checked = clock.instant();
  }

  /** Whether it is the password that it logged in with. Fails if the server now refuses that. */
  boolean accepts(Credentials given) {
    if (!given.hasPasswordOf(credentials)) {
      return false;
    }
    if (Duration.between(checked, clock.instant()).abs().compareTo(TRUST) > 0) {
      database.openAsIs(Map.of()).close();
      checked = clock.instant();
    }
    return true;
  }

  String run(Fields fields, Function<Call, String> work) {
    awaitTurn();
    try (var call = new Call(this, fields)) {
      synchronized (running) {
        running.add(call);
      }
      try {
        return work.apply(call);
      } finally {
        synchronized (running) {
          running.remove(call);
        }
      }
    } finally {
      turns.release();
    }
  }

  private void awaitTurn() {
    try {
      if (!turns.tryAcquire(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
        throw new HindsightException(
            TOO_MANY,
            "your role has %s requests under way".formatted(MOST_RUNNING),
            "Try again when one has ended.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new HindsightException(
          SqlState.CANCELED, "Hindsight is stopping", "Try again when it is back.", e);
    }
  }

  @Override
  public void close() {
    synchronized (running) {
      running.forEach(Call::abandon);
    }
    super.close();
  }
}
