package dev.hindsight.undo.plan;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.select.HistorySince;
import dev.hindsight.undo.select.Journal;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;

/**
 * Finds in one table the later changes that conflict with the transactions which a cascade has just
 * taken in. It judges their rows as a plan does, on a copy. The conflicts of all other rows are the
 * same as before.
 */
final class RowLinks {
  /** Up to this many changes, it does not matter how they are joined. */
  private static final int FEW = 200;

  private final HistorySince history;
  private final Workspace workspace;
  private final Workspace.Table chains;
  private final LoadedChanges copy;
  private final Workspace.Table copiedChains;
  private final boolean hasUndos;

  RowLinks(HistorySince history, Workspace.Table chains) {
    this.history = history;
    this.chains = chains;
    workspace = history.changes().workspace;
    copy = history.emptyCopy();
    copiedChains = workspace.create("table %s limit 0".formatted(chains));
    hasUndos = !Journal.entries(history.changes(), "true").isEmpty();
    workspace.session.script(
        fill(
            """
            create index on {all} (lsn); create index on {all} (id); analyze {all} (id, lsn);
            create index on {chains} (id); create index on {chains} (chain); create index on {copy} (id)
            """,
            "false"));
  }

  /** Picks the changes whose {@code lsn} meets the condition, and returns who conflicts. */
  List<Lsn> takeIn(String isNew) {
    workspace.session.script(
        fill("update {all} set pick = 0 where {isNew}; truncate {copy}, {copiedChains}", isNew));
    long count =
        copy.edit(
            fill(
                """
                with wanted as (
                  insert into {copiedChains}
                  select * from {chains} where chain in (select chain from {all} join {chains} using (id) where {isNew})
                  returning id
                )
                insert into {copy} select changes.* from {all} changes join wanted using (id)
                """,
                isNew));
    if (count == 0) {
      return List.of();
    }
    if (count > FEW) {
      workspace.session.script("analyze %s (id, pick), %s".formatted(copy.table(), copiedChains));
    }
    if (hasUndos) {
      Cancellations.apply(copy, copiedChains);
    }
    DeletedSinceDrop.apply(copy, copiedChains, history.table().isPartitioned());
    return new Fold(copy).causes(copiedChains);
  }

  private String fill(String sql, String isNew) {
    return Template.of(sql)
        .with("all", history.changes().table())
        .with("chains", chains)
        .with("copy", copy.table())
        .with("copiedChains", copiedChains)
        .with("isNew", isNew)
        .fill();
  }
}
