package dev.hindsight.undo.plan;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.select.RowChains;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.Optional;

/**
 * The deletes and inserts that may have been one row moving to another partition.
 *
 * <p>The log cannot tell, so they are undone as the delete and the insert that it shows. That is
 * right either way if both halves go back. Otherwise the row might end up twice or not at all,
 * which makes it a conflict.
 *
 * @param halves has each half of a move that the changes show
 * @param pairs has the {@code chain} and {@code label} of each half that goes back with an {@code
 *     other}
 */
record PartitionMoves(Workspace.Table halves, Workspace.Table pairs) {
  /** To be called before the changes are folded. Empty if there can be none. */
  static Optional<PartitionMoves> of(LoadedChanges changes, RowChains chains) {
    if (changes.totals().all() == changes.totals().of(Action.UPDATE)) {
      return Optional.empty();
    }
    return changes.moves("true").map(moves -> judge(changes, chains, moves));
  }

  private static PartitionMoves judge(
      LoadedChanges changes, RowChains chains, Workspace.Table moves) {
    var workspace = changes.workspace;
    var halves =
        workspace.createAnalyzed(
            Template.of(
                    """
                    with changes as materialized (
                      select id, chain, lsn, seqval, pick is not null as is_picked, {stands} as stands, {label} as label,
                             bool_or(pick is not null) over (partition by chain order by lsn, seqval) as follows_picked,
                             sum(has::integer - had::integer) filter (where pick is not null) over (partition by chain) > 0 as is_added
                      from {chained} chained
                    )
                    select moves.lsn, keeps_key, own.chain, own.label, own.is_picked, own.is_added, own.seqval = left_seqval as is_delete,
                           {isWanted} as is_wanted, own.stands and own.follows_picked as disturbs, other.chain as other, coalesce(other.is_picked, false) as is_other_picked
                    from {moves} moves
                    cross join lateral (values (left_seqval, arrived_seqval), (arrived_seqval, left_seqval)) sides(own_seqval, other_seqval)
                    join changes own on own.lsn = moves.lsn and own.seqval = own_seqval
                    left join changes other on other.lsn = moves.lsn and other.seqval = other_seqval
                    """)
                .with(
                    "isWanted",
                    changes.movedUpdates == null
                        ? "false"
                        : "own.id in (table %s)".formatted(changes.movedUpdates))
                .with("stands", Mask.hasExistence("changed"))
                .with("label", changes.label())
                .with("chained", chains.join(changes))
                .with("moves", moves)
                .fill());
    return new PartitionMoves(
        halves,
        workspace.createAnalyzed(
            "select chain, label, other from %s where is_picked and is_other_picked"
                .formatted(halves)));
  }

  /**
   * Adds to the conflicts each picked half whose other one is not picked, and each row that may
   * have moved since. A row whose picked changes cancel out is in no plan, and may move as it
   * likes. A move that would pass the filter on changes if it were an update is a conflict too.
   */
  void blameHalves(PlannedRows rows, Conflicts conflicts) {
    for (boolean isFirm : List.of(true, false)) {
      conflicts.add(
          """
          select chain, label,
                 case when not is_picked and is_wanted then 'it may have been updated into another partition, which can only be undone whole, as a delete and an insert'
                      when not is_picked then 'it may have moved to another partition'
                      when is_delete then 'it may have moved to another partition, and the row that arrived there is not selected'
                      else 'it may have come from another partition, and the row that left there is not selected' end,
                 case when is_picked or not is_wanted then lsn end
          from %s
          where keeps_key = %s and not is_other_picked and (is_picked or is_wanted or is_delete and disturbs and (is_added or chain in (select id from %s)))
          """
              .formatted(halves, isFirm, rows.table()),
          isFirm);
    }
  }

  /**
   * Adds to the conflicts the halves whose other one is among them. Says whether there were any.
   */
  boolean blameOtherHalves(Conflicts conflicts) {
    return conflicts.add(
        """
        select distinct chain, label, 'it may be the same as a skipped row in another partition', null::bytea
        from %s
        where other in (select id from %s) and not exists (select from %2$s where id = chain)
        """
            .formatted(pairs, conflicts.table),
        true);
  }
}
