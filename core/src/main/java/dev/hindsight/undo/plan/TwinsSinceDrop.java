package dev.hindsight.undo.plan;

import static java.util.Objects.requireNonNull;

import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.select.LoadedChanges;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.Collections;
import java.util.function.Function;

/**
 * Makes conflicts of the rows whose dropped values cannot be placed.
 *
 * <p>Without a key, rows that differed only in a dropped column are equal once it has gone, and the
 * log does not say which of them a later change met. Say (1, 'a') and (1, 'b') lost their letters,
 * and one 1 became 2: that may be either row. If both became 2, it makes no difference.
 *
 * <p>A <i>stay</i> is a time during which some rows had the same values. Rows that shared a stay
 * may have traded places, and so may those that met one of them in another. Such a group is in
 * doubt if its rows differ both in what they lost and in what has become of them.
 */
final class TwinsSinceDrop {
  /**
   * A row that no loaded change has met is a bystander, and lost nothing. The groups are found in a
   * graph of chains and stays, in which the stays have negative numbers.
   */
  private static final String QUERY =
      """
      with recursive chained as materialized (
        select id, chain, lsn, encode(lsn || seqval, 'hex') collate "C" as place, had, has, pick, {imageBefore} as found, {imageAfter} as made,
               case when pick is not null and had and has and (changed & {droppedCells}) <> {noCells} then {lostValues} end as lost
        from {changes} join {chains} using (id)
      ), ends as materialized (
        select distinct on (chain) chain, id, has, made from chained order by chain, place desc
      ), bystanders as materialized (
        select -row_number() over () as chain, image
        from (select image, 1 from (select {liveImage} as image from {source} live offset 0) present
              where image in (select found from chained where had)
              union all
              select made, -1 from ends where has) counted(image, weight)
        group by image
        having sum(weight) > 0
      ), lives as materialized (
        select chain, coalesce(pg_catalog.string_agg(lost, '' order by place), '') as lost, bool_or(pick is null and had) as is_changed,
               case when min(place) filter (where pick is not null and lost is null and lsn >= {firstDrop}) < max(place) filter (where pick is null)
                    then chain::text
                    else (pg_catalog.array_agg(case when has then made else '' end order by place desc)
                            filter (where pick is null or lost is not null))[1] end as fate
        from chained
        group by chain
        union all
        select chain, '', false, image from bystanders
      ), steps(chain, image, place, step) as (
        select chain, found, place, -1 from chained where had
        union all
        select chain, made, place, 1 from chained where has
        union all
        select chain, found, '', 1 from chained where had and id = chain
        union all
        select chain, image, '', 1 from bystanders
      ), visits as materialized (
        select chain, stay
        from (select *, count(*) filter (where step = 1 and present = 1) over (order by image, place, step desc, chain) as stay
              from (select *, sum(step) over (partition by image order by place, step desc, chain) as present from steps) counted) numbered
        group by chain, stay
        having sum(step) > 0 or max(place) >= encode({firstDrop}, 'hex')
      ), stays as materialized (
        select stay, min(lost) <> max(lost) as is_mixed,
               bool_or(is_changed) and (min(fate) <> max(fate) or count(fate) between 1 and count(*) - 1) as parts
        from visits join lives using (chain)
        group by stay
        having count(*) > 1
      ), edges(one, other) as materialized (
        select -stay, chain from visits join stays using (stay) where chain > 0
        union all
        select chain, -stay from visits join stays using (stay) where chain > 0
      ), mixed(node) as (
        select -stay from stays where is_mixed
        union
        select other from mixed join edges on one = node
      ), doubtful(node) as (
        select -stay from stays where parts and -stay in (table mixed)
        union
        select other from doubtful join edges on one = node
      )
      select chain, label, 'it was equal to another row after the drop, so which of their values is its own is not known', cause.lsn
      from ends
      join (select id, {label} as label from {changes}) labels using (id)
      left join (select distinct chain, lsn from chained where pick is null and had) cause using (chain)
      where chain in (table doubtful)
      """;

  private TwinsSinceDrop() {}

  static void blame(LoadedChanges changes, Workspace.Table chains, Conflicts conflicts) {
    var source = changes.source;
    var dropped = source.columns(LiveColumn::regainsValues);
    // In a table with a key, changes are only marked as touched if some were made without it.
    if (dropped.isEmpty()
        || !changes.workspace.exists(
            "select from %s where pick is null and had and (%s or touched is not null)"
                .formatted(changes.table(), source.isKeyless()))) {
      return;
    }
    var known = source.columns(column -> column.isLogged() && !column.isGenerated());
    Function<Function<LiveColumn, String>, String> image =
        value -> "row(%s)::text collate \"C\"".formatted(Sql.list(known, value));
    var drops = dropped.stream().map(column -> requireNonNull(column.saved()).droppedAt()).toList();
    conflicts.add(
        Template.of(QUERY)
            .with("imageBefore", image.apply(LiveColumn::before))
            .with("imageAfter", image.apply(LiveColumn::after))
            .with(
                "droppedCells",
                changes.mask.where(
                    dropped,
                    column -> "lsn <= " + requireNonNull(column.saved()).droppedAt().literal()))
            .with("noCells", changes.mask.none())
            .with(
                "lostValues",
                "row(%s)::text collate \"C\"".formatted(Sql.list(dropped, LiveColumn::before)))
            .with("changes", changes.table())
            .with("chains", chains)
            .with("liveImage", image.apply(LiveColumn::live))
            .with("source", source.from())
            .with("firstDrop", Collections.min(drops).literal())
            .with("label", changes.label())
            .fill(),
        true);
  }
}
