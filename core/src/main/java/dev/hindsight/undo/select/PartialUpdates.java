package dev.hindsight.undo.select;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Template;
import java.util.List;

/**
 * Cuts picked updates down to some of their columns.
 *
 * <p>Say an update blanked a phone number and raised a credit, and only the phone is to be undone.
 * The update becomes two: the picked one blanks the phone, and its <em>rest</em> raises the credit
 * straight after, unpicked. Nothing later in the plan has to know that they were one.
 *
 * @param isPicked the condition that an update is one of those
 */
public record PartialUpdates(LoadedChanges changes, List<LiveColumn> columns, String isPicked) {
  /** What the id of a rest has over that of its update. */
  private static final long REST = RowImages.IDS / 4;

  /** The id of an update, given its own or that of its rest. */
  public static String wholeId(String id) {
    return "(%s & ~%s::bigint)".formatted(id, REST);
  }

  /** The condition that a loaded change is the rest of an update. */
  public static String isRest() {
    return "id <> " + wholeId("id");
  }

  /** The seqval of an update's rest, which sorts straight after the update's own. */
  public static String restSeqval(String seqval) {
    return "(%s operator(pg_catalog.||) pg_catalog.boolsend(true))".formatted(seqval);
  }

  /** Returns the chains, with the rests in them. */
  RowChains split(RowChains chains) {
    var mask = changes.mask;
    var others = changes.source.columns(column -> !columns.contains(column));
    var isPartial =
        isPicked
            + " and "
            + changes.touches(others.stream().filter(column -> !column.isGenerated()).toList());
    var linked = addRests(chains, isPartial);
    changes.edit(
        Template.of(
                "update {changes} set changed = changed & {chosen}, unknown = unknown & {chosen}, touched = touched & {chosen}{kept} where {isPartial}")
            .with("changes", changes.table())
            .with("chosen", mask.of(columns))
            .with(
                "kept",
                others.stream()
                    .map(column -> ", %s = %s".formatted(column.before(), column.after()))
                    .collect(joining()))
            .with("isPartial", isPartial)
            .fill());
    return linked;
  }

  /**
   * Folding is slow, so the rest of a row's only change is chained to it only where a constraint
   * could blame it. Without triggers, which have to try it out, it is otherwise not made at all.
   */
  private RowChains addRests(RowChains chains, String isPartial) {
    var workspace = changes.workspace;
    var linked = chains.table();
    var bearing = constrained().stream().filter(column -> !columns.contains(column)).toList();
    boolean mayBear = changes.totals().moves(Action.UPDATE, bearing);
    boolean hasTriggers = !changes.source.triggers().isEmpty();
    if (linked == null && !mayBear && !hasTriggers) {
      return chains;
    }
    var known =
        linked == null ? "(select 0::bigint as id, 0::bigint as chain where false)" : linked.name();
    long rests =
        changes.edit(
            Template.of(
                    """
                    insert into {changes} (id, lsn, seqval, had, has, changed, unknown, {images})
                    select id + {rest}, lsn, {restSeqval}, had, has, changed & ~{chosen}, unknown & ~{chosen}, {images}
                    from {changes} left join {chains} chains using (id)
                    where {isPartial} and ({hasTriggers} or {hasBearing} or chain is not null)
                    """)
                .with("changes", changes.table())
                .with("images", changes.imageColumns())
                .with("rest", REST)
                .with("chosen", changes.mask.of(columns))
                .with("isPartial", isPartial)
                .with("restSeqval", restSeqval("seqval"))
                .with("hasTriggers", hasTriggers)
                .with("hasBearing", changes.touches(bearing))
                .with("chains", known)
                .fill());
    if (rests == 0) {
      return chains;
    }
    var all =
        workspace.createAnalyzed(
            Template.of(
                    """
                    with rests as (
                      select rest.id, chain, rest.id - {rest} as whole
                      from {changes} rest left join {chains} chains on chains.id = rest.id - {rest}
                      where rest.id % {idsPerTable} >= {rest} and ({hasBearing} or chain is not null)
                    )
                    select id, chain from {chains} chains
                    union all select id, coalesce(chain, whole) from rests
                    union all select whole, whole from rests where chain is null
                    """)
                .with("rest", REST)
                .with("changes", changes.table())
                .with("chains", known)
                .with("idsPerTable", RowImages.IDS)
                .with("hasBearing", changes.touches(bearing))
                .fill());
    return all.rows() == 0 ? chains : new RowChains(all);
  }

  /** Any column may go into a generated one. */
  private List<LiveColumn> constrained() {
    var tied = changes.source.tiedColumns();
    return tied.stream().anyMatch(LiveColumn::isGenerated) ? changes.source.columns() : tied;
  }
}
