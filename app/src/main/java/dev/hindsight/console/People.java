package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** Who is signed in. */
final class People implements AutoCloseable {
  private static final int MOST = 100;
  private static final int GUESSES = 5;
  private static final Duration GUESSING_PERIOD = Duration.ofMinutes(1);

  private record Guess(String role, Instant time) {}

  private final Database server;
  private final Clock clock;
  private final Map<String, Person> byToken = new ConcurrentHashMap<>();
  private final List<Guess> guesses = new ArrayList<>();

  /** They have left, but what they were applying goes on. */
  private final List<Person> leaving = new CopyOnWriteArrayList<>();

  People(Database server, Clock clock) {
    this.server = server;
    this.clock = clock;
  }

  /** Returns the new session's token. One at a time, so that guesses are counted as they come. */
  synchronized String signIn(String role, String password, String zone) {
    guesses.removeIf(guess -> guess.time().plus(GUESSING_PERIOD).isBefore(clock.instant()));
    if (role.isEmpty() || password.isEmpty()) {
      throw refusal("A role and its password are needed", "Fill in both.");
    }
    // The server would cut a longer name, so that one role had many spellings.
    if (role.getBytes(UTF_8).length > 63 || (role + password).indexOf(0) >= 0) {
      throw wrongPassword();
    }
    if (guesses.stream().filter(guess -> guess.role().equals(role)).count() >= GUESSES) {
      throw refusal("Too many wrong passwords for this role", "Try again in a minute.");
    }
    if (byToken.size() >= MOST) {
      throw refusal(MOST + " people are signed in already", "Try again when one has left.");
    }
    try {
      var token = Guard.newToken();
      byToken.put(token, new Person(server, role, password, zone, clock));
      return token;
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

  @Nullable Person find(@Nullable String token) {
    var person = token == null ? null : byToken.get(token);
    if (person == null || person.hasExpired()) {
      return null;
    }
    person.touch();
    return person;
  }

  void signOut(@Nullable String token) {
    var person = token == null ? null : byToken.remove(token);
    if (person != null) {
      leaving.add(person);
    }
  }

  /** Ends the sessions that have expired, and the work that nobody waits for. */
  void sweep() {
    byToken.forEach(
        (token, person) -> {
          person.tasks.dropAbandoned();
          if (person.hasExpired()) {
            signOut(token);
          }
        });
    var gone = leaving.stream().filter(person -> !person.tasks.isActing()).toList();
    leaving.removeAll(gone);
    gone.forEach(Person::close);
  }

  @Override
  public void close() {
    byToken.keySet().forEach(this::signOut);
    leaving.forEach(Person::close);
  }
}
