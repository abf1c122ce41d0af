package dev.hindsight.undo.schema;

import dev.hindsight.database.Session;
import dev.hindsight.undo.workspace.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;

/** A foreign key. {@code cdc_internal.undo_references} explains the components. */
public record ForeignKey(
    String name, Rule onDelete, Rule onUpdate, boolean cascadesSafely, End child, End parent) {

  /** What happens to children when their parent's value goes away. */
  public enum Rule {
    NO_ACTION,
    RESTRICT,
    CASCADE,
    SET;

    static Rule of(String code) {
      return switch (code) {
        case "a" -> NO_ACTION;
        case "r" -> RESTRICT;
        case "c" -> CASCADE;
        default -> SET;
      };
    }

    public boolean writes() {
      return this == CASCADE || this == SET;
    }
  }

  /** The child or the parent. */
  public record End(
      String table, String from, List<Long> family, boolean isVisible, KeyExpression terms) {
    static End read(ResultSet row) throws SQLException {
      var table = row.getString("table_name");
      return new End(
          table,
          row.getBoolean("is_partitioned") ? table : "only " + table,
          Sql.numbers(row, "family"),
          row.getBoolean("is_visible"),
          KeyExpression.read(row));
    }

    public long oid() {
      return family.get(0);
    }

    /** Whether some of the table's rows are at this end. */
    public boolean includes(LiveTable source) {
      return family.contains(source.oid());
    }

    /** The values in the table now. */
    public String live() {
      return terms.query("", from);
    }
  }

  /** Those from and to the table. */
  public static List<ForeignKey> of(Session session, long table) {
    return read(session, "cdc_internal.undo_references(?::oid)", table);
  }

  /** Takes the call of a function with the same result as that one, and its argument. */
  public static List<ForeignKey> read(Session session, String call, Object argument) {
    return session.list(
        "select * from " + call,
        row -> {
          var child = End.read(row);
          row.next();
          return new ForeignKey(
              row.getString("name"),
              Rule.of(row.getString("on_delete")),
              Rule.of(row.getString("on_update")),
              row.getBoolean("cascades_safely"),
              child,
              End.read(row));
        },
        argument);
  }

  /** Whether children just follow their parent to its new value. */
  public boolean carries() {
    return onUpdate == Rule.CASCADE && cascadesSafely;
  }

  /** Whether children are safe if another parent has the value by the end of the statement. */
  public boolean allowsHandOver() {
    return onDelete == Rule.NO_ACTION && onUpdate == Rule.NO_ACTION;
  }
}
