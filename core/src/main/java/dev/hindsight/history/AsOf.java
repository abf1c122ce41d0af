package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A table's rows as they were at a moment, while writers go on. It calls the query behind {@code
 * cdc.as_of_<ci>}, selects the columns that are known, and works without a running job.
 *
 * @param catchUp returns once everything committed before the call is captured, and may use the
 *     session that it is given. It is also called on another thread, though never on two at once
 * @param where the caller's own SQL condition on those columns, in their source types
 */
public record AsOf(
    Session session,
    Database database,
    Instance instance,
    Consumer<Session> catchUp,
    @Nullable String where) {

  /**
   * The table as it was.
   *
   * @param columns those that are known. None is part of a key unless all of the key is known.
   * @param caveats name the others, and those that the table did not have then, and say if rows
   *     have been forgotten since
   * @param between takes the least and the greatest value that are wanted of the key's first
   *     column, each as a literal or {@link #OPEN}. It gives a query for the rows, in no order,
   *     whose reader must drop those outside that range
   */
  record Past(List<Column> columns, List<String> caveats, BinaryOperator<String> between) {
    static final String OPEN = "null";

    /** For all the rows, in no order. */
    String query() {
      return between.apply(OPEN, OPEN);
    }
  }

  /**
   * Gives the reader a query for the rows in the order of their key, which holds only during the
   * call. Columns whose values are not known for the moment are left out, and the session is
   * warned.
   *
   * @return the last commit that the rows include
   */
  public Lsn read(Moment moment, Consumer<String> reader) {
    return read(moment, List.of(), reader);
  }

  /** The same for the rows that also met the filters then. */
  public Lsn read(Moment moment, List<Filter> filters, Consumer<String> reader) {
    return visit(
        moment,
        false,
        past -> {
          past.caveats().forEach(session::warn);
          var key = Column.keyOf(past.columns()).stream().map(Column::stored).toList();
          var chosen = Filter.condition(session, past.columns(), filters);
          reader.accept(
              past.query()
                  + (chosen == null ? "" : " and " + chosen)
                  + (key.isEmpty() ? "" : " order by " + String.join(", ", key)));
        });
  }

  /**
   * For loading a copy: the rows come straight from the table, with no sort, and it fails sooner
   * than leave a column out.
   */
  public void readUnordered(Moment moment, Consumer<String> reader) {
    visit(moment, true, past -> reader.accept(past.query()));
  }

  /** Runs the visitor in a transaction, in which the table's columns stay as they are. */
  Lsn visit(Moment moment, boolean needsAllColumns, Consumer<Past> visitor) {
    instance.requireReadable(session);
    catchUp.accept(session);
    var at = Window.between(session, instance, null, moment).last();
    try {
      session.transaction(
          () -> {
            session.script(
                "set transaction isolation level read committed; set local jit = off;"
                    + OutputSettings.EXACT.forTransaction());
            StandIn.during(
                session, database, catchUp, () -> visitor.accept(prepare(at, needsAllColumns)));
          });
    } catch (HindsightException e) {
      throw where != null && e.is(Search.UNDEFINED_COLUMN) ? explained(e, at) : e;
    }
    return at;
  }

  private Past prepare(Lsn at, boolean needsAllColumns) {
    // A migration can end while this waits for the lock.
    awaitMigrations().ifPresent(table -> session.script("select from %s limit 0".formatted(table)));
    awaitMigrations();
    session.execute(
        "select cdc_internal.require_reversible(?, ?, ?, ?)",
        instance.id(),
        instance.name(),
        at.bytes(),
        needsAllColumns);

    var caveats = new ArrayList<String>();
    var present = Column.of(session, instance).stream().filter(Column::isKnown).toList();
    var dropped = needsAllColumns ? null : new DroppedColumns(session, instance, at);
    var columns = dropped == null ? present : known(present, dropped, at, caveats);
    var unfilled = needsAllColumns ? unfilled(at) : List.<Integer>of();
    var cells =
        columns.stream()
            .map(
                column ->
                    (unfilled.contains(column.ordinal())
                            ? "null" + column.sourceCast()
                            : column.source())
                        + " as "
                        + column.stored())
            .collect(joining(", "));
    BinaryOperator<String> between =
        (least, greatest) -> {
          var rows =
              "select %s from cdc_internal.as_of_%s(true, null, %s, %s, %s)"
                  .formatted(cells, instance.id(), at.literal(), least, greatest);
          return "select * from (%s) %s where (%s\n)"
              .formatted(
                  dropped == null ? rows : dropped.addTo(rows, columns),
                  instance.alias(),
                  where == null ? "true" : Condition.tidy(where));
        };
    var past =
        new Past(
            dropped == null ? columns : dropped.beside(columns), List.copyOf(caveats), between);
    var query = past.query();
    // A faulty condition fails here, before the reader has begun any output.
    session.script("select from (%s) past limit 0".formatted(query));
    // So does one that asks for the rows of a partition which has come or gone since.
    if (session.test(
        "select exists (select from cdc_internal.partition_obstacles(?, sys.fn_cdc_increment_lsn(?)))",
        instance.name(),
        at.bytes())) {
      session.script("select from (%s) past limit 1".formatted(query));
    }
    return past;
  }

  /**
   * The columns that were added since with a value for each row. As that was no break, the table
   * was empty, so a copy loses these rows before anyone could give them one.
   */
  private List<Integer> unfilled(Lsn at) {
    return session.list(
        "select ordinal from cdc_internal.added_columns(?) where start_lsn > ? and not is_known",
        row -> row.getInt(1),
        instance.id(),
        at.bytes());
  }

  /** Returns the table's name, unless it has been dropped. */
  private Optional<String> awaitMigrations() {
    return session.text(
        "select cdc_internal.await_migrations(?, ?)", instance.id(), instance.name());
  }

  private List<Column> known(
      List<Column> all, DroppedColumns dropped, Lsn at, List<String> caveats) {
    var leftOut = new HashSet<Integer>();
    var causes = new LinkedHashMap<Integer, String>();
    session.list(
        "select * from cdc_internal.column_caveats(?, ?)",
        row -> {
          causes.put(row.getInt("ordinal"), row.getString("caveat"));
          return row.getBoolean("is_left_out") && leftOut.add(row.getInt("ordinal"));
        },
        instance.id(),
        at.bytes());
    var known = all.stream().filter(column -> !leftOut.contains(column.ordinal())).toList();
    dropped.yieldTo(known);
    causes.keySet().removeAll(dropped.ordinals(all));
    caveats.addAll(causes.values());
    caveats.addAll(dropped.caveats());
    if (known.isEmpty()) {
      throw new HindsightException(
          SqlState.BREAK,
          "no column can be shown: " + String.join("; ", caveats),
          "Give a later moment, or read the table's changes.",
          Remedy.READ_CHANGES);
    }
    session
        .text("select cdc_internal.row_caveat(?, ?)", instance.id(), at.bytes())
        .ifPresent(caveats::add);
    return Column.keyOf(known).equals(Column.keyOf(all))
        ? known
        : known.stream().map(Column::outsideKey).toList();
  }

  /** Adds why the condition cannot use some columns. */
  private HindsightException explained(HindsightException failure, Lsn at) {
    var causes =
        session.list(
            """
            select caveat from cdc_internal.column_caveats(?, ?) where is_left_out
            union all
            select pg_catalog.format('column %I of %s is left out: %s', attname, source_table,
                                     case when field.id is null then 'it is not captured'
                                          else 'it is generated, and only PostgreSQL 18 logs such values' end)
            from cdc_internal.visible_instances
            join pg_catalog.pg_attribute now on attrelid = source and now.attnum > 0 and not attisdropped
            left join pg_catalog.unnest(fields) field on field.attnum = now.attnum
            where instance_id = ? and (field.id is null or field.is_generated and not cdc_internal.logs_generated_columns())
            """,
            row -> row.getString(1), instance.id(), at.bytes(), instance.id());
    return causes.isEmpty()
        ? failure
        : new HindsightException(
            failure.sqlState(),
            failure.problem() + " in the table as it was; " + String.join("; ", causes),
            "Write the condition over the columns that are shown. For a generated column, use its expression.",
            failure);
  }
}
