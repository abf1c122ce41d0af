package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A captured column.
 *
 * @param ordinal its place in the update mask, which it keeps through renames and changes of type
 * @param storedType its type in the change table
 * @param source its name in the table now, quoted for SQL
 * @param sourceCast gives a stored value the type and collation that it has in the table
 * @param isLoose whether the table takes different texts in it to be equal
 * @param equality the operator that tells whether two values of that type are equal
 * @param keyPlace its place in the key from 1, or 0
 * @param isKnown whether the table still has it and the log gives its values
 * @param versions its columns in the change table, one for each type, newest first; quoted
 * @param versionTypes the types of those columns, in the same order
 */
public record Column(
    String name,
    int ordinal,
    String storedType,
    String source,
    String sourceCast,
    boolean isLoose,
    String equality,
    int keyPlace,
    boolean isKnown,
    List<String> versions,
    List<String> versionTypes) {
  /** Fails if the session may not read the instance. */
  public static List<Column> of(Session session, Instance instance) {
    return session.list(
        "select *, pg_catalog.quote_ident(source_name) as source from cdc_internal.column_versions(?)",
        row ->
            new Column(
                row.getString("name"),
                row.getInt("ordinal"),
                row.getString("stored_type"),
                row.getString("source"),
                row.getString("source_cast"),
                row.getBoolean("is_loose"),
                row.getString("equality"),
                row.getInt("key_place"),
                row.getBoolean("is_known"),
                List.of((String[]) row.getArray("versions").getArray()),
                List.of((String[]) row.getArray("version_types").getArray())),
        instance.id());
  }

  public static List<Column> keyOf(List<Column> columns) {
    return columns.stream()
        .filter(column -> column.keyPlace() > 0)
        .sorted(Comparator.comparingInt(Column::keyPlace))
        .toList();
  }

  /** The ordinals of the key that the table had at a commit, in the key's order. */
  public static List<Integer> keyAt(Session session, Instance instance, Lsn commit) {
    return session.list(
        "select pg_catalog.unnest(cdc_internal.key_at(?, ?))",
        row -> row.getInt(1),
        instance.id(),
        commit.bytes());
  }

  /**
   * Those of the columns of which a commit's changes have values. The table had not got the others
   * then, or the log does not give them.
   */
  public static List<Column> presentAt(
      Session session, Instance instance, List<Column> columns, Lsn commit) {
    var ordinals =
        session.list(
            """
            select ordinal
            from cdc_internal.visible_instances, pg_catalog.unnest(fields) field
            where instance_id = ? and (not field.is_generated or cdc_internal.logs_generated_columns())
              and ordinal in (select had.ordinal from (values (?::bytea), (?::bytea)) sides(lsn), cdc_internal.columns_at(instance_id, lsn) had)
            """,
            row -> row.getInt(1),
            instance.id(),
            commit.previous().bytes(),
            commit.bytes());
    return columns.stream().filter(column -> ordinals.contains(column.ordinal())).toList();
  }

  /** A column's name for people. One that was dropped has given up its own if that was taken. */
  public static String title(String name) {
    return name.replaceFirst("(?s)^__\\$old\\d+_(.*)", "$1 (dropped)");
  }

  /** The condition that a change has a value which the column's newest type cannot hold. */
  public String isInexact() {
    return versions.size() == 1
        ? "false"
        : "%s is null and pg_catalog.num_nonnulls(%s) > 0"
            .formatted(stored(), String.join(", ", versions));
  }

  /** Whether its values are points in time, whose text depends on a time zone. */
  public boolean holdsInstants() {
    return storedType.matches("timestamp(\\(\\d\\))? with time zone");
  }

  Column outsideKey() {
    return new Column(
        name,
        ordinal,
        storedType,
        source,
        sourceCast,
        isLoose,
        equality,
        0,
        isKnown,
        versions,
        versionTypes);
  }

  /** The condition that its stored value equals the literal, as the table would judge it. */
  String equalTo(String literal) {
    return String.join(" ", comparable(), equality, literal);
  }

  /** Its stored value, equal to whatever the table would take to be equal. */
  String comparable() {
    return stored() + (isLoose ? sourceCast : "");
  }

  /** An expression for its value as text, whichever type it had, in a row of the change table. */
  String text(String row) {
    return versions.stream()
        .map(version -> "%s.%s::text collate \"C\"".formatted(row, version))
        .collect(Collectors.joining(", ", "coalesce(", ")"));
  }

  /** Its column in the change table, quoted. */
  public String stored() {
    return versions.get(0);
  }
}
