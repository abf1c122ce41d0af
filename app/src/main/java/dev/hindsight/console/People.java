package dev.hindsight.console;

import dev.hindsight.access.Login;
import dev.hindsight.access.Passwords;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** Who is signed in. */
final class People implements AutoCloseable {
  private final Database server;
  private final Passwords passwords;
  private final Clock clock;
  private final Map<String, Person> byToken = new ConcurrentHashMap<>();

  /** They have left, but what they were applying goes on. */
  private final List<Person> leaving = new CopyOnWriteArrayList<>();

  People(Database server, Passwords passwords, Clock clock) {
    this.server = server;
    this.passwords = passwords;
    this.clock = clock;
  }

  /** Returns the new session's token. */
  String signIn(String role, String password, String zone) {
    return passwords.check(
        role,
        password,
        Optional::empty,
        () -> {
          if (byToken.size() >= Login.MOST) {
            throw new HindsightException(
                Login.TOO_MANY,
                Login.MOST + " people are signed in already",
                "Try again when one has left.");
          }
          var token = Guard.newToken();
          byToken.put(token, new Person(server, role, password, zone, clock));
          return token;
        });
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
