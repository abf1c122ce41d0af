package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.function.Function;

/**
 * Knows a row again that an undo restored under another identity than it was deleted with.
 *
 * <p>Say row 3 became row 1 and was deleted, and an undo took back both changes. The log shows only
 * an insert of row 3. The journal says what was taken back, and that gives the identity under which
 * the row had to return. Without a key, it also says which of several equal rows is back.
 */
final class RestoredRows {
  private RestoredRows() {}

  /**
   * Makes the delete of each such row the {@code previous} change of the entry's insert, and says
   * whether there were any.
   */
  static boolean link(
      LoadedChanges changes, Journal.Entry entry, Workspace.Table chains, Workspace.Table links) {
    var source = changes.source;
    var names = String.join(", ", source.identityNames(""));
    Function<LiveColumn, String> oldest =
        column ->
            "first_value(%s) over (partition by chain order by %s desc, lsn, seqval)"
                .formatted(column.before(), column.isIn("changed"));
    var pairs =
        changes.workspace.create(
            Template.of(
                    """
                    with entry as materialized ({entry}), earlier as materialized (
                      select changes.*, chain, {isTakenBack} as is_taken, first_value(id) over newest as last_id
                      from {changes} changes join {chains} using (id)
                      where lsn < {entryLsn} or lsn = {entryLsn} and not has
                      window newest as (partition by chain order by lsn desc, seqval desc)
                    ), existed as (
                      select chain, bool_or(id = last_id and not has) as is_deleted
                      from earlier
                      group by chain
                      having (array_agg(had order by lsn, seqval) filter (where is_taken))[1]
                    ), lost as (
                      select chain from existed where is_deleted
                      except
                      (select chain from earlier where id in (select previous from {links} join {changes} using (id) where lsn = {entryLsn} and not had)
                       except
                       select chain from earlier where is_taken and had and has and {changesIdentity})
                    ), gone(id, {identity}) as materialized (
                      select distinct on (chain) last_id, {oldestIdentity}
                      from earlier
                      where (is_taken or id = last_id) and chain in (table lost)
                    ), back(id, seqval, {identity}) as (
                      select id, seqval, {newIdentity}
                      from {changes}
                      where id in (
                        select id from {changes} where lsn = {entryLsn} and not had
                        except
                        select id from {links}
                        where previous in (select id from earlier join existed using (chain) where is_taken except select id from gone))
                    )
                    select back.id, gone.id as previous
                    from (select *, row_number() over (partition by {identity} order by id) as twin from gone) gone
                    join (select *, row_number() over (partition by {identity} order by id) as twin from back) back
                      on gone.twin = back.twin and {isSameIdentity}
                    join earlier death on death.id = gone.id and (death.lsn, death.seqval) < ({entryLsn}, back.seqval)
                    """)
                .with("entry", entry.query())
                .with("isTakenBack", entry.tookBack())
                .with("changes", changes.table())
                .with("chains", chains)
                .with("entryLsn", entry.lsn().literal())
                .with("identity", names)
                .with("oldestIdentity", String.join(", ", identify(source, oldest)))
                .with("changesIdentity", changes.changesIdentity())
                .with("newIdentity", String.join(", ", identify(source, LiveColumn::after)))
                .with("links", links)
                .with(
                    "isSameIdentity",
                    source.sameIdentity(
                        source.identityNames("gone."), source.identityNames("back.")))
                .fill());
    if (pairs.rows() > 0) {
      changes.workspace.session.script(
          """
          update %1$s set previous = null where previous in (select previous from %2$s);
          delete from %1$s where id in (select id from %2$s);
          insert into %1$s table %2$s
          """
              .formatted(links, pairs));
    }
    return pairs.rows() > 0;
  }

  /** Leaves out the columns in which the undo may have been given a value that history lacks. */
  private static List<String> identify(LiveTable source, Function<LiveColumn, String> value) {
    return source.identify(
        column -> source.isKeyless() && column.isUncertain() ? "null" : value.apply(column));
  }
}
