package dev.hindsight.undo.schema;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A column that a table has now. {@code cdc_internal.undo_columns} explains the components.
 *
 * @param bit its index in a mask, which also names its two columns in the temporary tables
 */
public record LiveColumn(
    String name,
    String quoted,
    int bit,
    String type,
    String bareType,
    String collation,
    boolean isPlain,
    List<String> versions,
    @Nullable Lsn knownAfter,
    boolean isBroken,
    int keyPlace,
    String equality,
    boolean isGenerated,
    boolean isAlwaysIdentity,
    boolean isRequired,
    boolean isReadable,
    boolean isIndexed,
    String defaultValue,
    boolean hasVolatileDefault,
    List<String> lockedSequences,
    @Nullable Fill fill,
    @Nullable SavedValues saved) {

  /** Quicker than the record's own, as in {@link LiveTable#hashCode}. */
  @Override
  public int hashCode() {
    return name.hashCode();
  }

  /** Tells apart the columns of one table. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof LiveColumn column && bit == column.bit && name.equals(column.name);
  }

  static LiveColumn read(ResultSet row, Mask mask) throws SQLException {
    var knownAfter = row.getBytes("known_after");
    return new LiveColumn(
        row.getString("name"),
        row.getString("quoted"),
        mask.width() - row.getInt("number"),
        row.getString("type"),
        row.getString("bare_type"),
        row.getString("collate_clause"),
        row.getBoolean("is_plain"),
        Sql.strings(row, "versions"),
        knownAfter == null ? null : Lsn.of(knownAfter),
        row.getBoolean("is_broken"),
        row.getInt("key_place"),
        row.getString("equals"),
        row.getBoolean("is_generated"),
        row.getBoolean("is_always_identity"),
        row.getBoolean("is_required"),
        row.getBoolean("is_readable"),
        row.getBoolean("is_indexed"),
        row.getString("default_value"),
        row.getBoolean("has_volatile_default"),
        Sql.strings(row, "locked_sequences"),
        Fill.read(row),
        null);
  }

  /** A dropped column, as it is once it has been added again and before it has a value. */
  public static LiveColumn dropped(Session session, LiveTable table, int ordinal, Lsn since) {
    return session
        .list(
            "select * from cdc_internal.dropped_undo_column(?, ?, ?)",
            row -> read(row, table.mask()),
            table.instance().id(),
            ordinal,
            since.bytes())
        .get(0);
  }

  public LiveColumn taking(SavedValues values) {
    return new LiveColumn(
        name,
        quoted,
        bit,
        type,
        bareType,
        collation,
        isPlain,
        versions,
        knownAfter,
        isBroken,
        keyPlace,
        equality,
        isGenerated,
        isAlwaysIdentity,
        isRequired,
        isReadable,
        isIndexed,
        defaultValue,
        hasVolatileDefault,
        lockedSequences,
        fill,
        values);
  }

  /** Whether a preview only pretends that the table has it. */
  public boolean isMissing() {
    return saved != null && saved.isMissing();
  }

  /** Whether it is to get the values that a DROP COLUMN took from rows which stayed. */
  public boolean regainsValues() {
    var predecessor = predecessor();
    return saved != null && (predecessor == null || predecessor.tableEnd() == null);
  }

  /** The dropped column whose history it takes for its own past, if any. */
  public SavedValues.@Nullable Predecessor predecessor() {
    return saved == null ? null : saved.predecessor();
  }

  public boolean isLogged() {
    return !versions.isEmpty();
  }

  /** Whether every image since the start of the selection holds the value that the row had. */
  public boolean isReliable() {
    return isLogged() && !isBroken;
  }

  /** Whether {@link #fromHistory} is always just what the change table has. */
  public boolean isAsStored() {
    return versions.size() == 1 && !isBroken && fill == null && saved == null;
  }

  /** Whether history may lack an old value that would have to be written. */
  public boolean isUncertain() {
    return !isGenerated && (!isLogged() || knownAfter != null || isBackfilled());
  }

  /** Its value before a change, and so the one to put back. */
  public String before() {
    return "b" + bit;
  }

  /** Its value after a change, and so the one to expect. */
  public String after() {
    return "a" + bit;
  }

  /** Its value in the table, which the statement calls {@code live}. */
  public String live() {
    return (isMissing() ? "null" : "live." + quoted) + "::" + bareType;
  }

  /**
   * Its value in a row of the change table, in its type in the source. From before it was added,
   * that is its fill. Null where unknown.
   */
  public String fromHistory(String row) {
    return saved == null ? ownValue(row) : saved.fromHistory(row, ownValue(row), type, collation);
  }

  private String ownValue(String row) {
    var value = (isLogged() ? row + "." + versions.get(0) : "null") + "::" + type;
    if (fill != null && fill.literal() != null) {
      return Template.of(
              "(case when {isEarlier} then {fill}::text::{type} else {value} end)::{type}{collation}")
          .with("isEarlier", fill.covers(row + ".\"__$start_lsn\"", row + ".\"__$seqval\""))
          .with("fill", fill.literal())
          .with("type", type)
          .with("value", value)
          .with("collation", collation)
          .fill();
    }
    return isBroken
        ? "(case when not %s then %s end)::%s%s"
            .formatted(isUnknownAt(row + ".\"__$start_lsn\""), value, type, collation)
        : value + collation;
  }

  /** The condition that an image with this LSN does not have its value. */
  public String isUnknownAt(String lsn) {
    if (!isLogged()) {
      return "true";
    }
    return knownAfter == null
        ? "false"
        : unlessSaved(lsn, "(%s <= %s)".formatted(lsn, knownAfter.literal()));
  }

  private String unlessSaved(String lsn, String isUnknown) {
    return saved == null ? isUnknown : saved.isUnknownAt(lsn, isUnknown);
  }

  /**
   * The condition that a loaded change does not have an old value to put back. It may have come
   * after the column was added in its own transaction.
   */
  public String lacksOldValue() {
    if (isBackfilled()) {
      return "(pg_catalog.num_nulls(%s) = 1)".formatted(before());
    }
    return fill == null ? isUnknownAt("lsn") : unlessSaved("lsn", fill.covers("lsn", "seqval"));
  }

  /** Whether it was added without a default, and takes no NULL by now. */
  public boolean isBackfilled() {
    return fill != null && fill.literal() == null && isRequired;
  }

  /** Exact for every type, with or without equality. Equal bytes spare the conversion to text. */
  public String same(String one, String other) {
    if (isPlain) {
      var cast = collation.isEmpty() ? "" : "::text";
      return Template.of("({one}{cast} is not distinct from {other}{cast})")
          .with("one", one)
          .with("cast", cast)
          .with("other", other)
          .fill();
    }
    if (bareType.equals("numeric")) {
      return "(%s is not distinct from %s and scale(%1$s) is not distinct from scale(%2$s))"
          .formatted(one, other);
    }
    return "(pg_catalog.record_image_eq(row(%s), row(%s)) or row(%1$s)::text = row(%2$s)::text)"
        .formatted(one, other);
  }

  /** The condition that its bit is set. */
  public String isIn(String mask) {
    return "get_bit(%s, %s) <> 0".formatted(mask, bit);
  }
}
