package dev.hindsight.undo.plan;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Completes a plan's rows where history cannot: from the table for a column that had a break or is
 * not captured, and from its expression for a generated one.
 */
public final class LiveValues {
  private LiveValues() {}

  /** Reads what the rows hold now. Uncaptured columns are read only if a constraint needs them. */
  static void read(PlannedRows planned) {
    var source = planned.source;
    var constrained = constrained(source);
    boolean feedsGenerated = constrained.stream().anyMatch(LiveColumn::isGenerated);
    var columns =
        source.columns(
            column ->
                column.isLogged()
                    ? column.isBroken()
                    : column.isReadable() && (feedsGenerated || constrained.contains(column)));
    if (columns.isEmpty()) {
      return;
    }
    if (planned.totals().all() > planned.totals().of(Action.INSERT)) {
      planned.edit(
          "update %s plan set %s from %s where plan.id = p.id"
              .formatted(
                  planned.table(),
                  Sql.list(
                      columns,
                      column ->
                          Template.of(
                                  "{after} = case when {isUnknown} then {live} else plan.{after} end, {before} = case when {isUnknown} and not {isChanged} then {live} else plan.{before} end")
                              .with("after", column.after())
                              .with("before", column.before())
                              .with("isUnknown", column.isUnknownAt("plan.lsn"))
                              .with("live", column.live())
                              .with("isChanged", column.isIn("plan.changed"))
                              .fill()),
                  new LiveJoins(planned).join("has")));
    }
    columns.stream().filter(column -> !column.isGenerated()).forEach(planned.completed::add);
  }

  /** Works out the generated values that constraints will see, once all others are settled. */
  public static void generate(PlannedRows planned) {
    var source = planned.source;
    var inputs = source.columns(column -> !column.isGenerated());
    if (!planned.knows(inputs.stream().map(LiveColumn::name).toList())
        || !planned.postponed.isEmpty()) {
      return;
    }
    boolean isMixed = planned.isReworked() || !planned.ignored.isEmpty();
    for (var column : constrained(source)) {
      if (column.isGenerated() && column.isReadable() && (isMixed || !column.isReliable())) {
        planned.edit(
            Template.of(
                    """
                    update {planned} set {before} = value, changed = case when has then set_bit(changed, {bit}, (not {isSame})::integer) else changed end
                    from (select "__$id", ({expression})::{type} as value from {images}) generated
                    where id = "__$id"
                    """)
                .with("planned", planned.table())
                .with("before", column.before())
                .with("bit", column.bit())
                .with("isSame", column.same("value", column.after()))
                .with("expression", column.defaultValue())
                .with("type", column.type())
                .with("images", planned.images(inputs, planned::target, "had"))
                .fill());
        planned.completed.add(column);
        planned.invented.add(column);
      }
    }
  }

  /** The columns that a constraint looks at. NOT NULL cannot refuse what a row holds already. */
  private static Set<LiveColumn> constrained(LiveTable source) {
    var names = new ArrayList<String>();
    source.uniques().forEach(unique -> names.addAll(unique.terms().columns()));
    source.incoming().forEach(reference -> names.addAll(reference.parent().terms().columns()));
    source.outgoing().forEach(reference -> names.addAll(reference.child().terms().columns()));
    source.checks().stream()
        .filter(
            check ->
                check.columns().size() > 1
                    || !check.isSettled()
                    || source.named(check.columns()).stream().anyMatch(LiveColumn::isGenerated))
        .forEach(check -> names.addAll(check.columns()));
    return new LinkedHashSet<>(source.named(names));
  }
}
