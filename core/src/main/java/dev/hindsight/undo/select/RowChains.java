package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Strings together the changes of each row that changed more than once.
 *
 * <p>A change finds a row with one identity and leaves it with the same or another. So the update
 * of row 2 follows the one that turned row 1 into row 2. An insert also follows a delete of its
 * identity: the row is back. Without a key, several rows can be alike, and a change is taken to
 * find the one that came last. {@link RestoredRows} handles rows that an undo brought back under an
 * earlier identity, and {@link ReturnedValues} those that got a dropped column back. If some of the
 * changes were made while the key was dropped, a change has to find all the values that the one
 * before it left: see {@link KeyLapses}.
 *
 * @param table each such change's {@code id}, with the id of the row's first as its {@code chain};
 *     null if there are none
 */
public record RowChains(Workspace.@Nullable Table table) {
  /** Changes from before the selection only help to know rows again, and are then dropped. */
  static RowChains of(LoadedChanges changes, Commits commits) {
    var workspace = changes.workspace;
    var links = link(changes, KeyLapses.allowFor(changes, commits.first()));
    if (links != null && changes.source.isKeyless()) {
      ReturnedValues.link(changes, commits.first(), links);
    }
    var isEarly = "lsn < " + commits.first().literal();
    if (changes.isReworked()
        && workspace.exists("select from %s where %s".formatted(changes.table(), isEarly))) {
      if (links != null) {
        workspace.session.script(
            Template.of(
                    """
                    delete from {links} where id in (select id from {changes} where {isEarly});
                    update {links} set previous = null where previous in (select id from {changes} where {isEarly})
                    """)
                .with("links", links)
                .with("changes", changes.table())
                .with("isEarly", isEarly)
                .fill());
      }
      changes.delete(isEarly);
    }
    return new RowChains(links == null ? null : walk(workspace, links));
  }

  /**
   * The {@code id} of each change to a row that changed more than once, and the {@code previous}.
   */
  private static Workspace.@Nullable Table link(LoadedChanges changes, List<LiveColumn> likeness) {
    var totals = changes.totals();
    if (changes.uncopied().isPresent()
        || totals.all()
            <= Math.max(1, Math.max(totals.of(Action.INSERT), totals.of(Action.DELETE)))) {
      return null;
    }
    var workspace = changes.workspace;
    var source = changes.source;
    var identity = String.join(", ", source.identityNames(""));
    var repeated =
        workspace.createAnalyzed(
            "select %s from %s group by %1$s having count(*) > 1"
                .formatted(
                    identity, ends(changes, identity, List.of(), changes.changesIdentity())));
    if (repeated.rows() == 0) {
      return null;
    }
    var links =
        workspace.create(
            Template.of(
                    """
                    select id, max(previous) as previous
                    from (
                      select id, case when side = 0 and lag(side) over stack = 1 then lag(id) over stack
                                      when side = 1 and is_whole and lag(side) over wholes = 0 then lag(id) over wholes end as previous
                      from (
                        select *, {depth} as depth
                        from {ends}
                        where exists (select from {repeated} repeated where {isRepeated})
                      ) stacked
                      window stack as (partition by {identity}, image, depth order by lsn, seqval, side),
                             wholes as (partition by {identity}{twin}, is_whole order by lsn, seqval, side)
                    ) linked
                    group by id
                    """)
                .with(
                    "depth",
                    source.isKeyless() || !likeness.isEmpty()
                        ? "sum(2 * side - 1) over (partition by %s, image order by lsn, seqval, side) - side"
                            .formatted(identity)
                        : "0")
                .with("twin", source.isKeyless() ? ", depth" : "")
                .with("ends", ends(changes, identity, likeness, "true"))
                .with("repeated", repeated)
                .with(
                    "isRepeated",
                    source.sameIdentity(
                        source.identityNames("repeated."), source.identityNames("ends.")))
                .with("identity", identity)
                .fill());
    workspace.session.script("create index on %s (previous); analyze %1$s".formatted(links));
    if ((source.isKeyless() || totals.moves(Action.UPDATE, source.identity()))
        && totals.of(Action.INSERT) > 0) {
      Workspace.Table chains = null;
      for (var entry : Journal.entries(changes, "not had")) {
        chains = chains == null ? walk(workspace, links) : chains;
        if (RestoredRows.link(changes, entry, chains, links)) {
          chains = null;
        }
      }
    }
    return links;
  }

  static Workspace.Table walk(Workspace workspace, Workspace.Table links) {
    return workspace.createAnalyzed(
        """
        with recursive walk(id, chain) as (
          select id, id from %1$s where previous is null
          union all
          select next.id, chain from walk, lateral (select id from %1$s where previous = walk.id offset 0) next
        )
        select * from walk
        """
            .formatted(links));
  }

  /**
   * The identity that each change finds, as side 0, and for those rows the one that it leaves, as
   * side 1. An insert or a delete {@code is_whole}. The {@code image} has the values of the
   * likeness.
   */
  private static String ends(
      LoadedChanges changes, String names, List<LiveColumn> likeness, String rows) {
    Function<Function<LiveColumn, String>, String> image =
        value ->
            likeness.isEmpty()
                ? "0"
                : "row(%s)::text collate \"C\"".formatted(Sql.list(likeness, value));
    return Template.of(
            """
            (select id, lsn, seqval, 0, not has, {imageBefore}, {before} from {changes} where had
             union all
             select id, lsn, seqval, 1, not had, {imageAfter}, {after} from {changes} where has and {rows}) ends(id, lsn, seqval, side, is_whole, image, {names})
            """)
        .with("before", String.join(", ", changes.source.identify(LiveColumn::before)))
        .with("changes", changes.table())
        .with("after", String.join(", ", changes.source.identify(LiveColumn::after)))
        .with("imageBefore", image.apply(LiveColumn::before))
        .with("imageAfter", image.apply(LiveColumn::after))
        .with("rows", rows)
        .with("names", names)
        .fill();
  }

  /** The changes, each with its {@code chain}. */
  public String join(LoadedChanges changes) {
    return table == null
        ? "(select *, id as chain from %s)".formatted(changes.table())
        : "(select changes.*, coalesce(chains.chain, id) as chain from %s changes left join %s chains using (id))"
            .formatted(changes.table(), table);
  }
}
