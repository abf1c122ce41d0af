package dev.hindsight.sync;

import dev.hindsight.catalog.Table;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;

/** An open target, and all that PostgreSQL and DuckDB do differently. */
interface Warehouse extends AutoCloseable {
  Session session();

  /** Starts a transaction's work: pins its settings, and shuts out other syncs until it ends. */
  void begin();

  /** The table's name, quoted for SQL. */
  String qualified(Table table);

  /** What is left of a name when the target compares it with others. */
  String fold(String name);

  default Table fold(Table table) {
    return new Table(fold(table.schema()), fold(table.name()));
  }

  /** The type that holds the values of a change table's type. */
  String typeFor(String storedType, Typing typing);

  /** Whether its types are others than the source's, so that a {@link Typing} counts. */
  default boolean hasOwnTypes() {
    return false;
  }

  String literal(String text);

  /** Whether its type for money shows the amounts of a source whose money has so many decimals. */
  default boolean holdsMoney(int scale) {
    return true;
  }

  /** Whether the field holds its values' text, so that 1.0 and 1.00 are different keys. */
  boolean holdsText(TargetColumn field);

  /**
   * Each column's name and comment. It is empty only if nothing has the table's name. It need not
   * show what the transaction itself has changed.
   */
  Map<String, String> columnsOf(Table table);

  /** Fails if deleting the table's rows would change those of another. DuckDB has no such keys. */
  default void requireHarmless(Table table) {}

  void createSchema(String schema);

  /** Makes it possible to rename, retype and drop the table's columns. */
  default Indexes liftIndexes(Table table) {
    return Indexes.UNTOUCHED;
  }

  /** Whether the type holds every value in the column exactly. */
  boolean converts(Table table, TargetColumn field, String type);

  /** An expression for the column's values in a type to which it {@link #converts}. */
  default String converted(TargetColumn field, String type) {
    return field.quoted() + "::" + type;
  }

  /** Gives the column the field's type, and these values. */
  void retype(Table table, TargetColumn field, String values);

  /** Does what makes {@link #addKey} quicker, while the table is still empty. */
  default void prepareKey(Replica replica) {}

  /** Makes rows quick to find by key. DuckDB scans quickly, and holds an index in memory. */
  default void addKey(Replica replica) {}

  /** Lifts what {@link #addKey} demands of the rows. */
  default void dropKey(Replica replica) {}

  /** Appends the rows of a query on the source, and returns their number. */
  long load(
      Session source, String query, String table, List<TargetColumn> fields, LongConsumer progress);

  @Override
  void close();
}
