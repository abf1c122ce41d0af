package dev.hindsight.benchmarks;

import dev.hindsight.capture.CaptureJob;
import dev.hindsight.catalog.Instance;
import dev.hindsight.history.AsOf;
import dev.hindsight.history.Log;
import dev.hindsight.history.Moment;
import dev.hindsight.history.RowHistory;
import java.util.List;
import java.util.Map;

/** What log, history and as-of do on one history, and the writes that say who made them. */
record Finding(History history, Instance instance) {
  private static final int WRITES = 2_000;

  Finding(History history) {
    this(history, Instance.all(history.session()).get(0));
  }

  void newestTransactions() {
    read(new Log(List.of(instance), null, null, null, null, 50).readable(history.session()), 20);
  }

  void oneRow() {
    read(new RowHistory(history.session(), instance).query(Map.of("id", "77")), 5);
  }

  void cleanUp() {
    history.session().execute("call sys.sp_MScdc_cleanup_job()");
  }

  /** A hundred rows as they were 1,000 changes ago, with no job running. */
  void hundredRowsAsOf() {
    var lsn =
        history
            .session()
            .text(
                "select start_lsn::text from cdc.transactions order by start_lsn desc offset 10 limit 1")
            .orElseThrow();
    try (var job = new CaptureJob(history.database())) {
      new AsOf(history.session(), history.database(), instance, job::catchUp, "id <= 100")
          .read(Moment.Commit.parse(lsn).orElseThrow(), query -> read(query, 100));
    }
  }

  private void read(String query, int fewestRows) {
    int found = history.session().listPlain(query, row -> true).size();
    if (found < fewestRows) {
      throw new BenchmarkException("expected %s rows and got %s".formatted(fewestRows, found));
    }
  }

  /** Microseconds for a transaction that updates one row, on the server and without a flush. */
  double microsToWrite(boolean claims, boolean recordsUsers) {
    history.session().execute("call cdc.record_users('public', 'events', ?)", recordsUsers);
    long start = System.nanoTime();
    history.session().execute("call touch_events(?, ?)", WRITES, claims);
    return (System.nanoTime() - start) / 1e3 / WRITES;
  }
}
