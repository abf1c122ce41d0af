package dev.hindsight.undo;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an undo does. The counts are whole, and the lists of rows and transactions are the first
 * few.
 *
 * @param hash names this plan and no other
 * @param command the arguments that ask for it again, with each moment as an LSN
 * @param overreach what a cascade writes beyond the filter and the named tables; show it first
 * @param structure what it creates or drops, beside writing rows
 * @param isBlocked whether conflicts or missing rights keep it from being applied
 * @param conflictCount how many rows block it, or else are skipped or overwritten
 * @param advice the ways past the conflicts, if they block it
 * @param derivedColumns those that conflict and look like stamps or totals
 * @param triggers those that the writes will fire
 * @param ddl the migrations since, which stay
 * @param missingGrants the statements that would give the role the rights to apply it
 * @param warnings what it cannot put back, and options that had no effect
 */
public record Plan(
    String hash,
    String command,
    List<Overreach> overreach,
    long transactionCount,
    List<Transaction> transactions,
    List<Step> structure,
    List<Table> tables,
    boolean isBlocked,
    long conflictCount,
    List<Conflict> conflicts,
    List<WayPast> advice,
    List<String> derivedColumns,
    List<String> triggers,
    List<String> ddl,
    List<String> missingGrants,
    List<String> warnings) {

  /**
   * The rows of one table that are written only because a cascade undoes transactions whole.
   *
   * @param rows the first few
   */
  public record Overreach(
      String table, long inserts, long updates, long deletes, List<String> rows) {
    public long rowCount() {
      return inserts + updates + deletes;
    }
  }

  /** A committed transaction, in words, and whether it is an undo or a rewind. */
  public record Transaction(
      String lsn, String committed, long xid, String who, String what, boolean isUndo) {}

  /**
   * Something that the undo brings back or drops again.
   *
   * @param action {@code create} or {@code drop}
   * @param object its kind and name, such as {@code table public.orders}
   * @param parts what comes with it, such as {@code 2 indexes}
   */
  public record Step(String action, String object, List<String> parts) {}

  /**
   * The rows that the undo writes in one table.
   *
   * @param entered how many of the picked rows came to meet the condition through an update
   * @param left how many ceased to
   * @param crossed the first few of both
   * @param unmatched how many changes an undo by a condition on rows alone takes back although the
   *     row met it neither before nor after them; a {@link ChangeFilter} can leave those
   */
  public record Table(
      String name,
      long inserts,
      long updates,
      long deletes,
      List<Row> samples,
      long entered,
      long left,
      List<String> crossed,
      long unmatched) {}

  /** A row that the undo inserts, updates or deletes. */
  public record Row(String row, String action, List<Cell> cells) {}

  /** One value that the undo writes or removes, as text and cut short. */
  public record Cell(String column, @Nullable String now, @Nullable String restored) {}

  /** A row that cannot simply be put back, and the transactions that made it so, if known. */
  public record Conflict(String table, String row, String reason, List<Transaction> causes) {}

  Plan advising(List<WayPast> other) {
    return new Plan(
        hash,
        command,
        overreach,
        transactionCount,
        transactions,
        structure,
        tables,
        isBlocked,
        conflictCount,
        conflicts,
        other,
        derivedColumns,
        triggers,
        ddl,
        missingGrants,
        warnings);
  }

  /** Whether earlier undos caused the conflicts, so that this may have been undone already. */
  public boolean conflictsWithUndos() {
    return !conflicts.isEmpty()
        && conflicts.stream()
            .allMatch(each -> !each.causes().isEmpty() && each.causes().get(0).isUndo());
  }

  /** The failure that applying it meets while there are {@link #missingGrants}. */
  public HindsightException lackOfRights() {
    return new HindsightException(
        SqlState.INSUFFICIENT_PRIVILEGE,
        "permission denied: your role needs more rights to apply this",
        "Nothing was changed. Have the owner run: " + String.join(" ", missingGrants));
  }

  /** Whether there is nothing to do, to rows or to structure. */
  public boolean isEmpty() {
    return rowCount() == 0 && structure.isEmpty();
  }

  /** How many of its rows are {@link #overreach}. */
  public long overreachCount() {
    return overreach.stream().mapToLong(Overreach::rowCount).sum();
  }

  public long rowCount() {
    return tables.stream().mapToLong(each -> each.inserts + each.updates + each.deletes).sum();
  }
}
