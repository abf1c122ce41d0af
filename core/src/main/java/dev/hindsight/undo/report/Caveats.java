package dev.hindsight.undo.report;

import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.plan.RowDependencies;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.select.Unrecorded;
import dev.hindsight.undo.workspace.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;

/** What a plan leaves undone or does on the way that its reader may not expect, in words. */
public record Caveats(Draft draft) {
  List<String> list(Request request) {
    var warnings = new LinkedHashSet<>(draft.scope().warnings());
    warnings.addAll(draft.warnings());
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
              .formatted(Sql.list(others, CapturedTable::name), wayToInclude(request, others)));
    }
    return List.copyOf(warnings);
  }

  /** A condition that was written for other tables would fail on them if they were named. */
  private String wayToInclude(Request request, List<CapturedTable> others) {
    if (!request.changes().columns().isEmpty()) {
      return "";
    }
    if (!request.hasCondition()) {
      return "name that too, or ";
    }
    boolean hasChild =
        draft.plan().all().stream()
            .flatMap(planned -> planned.source.incoming().stream())
            .anyMatch(key -> !Collections.disjoint(draft.scope().at(key.child()), others));
    return hasChild && !request.breadth().takesChildren() ? "take children along, or " : "";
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
                "whatever the deletes from %s cascaded to in %s stays so: %s"
                    .formatted(
                        planned.source.name(),
                        reference.child().table(),
                        whyUnknown(planned, reference.child())))
        .toList();
  }

  private static String whyUnknown(PlannedRows planned, ForeignKey.End child) {
    var missing = Unrecorded.at(planned.workspace.session, child);
    if (missing.isEmpty()) {
      return "the history of that table starts later";
    }
    return missing.get(0).isCaptured()
        ? "your role may not read the history of that table"
        : missing.get(0).name() + " is not captured";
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
