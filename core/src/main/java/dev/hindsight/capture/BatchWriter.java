package dev.hindsight.capture;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;

/**
 * Sends a batch's contents, within a transaction that the caller holds.
 *
 * @param postponed as they stood before the batch
 * @param isStaged whether all rows take the slow way, on which what is refused becomes a break
 */
record BatchWriter(
    Session session,
    Batch batch,
    Postponements postponed,
    OpenSegments segments,
    boolean isStaged) {
  /** New columns come before the rows that fill them, and times before the entries they date. */
  void write() {
    for (var dated : batch.adoptions) {
      var adoption = dated.event();
      forInstance(
          adoption.route(),
          () ->
              session.execute(
                  "select cdc_internal.adopt_shape(?, ?, ?, ?)",
                  adoption.route().instance,
                  adoption.version(),
                  dated.lsn().bytes(),
                  adoption.seqval()));
    }
    for (var dated : batch.breaks) {
      session.execute(
          "select cdc_internal.record_break(?, ?, ?, ?)",
          dated.event().instance(),
          dated.lsn().bytes(),
          dated.event().kind(),
          dated.event().reason());
    }
    batch.losses.forEach(
        dated -> lose(dated.event().instance(), dated.lsn(), dated.event().sqlState()));
    var unbuilt = (batch.adoptions.isEmpty() ? postponed : Postponements.read(session)).unbuilt();
    for (var rows : batch.rows()) {
      boolean takesSlowWay = isStaged || unbuilt.contains(rows.route.instance);
      forInstance(rows.route, takesSlowWay ? () -> stage(rows) : () -> copyChanges(rows));
    }
    storeSavedRows();
    for (var dated : batch.adoptions) {
      if (!dated.event().followsRows()) {
        session.execute(
            "select cdc_internal.drop_needless_breaks(?, ?, ?)",
            dated.event().route().instance,
            dated.event().version(),
            dated.lsn().bytes());
      }
    }
    if (batch.tally.hasCommits()) {
      copy(CopyFormat.BINARY, "cdc_internal.transactions", batch.transactions);
    }
    for (var dated : batch.entries) {
      session.execute(
          "select cdc_internal.date_%s(?, ?)".formatted(dated.event().kind()),
          dated.event().id(),
          dated.lsn().bytes());
    }
  }

  private void storeSavedRows() {
    for (var dated : batch.savedRows) {
      var saved = dated.event();
      forInstance(
          saved.route(),
          () ->
              session.execute(
                  "select cdc_internal.store_saved(?, ?, ?, ?, ?)",
                  saved.save(),
                  saved.route().instance,
                  dated.lsn().bytes(),
                  saved.seqval(),
                  isStaged));
    }
    if (!batch.saves.isEmpty()) {
      session.execute(
          "select cdc_internal.close_saves(?::bigint[])",
          batch.saves.stream().mapToLong(dated -> dated.event().save()).toArray());
    }
  }

  private void copyChanges(Batch.Rows rows) {
    var table = segments.of(rows.route.instance);
    copy(batch.format, table + " " + rows.route.columnList(), rows.buffer);
  }

  private void stage(Batch.Rows rows) {
    if (batch.format == CopyFormat.BINARY) {
      throw new NeedsText();
    }
    int instance = rows.route.instance;
    session.execute("select cdc_internal.open_staging(?)", instance);
    session.script("savepoint staging");
    try {
      session.driver(
          connection ->
              batch.format.copy(
                  connection,
                  StagedRows.TARGET,
                  rows.buffer,
                  batch.tally.lastLsn(),
                  sink -> new StagedRows(rows.route, sink)));
    } catch (HindsightException e) {
      if (!Refusals.include(e)) {
        throw e;
      }
      // A row is not even valid as text, or too long for COPY, which does not say which row.
      session.script("rollback to savepoint staging");
      batch.commits.stream()
          .filter(commit -> commit.changes(instance))
          .forEach(commit -> lose(instance, commit.lsn(), e.sqlState()));
    }
    session.script("release savepoint staging");
    session.execute("select cdc_internal.store_staged(?)", instance);
  }

  private void lose(int instance, Lsn lsn, String sqlState) {
    session.execute(
        "select cdc_internal.record_lost_change(?, ?, ?)", instance, lsn.bytes(), sqlState);
  }

  private void copy(CopyFormat format, String target, CopyBuffer rows) {
    session.driver(connection -> format.copy(connection, target, rows, batch.tally.lastLsn()));
  }

  private static void forInstance(Route route, Runnable work) {
    try {
      work.run();
    } catch (HindsightException e) {
      if (Retries.isTransient(e)) {
        throw e;
      }
      throw new HindsightException(
          e.sqlState(),
          "cannot store changes in %s: %s".formatted(route.name, e.problem()),
          "Nothing was skipped, and the slot keeps WAL meanwhile. Remove the cause, or disable that"
              + " instance so that the others go on.",
          e);
    }
  }
}
