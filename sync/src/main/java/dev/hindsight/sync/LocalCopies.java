package dev.hindsight.sync;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.feed.SourceTable;
import dev.hindsight.history.Condition;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables that sync keeps in the very database that it reads, which an erasure has to reach. */
public final class LocalCopies {
  /**
   * One such table.
   *
   * @param table its name, quoted for SQL
   * @param isOrphan whether its source was dropped or has lost its name to another table, so that
   *     sync leaves it alone
   */
  private record Copy(
      Instance source,
      Table name,
      String table,
      String chosenSchema,
      Mode mode,
      boolean isOrphan) {}

  private final Session session;
  private final List<Copy> all;
  private final List<Copy> affected;

  /** Finds those of the instances. */
  public LocalCopies(Session session, Collection<Instance> instances) {
    this.session = session;
    all = find(session);
    affected = all.stream().filter(copy -> instances.contains(copy.source())).toList();
  }

  private static List<Copy> find(Session session) {
    var warehouse = new PostgresWarehouse(session);
    if (warehouse.columnsOf(new Table("hindsight_sync", "tables")).isEmpty()) {
      return List.of();
    }
    var sources = SourceTable.of(session, Instance.all(session));
    var bySchema =
        new Ledger(warehouse)
            .read().stream()
                .filter(replica -> replica.position().isFrom(session))
                .filter(replica -> Reshaping.isOurs(warehouse, replica.table()))
                .collect(groupingBy(Replica::chosenSchema, TreeMap::new, toList()));
    var found = new ArrayList<Copy>();
    bySchema.forEach(
        (schema, replicas) -> {
          var options = new Sync.Options(List.of(), null, schema, false);
          var followed =
              new TableChoice(session, options, sources, replicas)
                  .picks().stream()
                      .filter(pick -> !pick.takesOver())
                      .map(TableChoice.Pick::target)
                      .collect(toSet());
          for (var replica : replicas) {
            sources.stream()
                .filter(source -> source.instance().id() == replica.instanceId())
                .map(
                    source ->
                        new Copy(
                            source.instance(),
                            replica.table(),
                            warehouse.qualified(replica.table()),
                            schema,
                            replica.mode(),
                            !followed.contains(replica.table())))
                .forEach(found::add);
          }
        });
    return found;
  }

  /** Their names, quoted for SQL. */
  public List<String> tables() {
    return refreshable().map(Copy::table).toList();
  }

  private Stream<Copy> refreshable() {
    return affected.stream().filter(copy -> !copy.isOrphan());
  }

  /** Syncs them, each with the tables that share its commit, and renews their statistics. */
  public void refresh(Database database) {
    for (var schema : refreshable().map(Copy::chosenSchema).distinct().toList()) {
      var sources =
          all.stream()
              .filter(copy -> copy.chosenSchema().equals(schema) && !copy.isOrphan())
              .map(copy -> copy.source().source())
              .toList();
      var options = new Sync.Options(sources, null, schema, false);
      new Sync(database, Target.postgres(database), options, new Sync.Listener() {}).once();
    }
    refreshable().forEach(copy -> copy.name().resample(session));
  }

  /**
   * Those that sync leaves alone, or with a past version that meets the caller's own SQL condition.
   */
  public List<String> unreached(@Nullable String where) {
    return affected.stream()
        .filter(
            copy ->
                copy.isOrphan()
                    || (where != null && copy.mode().keepsPast() && hasPast(copy, where)))
        .map(Copy::table)
        .toList();
  }

  private boolean hasPast(Copy copy, String where) {
    try {
      return session.number(
              "select count(*) from %s %s where %s is not null and (%s\n)"
                  .formatted(
                      copy.table(),
                      copy.source().alias(),
                      copy.mode() == Mode.HISTORY ? Mode.VALID_TO : Mode.DELETED_AT,
                      Condition.tidy(where)))
          > 0;
    } catch (HindsightException e) {
      // It lacks a column of the condition.
      if (e.is("42703")) {
        return false;
      }
      throw e;
    }
  }
}
