package dev.hindsight.undo.report;

import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.plan.RowDependencies;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.workspace.Sql;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;

/** What a plan leaves undone or does on the way that its reader may not expect, in words. */
public record Caveats(Draft draft) {
  List<String> list() {
    var warnings = new LinkedHashSet<>(draft.warnings());
    for (var planned : draft.plan().all()) {
      warnings.addAll(uncapturedChildren(planned));
      warnings.addAll(uncapturedColumns(planned));
      warnings.addAll(hiddenParents(planned));
      if (!planned.source.erasures().isEmpty()) {
        warnings.add(
            "rows of %s have been forgotten since, and their earlier changes cannot be undone"
                .formatted(planned.source.name()));
      }
    }
    warnings.addAll(spareValues());
    var loaded = draft.tables().stream().map(Picks.Loaded::table).toList();
    var others =
        draft
            .scope()
            .others(
                draft.counts().instances("lsn in (table %s)".formatted(draft.transactions())),
                loaded);
    if (!others.isEmpty()) {
      warnings.add(
          "these transactions also changed %s; %sthose changes stay"
              .formatted(
                  Sql.list(others, CapturedTable::name),
                  draft.scope().changeFilter().columns().isEmpty() ? "name that too, or " : ""));
    }
    return List.copyOf(warnings);
  }

  private List<String> uncapturedChildren(PlannedRows planned) {
    var scope = draft.scope();
    return planned.source.incoming().stream()
        .filter(
            reference ->
                planned.totals().of(Action.INSERT) > 0
                    && reference.onDelete().writes()
                    && !scope.isIgnored(reference.child()))
        .filter(
            reference ->
                scope.at(reference.child()).stream()
                    .noneMatch(table -> table.reachesBack(draft.commits().first())))
        .map(
            reference ->
                "whatever the deletes from %s cascaded to in %s stays so: your role has no history of that table from then"
                    .formatted(planned.source.name(), reference.child().table()))
        .toList();
  }

  /** What the deleted rows lose, each as {@code SCHEMA.TABLE.COLUMN}. */
  public List<String> lostColumns() {
    return draft.plan().all().stream()
        .filter(planned -> planned.totals().of(Action.DELETE) > 0)
        .flatMap(
            planned ->
                uncaptured(planned).stream()
                    .map(column -> planned.source.name() + "." + column.quoted()))
        .toList();
  }

  private static List<LiveColumn> uncaptured(PlannedRows planned) {
    return planned.source.columns(column -> !column.isLogged() && !column.isGenerated());
  }

  private List<String> uncapturedColumns(PlannedRows planned) {
    var columns = Sql.list(uncaptured(planned), LiveColumn::quoted);
    var warnings = new ArrayList<String>();
    if (!columns.isEmpty()
        && planned.totals().of(Action.UPDATE) > 0
        && draft.scope().changeFilter().columns().isEmpty()) {
      warnings.add(
          "if the updates of %s changed what is not captured, that stays: %s"
              .formatted(planned.source.name(), columns));
    }
    if (!columns.isEmpty() && planned.totals().of(Action.DELETE) > 0) {
      warnings.add(
          "the rows deleted from %s lose what is not captured, also for a redo: %s"
              .formatted(planned.source.name(), columns));
    }
    return warnings;
  }

  private static List<String> hiddenParents(PlannedRows planned) {
    return planned.source.outgoing().stream()
        .filter(reference -> !reference.parent().isVisible())
        .filter(
            reference ->
                PlannedTables.moves(
                    planned, reference.child().terms(), Action.INSERT, Action.UPDATE))
        .map(
            reference ->
                "your role cannot see all rows of %s, so the undo fails if one is gone that a row of %s refers to"
                    .formatted(reference.parent().table(), planned.source.name()))
        .toList();
  }

  private List<String> spareValues() {
    return RowDependencies.handOvers(draft.plan()).stream()
        .filter(handOver -> handOver.isStrict() && !handOver.planned().source.triggers().isEmpty())
        .filter(handOver -> handOver.planned().workspace.exists(handOver.pairs("true")))
        .map(
            handOver ->
                "rows of %s trade values in %s, so its triggers may see some of them pass through a spare value"
                    .formatted(handOver.planned().source.name(), handOver.unique().name()))
        .toList();
  }
}
