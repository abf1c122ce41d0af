package dev.hindsight.access;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class PasswordsTest {
  private final Passwords passwords = new Passwords(Clock.fixed(Instant.EPOCH, ZoneOffset.UTC));

  private CompletableFuture<String> logIn(String role, Supplier<String> server) {
    return CompletableFuture.supplyAsync(
        () -> {
          try {
            return passwords.check(role, "password", Optional::empty, server);
          } catch (HindsightException e) {
            return e.sqlState();
          }
        },
        task -> new Thread(task).start());
  }

  @Test
  void aLoginThatHangsDoesNotHoldUpARoleThatHasOne() {
    var asked = new CompletableFuture<Boolean>();
    var answer = new CompletableFuture<String>();
    var hanging = logIn("slow", () -> asked.complete(true) ? answer.join() : "asked twice");
    asked.join();

    assertThat(passwords.check("other", "password", () -> Optional.of("known"), () -> "new"))
        .isEqualTo("known");

    answer.complete("late");
    assertThat(hanging.join()).isEqualTo("late");
  }

  @Test
  void guessesThatComeTogetherAreAllCounted() {
    Supplier<String> refusing =
        () -> {
          throw new HindsightException(SqlState.WRONG_PASSWORD, "wrong", "Try another.");
        };
    var guesses = Stream.generate(() -> logIn("role", refusing)).limit(30).toList();

    assertThat(guesses.stream().map(CompletableFuture::join))
        .containsOnly(SqlState.WRONG_PASSWORD, Login.TOO_MANY)
        .filteredOn(SqlState.WRONG_PASSWORD::equals)
        .hasSize(5);
  }
}
