package dev.hindsight.sync;

import dev.hindsight.catalog.Table;
import dev.hindsight.database.CopyStream;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.Amounts;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import org.postgresql.copy.PGCopyOutputStream;

/** A PostgreSQL target. Rows travel in binary, in the built-in types of the change tables. */
record PostgresWarehouse(Session session) implements Warehouse {
  private static final int BUFFER_BYTES = 1 << 16;

  @Override
  public void begin() {
    // The commit has to be durable before the source is told that it may clean up.
    session.script(
        """
        set transaction isolation level read committed;
        select pg_catalog.set_config('synchronous_commit', 'local', true)
        where pg_catalog.current_setting('synchronous_commit') = 'off';
        select pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended('hindsight sync', 0))
        """);
    session.limitLockWaits("10s");
    session.script(OutputSettings.CANONICAL.forTransaction() + "set local jit = off");
  }

  @Override
  public String qualified(Table table) {
    return CommonSql.name(table.schema()) + "." + CommonSql.name(table.name());
  }

  @Override
  public String fold(String name) {
    return name;
  }

  @Override
  public String typeFor(String storedType, Typing typing) {
    return storedType;
  }

  @Override
  public String literal(String text) {
    return session.literal(text);
  }

  /** Money travels as a count of minor units. */
  @Override
  public boolean holdsMoney(int scale) {
    return Amounts.scale(session) == scale;
  }

  @Override
  public boolean holdsText(TargetColumn field) {
    return field.type().equals("text");
  }

  @Override
  public Map<String, String> columnsOf(Table table) {
    return session
        .list(
            """
            select attname, coalesce(pg_catalog.col_description(attrelid, attnum), '')
            from pg_catalog.pg_attribute
            where attrelid = pg_catalog.to_regclass(?) and not attisdropped
            """,
            row -> Map.entry(row.getString(1), row.getString(2)),
            qualified(table))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  @Override
  public void requireHarmless(Table table) {
    var key =
        session.text(
            """
            select pg_catalog.format('%I of %s', conname, conrelid::regclass)
            from pg_catalog.pg_constraint
            where confrelid = ?::regclass and confdeltype in ('c', 'n', 'd')
            """,
            qualified(table));
    if (key.isPresent()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "the target's foreign key %s would delete or change rows whenever sync replaces one"
              .formatted(key.get()),
          "Drop it, or make it ON DELETE NO ACTION DEFERRABLE INITIALLY DEFERRED.");
    }
  }

  @Override
  public void createSchema(String schema) {
    // IF NOT EXISTS would ask for the right to create one even where it is there.
    if (session.test("select pg_catalog.to_regnamespace(?) is null", CommonSql.name(schema))) {
      session.script("create schema " + CommonSql.name(schema));
    }
  }

  @Override
  public boolean converts(Table table, TargetColumn field, String type) {
    session.script("savepoint trial");
    try {
      return session.number(
              "select count(*) from %s where %s::%s::%s::text is distinct from %2$s::text"
                  .formatted(qualified(table), field.quoted(), type, field.type()))
          == 0;
    } catch (HindsightException e) {
      // A value is refused, or there is no such cast.
      if (!e.sqlState().matches("22...|42846|0A000")) {
        throw e;
      }
      session.script("rollback to trial");
      return false;
    }
  }

  @Override
  public void retype(Table table, TargetColumn field, String values) {
    DependentViews.around(
        session,
        qualified(table),
        field.name(),
        () ->
            session.script(
                "alter table %s alter %s type %s using %s"
                    .formatted(qualified(table), field.quoted(), field.type(), values)));
  }

  @Override
  public void addKey(Replica replica) {
    if (!replica.key().isEmpty()) {
      session.script(
          (replica.mode().keepsPast() ? "create index on " : "alter table ")
              + qualified(replica.table())
              + (replica.mode().keepsPast() ? " (" : " add primary key (")
              + CommonSql.list(replica.key(), TargetColumn::quoted)
              + ")");
    }
  }

  @Override
  public void dropKey(Replica replica) {
    if (!hasPrimaryKey(replica)) {
      return;
    }
    var table = qualified(replica.table());
    session
        .text(
            "select conname from pg_catalog.pg_constraint where conrelid = ?::regclass and contype = 'p'",
            table)
        .ifPresent(
            key ->
                session.script(
                    "alter table %s drop constraint %s".formatted(table, CommonSql.name(key))));
    alterKey(replica, "drop not null");
  }

  /** A primary key would otherwise read the whole table to look for NULLs. */
  @Override
  public void prepareKey(Replica replica) {
    if (hasPrimaryKey(replica)) {
      alterKey(replica, "set not null");
    }
  }

  private static boolean hasPrimaryKey(Replica replica) {
    return !replica.mode().keepsPast() && !replica.key().isEmpty();
  }

  private void alterKey(Replica replica, String action) {
    session.script(
        "alter table %s %s"
            .formatted(
                qualified(replica.table()),
                CommonSql.list(replica.key(), part -> "alter " + part.quoted() + " " + action)));
  }

  @Override
  public long load(
      Session source,
      String query,
      String table,
      List<TargetColumn> fields,
      LongConsumer progress) {
    var sql =
        "copy %s (%s) from stdin (format binary)"
            .formatted(table, CommonSql.list(fields, TargetColumn::quoted));
    long rows =
        session.driver(
            connection -> {
              var copy = new PGCopyOutputStream(connection, sql, BUFFER_BYTES);
              try {
                CopyStream.read(
                    source, query, "format binary", new RowCounter(copy::write, progress));
                return copy.endCopy();
              } catch (UncheckedIOException e) {
                throw lost(e);
              } finally {
                // A rollback would wait for the end of the COPY.
                if (copy.isActive()) {
                  session.abort();
                }
              }
            });
    // Without statistics, a join with a few keys might read the whole table.
    var key = TargetColumn.keyOf(fields);
    session.script(
        "analyze "
            + table
            + (key.isEmpty() ? "" : " (" + CommonSql.list(key, TargetColumn::quoted) + ")"));
    return rows;
  }

  private static HindsightException lost(UncheckedIOException cause) {
    return new HindsightException(
        SqlState.CONNECTION_FAILURE, "the connection to the target was lost", null, cause);
  }

  @Override
  public void close() {
    session.close();
  }
}
