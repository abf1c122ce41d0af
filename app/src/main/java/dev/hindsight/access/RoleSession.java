package dev.hindsight.access;

import dev.hindsight.Hindsight;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Moment;
import java.time.Clock;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One of a login's connections, on which the names and moments of a request are looked up. */
public class RoleSession implements AutoCloseable {
  public final Session session;
  public final Hindsight hindsight;

  /** What the server has warned of. */
  public final Set<String> warnings = new LinkedHashSet<>();

  private final Clock clock;
  private @Nullable List<Instance> instances;

  /** Takes over the session, which is one of the login's. */
  public RoleSession(Login login, Session session, Consumer<String> progress) {
    this.session = session.onWarning(warnings::add);
    clock = login.clock;
    hindsight = Hindsight.on(login.database, session, progress, progress);
  }

  /** The instances that the role may read. */
  public final List<Instance> instances() {
    if (instances == null) {
      instances =
          Instance.readable(session).stream()
              .sorted(Comparator.comparing(Instance::source))
              .toList();
    }
    return instances;
  }

  public final Moment readMoment(String typed) {
    return Moment.parse(session, typed, clock);
  }

  public final Moment readPastMoment(String typed) {
    var moment = readMoment(typed);
    if (moment.isFuture(clock)) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "'%s' is in the future".formatted(typed),
          "Times without a zone are in %s.".formatted(clock.getZone()));
    }
    return moment;
  }

  public final Lsn lsn(String typed) {
    if (typed.strip().regionMatches(true, 0, "0x", 0, 2)
        && readMoment(typed) instanceof Moment.Commit commit) {
      return commit.lsn();
    }
    throw new HindsightException(
        SqlState.INVALID_PARAMETER,
        "'%s' is not the LSN of a commit".formatted(typed),
        "That is 0x and twenty hex digits.");
  }

  /** Ends its work from another thread. */
  public final void abandon() {
    hindsight.close();
    session.abandon();
  }

  @Override
  public final void close() {
    hindsight.close();
    session.close();
  }
}
