package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.history.Trial.Cells;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.Function;

/**
 * The versions that meet a user's condition. That knows a column by its name in the table and in
 * history.
 */
final class VersionsByCondition extends Versions {
  private final Session session;
  private final Instance instance;
  private final String condition;
  private final boolean hasSourceTypes;
  private final Trial present;
  private final List<Trial> former = new ArrayList<>();

  /**
   * Needs a session in autocommit.
   *
   * @param hasSourceTypes whether history's values get the types that they have in the table
   */
  VersionsByCondition(Session session, Instance instance, String where, boolean hasSourceTypes) {
    super(session, instance);
    this.session = session;
    this.instance = instance;
    this.hasSourceTypes = hasSourceTypes;
    // A line break ends any comment.
    condition = "(" + Condition.tidy(where) + "\n)";
    var cells = Cells.of(session, instance);
    present = new Trial(cells, instance.changeTable(), instance.alias(), condition);
    for (var shape : Search.formerShapes(session, instance)) {
      var trial = new Trial(cells, "(" + shape + ")", instance.alias(), condition);
      if (fits(trial.met(query("null", false)))) {
        former.add(trial);
      }
    }
  }

  /** Values of an earlier type can meet the condition only if it takes that type. */
  private boolean fits(String query) {
    try {
      session.transaction(
          () -> {
            session.script("set transaction read only");
            session.script(query + " limit 0");
          });
      return true;
    } catch (HindsightException e) {
      if (!Condition.isAtFault(e)) {
        throw e;
      }
      return false;
    }
  }

  @Override
  String inHistory(String key) {
    var queries = new ArrayList<>(List.of(present.met(query(key, hasSourceTypes))));
    former.forEach(trial -> queries.add(trial.met(query(key, false))));
    return String.join(" union all ", queries);
  }

  @Override
  boolean areIncomplete() {
    return present
        .lost(query("null", hasSourceTypes))
        .filter(query -> session.number("select exists (%s)::integer".formatted(query)) > 0)
        .isPresent();
  }

  @Override
  Optional<String> inTable(String wanted) {
    if (!hasTable()) {
      return Optional.empty();
    }
    var values =
        named(field -> field.source() == null ? "null::" + field.storedType() : field.source());
    return Optional.of(
        "select \"__$wanted\" from (select %s as \"__$wanted\", %s from %s) %s where %s"
            .formatted(wanted, values, instance.source(), instance.alias(), condition));
  }

  private BinaryOperator<String> query(String key, boolean isCast) {
    return (from, test) ->
        """
        select "__$start_lsn" || "__$seqval" as place, "__$key" as key
        from (select "__$start_lsn", "__$seqval", "__$operation", %s::text[] as "__$key", %s
              from %s where not cdc.is_forgotten("__$update_mask")) %s
        where %s
        """
            .formatted(
                key,
                named(field -> field.stored() + (isCast ? sourceCast(field) : "")),
                from,
                instance.alias(),
                test);
  }

  private String sourceCast(Field field) {
    return columns.stream()
        .filter(column -> field.source() != null && column.stored().equals(field.stored()))
        .map(Column::sourceCast)
        .findAny()
        .orElse("");
  }

  /** A select list with each field under its names. Where two share a name, the table's wins. */
  private String named(Function<Field, String> value) {
    var names = new LinkedHashMap<String, Field>();
    fields.forEach(field -> names.put(field.stored(), field));
    for (var field : fields) {
      if (field.source() != null) {
        names.put(field.source(), field);
      }
    }
    return names.entrySet().stream()
        .map(entry -> value.apply(entry.getValue()) + " as " + entry.getKey())
        .collect(joining(", "));
  }
}
