package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;

/** A statement that spoils the rows in {@code saved}, and the one that mends them from there. */
enum Mistake {
  UPDATE(
      "update %s set amount = 0, status = 'void' where %s",
      "update %s o set amount = saved.amount, status = saved.status from saved where saved.id = o.id"),
  DELETE("delete from %s where %s", "insert into %s select * from saved"),
  INSERT(
      "insert into %s select * from made_orders(?, ?)",
      "delete from %s o using saved where saved.id = o.id");

  private final String spoil;
  private final String mend;

  Mistake(String spoil, String mend) {
    this.spoil = spoil;
    this.mend = mend;
  }

  /** Commits it, and returns the transaction's id. */
  long make(Session session, SourceTable source, String table, long firstRow, long lastRow) {
    return session.inTransaction(
        () -> {
          session.execute(spoil.formatted(table, source.rowsBetween()), firstRow, lastRow);
          return session.number("select pg_current_xact_id()::text::bigint");
        });
  }

  String mend(String table) {
    return mend.formatted(table);
  }
}
