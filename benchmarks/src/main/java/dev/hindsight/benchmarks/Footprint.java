package dev.hindsight.benchmarks;

import java.util.List;

/** Bytes of log that a server has written, and of disk that Hindsight's private tables take. */
record Footprint(double wal, double disk) {
  private static final String TABLES =
      """
      from pg_class
      where relkind = 'r' and relnamespace::regnamespace::text in ('cdc_history', 'cdc_internal')
      """;

  static Footprint of(Server server) {
    try (var session = server.connect(Server.SOURCE_DATABASE)) {
      return session.one(
          "select pg_current_wal_insert_lsn() - '0/0', sum(pg_total_relation_size(oid)) " + TABLES,
          row -> new Footprint(row.getDouble(1), row.getDouble(2)));
    }
  }

  /** Expires all history of {@code orders} long after it was written, and vacuums what is left. */
  static double walOfExpiring(Server server) {
    server.checkpoint();
    var before = of(server);
    try (var session = server.connect(Server.SOURCE_DATABASE)) {
      var mark = session.one("select sys.fn_cdc_get_max_lsn()", row -> row.getBytes(1));
      session.execute("call sys.sp_cdc_cleanup_change_table('public_orders', ?)", mark);
      List<String> tables = session.list("select oid::regclass " + TABLES, row -> row.getString(1));
      session.script("vacuum " + String.join(", ", tables));
      if (session.test("select exists (select from cdc.public_orders_ct)")) {
        throw new BenchmarkException("cleanup has left expired changes");
      }
    }
    return of(server).since(before).wal();
  }

  Footprint since(Footprint earlier) {
    return new Footprint(wal - earlier.wal, disk - earlier.disk);
  }
}
