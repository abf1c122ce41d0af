package dev.hindsight.sync;

import dev.hindsight.catalog.Table;
import dev.hindsight.database.Session;
import dev.hindsight.feed.Position;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a target knows about its own tables. It commits together with their rows. */
final class Ledger {
  private static final String SCHEMA = "hindsight_sync";
  private static final Table TYPINGS = new Table(SCHEMA, "types");

  private final Warehouse warehouse;
  private final Session session;
  private final String tables;
  private final String columns;
  private final List<Replica> moved = new ArrayList<>();
  private final List<Replica> reshaped = new ArrayList<>();
  private final List<Replica> retyped = new ArrayList<>();

  Ledger(Warehouse warehouse) {
    this.warehouse = warehouse;
    session = warehouse.session();
    tables = warehouse.qualified(new Table(SCHEMA, "tables"));
    columns = warehouse.qualified(new Table(SCHEMA, "columns"));
  }

  /** Creates the ledger if there is none, and returns what tells this target from all others. */
  String identify() {
    var table = new Table(SCHEMA, "target");
    var target = warehouse.qualified(table);
    if (warehouse.columnsOf(table).isEmpty()) {
      warehouse.createSchema(SCHEMA);
      session.script(
          """
          create table %s (id text primary key);
          create table %s (
            table_schema text, table_name text, chosen_schema text not null, instance_id integer not null,
            mode text not null, source_position text not null, source_time timestamptz not null,
            primary key (table_schema, table_name));
          create table %s (
            table_schema text, table_name text, ordinal integer, column_name text not null,
            column_type text not null, key_place integer not null,
            primary key (table_schema, table_name, ordinal))
          """
              .formatted(target, tables, columns));
      session.execute(
          "insert into " + target + " values (?)", UUID.randomUUID().toString().substring(0, 8));
    }
    if (warehouse.hasOwnTypes() && warehouse.columnsOf(TYPINGS).isEmpty()) {
      session.script(
          "create table %s (table_schema text, table_name text, style text not null, decimal_size text not null)"
              .formatted(warehouse.qualified(TYPINGS)));
    }
    return session.text("select id from " + target).orElseThrow();
  }

  List<Replica> read() {
    var fields =
        byTable(
            "ordinal, column_name, column_type, key_place from %s order by ordinal"
                .formatted(columns),
            row ->
                new TargetColumn(row.getInt(3), row.getString(4), row.getString(5), row.getInt(6)));
    Map<Table, List<Typing>> typings =
        warehouse.hasOwnTypes()
            ? byTable(
                "style, decimal_size from " + warehouse.qualified(TYPINGS),
                row -> new Typing(Typing.Style.valueOf(row.getString(3)), row.getString(4)))
            : Map.of();
    return session.list(
        """
        select table_schema, table_name, chosen_schema, instance_id, mode, source_position, source_time::text
        from %s
        order by 1, 2
        """
            .formatted(tables),
        row ->
            new Replica(
                tableOf(row),
                row.getString(3),
                row.getInt(4),
                Mode.parse(row.getString(5)),
                typings.getOrDefault(tableOf(row), List.of(Typing.ORIGINAL)).get(0),
                fields.getOrDefault(tableOf(row), List.of()),
                Position.parse(row.getString(6)),
                row.getString(7)));
  }

  private <T> Map<Table, List<T>> byTable(String query, Session.Work<ResultSet, T> mapper) {
    var grouped = new HashMap<Table, List<T>>();
    session.list(
        "select table_schema, table_name, " + query,
        row ->
            grouped.computeIfAbsent(tableOf(row), any -> new ArrayList<>()).add(mapper.apply(row)));
    return grouped;
  }

  private static Table tableOf(ResultSet row) throws SQLException {
    return new Table(row.getString(1), row.getString(2));
  }

  /** Keeps what has become of a table for {@link #write}. */
  void note(@Nullable Replica before, Replica after) {
    moved.add(after);
    if (before == null || !before.fields().equals(after.fields())) {
      reshaped.add(after);
    }
    if (warehouse.hasOwnTypes() && (before == null || !before.typing().equals(after.typing()))) {
      retyped.add(after);
    }
  }

  /** Takes a few statements, however many tables there are. */
  void write() {
    replace(
        tables,
        moved,
        one ->
            List.of(
                List.of(
                    one.chosenSchema(), one.instanceId(), one.mode(), one.position(), one.time())));
    replace(
        columns,
        reshaped,
        one ->
            one.fields().stream()
                .map(
                    field ->
                        List.<Object>of(
                            field.ordinal(), field.name(), field.type(), field.keyPlace()))
                .toList());
    replace(
        warehouse.qualified(TYPINGS),
        retyped,
        one ->
            List.of(
                List.of(
                    Objects.requireNonNull(one.typing().style()),
                    Objects.requireNonNull(one.typing().decimal()))));
  }

  private void replace(
      String table, List<Replica> replicas, Function<Replica, List<List<Object>>> rowsOf) {
    if (replicas.isEmpty()) {
      return;
    }
    session.script(
        "delete from %s using (values %s) old(s, n) where table_schema = s and table_name = n"
            .formatted(table, CommonSql.list(replicas, one -> row(one, List.of()))));
    var rows =
        replicas.stream()
            .flatMap(one -> rowsOf.apply(one).stream().map(values -> row(one, values)))
            .toList();
    if (!rows.isEmpty()) {
      session.script("insert into %s values %s".formatted(table, String.join(", ", rows)));
    }
  }

  private String row(Replica replica, List<Object> values) {
    var all = new ArrayList<Object>(List.of(replica.table().schema(), replica.table().name()));
    all.addAll(values);
    return "(" + CommonSql.list(all, value -> warehouse.literal(value.toString())) + ")";
  }
}
