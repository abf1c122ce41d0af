package dev.hindsight.undo.plan;

import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.select.Journal;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Collections;

/**
 * Drops later changes that have been undone since, so that they are no conflicts.
 *
 * <p>Say X set a price to 5, Y set it to 7, and an undo of Y set it to 5 again. To an undo of X, Y
 * and its undo cancel out. This goes cell by cell. A cell cancels only if the earlier undo gave it
 * the value that it had before those changes, and wrote over no change that is picked now.
 *
 * <p>An undo takes back a delete with a mere update if the row is there again. That cancels the
 * delete only if the undo also took back the insert which replaced the row. Otherwise the delete
 * keeps all its cells, for whichever undo restored the row to cancel.
 */
final class Cancellations {
  private Cancellations() {}

  /** The newest entry goes first, since it may have taken back an older one. */
  static void apply(LoadedChanges changes, Workspace.Table chains) {
    var entries = new ArrayList<>(Journal.entries(changes, "pick is null"));
    Collections.reverse(entries);
    entries.forEach(entry -> cancel(changes, chains, entry));
  }

  private static void cancel(LoadedChanges changes, Workspace.Table chains, Journal.Entry entry) {
    var mask = changes.mask;
    var isRestored =
        mask.where(
            changes.source.columns(),
            column ->
                "(%s or (select coalesce(stamps @> '%s', false) from entry))"
                    .formatted(
                        column.same("taken." + column.before(), "own." + column.after()),
                        mask.ordinal(column)));
    changes.edit(
        Template.of(
                """
                with entry as materialized ({entry}), chained as not materialized (
                  select changes.*, chain from {changes} changes join {chains} using (id)
                ), own as materialized (
                  select distinct on (chain) *, bit_or(changed) over (partition by chain) as cells
                  from chained
                  where lsn = {entryLsn} and pick is null
                  order by chain, seqval desc
                ), since as (
                  select *, {isTakenBack} as is_taken,
                         changed & coalesce(bit_or(case when pick is not null then changed | {existence} end) over so_far, {noCells}) as claimed
                  from chained
                  where lsn < {entryLsn} and chain in (select chain from own)
                  window so_far as (partition by chain order by lsn, seqval)
                ), taken as materialized (
                  select *, coalesce(bit_or(case when is_taken then claimed end) over earlier, {noCells}) as taken_before,
                         sum(has::integer - had::integer) filter (where is_taken and {changesExistence}) over (partition by chain) = 0 as is_replaced
                  from since
                  where is_taken or pick is not null
                  window earlier as (partition by chain order by lsn, seqval rows between unbounded preceding and 1 preceding)
                ), cancelled as materialized (
                  select chain,
                         bit_or(case when taken.had <> taken.has and own.had = own.has and own.cells <> {noCells}
                                          and (is_replaced or {writesExistence})
                                     then claimed else own.cells & claimed end
                                & ~taken_before
                                & ({restoredCells} | case when taken.had = own.has then {existence} else {noCells} end))
                           filter (where is_taken)
                         & ~bit_or(case when taken.pick is null then {noCells} when is_taken then taken.changed
                                        else taken.changed & taken_before end) as cells
                  from taken
                  join own using (chain)
                  group by chain
                  having bool_or(is_taken)
                )
                update {changes} changes
                set changed = changed & ~cells
                from (select id, chain from taken union all select id, chain from chained where lsn = {entryLsn}) involved
                join cancelled using (chain)
                where changes.id = involved.id and pick is null and (has or not {staysDeleted})
                """)
            .with("entry", entry.query())
            .with("changes", changes.table())
            .with("chains", chains)
            .with("entryLsn", entry.lsn().literal())
            .with("noCells", mask.none())
            .with("restoredCells", isRestored)
            .with("existence", mask.existence())
            .with("changesExistence", Mask.hasExistence("changed"))
            .with("writesExistence", Mask.hasExistence("own.cells"))
            .with("staysDeleted", Mask.hasExistence("changed & ~cells"))
            .with("isTakenBack", entry.tookBack())
            .fill());
  }
}
