package dev.hindsight.console;

import dev.hindsight.access.RoleSession;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.CommitTimes;
import dev.hindsight.history.Lapse;
import dev.hindsight.history.Moment;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** All that a page has to work with: what was asked, and the rights of the person who asked. */
final class Visit extends RoleSession {
  final Person person;
  final Query query;
  final Consumer<String> progress;

  private final Set<Instance> named = new LinkedHashSet<>();
  private volatile @Nullable PageModel findings;

  Visit(Person person, Query query, Consumer<String> progress) {
    super(person, person.database.open(), progress);
    this.person = person;
    this.query = query;
    this.progress = progress;
  }

  /** An instance by its name, or the oldest of a table that is written as in SQL. */
  Instance instance(String name) {
    var found = byName(instances(), name).orElseGet(() -> lookUp(name));
    named.add(found);
    return found;
  }

  private static Optional<Instance> byName(List<Instance> among, String name) {
    return among.stream().filter(instance -> instance.name().equals(name)).findFirst();
  }

  private Instance lookUp(String name) {
    var known = byName(Instance.all(session), name).map(List::of).orElseGet(() -> ofTable(name));
    var found = known.stream().filter(instances()::contains).findFirst().orElse(known.get(0));
    found.requireReadable(session);
    return found;
  }

  private List<Instance> ofTable(String name) {
    try {
      return Instance.of(session, Table.parse(session, name));
    } catch (HindsightException e) {
      if (!e.is(SqlState.NO_SUCH_TABLE)) {
        throw e;
      }
      // A link has the instance's name, which a role that may no longer read it cannot look up.
      throw new HindsightException(
          SqlState.NO_SUCH_TABLE,
          "there is no table %s whose history your role may read".formatted(name),
          "It may have been disabled, or your role may have lost SELECT on it or its gating role."
              + " The Overview lists the tables that you may read.",
          e);
    }
  }

  /** The name of the instance that the parameter "table" names, or nothing. */
  String chosen() {
    return query.has("table") ? instance(query.text("table")).name() : "";
  }

  Words words() {
    return new Words(person.clock.getZone());
  }

  /**
   * Has what was found so far shown with the progress, while the page is still being worked out.
   */
  void showMeanwhile(PageModel found) {
    findings = found;
  }

  @Nullable PageModel findings() {
    return findings;
  }

  /** Those that the parameter "table" names. */
  List<Instance> named() {
    return query.given("table").stream().map(this::instance).distinct().toList();
  }

  /** Which of the tables that the page is about are not captured now, in words. */
  List<String> lapses() {
    boolean isAboutAll =
        !query.has("table") && Set.of("/", "/transactions", "/search").contains(query.path());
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
