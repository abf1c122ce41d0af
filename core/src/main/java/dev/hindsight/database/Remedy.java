package dev.hindsight.database;

import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A step that would mend a failure, and that each interface takes in its own way. Resuming capture
 * is a command in a terminal; leaving a table out of an undo is an option there, a box in the
 * console and a method in Java.
 *
 * <p>A hint that has a remedy ends with that step, in words that suit every reader: "Select only
 * later changes, or leave the table out." A {@link Wording} then completes the sentence.
 */
public enum Remedy {
  /** Install Hindsight where it is missing, unless the wrong database was chosen. */
  SET_UP,
  /** Install Hindsight, or install it again to update or mend it. */
  INSTALL,
  /** Remove Hindsight and all history. */
  UNINSTALL,
  /** Start capturing a table. */
  ENABLE_TABLE,
  /** Choose the unique index that is a table's key. */
  CHOOSE_KEY,
  /** Start a process that runs the capture and cleanup jobs. */
  RUN_JOBS,
  /** Give the jobs the server's own address, in place of a pool or a pooler. */
  CONNECT_DIRECTLY,
  /** Accept a gap in history, and capture again. */
  RESUME,
  /** Discard the changes that are not yet captured, and go on after that gap. */
  SKIP_AHEAD,
  /** Look at the captured tables, their consumers and what capture waits for. */
  SEE_STATUS,
  /** Have the installation checked. */
  SEE_CHECKUP,
  /** List the transactions, to find an id or an LSN. */
  LIST_TRANSACTIONS,
  /** Read a table's changes one by one, which also works across a break. */
  READ_CHANGES,
  /** Read a table as it was. */
  READ_AS_OF,
  /** Leave a table out of an undo. */
  IGNORE_TABLE,
  /** Choose the rows of an undo by a condition. */
  FILTER_ROWS,
  /** Have an undo take along the rows that refer to the picked ones. */
  TAKE_CHILDREN,
  /** Mend the condition that chooses the rows of an undo. */
  CORRECT_FILTER,
  /** Mend the condition that chooses the changes of an undo. */
  CORRECT_CHANGE_FILTER,
  /** Say what an undo should write where history lacks an old value. */
  SUPPLY_VALUE,
  /** Mend a value that was supplied to an undo. */
  CORRECT_VALUE,
  /** Have a sync load its tables anew, whatever their positions. */
  RELOAD_TARGET,
  /** Have a sync or an export write arrays and JSON as text. */
  KEEP_AS_TEXT,
  /** Give a sync or an export another size of DECIMAL for plain numerics. */
  CHOOSE_DECIMAL,
  /** Give a sync another schema for its tables in the target. */
  CHOOSE_TARGET_SCHEMA;

  /**
   * Its name in SQL, such as {@code remedy:resume}. An error or a warning carries that in the field
   * for a constraint's name.
   */
  public String code() {
    return "remedy:" + name().toLowerCase(Locale.ROOT);
  }

  /** Null for a real constraint's name, and for a remedy that only a later release knows. */
  static @Nullable Remedy ofCode(@Nullable String code) {
    return Stream.of(values()).filter(each -> each.code().equals(code)).findAny().orElse(null);
  }
}
