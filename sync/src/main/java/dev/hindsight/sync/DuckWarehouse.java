package dev.hindsight.sync;

import dev.hindsight.catalog.Table;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.LongConsumer;
import org.duckdb.DuckDBDriver;

/** A DuckDB file, which no other process can open until this is closed. */
final class DuckWarehouse implements Warehouse {
  /** Opened directly, a file would be a catalog whose name can clash with a schema's. */
  static final String CATALOG = "__$target";

  private final Session session;
  private final ScratchDirectory scratch;
  private final Set<String> schemas = new HashSet<>();

  /** DuckDB lists the columns of all tables to find those of one, so that is done once. */
  private final Map<Table, Map<String, String>> columns = new HashMap<>();

  private DuckWarehouse(Session session, ScratchDirectory scratch) {
    this.session = session;
    this.scratch = scratch;
  }

  /** Creates the file if there is none. */
  static DuckWarehouse open(Path file) {
    var session = connect();
    try {
      // DuckDB spills also while it recovers and closes the file, and removes this directory
      // itself.
      session.script("set temp_directory = " + literal(Path.of(file + ".tmp")));
      session.script("set timezone = 'UTC'");
      session.script(
          "attach %s as %s (type duckdb)".formatted(literal(file), CommonSql.name(CATALOG)));
      // The file's lock makes the directory ours, with whatever a killed process left in it.
      var scratch = ScratchDirectory.at(Path.of(file + ".hindsight-tmp"));
      return new DuckWarehouse(session, scratch);
    } catch (RuntimeException e) {
      session.close();
      throw e instanceof HindsightException failure ? explain(failure) : e;
    }
  }

  private static Session connect() {
    var settings = new Properties();
    settings.setProperty("autoinstall_known_extensions", "false");
    settings.setProperty("autoload_known_extensions", "false");
    settings.setProperty("memory_limit", "1GB");
    // Each thread has buffers of its own, which must fit into the limit.
    settings.setProperty("threads", "" + Math.min(4, Runtime.getRuntime().availableProcessors()));
    try {
      return new Session(new DuckDBDriver().connect("jdbc:duckdb:", settings));
    } catch (SQLException e) {
      throw HindsightException.from(e);
    } catch (LinkageError e) {
      throw new HindsightException(
          SqlState.NOT_READY,
          "cannot load DuckDB's native code for %s on %s"
              .formatted(System.getProperty("os.name"), System.getProperty("os.arch")),
          "Use an archive that was built for this machine, and let %s hold and run programs."
              .formatted(System.getProperty("java.io.tmpdir")),
          e);
    }
  }

  private static HindsightException explain(HindsightException failure) {
    return failure.problem().contains("Could not set lock")
        ? new HindsightException(
            SqlState.OBJECT_IN_USE,
            "another program has the file open",
            "Close it there: DuckDB lets no one write while another process reads.",
            failure)
        : new HindsightException(
            SqlState.IO_ERROR,
            failure.problem(),
            "Name a DuckDB file, or a new one in a directory that you can write to.",
            failure);
  }

  static String literal(Path path) {
    return CommonSql.string(path.toAbsolutePath().toString());
  }

  @Override
  public String literal(String text) {
    return CommonSql.string(text);
  }

  @Override
  public Session session() {
    return session;
  }

  @Override
  public void begin() {
    // The settings and the lock last as long as the file is open.
    schemas.clear();
    columns.clear();
    session.list(
        "select schema_name, table_name, column_name, coalesce(comment, '') from duckdb_columns() where database_name = ?",
        row ->
            columns
                    .computeIfAbsent(
                        fold(new Table(row.getString(1), row.getString(2))),
                        table -> new HashMap<>())
                    .put(row.getString(3), row.getString(4))
                == null,
        CATALOG);
  }

  @Override
  public String qualified(Table table) {
    return CommonSql.name(CATALOG)
        + "."
        + CommonSql.name(table.schema())
        + "."
        + CommonSql.name(table.name());
  }

  @Override
  public String fold(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  @Override
  public String typeFor(String storedType, Typing typing) {
    return DuckTypes.of(storedType, typing);
  }

  @Override
  public boolean hasOwnTypes() {
    return true;
  }

  @Override
  public boolean holdsText(TargetColumn field) {
    return List.of(DuckTypes.TEXT, DuckTypes.JSON).contains(DuckTypes.elementOf(field.type()));
  }

  @Override
  public Map<String, String> columnsOf(Table table) {
    return columns.getOrDefault(fold(table), Map.of());
  }

  @Override
  public void createSchema(String schema) {
    if (schemas.add(schema)) {
      session.script(
          "create schema if not exists " + CommonSql.name(CATALOG) + "." + CommonSql.name(schema));
    }
  }

  @Override
  public Indexes liftIndexes(Table table) {
    return DuckIndexes.lift(this, table);
  }

  @Override
  public boolean converts(Table table, TargetColumn field, String type) {
    String isLost;
    if (isParsed(field, type)) {
      isLost =
          "%s is not null and try(%s) is null".formatted(field.quoted(), converted(field, type));
    } else if (DuckTypes.isList(field.type()) && !DuckTypes.isList(type)) {
      // A list's text would be DuckDB's, beside PostgreSQL's in later rows.
      isLost = field.quoted() + " is not null";
    } else {
      isLost =
          "try_cast(try_cast(%s as %s) as %s)::text is distinct from %1$s::text"
              .formatted(field.quoted(), type, field.type());
    }
    return session.number("select count(*) from %s where %s".formatted(qualified(table), isLost))
        == 0;
  }

  @Override
  public String converted(TargetColumn field, String type) {
    return isParsed(field, type)
        ? DuckTypes.parse(field.quoted(), type)
        : Warehouse.super.converted(field, type);
  }

  /** Whether the column has PostgreSQL's text for values of the type. */
  private static boolean isParsed(TargetColumn field, String type) {
    return field.type().equals(DuckTypes.TEXT) && DuckTypes.isOptional(type);
  }

  @Override
  public void retype(Table table, TargetColumn field, String values) {
    session.script(
        "alter table %s alter %s type %s using %s"
            .formatted(qualified(table), field.quoted(), field.type(), values));
  }

  @Override
  public long load(
      Session source,
      String query,
      String table,
      List<TargetColumn> fields,
      LongConsumer progress) {
    return new DuckLoad(session, scratch.file("rows.csv"), table, fields)
        .run(source, query, progress);
  }

  @Override
  public void close() {
    try (session) {
      scratch.close();
    }
  }
}
