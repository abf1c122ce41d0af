package dev.hindsight.undo;

import dev.hindsight.database.Session;
import java.util.List;

/** How many rows this transaction has written in each table, by the server's own count. */
final class Activity {
  private static final String NOW =
      """
      select oid, oid::regclass::text as name, pg_stat_get_xact_tuples_inserted(oid) as inserts,
             pg_stat_get_xact_tuples_updated(oid) as updates, pg_stat_get_xact_tuples_deleted(oid) as deletes
      from pg_class
      where relkind = 'r' and relpersistence <> 't' and oid >= 16384::oid and relnamespace <> 'cdc_internal'::regnamespace::oid
      """;

  private final Session session;
  private final String since;

  /** Starts counting. The server's numbers can still hold some of earlier transactions. */
  Activity(Scratch scratch) {
    session = scratch.session;
    since =
        """
        (select oid, name, now.inserts - coalesce(start.inserts, 0) as inserts, now.updates - coalesce(start.updates, 0) as updates,
                now.deletes - coalesce(start.deletes, 0) as deletes
         from (%s) now left join %s start using (oid, name)) activity
        """
            .formatted(
                NOW,
                scratch.create(
                    "select * from (%s) now where inserts + updates + deletes > 0".formatted(NOW)));
  }

  /**
   * Whether rows have been inserted into it and none updated, so that every new version is a new
   * row.
   */
  boolean hasOnlyGrown(Source source) {
    return session.test(
        "select sum(inserts) > 0 and sum(updates) = 0 from "
            + since
            + " where oid = any(cdc_internal.tree(?::oid))",
        source.oid());
  }

  /** The writes to tables other than these. */
  List<Outcome.Rewrite> outside(Sheets sheets) {
    return session.list(
        """
        select (pg_identify_object('pg_class'::regclass::oid, oid, 0)).identity, inserts + updates + deletes
        from %s
        where inserts + updates + deletes > 0
          and oid not in (select pg_catalog.unnest(cdc_internal.tree(root)) from pg_catalog.unnest(?::oid[]) root)
        order by 1
        """
            .formatted(since),
        row -> new Outcome.Rewrite(row.getString(1), null, row.getLong(2)),
        (Object) sheets.all().stream().map(sheet -> sheet.source.oid()).toArray(Long[]::new));
  }
}
