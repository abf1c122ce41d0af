package dev.hindsight.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;

/** Counts the wrong passwords for each role, wherever on the port they are tried. */
public final class Passwords {
  private static final Duration GUESSING_PERIOD = Duration.ofMinutes(1);
  private static final int GUESSES = 5;

  private record Guess(String role, Instant time) {}

  /** The lock of one role, for as long as any threads hold or await it. */
  private static final class Turn {
    int threads;
  }

  private final Clock clock;
  private final Queue<Guess> guesses = new ConcurrentLinkedQueue<>();
  private final Map<String, Turn> turns = new HashMap<>();
  private final Object loggingIn = new Object();

  public Passwords(Clock clock) {
    this.clock = clock;
  }

  /**
   * Tries a password, unless the role is blocked. A role's are tried one at a time, so that guesses
   * are counted as they come. So are all new logins, so that strangers cannot use up the server's
   * connections.
   *
   * @param known the role's login, if it has one with this password. That waits for no other role
   * @param logIn fails as the server does if the password is wrong
   */
  public <T> T check(String role, String password, Supplier<Optional<T>> known, Supplier<T> logIn) {
    var turn = queue(role);
    try {
      synchronized (turn) {
        return counting(role, password, () -> known.get().orElseGet(() -> alone(logIn)));
      }
    } finally {
      leave(role, turn);
    }
  }

  private synchronized Turn queue(String role) {
    var turn = turns.computeIfAbsent(role, unused -> new Turn());
    turn.threads++;
    return turn;
  }

  private synchronized void leave(String role, Turn turn) {
    turn.threads--;
    if (turn.threads == 0) {
      turns.remove(role);
    }
  }

  private <T> T alone(Supplier<T> logIn) {
    synchronized (loggingIn) {
      return logIn.get();
    }
  }

  private <T> T counting(String role, String password, Supplier<T> attempt) {
    guesses.removeIf(guess -> guess.time().plus(GUESSING_PERIOD).isBefore(clock.instant()));
    if (role.isEmpty() || password.isEmpty()) {
      throw refusal("A role and its password are needed", "Fill in both.");
    }
    // The server would cut a longer name, so that one role had many spellings.
    if (role.getBytes(UTF_8).length > 63 || (role + password).indexOf(0) >= 0) {
      throw wrongPassword();
    }
    if (guesses.stream().filter(guess -> guess.role().equals(role)).count() >= GUESSES) {
      throw new HindsightException(
          Login.TOO_MANY, "Too many wrong passwords for this role", "Try again in a minute.");
    }
    try {
      return attempt.get();
    } catch (HindsightException e) {
      if (e.is(SqlState.WRONG_PASSWORD)) {
        guesses.add(new Guess(role, clock.instant()));
        throw wrongPassword();
      }
      if (e.is(SqlState.OTHER_AUTHENTICATION)) {
        throw refusal(
            "PostgreSQL did not check the password, so the console cannot tell who you are",
            "In pg_hba.conf, set the method for this role and the console's address to scram-sha-256, and reload the server.");
      }
      throw e;
    }
  }

  private static HindsightException wrongPassword() {
    return refusal(
        "The password is wrong, or there is no such role", "Letter case matters in both.");
  }

  private static HindsightException refusal(String problem, String hint) {
    return new HindsightException(SqlState.WRONG_PASSWORD, problem, hint);
  }
}
