package dev.hindsight.catalog;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Starts capturing tables, and first installs and enables the database if need be. */
public final class Enabling {
  /** Hears what becomes of each table, as it happens. */
  public interface Listener {
    default void enabled(Instance instance) {}

    default void alreadyEnabled(Instance instance) {}

    /** A table's key is a unique index, as described. One without a key gets a warning. */
    default void keyed(String description) {}

    /** A table of a whole schema cannot be captured. */
    default void skipped(String reason) {}

    /** A schema's tables are done, and its rule stands as described. */
    default void ruled(String description) {}
  }

  private record Step(Table table, boolean isCaptured, String excluded) {}

  /** A table that a rule covers, and why it cannot be captured, if so. */
  private record Member(long oid, boolean isCaptured, @Nullable String obstacle) {}

  private record Coverage(SchemaRule rule, List<Member> members) {}

  private record Work(List<Step> steps, List<Coverage> schemas) {}

  private static final int REPORTED_AT_ONCE = 50;

  private final Session session;
  private final Listener listener;
  private final boolean recordsUsers;
  private final @Nullable String key;

  /**
   * With {@code recordsUsers}, every named table gets the trigger that records who writes to it.
   *
   * @param key the name or the columns of the named tables' unique index, or null to find a key
   */
  public Enabling(Session session, Listener listener, boolean recordsUsers, @Nullable String key) {
    this.key = key;
    this.recordsUsers = recordsUsers;
    this.session = session;
    this.listener = listener;
  }

  /**
   * Checks every name before it changes anything. Each table then has a transaction of its own, so
   * that none stays locked while the next is awaited.
   *
   * @param tables names as they are written in SQL
   * @param excludedColumns lists of names, for the named tables; without a rule, each name must be
   *     a column of at least one
   */
  public void enable(List<String> tables, List<SchemaRule> rules, List<String> excludedColumns) {
    boolean wasInstalled = Installation.isPresent(session);
    var work =
        session.inTransaction(
            () -> {
              if (!wasInstalled) {
                Installation.installInTransaction(session);
                session.script("set local search_path to default");
              }
              Installation.require(session);
              session.execute("select cdc_internal.require_owner()");
              return new Work(
                  plan(resolve(tables), String.join(",", excludedColumns), !rules.isEmpty()),
                  rules.stream().map(this::set).toList());
            });
    boolean wasEnabled = Installation.isEnabled(session);
    try {
      session.execute("call sys.sp_cdc_enable_db()");
      work.steps().forEach(this::take);
      work.schemas().forEach(this::take);
      session
          .list(
              "select pg_catalog.concat(finding, '. ', fix) from cdc_internal.check_backups()",
              row -> row.getString(1))
          .forEach(session::warn);
    } catch (HindsightException e) {
      if (!wasEnabled) {
        retreat(wasInstalled, e);
      }
      throw e;
    }
  }

  /** A slot that captures nothing would only fill the disk. */
  private void retreat(boolean keepInstallation, HindsightException cause) {
    try {
      if (!Instance.all(session).isEmpty()) {
        return;
      }
      if (keepInstallation) {
        session.execute("call sys.sp_cdc_disable_db()");
      } else {
        Installation.uninstall(session);
      }
    } catch (HindsightException e) {
      cause.addSuppressed(e);
    }
  }

  private Set<Long> resolve(List<String> tables) {
    var sources = new LinkedHashSet<Long>();
    for (var written : tables) {
      var table = Table.parse(session, written);
      sources.add(
          session.one(
              "select source::oid, cdc_internal.require_capturable(source), cdc_internal.resolve_key(source, ?::text)"
                  + " from cdc_internal.require_table(?, ?) source",
              row -> row.getLong(1),
              key,
              table.schema(),
              table.name()));
    }
    return sources;
  }

  private List<Step> plan(Set<Long> sources, String excludedColumns, boolean hasRules) {
    return session.list(
        "select * from cdc_internal.plan_enabling(?::oid[], ?, ?)",
        row ->
            new Step(
                new Table(row.getString("schema_name"), row.getString("table_name")),
                row.getBoolean("is_captured"),
                row.getString("excluded")),
        sources.stream().mapToLong(Long::longValue).toArray(),
        excludedColumns,
        hasRules);
  }

  private Coverage set(SchemaRule rule) {
    return new Coverage(
        rule,
        session.list(
            "select member::oid, is_captured, obstacle from cdc_internal.set_rule(?, ?::text, ?::text, ?::boolean)",
            row -> new Member(row.getLong(1), row.getBoolean(2), row.getString(3)),
            rule.schema(),
            joined(rule.excludedTables()),
            joined(rule.excludedColumns()),
            rule.recordsUsers()));
  }

  private static @Nullable String joined(@Nullable List<String> names) {
    return names == null ? null : String.join(",", names);
  }

  private void take(Coverage coverage) {
    var rule = coverage.rule();
    var done = new ArrayList<Member>();
    for (var member : coverage.members()) {
      Optional.ofNullable(member.obstacle())
          .or(
              () ->
                  session.text(
                      "select cdc_internal.enable_by_rule(?::oid, ?::boolean)",
                      member.oid(),
                      rule.recordsUsers()))
          .ifPresentOrElse(listener::skipped, () -> done.add(member));
      if (done.size() == REPORTED_AT_ONCE) {
        report(done);
        done.clear();
      }
    }
    report(done);
    listener.ruled(Rules.describe(session, rule.schema()));
    session.execute("select cdc_internal.warn_of_standstill()");
  }

  /** Looking up instances costs about the same for one table as for many. */
  private void report(List<Member> members) {
    var instances = Instance.bySource(session);
    for (var member : members) {
      Optional.ofNullable(instances.get(member.oid()))
          .ifPresent(member.isCaptured() ? listener::alreadyEnabled : listener::enabled);
    }
    tellKeys("?::oid[]", (Object) members.stream().mapToLong(Member::oid).toArray());
  }

  private void tellKeys(String sources, Object... arguments) {
    session
        .list("select cdc_internal.tell_keys(" + sources + ")", row -> row.getString(1), arguments)
        .forEach(listener::keyed);
  }

  private void take(Step step) {
    var table = step.table();
    session.transaction(
        () -> {
          if (step.isCaptured()) {
            session.execute(
                "select cdc_internal.confirm_by_name(cdc_internal.require_table(?, ?))",
                table.schema(),
                table.name());
            if (key != null) {
              session.execute(
                  "select cdc_internal.set_key(source, cdc_internal.resolve_key(source, ?)) from cdc_internal.require_table(?, ?) source",
                  key,
                  table.schema(),
                  table.name());
            }
          } else {
            session.execute(
                "select cdc_internal.enable_with_defaults(?, ?, ?::text, ?)",
                table.schema(),
                table.name(),
                key,
                step.excluded());
          }
          if (recordsUsers) {
            session.execute("call cdc.record_users(?, ?)", table.schema(), table.name());
          }
        });
    var instances = Instance.of(session, table);
    if (step.isCaptured()) {
      listener.alreadyEnabled(instances.get(0));
    } else {
      listener.enabled(instances.get(instances.size() - 1));
    }
    tellKeys("array[cdc_internal.require_table(?, ?)]", table.schema(), table.name());
  }
}
