package dev.hindsight.sync;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.history.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.function.ToLongFunction;

/**
 * Writes a feed's rows to a target table, in a few statements whatever their number. Rows are
 * deleted and inserted, never updated, so values can trade places under a user's unique index.
 *
 * @param now the time of the round, for {@code _synced_at}
 */
record Merge(
    Warehouse warehouse, SourceReader feed, Replica replica, String now, LongConsumer progress) {
  private static final String STAGE = "\"__$stage\"";

  /** Fills an empty table with the rows at a commit. */
  long fill(Lsn at, String time) {
    return feed.rows(
        at,
        replica.fields(),
        stamps(CommonSql.time(time), "null::timestamptz", "null::timestamptz"),
        query -> load(query, table(), Reshaping.withStamps(warehouse, replica)));
  }

  /**
   * Makes the current rows those at a commit. Where the mode keeps the past, rows that have not
   * changed are left as they are.
   */
  long reload(Lsn at, String time, boolean hadKey) {
    if (!replica.mode().keepsPast()) {
      // TRUNCATE would stop readers, and show an empty table to those with an older snapshot.
      run("delete from " + table());
      return fill(at, time);
    }
    long rows =
        stage(
            replica.fields(),
            List.of(),
            loader -> feed.rows(at, replica.fields(), List.of(), loader));
    var held = "row(%s)::text".formatted(CommonSql.list(replica.fields(), f -> "t." + f.quoted()));
    var staged =
        "row(%s)::text".formatted(CommonSql.list(replica.fields(), f -> "s." + f.quoted()));
    if (hadKey) {
      run(
          """
          update %s t set %s = %s, _synced_at = %s
          where t.%2$s is null and not exists (select 1 from %s s where %s = %s)
          """
              .formatted(
                  table(), end(), CommonSql.time(time), CommonSql.time(now), STAGE, staged, held));
    }
    if (!hadKey || replica.key().isEmpty()) {
      // Without a key there are no versions, and equal rows are counted.
      run(
          """
          delete from %1$s t
          using (select "__$image"
                 from (select %2$s as "__$image", 1 as weight from %1$s t where t.%3$s is null
                       union all
                       select %4$s, -1 from %5$s s) images
                 group by "__$image"
                 having sum(weight) <> 0) uneven
          where t.%3$s is null and %2$s = uneven."__$image"
          """
              .formatted(table(), held, end(), staged, STAGE));
    }
    if (replica.mode() == Mode.SOFT_DELETE && !replica.key().isEmpty()) {
      delete(replica.key(), "t._deleted_at is not null");
    }
    insert(
        stamps(CommonSql.time(time), "null::timestamptz", "null::timestamptz"),
        "not exists (select 1 from %s t where t.%s is null and %s = %s)"
            .formatted(table(), end(), held, staged));
    run("drop table " + STAGE);
    return rows;
  }

  /** Removes every trace of the keys that were forgotten in the window. */
  void erase(Window window, List<TargetColumn> key) {
    stage(key, List.of(), loader -> feed.forgotten(window, key, loader));
    delete(key, "true");
    run("drop table " + STAGE);
  }

  /** Applies a window without a break, and returns how many rows or versions it wrote. */
  long apply(Window window, String floor) {
    long rows =
        stage(
            replica.fields(),
            List.of(
                TargetColumn.own("__$gone", warehouse.typeFor("boolean", Typing.USUAL)),
                Reshaping.stamp(warehouse, "__$since"),
                Reshaping.stamp(warehouse, "__$until")),
            loader -> feed.states(window, replica, floor, loader));
    if (replica.mode() == Mode.HISTORY) {
      run(
          """
          update %s t set _valid_to = s."__$since", _synced_at = %s
          from (select %s, min("__$since") as "__$since" from %s group by %3$s) s
          where t._valid_to is null and %s
          """
              .formatted(
                  table(),
                  CommonSql.time(now),
                  CommonSql.list(replica.key(), TargetColumn::quoted),
                  STAGE,
                  matching(replica.key())));
    } else {
      delete(replica.key(), "true");
    }
    insert(
        stamps("\"__$since\"", "\"__$until\"", "case when \"__$gone\" then \"__$since\" end"),
        replica.mode() == Mode.SOFT_DELETE ? "true" : "not \"__$gone\"");
    run("drop table " + STAGE);
    return rows;
  }

  private long stage(
      List<TargetColumn> fields,
      List<TargetColumn> extras,
      ToLongFunction<ToLongFunction<String>> read) {
    var all = new ArrayList<>(fields);
    all.addAll(extras);
    run(
        "create temporary table %s (%s)"
            .formatted(STAGE, CommonSql.list(all, TargetColumn::definition)));
    return read.applyAsLong(query -> load(query, STAGE, all));
  }

  private long load(String query, String table, List<TargetColumn> fields) {
    return warehouse.load(feed.session(), query, table, fields, progress);
  }

  private void delete(List<TargetColumn> key, String condition) {
    run(
        "delete from %s t using %s s where %s and %s"
            .formatted(table(), STAGE, matching(key), condition));
  }

  private void insert(List<String> stamps, String condition) {
    run(
        "insert into %s (%s) select %s, %s from %s s where %s"
            .formatted(
                table(),
                CommonSql.list(Reshaping.withStamps(warehouse, replica), TargetColumn::quoted),
                CommonSql.list(replica.fields(), field -> "s." + field.quoted()),
                String.join(", ", stamps),
                STAGE,
                condition));
  }

  /** The values of {@link Mode#stamps}. */
  private List<String> stamps(String validFrom, String validTo, String deletedAt) {
    return switch (replica.mode()) {
      case MIRROR -> List.of(CommonSql.time(now));
      case SOFT_DELETE -> List.of(deletedAt, CommonSql.time(now));
      case HISTORY -> List.of(validFrom, validTo, CommonSql.time(now));
    };
  }

  /** The column that is NULL in current rows. */
  private String end() {
    return replica.mode() == Mode.HISTORY ? Mode.VALID_TO : Mode.DELETED_AT;
  }

  private static String matching(List<TargetColumn> key) {
    return key.stream()
        .map(part -> "t.%1$s = s.%1$s".formatted(part.quoted()))
        .collect(joining(" and "));
  }

  private String table() {
    return warehouse.qualified(replica.table());
  }

  private void run(String sql) {
    warehouse.session().script(sql);
  }
}
