package dev.hindsight.undo;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.util.List;

/**
 * The plan's rows that cannot simply be put back. Its table has a row for each {@code id} and
 * cause, which is the {@code lsn} of a transaction or null. {@code is_firm} is false where
 * overwriting would do.
 */
final class Conflicts {
  final Scratch.Table table;
  private final Session session;
  private boolean isEmpty = true;
  private boolean hasFirm;

  Conflicts(Scratch scratch) {
    session = scratch.session;
    table =
        scratch.create(
            "select 0::bigint as id, '' as label, '' as reason, ''::bytea as lsn, true as is_firm where false");
  }

  /** Takes a query for ids, labels, reasons and causes, and says whether it had any. */
  boolean add(String query, boolean isFirm) {
    boolean found =
        session.update(
                "insert into %s select %s, label, reason, lsn, %s from (%s) found(id, label, reason, lsn)"
                    .formatted(table, Split.wholeId("id"), isFirm, query))
            > 0;
    if (found) {
      session.script("analyze " + table);
    }
    isEmpty &= !found;
    hasFirm |= found && isFirm;
    return found;
  }

  boolean isEmpty() {
    return isEmpty;
  }

  boolean hasFirm() {
    return hasFirm;
  }

  /** The condition that a sheet's row is among them. */
  String includes() {
    return "%s in (select id from %s)".formatted(Split.wholeId("id"), table);
  }

  boolean blocks(OnConflict mode) {
    return mode == OnConflict.OVERWRITE ? hasFirm : mode != OnConflict.SKIP && !isEmpty;
  }

  List<Lsn> causes() {
    return session.listPlain(
        "select distinct lsn from %s where lsn is not null".formatted(table),
        row -> Lsn.of(row.getBytes(1)));
  }
}
