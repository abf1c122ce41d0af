package dev.hindsight.sync;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Advice;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.SourceTable;
import dev.hindsight.history.Lapse;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Which source goes to which table of the target in a round, and which copies have lost their
 * source. A copy follows its source through a rename, until another table takes the old name.
 */
final class TableChoice {
  private static final int MOST_NAMES = 10;

  /**
   * One table to sync.
   *
   * @param takesOver whether the target's table is a copy of one that had the source's name before
   */
  record Pick(SourceTable source, Table target, boolean takesOver) {
    Instance instance() {
      return source.instance();
    }

    Key key() {
      return new Key(instance().id(), target);
    }

    /** What stays the same from round to round. An instance can have several copies. */
    record Key(int instanceId, Table target) {}
  }

  private final Session session;
  private final Sync.Options options;
  private final List<Replica> copies;
  private final List<Table> uncaptured;
  private final Map<Integer, SourceTable> sources = new LinkedHashMap<>();
  private final Set<Table> liveNames = new HashSet<>();

  /** The copies that stay with their instance. */
  private final List<Replica> followers = new ArrayList<>();

  /** The names that have passed from the source of a copy to another captured table. */
  private final Set<Table> inherited = new HashSet<>();

  private final Set<Table> excluded = new HashSet<>();
  private final List<String> unknownExclusions = new ArrayList<>();
  private final List<Pick> picks = new ArrayList<>();
  private final Map<String, Sync.Failure> failures = new LinkedHashMap<>();

  /** Takes every instance, oldest first, and the copies that the target has of this database. */
  TableChoice(Session session, Sync.Options options, List<SourceTable> all, List<Replica> copies) {
    this.session = session;
    this.options = options;
    this.copies = copies;
    uncaptured = Table.uncaptured(session);
    all.forEach(source -> sources.put(source.instance().id(), source));
    all.stream().filter(one -> !one.isDropped()).forEach(one -> liveNames.add(one.name()));
    for (var copy : copies) {
      var source = sources.get(copy.instanceId());
      var origin = origin(copy);
      if (source == null) {
        continue;
      }
      if (liveNames.contains(origin) && (source.isDropped() || !source.name().equals(origin))) {
        inherited.add(origin);
      } else {
        followers.add(copy);
      }
    }
    options.excluded().forEach(this::exclude);
    wanted().stream()
        .distinct()
        .collect(groupingBy(SourceTable::name, LinkedHashMap::new, toList()))
        .forEach(this::consider);
    if (options.tables().isEmpty()) {
      findOrphans();
    }
  }

  List<Pick> picks() {
    return List.copyOf(picks);
  }

  /** The tables that were asked for, or have a copy, and are not captured. */
  List<Sync.Failure> failures() {
    return List.copyOf(failures.values());
  }

  /** The instances that have neither a copy nor are about to get one. */
  List<Instance> unneeded() {
    var needed = new HashSet<Integer>();
    copies.forEach(copy -> needed.add(copy.instanceId()));
    picks.forEach(pick -> needed.add(pick.instance().id()));
    return sources.values().stream()
        .map(SourceTable::instance)
        .filter(instance -> !needed.contains(instance.id()))
        .toList();
  }

  /** A misspelt exclusion would copy what was to be left out. */
  void requireKnownExclusions() {
    if (!unknownExclusions.isEmpty()) {
      throw new HindsightException(
          SqlState.UNDEFINED_TABLE,
          "there is no table %s to exclude".formatted(String.join(", ", unknownExclusions)),
          "Check the name, and give its schema if that is not on the search path.");
    }
  }

  /** Names the tables that a reader of the target would miss in its schemas. */
  Optional<Advice> omissions() {
    var schemas = picks.stream().map(pick -> pick.source().name().schema()).collect(toSet());
    var names =
        uncaptured.stream()
            .filter(table -> schemas.contains(table.schema()) && !excluded.contains(table))
            .map(TableChoice::title)
            .toList();
    if (names.isEmpty() || !options.tables().isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Advice(
            "not copied, since not captured or not readable: %s%s. Exclude each table, or enable it."
                .formatted(
                    names.stream().limit(MOST_NAMES).collect(joining(", ")),
                    names.size() > MOST_NAMES
                        ? " and %s more".formatted(names.size() - MOST_NAMES)
                        : ""),
            Remedy.ENABLE_TABLE));
  }

  /** The name in the source that a copy stands for. */
  private Table origin(Replica copy) {
    var source = sources.get(copy.instanceId());
    return copy.chosenSchema().isEmpty() || source == null
        ? copy.table()
        : new Table(source.name().schema(), copy.table().name());
  }

  /** Matches the name exactly, or else in any letter case. */
  private void exclude(String typed) {
    var written = Table.parse(session, typed);
    var bare = new Table(unquoted(written.schema()), unquoted(written.name()));
    var names =
        Stream.of(
                sources.values().stream().map(SourceTable::name),
                copies.stream().map(this::origin),
                uncaptured.stream())
            .flatMap(some -> some)
            .filter(name -> title(name).equalsIgnoreCase(title(bare)))
            .toList();
    if (names.isEmpty() && !session.test("select pg_catalog.to_regclass(?) is not null", typed)) {
      unknownExclusions.add(typed.strip());
    }
    excluded.addAll(names.contains(bare) ? List.of(bare) : names);
  }

