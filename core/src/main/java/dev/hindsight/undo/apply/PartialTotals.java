package dev.hindsight.undo.apply;

import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the planned rows whose kept values may count a selected change that stays. If a transaction
 * changed the lines of two orders and only one order's are undone, that order can have its old
 * total, also if the transaction wrote the total itself.
 */
final class PartialTotals {
  private final Draft draft;
  private final TriggerRoutes routes;

  /** The ids of the rows that triggers changed while leftovers were tried. */
  private final Map<PlannedRows, Set<Long>> reached = new HashMap<>();

  PartialTotals(Draft draft, TriggerRoutes routes) {
    this.draft = draft;
    this.routes = routes;
  }

  void noteReached(PlannedRows planned, Workspace.Table moved) {
    reached
        .computeIfAbsent(planned, unused -> new HashSet<>())
        .addAll(
            planned.workspace.session.listPlain("select id from " + moved, row -> row.getLong(1)));
  }

  /**
   * The condition that a row is one of them. A trial does not show all, as it need not move a
   * maximum. So unless foreign keys say to which rows every writer belongs, it holds for all.
   */
  String include(PlannedRows planned) {
    var source = planned.source;
    var writers = routes.writersOf(source);
    var partial =
        draft.plan().all().stream()
            .filter(other -> writers.contains(other.source) && draft.leftovers().hasLeftOut(other))
            .toList();
    if (partial.isEmpty()) {
      return "false";
    }
    if (writers.stream()
        .anyMatch(writer -> writer.equals(source) || writer.referencesTo(source).isEmpty())) {
      return "true";
    }
    var ids = new ArrayList<String>();
    for (var writer : partial) {
      for (var reference : writer.source.referencesTo(source)) {
        ids.add(
            TriggerFindings.referred(
                planned,
                reference,
                TriggerFindings.images(writer.source, reference, staying(writer))));
      }
    }
    var tried = List.copyOf(reached.getOrDefault(planned, Set.of()));
    return "(id in (table %s) or %s)"
        .formatted(
            planned.workspace.asCaptured(
                () -> planned.workspace.createAnalyzed(Sql.union(ids, query -> query))),
            tried.isEmpty() ? "false" : "id in (%s)".formatted(Sql.ids(tried)));
  }

  /** The changes that stay, and the planned rows that may take them back to a former parent. */
  private String staying(PlannedRows writer) {
    return "select %1$s from %2$s where is_left_out union all select %1$s from %3$s where id in (select id from %2$s where is_left_out)"
        .formatted(writer.imageColumns(), draft.leftovers().table(writer), writer.table());
  }
}
