package dev.hindsight.undo.select;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Remedy;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.function.Function;

/**
 * What a table's changed rows held from commit to commit.
 *
 * <p>A <em>life</em> is a row from its insert to its delete, and is named by the id of its first
 * change. A row that takes the key of a deleted one is another life, as it may be someone else's.
 * Each version holds from the commit {@code since} until before the commit {@code until}, so one
 * that its own transaction replaced never held. A life {@code is_fleeting} if it began and ended in
 * one transaction.
 *
 * @param lives has the {@code id}, {@code lsn}, {@code seqval} and {@code life} of each change
 */
record RowVersions(LoadedChanges changes, Workspace.Table lives) {
  static final String ALWAYS = "''::bytea";
  static final String FOREVER = Lsn.HIGHEST.literal();

  static RowVersions of(LoadedChanges changes, RowChains chains) {
    return new RowVersions(
        changes,
        changes.workspace.createAnalyzed(
            Template.of(
                    """
                    select id, lsn, seqval, first_value(id) over life as life, coalesce(lead(lsn) over life, {forever}) as next_lsn,
                           not first_value(had) over life and not last_value(has) over life
                             and first_value(lsn) over life = last_value(lsn) over life as is_fleeting
                    from (select id, lsn, seqval, had, has, chain,
                                 count(*) filter (where not had) over (partition by chain order by lsn, seqval) as births
                          from {chained} chained) counted
                    window life as (partition by chain, births order by lsn, seqval rows between unbounded preceding and unbounded following)
                    """)
                .with("forever", FOREVER)
                .with("chained", chains.join(changes))
                .fill()));
  }

  /**
   * The versions under the table's own names, with {@code __$life}, {@code __$since}, {@code
   * __$until} and {@code __$is_fleeting}.
   */
  String all() {
    return Template.of(
            """
            (select life as "__$life", {always} as "__$since", lives.lsn as "__$until", is_fleeting as "__$is_fleeting", {before}
             from {changes} join {lives} lives using (id) where had and id = life
             union all
             select life, lives.lsn, next_lsn, is_fleeting, {after}
             from {changes} join {lives} lives using (id) where has) {alias}
            """)
        .with("always", ALWAYS)
        .with("before", values(LiveColumn::before))
        .with("after", values(LiveColumn::after))
        .with("changes", changes.table())
        .with("lives", lives)
        .with("alias", changes.source.instance().alias())
        .fill();
  }

  /** The rows that the table has now, with the same columns of its own. */
  String present() {
    var source = changes.source;
    return "(select %s from %s) %s"
        .formatted(
            Sql.list(known(source), LiveColumn::quoted), source.from(), source.instance().alias());
  }

  /** Fails unless history has every value of the key, without which the child cannot be placed. */
  void requireKnown(ForeignKey.End end, CapturedTable child) {
    var known = known(changes.source).stream().map(LiveColumn::name).toList();
    for (var column : end.terms().columns()) {
      if (!known.contains(column)) {
        throw Sql.refusal(
            "cannot tell which rows of %s are children: history lacks values of column %s of %s"
                .formatted(child.name(), column, changes.source.name()),
            "To undo the rest, leave %s out.".formatted(child.name()),
            Remedy.IGNORE_TABLE);
      }
    }
  }

  private String values(Function<LiveColumn, String> value) {
    return Sql.list(
        known(changes.source), column -> value.apply(column) + " as " + column.quoted());
  }

  private static List<LiveColumn> known(LiveTable source) {
    return source.columns(column -> column.isReliable() && !column.isMissing());
  }
}
