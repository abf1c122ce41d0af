package dev.hindsight.undo.select;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.schema.LiveTable;
import java.util.List;
import java.util.Optional;

/** Reads the journal: the earlier undos of a table, and which transactions each took back. */
public final class Journal {
  /** An undo of one table. Its conditions need its {@code query} as a CTE named {@code entry}. */
  public record Entry(Lsn lsn, String query) {
    /** The condition that it took back the transaction {@code lsn}, or part of it. */
    public String tookBack() {
      return """
          (lsn < %s and (lsn between (select undone_from from entry) and (select undone_to from entry)
                         or lsn in (select pg_catalog.unnest(undone) from entry)))
          """
          .formatted(lsn.literal());
    }
  }

  private Journal() {}

  /** A query for the table's entries. */
  static String of(LiveTable source) {
    return "select * from cdc_internal.reversals where instance_id = " + source.instance().id();
  }

  /** The entries that made any of those changes, oldest first. */
  public static List<Entry> entries(LoadedChanges changes, String rows) {
    var all = of(changes.source);
    return changes.workspace.session.listPlain(
        "select start_lsn from (%s) entries where start_lsn in (select lsn from %s where %s) order by 1"
            .formatted(all, changes.table(), rows),
        row -> {
          var lsn = Lsn.of(row.getBytes(1));
          return new Entry(lsn, all + " and start_lsn = " + lsn.literal());
        });
  }

  /** The ordinals of the table's stamps, as the last entry that met any found them. */
  public static List<Integer> lastStamps(Session session, LiveTable source) {
    return session.listPlain(
        "select pg_catalog.jsonb_array_elements_text(stamps)::integer from (%s and stamps <> '[]' order by start_lsn desc limit 1) entry"
            .formatted(of(source)),
        row -> row.getInt(1));
  }

  /** The oldest transaction before this one that an undo of the table has taken back since. */
  static Optional<Lsn> oldestTakenBack(Session session, LiveTable source, Lsn since) {
    return session
        .listPlain(
            "select lsn from (%s) entries, pg_catalog.unnest(undone || undone_from) lsn where start_lsn >= %s and lsn < %2$s order by 1 limit 1"
                .formatted(of(source), since.literal()),
            row -> Lsn.of(row.getBytes(1)))
        .stream()
        .findFirst();
  }

  /** The condition that a transaction is an entry for the table, or was taken back by one. */
  public static String concerns(LiveTable source, String lsn) {
    return """
        %s in (
          with entry as materialized (%s)
          select pg_catalog.unnest(undone || start_lsn) from entry
          union all
          select commits.start_lsn from entry join cdc_internal.commits on commits.start_lsn between undone_from and undone_to)
        """
        .formatted(lsn, of(source));
  }
}
