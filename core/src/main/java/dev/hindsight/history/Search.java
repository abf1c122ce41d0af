package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Trial.Cells;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;

/**
 * Finds the changes from which an erasure starts, with the caller's own rights. Each query yields
 * them as an LSN and a seqval in one value.
 *
 * @param certain queries for changes to the rows that were named
 * @param uncertain queries for changes that may be to other rows with the same values
 * @param unjudged queries for changes that may be meant, but lack a value that would tell
 * @param pending as those, unless a later version of the row has the value
 * @param untested the instances that lack a column by which the rows were named
 * @param absentKeys for each instance with the given key, an expression for the text of that key,
 *     which is null if a marker would hide a row of the table
 */
record Search(
    List<String> certain,
    List<String> uncertain,
    List<String> unjudged,
    List<String> pending,
    List<Instance> untested,
    Map<Instance, String> absentKeys) {
  static final String UNDEFINED_COLUMN = "42703";

  private Search() {
    this(
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new LinkedHashMap<>());
  }

  /** For the rows that ever met the caller's own SQL condition. */
  static Search where(Session session, Family family, String where) {
    var search = new Search();
    // A line break ends any comment.
    var condition = "(" + Condition.tidy(where) + "\n)";
    var failures = new ArrayList<HindsightException>();
    var alias = family.having(Family.Relation.OWN).stream().findFirst().map(Instance::alias);
    for (var instance : family.searched()) {
      var name = alias.orElse(instance.alias());
      var query = changes(instance.changeTable() + " " + name, condition);
      var failure = failureOf(session, query);
      if (failure.isPresent() && !failure.get().is(UNDEFINED_COLUMN)) {
        throw failure.get();
      }
      if (failure.isPresent()) {
        failures.add(failure.get());
        search.untested.add(instance);
        continue;
      }
      var queries =
          family.members().get(instance) == Family.Relation.WHOLE
              ? search.uncertain
              : search.certain;
      var cells = Cells.of(session, instance);
      var present = new Trial(cells, instance.changeTable(), name, condition);
      search.doubt(present);
      var trials = new ArrayList<>(List.of(present));
      // Values of an earlier type can meet the condition only if it takes that type.
      formerShapes(session, instance).stream()
          .map(shape -> new Trial(cells, "(" + shape + ")", name, condition))
          .filter(former -> failureOf(session, former.met()).isEmpty())
          .forEach(trials::add);
      for (var trial : trials) {
        queries.add(trial.met());
        trial.metPerhaps().ifPresent(search.unjudged::add);
      }
    }
    if (failures.size() == family.searched().size()) {
      throw failures.get(0);
    }
    return search;
  }

  /** For the rows that have or had a value, as text, in each column of the key. */
  static Search byKey(Session session, Family family, Map<String, String> typed) {
    var search = new Search();
    var values = resolve(session, family, typed);
    for (var instance : family.searched()) {
      var all = Column.of(session, instance);
      var columns =
          values.keySet().stream().flatMap(source -> named(all, source).limit(1)).toList();
      if (columns.size() < values.size()) {
        search.untested.add(instance);
        continue;
      }
      var condition =
          columns.stream()
              .map(
                  column ->
                      column.equalTo(session.literal(values.getOrDefault(column.source(), ""))))
              .collect(joining(" and "));
      search.uncertain.add(changes(instance.changeTable(), condition));
      // One row has a key. If history shows it, the trace finds its versions that lack the key.
      search.doubt(
          new Trial(
              Cells.of(session, instance),
              instance.changeTable(),
              instance.alias(),
              "(not exists (select from %s where %s) and %2$s)"
                  .formatted(instance.changeTable(), condition)));
      var key = Column.keyOf(all);
      if (key.size() == columns.size()
          && key.containsAll(columns)
          && family.members().get(instance) != Family.Relation.WHOLE) {
        search.certain.add(underKey(instance, key, condition));
        search.absentKeys.put(instance, absentKey(session, instance, key, values));
      }
    }
    return search;
  }

  private void doubt(Trial trial) {
    trial.lost().ifPresent(unjudged::add);
    trial.pending().ifPresent(pending::add);
  }

  private static Stream<Column> named(List<Column> columns, String source) {
    return Stream.concat(columns.stream().filter(Column::isKnown), columns.stream())
        .filter(column -> column.source().equals(source));
  }

  /** The value for each column of a key, by its name in the table. */
  private static Map<String, String> resolve(
      Session session, Family family, Map<String, String> typed) {
    var own = family.having(Family.Relation.OWN);
    var failures = new ArrayList<HindsightException>();
    for (var instance : own.isEmpty() ? family.searched() : own) {
      var key = Column.keyOf(Column.of(session, instance));
      try {
        var given = new RowHistory(session, instance).resolve(typed);
        var values = new LinkedHashMap<String, String>();
        key.forEach(column -> values.put(column.source(), given.get(values.size())));
        return values;
      } catch (HindsightException e) {
        failures.add(e);
      }
    }
    throw failures.get(0);
  }

  /**
   * A query for the changes that have the key's values. Changes from before the key last changed
   * count only if the key had the same columns then, and no later change has those values: a
   * migration that rewrote the keys may have given them to another row.
   */
  private static String underKey(Instance instance, List<Column> key, String condition) {
    var isRecent =
        "\"__$start_lsn\" > (select cdc_internal.key_since(%s))".formatted(instance.id());
    return changes(
        instance.changeTable(),
        "%s and (%s or not exists (select from %s where %1$s and %2$s) and cdc_internal.key_at(%4$s, \"__$start_lsn\") = array%5$s)"
            .formatted(
                condition,
                isRecent,
                instance.changeTable(),
                instance.id(),
                key.stream().map(Column::ordinal).toList()));
  }

  static String changes(String from, String condition) {
    return "select \"__$start_lsn\" || \"__$seqval\" from %s where %s and \"__$start_lsn\" > (table \"__$after\")"
        .formatted(from, condition);
  }

  private static Optional<HindsightException> failureOf(Session session, String query) {
    try {
      session.script("with \"__$after\" as (select ''::bytea) %s limit 0".formatted(query));
      return Optional.empty();
    } catch (HindsightException e) {
      if (!e.sqlState().matches("42...|22...")) {
        throw e;
      }
      return Optional.of(e);
    }
  }

  /**
   * Where a column's name once belonged to another column or type, queries for the changes from
   * then, with the old values under that name.
   */
  static List<String> formerShapes(Session session, Instance instance) {
    return session.list(
        """
        select pg_catalog.format(
                 'select "__$start_lsn", "__$end_lsn", "__$seqval", "__$operation", "__$update_mask", "__$command_id", %s from %s where %I is not null',
                 (select pg_catalog.string_agg(pg_catalog.format(
                           '%I as %I', case when field.id = heir.id then old.name else field.name end, field.name), ', ')
                  from pg_catalog.unnest(fields) field),
                 change_table_name, old.name)
        from cdc_internal.visible_instances, pg_catalog.unnest(fields) old, pg_catalog.unnest(fields) heir
        where instance_id = ? and old.id < heir.id and pg_catalog.starts_with(old.name, '__$')
          and not pg_catalog.starts_with(heir.name, '__$') and (heir.ordinal = old.ordinal or heir.name = old.source_name)
        """,
        row -> row.getString(1), instance.id());
  }

  private static String absentKey(
      Session session, Instance instance, List<Column> key, Map<String, String> values) {
    var texts = new StringJoiner(", ", "array[", "]");
    var isPresent = new StringJoiner(" and ");
    for (var column : key) {
      var literal = session.literal(values.getOrDefault(column.source(), ""));
      var stored = literal + "::" + column.storedType();
      // A cast cuts and rounds, and might arrive at somebody else's key.
      if (session.number("select (%s = %s)::integer".formatted(stored, literal)) == 0) {
        throw new HindsightException(
            SqlState.INVALID_PARAMETER,
            "column %s cannot hold that value".formatted(column.name()),
            "Give the key as the table had it.");
      }
      texts.add(stored + "::text");
      isPresent.add(
          String.join(" ", column.source(), column.equality(), literal + column.sourceCast()));
    }
    return session
        .text(
            "select source_table from cdc_internal.visible_instances where instance_id = ? and source is not null",
            instance.id())
        .map(
            table ->
                "(select %s where not exists (select from %s where %s))"
                    .formatted(texts, table, isPresent))
        .orElse(texts.toString());
  }

  /** An expression for an array of what the queries find in the commits after an LSN. */
  static String found(List<String> queries, String after) {
    return queries.isEmpty()
        ? "'{}'::bytea[]"
        : "array(with \"__$after\" as not materialized (select %s) %s)"
            .formatted(after, String.join(" union all ", queries));
  }
}
