package dev.hindsight.undo.select;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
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
record PartialUpdates(LoadedChanges changes, List<LiveColumn> columns, String isPicked) {
  /** What the id of a rest has over that of its update. */
  private static final long REST = RowImages.IDS / 4;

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
            .with("changes", changes.table)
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

  /** Folding is slow, so a row that changed once gets its rest only if that can have a bearing. */
  private RowChains addRests(RowChains chains, String isPartial) {
    var workspace = changes.workspace;
    var linked = chains.table();
    var bearing = entangled().stream().filter(column -> !columns.contains(column)).toList();
    if (linked == null && bearing.isEmpty()) {
      return chains;
    }
    var known = linked == null ? "(select 0::bigint as id, 0::bigint as chain where false)" : linked.name();
    long rests =
        changes.edit(
            Template.of(
                    """
                    insert into {changes} (id, lsn, seqval, had, has, changed, unknown, {images})
                    select id + {rest}, lsn, seqval operator(pg_catalog.||) pg_catalog.boolsend(true), had, has, changed & ~{chosen}, unknown & ~{chosen}, {images}
                    from {changes} left join {chains} chains using (id)
                    where {isPartial} and ({hasBearing} or chain is not null)
                    """)
                .with("changes", changes.table)
                .with("images", changes.imageColumns())
                .with("rest", REST)
                .with("chosen", changes.mask.of(columns))
                .with("isPartial", isPartial)
                .with("hasBearing", changes.touches(bearing))
                .with("chains", known)
                .fill());
    if (rests == 0) {
      return chains;
    }
    return new RowChains(
        workspace.createAnalyzed(
            Template.of(
                    """
                    with rests as (
                      select rest.id, chain, rest.id - {rest} as whole
                      from {changes} rest left join {chains} chains on chains.id = rest.id - {rest}
                      where rest.id % {idsPerTable} >= {rest}
                    )
                    select id, chain from {chains} chains
                    union all select id, coalesce(chain, whole) from rests
                    union all select whole, whole from rests where chain is null
                    """)
                .with("rest", REST)
                .with("changes", changes.table)
                .with("chains", known)
                .with("idsPerTable", RowImages.IDS)
                .fill()));
  }

  /** The columns that a trigger, a foreign key or a constraint may tie to others. */
  private List<LiveColumn> entangled() {
    var source = changes.source;
    var names = new ArrayList<String>();
    source.uniques().forEach(unique -> names.addAll(unique.terms().columns()));
    source.outgoing().forEach(reference -> names.addAll(reference.child().terms().columns()));
    source.checks().stream()
        .filter(
            check ->
                check.columns().size() > 1
                    || source.named(check.columns()).stream().anyMatch(LiveColumn::isGenerated))
        .forEach(check -> names.addAll(check.columns()));
    var constrained = source.named(names);
    return !source.triggers().isEmpty() || constrained.stream().anyMatch(LiveColumn::isGenerated)
        ? source.columns()
        : constrained;
  }
}
