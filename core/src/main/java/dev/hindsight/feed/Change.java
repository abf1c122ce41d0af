package dev.hindsight.feed;

import static java.util.Objects.requireNonNull;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Session;
import dev.hindsight.history.Changes;
import dev.hindsight.history.Column;
import dev.hindsight.history.Window;
import java.math.BigInteger;
import java.sql.ResultSet;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A change row. Its values are the row's before a delete, and otherwise as the operation says. */
public final class Change extends Row {
  /** What happened to the row. */
  public enum Operation {
    DELETE,
    INSERT,
    /** The first half of an update. Net changes leave it out. */
    BEFORE_UPDATE,
    UPDATE,
    /**
     * Only the key is given: erase all that is known of it. An insert follows if the row exists.
     */
    FORGET
  }

  private final List<Column> columns;

  private Change(
      ResultSet values, Map<String, Integer> places, Amounts amounts, List<Column> columns) {
    super(values, places, amounts);
    this.columns = columns;
  }

  /** Streams a window's changes in commit order, and returns how many there were. */
  public static long each(
      Session session, Instance instance, Window window, boolean isNet, Consumer<Change> reader) {
    return session.inTransaction(
        () -> {
          session.script(OutputSettings.EXACT.forTransaction());
          var changes = Changes.locked(session, instance, isNet, null);
          var columns = Column.of(session, instance);
          var query =
              "select *, cdc.is_forgotten(\"__$update_mask\") as \"__$is_forgotten\" from (%s) changes"
                  .formatted(changes.exact(window));
          return each(
              session,
              query,
              (values, places, amounts) -> new Change(values, places, amounts, columns),
              reader);
        });
  }

  public Operation operation() {
    return switch (requireNonNull(getInt("__$operation"))) {
      case 1 ->
          Boolean.TRUE.equals(getBoolean("__$is_forgotten")) ? Operation.FORGET : Operation.DELETE;
      case 2 -> Operation.INSERT;
      case 3 -> Operation.BEFORE_UPDATE;
      default -> Operation.UPDATE;
    };
  }

  /** Its commit, which all changes of a transaction share. */
  public Lsn lsn() {
    return Lsn.of(requireNonNull(getBytes("__$start_lsn")));
  }

  public Instant commitTime() {
    return requireNonNull(getInstant("__$commit_time"));
  }

  /** Whether it gave the column another value. An insert or a delete changes all. */
  public boolean hasChanged(String column) {
    var name = resolve(column);
    var mask = getBytes("__$update_mask");
    if (mask == null) {
      return true;
    }
    var bits = new BigInteger(1, mask);
    return columns.stream()
        .anyMatch(each -> each.name().equals(name) && bits.testBit(each.ordinal() - 1));
  }
}
