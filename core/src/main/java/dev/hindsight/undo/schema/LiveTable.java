package dev.hindsight.undo.schema;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.workspace.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A captured table as it is now, and what its history since some commit can say about it.
 *
 * @param from how a statement names all of its rows
 * @param erasures the commits since then at which rows were forgotten
 */
public record LiveTable(
    Instance instance,
    long oid,
    String from,
    Mask mask,
    List<LiveColumn> columns,
    List<Unique> uniques,
    List<Check> checks,
    List<ForeignKey> references,
    List<Trigger> triggers,
    List<Lsn> erasures) {

  /** Going by every component is slow, above all the first time, when Java has to link the code. */
  @Override
  public int hashCode() {
    return instance.id();
  }

  /** Whether it is the same table, even if one of the two has been adjusted. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof LiveTable table && instance.id() == table.instance.id();
  }

  /** A unique index, or an exclusion constraint. The method says how to index its terms. */
  public record Unique(
      String name, boolean isImmediate, boolean isExclusion, String method, KeyExpression terms) {}

  /**
   * A condition on single rows.
   *
   * @param isSettled whether every row has met it since the table's last migration
   */
  public record Check(
      String description, List<String> columns, String expression, boolean isSettled) {}

  /**
   * A trigger or a rule.
   *
   * @param constraint its name for SET CONSTRAINTS, if it can be deferred
   */
  public record Trigger(
      String name,
      boolean isRule,
      boolean isAfter,
      List<String> events,
      @Nullable String constraint) {}

  public static LiveTable read(Session session, CapturedTable table, Lsn since) {
    long oid = table.oid();
    var masks = new ArrayList<Mask>();
    var columns =
        session.list(
            "select * from cdc_internal.undo_columns(?, ?)",
            row -> {
              masks.add(Mask.fitting(row.getInt("last_number")));
              return LiveColumn.read(row, masks.get(0));
            },
            table.instance().id(),
            since.bytes());
    return new LiveTable(
        table.instance(),
        oid,
        (table.isPartitioned() ? "" : "only ") + table.instance().source(),
        masks.isEmpty() ? Mask.fitting(0) : masks.get(0),
        columns,
        session.list(
            "select * from cdc_internal.undo_uniques(?::oid)",
            row ->
                new Unique(
                    row.getString(1),
                    row.getBoolean(2),
                    row.getBoolean(3),
                    row.getString(4),
                    KeyExpression.read(row)),
            oid),
        session.list(
            "select description, columns, expression, is_valid and ? from cdc_internal.undo_checks(?::oid)",
            row ->
                new Check(
                    row.getString(1),
                    Sql.strings(row, "columns"),
                    row.getString(3),
                    row.getBoolean(4)),
            !table.hasMigrated(session, since),
            oid),
        ForeignKey.of(session, oid),
        session.list(
            "select * from cdc_internal.undo_triggers(?::oid)",
            row ->
                new Trigger(
                    row.getString(1),
                    row.getBoolean(2),
                    row.getBoolean(3),
                    Sql.strings(row, "events"),
                    row.getString(5)),
            oid),
        session.list(
            "select start_lsn from cdc.erasures where capture_instance = ?::text and start_lsn >= ?",
            row -> Lsn.of(row.getBytes(1)),
            table.instance().name(),
            since.bytes()));
  }

  /** The same table with other checks and foreign keys. */
  public LiveTable constrainedBy(List<Check> otherChecks, List<ForeignKey> otherReferences) {
    return new LiveTable(
        instance,
        oid,
        from,
        mask,
        columns,
        uniques,
        otherChecks,
        otherReferences,
        triggers,
        erasures);
  }

  /** The same table with other columns. */
  public LiveTable having(List<LiveColumn> otherColumns) {
    return new LiveTable(
        instance, oid, from, mask, otherColumns, uniques, checks, references, triggers, erasures);
  }

  /**
   * The table as it is once these columns have been dropped, with the constraints that use them.
   */
  public LiveTable without(List<String> names) {
    Predicate<ForeignKey.End> goes =
        end -> end.includes(this) && !Collections.disjoint(end.terms().columns(), names);
    return new LiveTable(
        instance,
        oid,
        from,
        mask,
        columns(column -> !names.contains(column.name())),
        uniques.stream()
            .filter(each -> Collections.disjoint(each.terms().columns(), names))
            .toList(),
        checks.stream().filter(each -> Collections.disjoint(each.columns(), names)).toList(),
        references.stream()
            .filter(each -> !goes.test(each.child()) && !goes.test(each.parent()))
            .toList(),
        triggers,
        erasures);
  }

  /** The table as it is while its triggers are disabled. Its rules stay. */
  public LiveTable withoutTriggers() {
    var rules = triggers.stream().filter(Trigger::isRule).toList();
    return new LiveTable(
        instance, oid, from, mask, columns, uniques, checks, references, rules, erasures);
  }

  public String name() {
    return instance.source();
  }

  public List<LiveColumn> columns(Predicate<LiveColumn> filter) {
    return columns.stream().filter(filter).toList();
  }

  /** The columns of these names, in their order. */
  public List<LiveColumn> named(List<String> names) {
    return names.stream()
        .flatMap(name -> columns(column -> column.name().equals(name)).stream())
        .toList();
  }

  public boolean isKeyless() {
    return columns.stream().noneMatch(column -> column.keyPlace() > 0);
  }

  /** What tells its rows apart: the key, or without one all that history has. */
  public List<LiveColumn> identity() {
    return isKeyless()
        ? columns(column -> column.isLogged() && !column.isGenerated())
        : columns(column -> column.keyPlace() > 0).stream()
            .sorted(Comparator.comparingInt(LiveColumn::keyPlace))
            .toList();
  }

  /** The expressions by which rows are grouped into those of one identity. */
  public List<String> identify(Function<LiveColumn, String> value) {
    return isKeyless()
        ? List.of("row(%s)::text collate \"C\"".formatted(Sql.list(identity(), value)))
        : identity().stream().map(value).toList();
  }

  /** A name for each of those expressions. */
  public List<String> identityNames(String prefix) {
    return IntStream.range(0, isKeyless() ? 1 : identity().size())
        .mapToObj(i -> prefix + "v" + i)
        .toList();
  }

  /** The condition that two lists of {@link #identify} name the same row. */
  public String sameIdentity(List<String> one, List<String> other) {
    var key = identity();
    return IntStream.range(0, one.size())
        .mapToObj(
            i ->
                "%s %s %s"
                    .formatted(one.get(i), isKeyless() ? "=" : key.get(i).equality(), other.get(i)))
        .collect(joining(" and "));
  }

  /** The foreign keys that refer to the columns of one of its unique indexes. */
  public List<ForeignKey> referring(Unique unique) {
    return incoming().stream()
        .filter(reference -> reference.parent().terms().hasColumns(unique.terms().columns()))
        .toList();
  }

  /** The foreign keys by which it refers to the other. */
  public List<ForeignKey> referencesTo(LiveTable other) {
    return other.incoming().stream().filter(reference -> reference.child().includes(this)).toList();
  }

  /** The foreign keys by which it refers to any table. */
  public List<ForeignKey> outgoing() {
    return references.stream().filter(reference -> reference.child().includes(this)).toList();
  }

  /** The columns whose old values a constraint can refuse because of what others hold by now. */
  public List<LiveColumn> tiedColumns() {
    var names = new ArrayList<String>();
    uniques.forEach(unique -> names.addAll(unique.terms().columns()));
    outgoing().forEach(reference -> names.addAll(reference.child().terms().columns()));
    checks.stream()
        .map(Check::columns)
        .filter(used -> used.size() > 1 || named(used).stream().anyMatch(LiveColumn::isGenerated))
        .forEach(names::addAll);
    return named(names);
  }

  public boolean hasTrigger(Action action) {
    return triggers.stream().anyMatch(trigger -> trigger.events().contains(action.name()));
  }

  public boolean hasAfterTrigger() {
    return triggers.stream().anyMatch(Trigger::isAfter);
  }

  /** The foreign keys that refer to it. */
  public List<ForeignKey> incoming() {
    return references.stream().filter(reference -> reference.parent().includes(this)).toList();
  }
}
