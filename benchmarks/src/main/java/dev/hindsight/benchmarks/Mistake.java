package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;

/** A statement that spoils the rows in {@code saved}, and the one that mends them from there. */
enum Mistake {
  UPDATE(
      "update %s set amount = 0, status = 'void' where id between %s and %s",
      "update %s o set amount = saved.amount, status = saved.status from saved where saved.id = o.id"),
  DELETE("delete from %s where id between %s and %s", "insert into %s select * from saved"),
  INSERT(
      "insert into %s select * from made_orders(%s, %s)",
      "delete from %s o using saved where saved.id = o.id");

  private final String spoil;
  private final String mend;

  Mistake(String spoil, String mend) {
    this.spoil = spoil;
    this.mend = mend;
  }

  /** Commits it, and returns the transaction's id. */
  long make(Session session, String table, long firstId, long lastId) {
    return session.inTransaction(
        () -> {
          session.script(spoil.formatted(table, firstId, lastId));
          return session.number("select pg_current_xact_id()::text::bigint");
        });
  }

  String mend(String table) {
    return mend.formatted(table);
  }
}
