package dev.hindsight.undo.select;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.schema.ForeignKey;
import java.util.List;

/**
 * A table of whose rows the session has no history. A role is not told of instances that it may not
 * read, but anyone can see which tables are published.
 *
 * @param isCaptured whether there is history, which the role may not read
 */
public record Unrecorded(String name, boolean isCaptured) {
  /** Those at one end of a foreign key: the table itself, or else some of its partitions. */
  public static List<Unrecorded> at(Session session, ForeignKey.End end) {
    return find(session, "array[?::oid]", end.oid());
  }

  static List<Unrecorded> in(Session session, String schema) {
    return find(
        session,
        """
        array(select pg_class.oid from pg_catalog.pg_class join pg_catalog.pg_namespace on pg_namespace.oid = relnamespace
              where nspname::text = ? and relkind in ('r', 'p') and not relispartition)
        """,
        schema);
  }

  private static List<Unrecorded> find(Session session, String tables, Object argument) {
    return session.list(
        """
        with readable as materialized (
          select source::oid from cdc_internal.visible_instances where cdc_internal.is_reader(instance_id)
        ), leaves as materialized (
          select root, leaf::oid, exists (select from readable where source = any(lineage)) as is_readable,
                 exists (select from pg_catalog.pg_publication_rel join pg_catalog.pg_publication on pg_publication.oid = prpubid
                         where prrelid = any(lineage) and cdc_internal.is_own_publication(pubname)) as is_captured
          from pg_catalog.unnest(%s) root, pg_catalog.unnest(cdc_internal.leaves_of(root)) leaf, cdc_internal.lineage(leaf) lineage
        )
        select (pg_catalog.pg_identify_object('pg_catalog.pg_class'::regclass, case when is_partial then leaf else root end, 0)).identity,
               bool_or(is_captured)
        from (select *, bool_or(is_readable) over (partition by root) as is_partial from leaves) leaves
        where not is_readable
        group by 1
        order by 1
        """
            .formatted(tables),
        row -> new Unrecorded(row.getString(1), row.getBoolean(2)),
        argument);
  }

  /** The failure of an undo that would need its history. The relation says why it would. */
  HindsightException refusal(String relation) {
    return new HindsightException(
        SqlState.INSUFFICIENT_PRIVILEGE,
        "your role may not read the history of %s, which %s".formatted(name, relation),
        "Use a role that may, or leave the table out.",
        Remedy.IGNORE_TABLE);
  }
}
