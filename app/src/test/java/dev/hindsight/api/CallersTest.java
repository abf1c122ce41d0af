package dev.hindsight.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.access.Passwords;
import dev.hindsight.console.Site;
import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.time.Clock;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Postgres.class)
class CallersTest {
  /** Does the work while the role has so many requests that have not been answered. */
  private static String within(Callers callers, Credentials role, int open, Supplier<String> work) {
    return open == 0
        ? work.get()
        : callers.admit(role, caller -> within(callers, role, open - 1, work));
  }

  @Test
  void oneRoleCannotTakeAllThreads(TestDatabase db) {
    new Site(db, Site.ITEM).commit("insert into item values (1, 'lamp', 5)");
    var busy = new Credentials(db.createRole(""), TestDatabase.ROLE_PASSWORD);
    var other = new Credentials(db.createRole(""), TestDatabase.ROLE_PASSWORD);
    var clock = Clock.systemUTC();
    int most = Callers.MOST_ADMITTED;

    try (var callers = new Callers(Database.of(db.url()), new Passwords(clock), clock)) {
      assertThatThrownBy(() -> within(callers, busy, most + 1, () -> "admitted"))
          .hasMessageContaining("64 requests at work or waiting");
      assertThat(within(callers, busy, most, () -> callers.admit(other, caller -> caller.role)))
          .isEqualTo(other.role());
    }
  }
}
