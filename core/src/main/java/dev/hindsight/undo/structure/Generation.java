package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.Place;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A dropped table whose rows were saved, and whose history a new table continues.
 *
 * @param id that of its definition
 * @param end the last change that it had
 * @param losses what else the statement dropped, in words
 */
record Generation(
    int instance,
    long id,
    String name,
    Lsn droppedAt,
    Place end,
    boolean isDropSelected,
    boolean hasEmptySuccessor,
    List<String> losses) {

  /** {@code cdc_internal.former_columns} explains the components. */
  record Column(
      int ordinal,
      String name,
      String quoted,
      String stored,
      String storedType,
      boolean isKey,
      boolean isLogged,
      boolean isWhole,
      boolean isGenerated,
      @Nullable String composite) {}

  /** Those that were dropped from the first selected transaction on, oldest first. */
  static List<Generation> since(Session session, Commits commits) {
    return session.listPlain(
        Template.of(
                """
                select instance_id, definition_id, name, dropped_lsn, dropped_place, {isDropSelected}, has_empty_successor, losses
                from cdc_internal.visible_generations
                where next_version is not null and dropped_lsn >= {first}
                order by definition_id
                """)
            .with("isDropSelected", commits.contains("dropped_lsn"))
            .with("first", commits.first().literal())
            .fill(),
        row ->
            new Generation(
                row.getInt(1),
                row.getLong(2),
                row.getString(3),
                Lsn.of(row.getBytes(4)),
                Place.of(row.getBytes(5)),
                row.getBoolean(6),
                row.getBoolean(7),
                Sql.strings(row, "losses")));
  }

  /**
   * The instances of which the selected transactions met only tables that they also created and
   * dropped. Such a scratch table did not exist before, and so is as it should be.
   */
  static List<Integer> scratchInstances(Session session, Commits commits) {
    return session.listPlain(
        Template.of(
                """
                select instance_id
                from (select *, coalesce(is_created and {isBirthSelected} and {isDropSelected}, false) as is_scratch
                      from cdc_internal.visible_generations
                      where instance_id in (select instance_id from cdc_internal.dropped_tables where {isDropSelected})) generations
                where cdc_internal.dropping_xid(instance_id) is not null
                group by instance_id
                having bool_or(is_scratch) and bool_and(is_scratch or not exists (
                  select from cdc_internal.commits
                  where start_lsn between coalesce(first_lsn, '') and coalesce(dropped_lsn, replaced_lsn, {last}) and {isSelected}))
                """)
            .with("isBirthSelected", commits.contains("first_lsn"))
            .with("isDropSelected", commits.contains("dropped_lsn"))
            .with("last", commits.last().literal())
            .with("isSelected", commits.contains("start_lsn"))
            .fill(),
        row -> row.getInt(1));
  }

  List<Column> columns(Session session, Lsn since) {
    return session.list(
        "select * from cdc_internal.former_columns(?, ?, ?)",
        row ->
            new Column(
                row.getInt("ordinal"),
                row.getString("name"),
                row.getString("quoted"),
                row.getString("stored"),
                row.getString("stored_type"),
                row.getBoolean("is_key"),
                row.getBoolean("is_logged"),
                row.getBoolean("is_whole"),
                row.getBoolean("is_generated"),
                row.getString("composite")),
        instance,
        id,
        since.bytes());
  }

  /** A query for people, of the rows that its last transaction removed. */
  String rowsQuery(Session session, CapturedTable table) {
    return Template.of(
            "select {columns} from {changes} where __$operation = 1 and __$start_lsn = {drop} and __$seqval <= {end};")
        .with(
            "columns",
            Sql.list(
                columns(session, droppedAt).stream().filter(Column::isLogged).toList(),
                column ->
                    column.stored().equals(column.quoted())
                        ? column.stored()
                        : column.stored() + " as " + column.quoted()))
        .with("changes", table.instance().changeTable())
        .with("drop", droppedAt.literal())
        .with("end", "decode('%s', 'hex')".formatted(end.hex().substring(end.hex().length() / 2)))
        .fill();
  }
}
