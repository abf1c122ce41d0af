package dev.hindsight.undo.plan;

import dev.hindsight.undo.schema.KeyExpression;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;

/**
 * Finds who made each row refer to the value that it still refers to.
 *
 * <p>Say two transactions each gave an order a line, and a third deleted the first line. Only the
 * second stands in the way of removing the order, which counting lines would not tell. So each row
 * is followed, also through changes of its identity that leave the reference alone.
 */
final class Referrals {
  private Referrals() {}

  /**
   * Returns a query for the {@code lsn} and the values.
   *
   * @param turns a query for the {@code lsn} and {@code seqval} of each change, with the values and
   *     the {@code identity} of a row that came to them, with a {@code weight} of 1, or left them
   */
  static String lasting(Workspace workspace, KeyExpression terms, String turns) {
    var arrivals =
        workspace.create(
            Template.of(
                    """
                    with stacked as (
                      select *, row_number() over (order by lsn, seqval, weight) as id,
                             sum(weight) over (partition by {values}, identity order by lsn, seqval) - greatest(weight, 0) as depth
                      from ({turns}) turns
                    ), stays as (
                      select *, lead(id) over stay is null as is_last, lag(id) over stay as earlier
                      from stacked
                      window stay as (partition by {values}, identity, depth order by id)
                    )
                    select *
                    from (
                      select id, lsn, {values}, weight, is_last, lag(earlier) over change as previous, lag(id) over change is null as is_new
                      from stays
                      window change as (partition by lsn, seqval, {values} order by id)
                    ) linked
                    where weight > 0
                    """)
                .with("values", terms.names())
                .with("turns", turns)
                .fill());
    workspace.session.script(
        "create index on %s (id); analyze %1$s (id, is_last, previous)".formatted(arrivals));
    return Template.of(
            """
            with recursive walk as (
              select * from {arrivals} where is_last
              union all
              select earlier.* from walk, lateral (select * from {arrivals} where id = walk.previous offset 0) earlier
              where walk.previous is not null
            )
            select distinct lsn, {values} from walk where is_new
            """)
        .with("arrivals", arrivals)
        .with("values", terms.names())
        .fill();
  }
}
