package dev.hindsight.console;

import dev.hindsight.access.RoleSession;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.CommitTimes;
import dev.hindsight.history.Lapse;
import dev.hindsight.history.Moment;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** All that a page has to work with: what was asked, and the rights of the person who asked. */
final class Visit extends RoleSession {
  final Person person;
  final Query query;
  final Consumer<String> progress;

  private final Set<Instance> named = new LinkedHashSet<>();

  Visit(Person person, Query query, Consumer<String> progress) {
    super(person, connect(person), progress);
    this.person = person;
    this.query = query;
    this.progress = progress;
  }

  private static Session connect(Person person) {
    try {
      return person.database.open();
    } catch (HindsightException e) {
      throw new HindsightException(
          SqlState.CONNECTION_FAILURE,
          "cannot connect to the database as " + person.role,
          "If the server is up, sign out and in again: the role or its password may have changed.",
          e);
    }
  }

  /** An instance by its name, or by its table's as that is written in SQL. */
  Instance instance(String name) {
    var found =
        instances().stream()
            .filter(instance -> instance.name().equals(name))
            .findFirst()
            .orElseGet(() -> Instance.choose(session, Table.parse(session, name), null));
    found.requireReadable(session);
    named.add(found);
    return found;
  }

  /** Those that the parameter "table" names. */
  List<Instance> named() {
    return query.given("table").stream().map(this::instance).distinct().toList();
  }

  /** Which of the tables that the page is about are not captured now, in words. */
  List<String> lapses() {
    boolean isAboutAll = !query.has("table") && Set.of("/", "/transactions").contains(query.path());
    var concerned = isAboutAll ? instances() : List.copyOf(named);
    return concerned.isEmpty()
        ? List.of()
        : Lapse.of(session, concerned).stream().map(Lapse::notice).toList();
  }

  @Nullable Moment moment(String name) {
    return query.has(name) ? readMoment(query.text(name)) : null;
  }

  Moment pastMoment(String name) {
    return readPastMoment(query.text(name));
  }

  /** When the moment was, if history reaches back to it. */
  @Nullable Instant timeOf(Moment moment) {
    return CommitTimes.of(session, moment).orElse(null);
  }

  Instant now() {
    return CommitTimes.now(session);
  }
}
