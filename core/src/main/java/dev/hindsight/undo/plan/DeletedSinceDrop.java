package dev.hindsight.undo.plan;

import static java.util.Objects.requireNonNull;

import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;

/**
 * A row that has been deleted since a column was dropped needs no value, and is no conflict. It
 * stays one if the delete may have been half of a move to another partition.
 */
final class DeletedSinceDrop {
  private DeletedSinceDrop() {}

  /** Returns what has to be said of those rows. */
  static List<String> apply(LoadedChanges changes, Workspace.Table chains, boolean isPartitioned) {
    var columns = changes.source.columns(LiveColumn::regainsValues);
    if (columns.isEmpty()) {
      return List.of();
    }
    long count =
        changes.edit(
            Template.of(
                    """
                with last as materialized (
                  select distinct on (chain) chain, lsn, seqval, has, pick from {changes} join {chains} using (id) order by chain, lsn desc, seqval desc
                )
                update {changes} set changed = changed & ~{droppedCells}
                where pick is not null and had and has and (changed & {droppedCells}) <> {noCells}
                  and id in (select id from {chains} join last using (chain) where not last.has and last.pick is null
                               and not ({isPartitioned} and exists (
                                 select from {history} where "__$start_lsn" = last.lsn and "__$seqval" > last.seqval and "__$operation" = 2)))
                """)
                .with("changes", changes.table())
                .with("chains", chains)
                .with("noCells", changes.mask.none())
                .with("isPartitioned", isPartitioned)
                .with("history", changes.source.instance().changeTable())
                .with(
                    "droppedCells",
                    changes.mask.where(
                        columns,
                        column -> "lsn = " + requireNonNull(column.saved()).droppedAt().literal()))
                .fill());
    return count == 0
        ? List.of()
        : List.of(
            "rows of %s that had a value in a dropped column have been deleted since; to get those values too, undo the deletes first"
                .formatted(changes.source.name()));
  }
}