  private static String unquoted(String part) {
    return part.matches("(?s)\".*\"|\\[.*]")
        ? part.substring(1, part.length() - 1).replace("\"\"", "\"")
        : part;
  }

  private List<SourceTable> wanted() {
    if (options.tables().isEmpty()) {
      return List.copyOf(sources.values());
    }
    var named = new ArrayList<SourceTable>();
    for (var table : options.tables()) {
      try {
        Instance.of(session, List.of(table)).stream()
            .flatMap(instance -> Stream.ofNullable(sources.get(instance.id())))
            .forEach(named::add);
      } catch (HindsightException e) {
        if (!e.is(SqlState.TABLE_NOT_CAPTURED) && !e.is(SqlState.UNDEFINED_TABLE)) {
          throw e;
        }
        failures.put(table, new Sync.Failure(table, e));
      }
    }
    return named;
  }

  /** Takes a table's instances, oldest first, and those of dropped tables that had its name. */
  private void consider(Table name, List<SourceTable> instances) {
    if (excluded.contains(name)) {
      return;
    }
    instances.forEach(source -> followersOf(source).forEach(copy -> follow(source, copy)));
    var live = instances.stream().filter(source -> !source.isDropped()).toList();
    if (live.isEmpty()) {
      if (!options.tables().isEmpty() && !liveNames.contains(name) && !isFollowed(instances)) {
        fail(title(name), dropNotice(instances.get(instances.size() - 1)));
      }
      return;
    }
    var schema = options.chosenSchema().isEmpty() ? name.schema() : options.chosenSchema();
    var target = new Table(schema, name.name());
    // A copy under the table's name must never stand still, even if one under a former name moves.
    if (!isFollowed(live)
        || copies.stream()
            .anyMatch(copy -> copy.table().equals(target) && !followers.contains(copy))) {
      picks.add(new Pick(live.get(live.size() - 1), target, inherited.contains(name)));
    }
  }

  private List<Replica> followersOf(SourceTable source) {
    return followers.stream().filter(copy -> copy.instanceId() == source.instance().id()).toList();
  }

  private boolean isFollowed(List<SourceTable> instances) {
    return instances.stream().anyMatch(source -> !followersOf(source).isEmpty());
  }

  private void follow(SourceTable source, Replica copy) {
    if (excluded.contains(origin(copy))) {
      return;
    }
    if (source.isDropped()) {
      // Whoever names a table means the one that has the name now.
      if (options.tables().isEmpty() || !liveNames.contains(source.name())) {
        fail(copy.title(), dropNotice(source));
      }
      return;
    }
    var cause =
        mayBeReplaced(copy, source)
            ? lapse(source).or(() -> usurper(copy, source))
            : Optional.<String>empty();
    cause.ifPresentOrElse(
        notice -> fail(copy.title(), notice),
        () -> picks.add(new Pick(source, copy.table(), false)));
  }

  private String dropNotice(SourceTable source) {
    return lapse(source).orElse("its source was dropped");
  }

  /** What has the copy's name now may be no lapse: a view, or a table that the role cannot read. */
  private Optional<String> usurper(Replica copy, SourceTable source) {
    var name = origin(copy);
    return source.hasLostName(session, name)
        ? Optional.of(
            "%s is not captured now, or not readable: the table that had its name is now %s"
                .formatted(title(name), title(source.name())))
        : Optional.empty();
  }

  /** In a schema of the user's choice, the copy does not show which schema its source was in. */
  private boolean mayBeReplaced(Replica copy, SourceTable source) {
    return !origin(copy).equals(source.name())
        || (!copy.chosenSchema().isEmpty()
            && uncaptured.stream().anyMatch(other -> other.name().equals(copy.table().name())));
  }

  private Optional<String> lapse(SourceTable source) {
    return Lapse.of(session, List.of(source.instance())).stream().map(Lapse::notice).findFirst();
  }

  private void findOrphans() {
    var targets = picks.stream().map(Pick::target).collect(toSet());
    for (var copy : copies) {
      if (!sources.containsKey(copy.instanceId())
          && !targets.contains(copy.table())
          && excluded.stream().noneMatch(name -> standsFor(copy, name))) {
        fail(copy.title(), "its source is no longer captured or readable");
      }
    }
  }

  private static boolean standsFor(Replica orphan, Table name) {
    return orphan.chosenSchema().isEmpty()
        ? orphan.table().equals(name)
        : orphan.table().name().equals(name.name());
  }

  private void fail(String title, String cause) {
    failures.put(
        title,
        new Sync.Failure(
            title,
            new HindsightException(
                SqlState.TABLE_NOT_CAPTURED,
                "cannot sync %s: %s".formatted(title, cause),
                "Its copy stays as it was. Exclude it, drop the copy, or enable the table.",
                Remedy.ENABLE_TABLE)));
  }

  private static String title(Table table) {
    return table.schema() + "." + table.name();
  }
}
