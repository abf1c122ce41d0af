package dev.hindsight.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Counts the wrong passwords for each role, wherever on the port they are tried. */
public final class Passwords {
  private static final Duration GUESSING_PERIOD = Duration.ofMinutes(1);
  private static final int GUESSES = 5;

  private record Guess(String role, Instant time) {}

  private final Clock clock;
  private final List<Guess> guesses = new ArrayList<>();

  public Passwords(Clock clock) {
    this.clock = clock;
  }

  /**
   * Tries a password, unless the role is blocked. One at a time, so that guesses are counted as
   * they come.
   *
   * @param attempt fails as the server does if the password is wrong
   */
  public synchronized <T> T check(String role, String password, Supplier<T> attempt) {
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
