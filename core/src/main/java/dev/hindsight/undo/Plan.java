package dev.hindsight.undo;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an undo does. The counts are whole, and the lists of rows and transactions are the first
 * few.
 *
 * @param hash names this plan and no other
 * @param command the arguments that ask for it again, with each moment as an LSN
 * @param isBlocked whether conflicts keep it from being applied
 * @param conflictCount how many rows block it, or else are skipped or overwritten
 * @param derivedColumns if only these conflict, and triggers seem to maintain them
 * @param triggers those that the writes will fire
 * @param ddl the migrations since, which stay
 * @param warnings what it cannot put back, and options that had no effect
 */
public record Plan(
    String hash,
    String command,
    long transactionCount,
    List<Transaction> transactions,
    List<Table> tables,
    boolean isBlocked,
    long conflictCount,
    List<Conflict> conflicts,
    List<String> derivedColumns,
    List<String> triggers,
    List<String> ddl,
    List<String> warnings) {

  /** A committed transaction, in words. */
  public record Transaction(String lsn, String committed, long xid, String who, String what) {}

  /**
   * The rows that the undo writes in one table.
   *
   * @param entered how many of the picked rows came to meet the condition through an update
   * @param left how many ceased to
   * @param crossed the first few of both
   */
  public record Table(
      String name,
      long inserts,
      long updates,
      long deletes,
      List<Row> samples,
      long entered,
      long left,
      List<String> crossed) {}

  /** A row that the undo inserts, updates or deletes. */
  public record Row(String row, String action, List<Cell> cells) {}

  /** One value that the undo writes or removes, as text and cut short. */
  public record Cell(String column, @Nullable String now, @Nullable String restored) {}

  /** A row that cannot simply be put back, and the transactions that made it so, if known. */
  public record Conflict(String table, String row, String reason, List<Transaction> causes) {}

  /** Whether earlier undos caused the conflicts, so that this may have been undone already. */
  public boolean conflictsWithUndos() {
    return conflicts.stream()
        .allMatch(
            each ->
                !each.causes().isEmpty()
                    && each.causes().get(0).what().matches("(?s)(undo|rewind) #.*"));
  }

  public long rowCount() {
    return tables.stream().mapToLong(each -> each.inserts + each.updates + each.deletes).sum();
  }
}
