package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Writes the queries for the versions of rows that a search wants, in history and in the table. */
abstract class Versions {
  /**
   * One column in one of its types.
   *
   * @param stored its name in the change table, quoted
   * @param source its name in the table, quoted, or null if that no longer has it
   */
  record Field(int id, int ordinal, String stored, String storedType, @Nullable String source) {}

  final List<Column> columns;
  final List<Field> fields;

  Versions(Session session, Instance instance) {
    columns = Column.of(session, instance);
    fields =
        session.list(
            """
            select id, ordinal, pg_catalog.quote_ident(field.name), stored_type,
                   case when attnum is not null and source is not null then pg_catalog.quote_ident(field.source_name) end
            from cdc_internal.visible_instances, pg_catalog.unnest(fields) field
            where instance_id = ?
            order by id
            """,
            row ->
                new Field(
                    row.getInt(1),
                    row.getInt(2),
                    row.getString(3),
                    row.getString(4),
                    row.getString(5)),
            instance.id());
  }

  /**
   * A query for the {@code place} of each that history has, with an expression as its {@code key}.
   */
  abstract String inHistory(String key);

  /**
   * A query for those that the table has, if it still exists. Its one column, {@code "__$wanted"},
   * is an expression over the table's columns.
   */
  abstract Optional<String> inTable(String wanted);

  /** Whether some version cannot be judged, as history has lost a value that it would take. */
  abstract boolean areIncomplete();

  final boolean hasTable() {
    return fields.stream().anyMatch(field -> field.source() != null);
  }
}
