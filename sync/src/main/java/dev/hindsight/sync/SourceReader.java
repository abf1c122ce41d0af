package dev.hindsight.sync;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.feed.Amounts;
import dev.hindsight.feed.Breaks;
import dev.hindsight.feed.Breaks.Break;
import dev.hindsight.history.Changes;
import dev.hindsight.history.Column;
import dev.hindsight.history.SharedSnapshot;
import dev.hindsight.history.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One table's rows and changes in the source, in the shape that it had when this was made. Each
 * read fails with {@link SqlState#BREAK} if a migration has been captured since.
 */
final class SourceReader {
  /** Whether a change is the marker that forget leaves in place of a key's history. */
  private static final String IS_MARKER = "cdc.is_forgotten(\"__$update_mask\")";

  /** The arrays that are declared with several dimensions, or whose text has no commas. */
  private static final String UNLISTABLE =
      """
      select pg_catalog.quote_ident(attname)
      from pg_catalog.pg_attribute
      join pg_catalog.pg_type on pg_type.oid = atttypid
      where attrelid = pg_catalog.to_regclass(?) and (greatest(attndims, typndims) > 1 or typdelim <> ',')
      """;

  /**
   * What a window holds.
   *
   * @param inexact the ordinals of the columns with a value that cannot be read in their new type
   */
  record Survey(long changes, long markers, Set<Integer> inexact) {
    boolean isExact() {
      return inexact.isEmpty();
    }
  }

  private final Session session;
  private final SharedSnapshot snapshot;
  private final Instance instance;
  private final Warehouse warehouse;
  private final Typing typing;
  private final List<Column> shape;
  private final List<Column> columns;
  private final List<String> unlistable;
  private @Nullable String function;

  SourceReader(
      Session session,
      SharedSnapshot snapshot,
      Instance instance,
      Warehouse warehouse,
      Typing typing) {
    this.session = session;
    this.snapshot = snapshot;
    this.instance = instance;
    this.warehouse = warehouse;
    this.typing = typing;
    shape = Column.of(session, instance);
    columns = shape.stream().filter(Column::isKnown).toList();
    unlistable =
        warehouse.hasOwnTypes() && columns.stream().anyMatch(SourceReader::isArray)
            ? session.list(UNLISTABLE, row -> row.getString(1), instance.source())
            : List.of();
  }

  Session session() {
    return session;
  }

  Instance instance() {
    return instance;
  }

  /** The columns as the target would have them. A key is none if the log lacks a part of it. */
  List<TargetColumn> fields() {
    boolean hasKey = shape.stream().allMatch(column -> column.isKnown() || column.keyPlace() == 0);
    return columns.stream()
        .map(
            column ->
                new TargetColumn(
                    column.ordinal(),
                    column.name(),
                    targetType(column, column.storedType()),
                    hasKey ? column.keyPlace() : 0))
        .toList();
  }

  /** Takes one of the types that the column has had in the change table. */
  private String targetType(Column column, String storedType) {
    var type = storedType;
    if (type.startsWith("money") && !warehouse.holdsMoney(Amounts.scale(session))) {
      type = type.replace("money", "numeric");
    }
    if (type.endsWith("[]") && unlistable.contains(column.source())) {
      type = "text";
    } else if (type.equals("text") && isListInText(column)) {
      type = "text[]";
    }
    return warehouse.typeFor(type, typing);
  }

  /**
   * An array of enums or composites is stored as its text. So is one such value, from a time when
   * the column was no array.
   */
  private boolean isListInText(Column column) {
    return warehouse.hasOwnTypes()
        && typing.style() != Typing.Style.TEXT
        && isArray(column)
        && column.storedType().equals("text")
        && !unlistable.contains(column.source());
  }

  private static String looksLikeArray(String text) {
    return "pg_catalog.left(%s, 1) collate \"C\" in ('{', '[')".formatted(text);
  }

  /** The condition that a change has a value which the column's present type cannot hold. */
  private String isInexact(Column column) {
    return column.isInexact()
        + (isListInText(column) ? " or not " + looksLikeArray(column.stored()) : "");
  }

  private static boolean isArray(Column column) {
    return column.sourceCast().matches("(?s).*\\[]( collate .*)?");
  }

  /**
   * The latest time of a commit up to the LSN that is not in the future, or the floor if that is
   * later.
   */
  String timeAt(Lsn lsn, String floor) {
    return session
        .text(
            """
            select greatest(?::timestamptz, (select tran_end_time from cdc.lsn_time_mapping
                                             where start_lsn <= ? and tran_end_time <= now()
                                             order by tran_end_time desc limit 1))::text
            """,
            floor,
            lsn.bytes())
        .orElseThrow();
  }

  /** The breaks after one commit, up to and including another. */
  List<Break> breaks(Lsn after, Lsn last) {
    return new Breaks(session, instance).in(new Window(Window.next(session, after), last));
  }

  Survey survey(Window window) {
    var query =
        "select count(*), count(*) filter (where %s), array_remove(array[%s]::integer[], null) from %s"
            .formatted(
                IS_MARKER,
                CommonSql.list(
                    columns.stream()
                        .filter(column -> column.versions().size() > 1 || isListInText(column))
                        .toList(),
                    column ->
                        "max(%s) filter (where %s)".formatted(column.ordinal(), isInexact(column))),
                changes(window));
    return steadily(
            () ->
                session.listPlain(
                    query,
                    row ->
                        new Survey(
                            row.getLong(1),
                            row.getLong(2),
                            Set.of((Integer[]) row.getArray(3).getArray()))))
        .get(0);
  }

  /** Gives the reader a query for the rows at a commit, each followed by these expressions. */
  long rows(Lsn at, List<TargetColumn> fields, List<String> extras, ToLongFunction<String> reader) {
    var count = new AtomicLong();
    snapshot.read(
        instance,
        at,
        columns,
        rows -> {
          pin();
          requireShape();
          count.set(
              reader.applyAsLong(
                  "select %s%s from (%s) loaded"
                      .formatted(
                          CommonSql.list(fields, field -> asStored(columnOf(field)) + field.cast()),
                          extras.stream().map(extra -> ", " + extra).collect(joining()),
                          rows)));
        });
    return count.get();
  }

  /** The log has a value's output, from which a cast to text can differ. */
  private static String asStored(Column column) {
    return column.storedType().equals("text") && !column.sourceCast().matches("::text( .*)?")
        ? output(column.stored())
        : column.stored() + "::" + column.storedType();
  }

  private static String output(String value) {
    return "case when pg_catalog.num_nonnulls(%1$s) = 1 then pg_catalog.format('%%s', %1$s) end"
        .formatted(value);
  }

  /** Gives the reader a query for the keys that were forgotten while these columns were the key. */
  long forgotten(Window window, List<TargetColumn> key, ToLongFunction<String> reader) {
    var parts = CommonSql.list(key, part -> columnOf(part).stored() + part.cast());
    var query =
        """
        select %1$s from %2$s
        where %3$s and pg_catalog.num_nulls(%1$s) = 0 and pg_catalog.num_nonnulls(%4$s) = %5$s
        """
            .formatted(
                parts,
                changes(window),
                IS_MARKER,
                CommonSql.list(shape, Column::stored),
                key.size());
    return steadily(() -> reader.applyAsLong(query));
  }

  /**
   * Gives the reader a query for the state in which the window left each key, or in history mode
   * each commit did. After the columns come whether the row is gone, since when that held, and
   * until when. Unlike net changes, it has the rows that came and went within the window. Times
   * never fall, even where the server's clock went back.
   */
  long states(Window window, Replica replica, String floor, ToLongFunction<String> reader) {
    var query =
        """
        select %1$s, "__$operation" = 1, "__$since", "__$until"
        from (
          select *, lead("__$start_lsn") over states as "__$next", lead("__$since") over states as "__$until"
          from %2$s
          left join (select start_lsn as "__$commit",
                            greatest(max(tran_end_time) filter (where tran_end_time <= now()) over (order by start_lsn), %3$s) as "__$since"
                     from cdc.lsn_time_mapping
                     where start_lsn between %4$s and %5$s) times on "__$commit" = "__$start_lsn"
          where not %6$s
          window states as (partition by %7$s order by "__$start_lsn", "__$seqval", "__$operation")
        ) folded
        where "__$next" is null or %8$s
        """
            .formatted(
                // A deleted row's values are sent only if they are kept: they may not fit.
                CommonSql.list(
                    replica.fields(),
                    field ->
                        field.keyPlace() > 0 || replica.mode() == Mode.SOFT_DELETE
                            ? valueOf(field)
                            : "case when \"__$operation\" <> 1 then " + valueOf(field) + " end"),
                changes(window),
                CommonSql.time(floor),
                window.first().literal(),
                window.last().literal(),
                IS_MARKER,
                CommonSql.list(
                    replica.key(),
                    part ->
                        warehouse.holdsText(part)
                            ? "pg_catalog.format('%%s', %s) collate \"C\"".formatted(valueOf(part))
                            : valueOf(part)),
                replica.mode() == Mode.HISTORY ? "\"__$next\" <> \"__$start_lsn\"" : "false");
    return steadily(
        () -> {
          // The times are behind a barrier, so a loop would read them all for each change.
          session.script("set local enable_nestloop = off");
          return reader.applyAsLong(query);
        });
  }

  /** A field's value in a change, from those of its column's types that the field holds. */
  private String valueOf(TargetColumn field) {
    var column =
        shape.stream().filter(one -> one.ordinal() == field.ordinal()).findFirst().orElseThrow();
    var fitting = new ArrayList<String>();
    for (int i = 0; i < column.versions().size(); i++) {
      if (targetType(column, column.versionTypes().get(i)).equals(field.type())) {
        fitting.add(column.versions().get(i) + field.cast());
      }
    }
    if (fitting.isEmpty()) {
      // It is a former column, whose type does not follow from one that is stored.
      return ifFit(
          field, "coalesce(%s)".formatted(CommonSql.list(column.versions(), SourceReader::output)));
    }
    var value =
        fitting.size() == 1
            ? fitting.get(0)
            : "coalesce(%s)"
                .formatted(
                    CommonSql.list(fitting, one -> warehouse.holdsText(field) ? output(one) : one));
    return isListInText(column) ? ifFit(field, value + "::text") : value;
  }

  /** A list leaves a single value to the field that the column had, or has, for those. */
  private String ifFit(TargetColumn field, String text) {
    return warehouse.hasOwnTypes() && DuckTypes.isList(field.type())
        ? "case when %s then %s end".formatted(looksLikeArray(text), text)
        : text;
  }

  private Column columnOf(TargetColumn field) {
    return columns.stream()
        .filter(column -> column.ordinal() == field.ordinal())
        .findFirst()
        .orElseThrow();
  }

  private String changes(Window window) {
    if (function == null) {
      function = Changes.of(session, instance, false, null).function();
    }
    return "%s(%s, %s, 'all') changes"
        .formatted(function, window.first().literal(), window.last().literal());
  }

  /** Holds the change table's columns still during the read. */
  private <T> T steadily(Supplier<T> read) {
    return session.inTransaction(
        () -> {
          session.script(
              "set transaction isolation level read committed; select from %s limit 0"
                  .formatted(instance.changeTable()));
          pin();
          requireShape();
          return read.get();
        });
  }

  private void pin() {
    session.script(
        OutputSettings.CANONICAL.forTransaction()
            + "set local jit = off; set local search_path = pg_catalog, pg_temp");
  }

  private void requireShape() {
    if (!Column.of(session, instance).equals(shape)) {
      throw new HindsightException(
          SqlState.BREAK,
          "the table was altered while it was being read",
          "Run again once the migrations are over.");
    }
  }
}
