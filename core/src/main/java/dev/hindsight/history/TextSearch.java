package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows that have or had a text in any captured column, deleted ones too. It reads all of
 * the table and its history, does not wait for capture, and needs a session in autocommit.
 */
public final class TextSearch {
  private static final int MATCHES_SHOWN = 3;

  /** How many characters of a value are shown on either side of the text. */
  private static final int CONTEXT = 40;

  /**
   * What to look for, in any letter case.
   *
   * @param isWhole whether a value has to be the text, and not only contain it
   */
  public record Text(String typed, boolean isWhole) {}

  /**
   * A row that was found, with its newest change.
   *
   * @param matches the first few; none if it had them only under an earlier key
   */
  public record Hit(RowSearch.Row row, List<Match> matches) {}

  /**
   * A value that has the text, cut short around that.
   *
   * @param isCurrent whether the row has it now
   */
  public record Match(String column, String excerpt, boolean isCurrent) {}

  /**
   * Some of an instance's rows.
   *
   * @param next what the next page comes after, or null if no more rows match
   */
  public record Page(Instance instance, List<Hit> hits, @Nullable String next) {}

  private final Session session;
  private final Instance instance;
  private final Text text;
  private final VersionsByText versions;

  /** Fails if the session may not read the instance. */
  public TextSearch(Session session, Instance instance, Text text) {
    this.session = session;
    this.instance = instance;
    this.text = text;
    versions = new VersionsByText(session, instance, text);
  }

  /** The instances in the order in which searching them gives results soonest. */
  public static List<Instance> smallestFirst(Session session, List<Instance> instances) {
    // The planner's figure, as asking for a table's size would wait for whoever has it locked.
    return session.list(
        """
        select place - 1
        from pg_catalog.unnest(?::integer[]) with ordinality wanted(instance_id, place)
        join cdc_internal.visible_instances visible using (instance_id)
        left join pg_catalog.pg_class on pg_class.oid = visible.source
        order by cdc_internal.history_size(instance_id) + 8192::bigint * greatest(relpages, 0), place
        """,
        row -> instances.get(row.getInt(1)),
        (Object) instances.stream().mapToInt(Instance::id).toArray());
  }

  /** Reads the first page, or with another's {@code next} the one after that. */
  public Page page(@Nullable String after, int size) {
    var search = new RowSearch(session, instance);
    return search.search(
        versions,
        after,
        size,
        (found, next) ->
            new Page(
                instance,
                found.stream().map(row -> new Hit(search.read(row, 1, 0), matches(row))).toList(),
                next));
  }

  private List<Match> matches(FoundRow row) {
    var cells = new ArrayList<String>();
    cells.add(
        cells(
            instance.changeTable(), changesOf(row), column -> column.versions().stream(), "false"));
    if (row.exists() && !row.key().isEmpty()) {
      cells.add(
          cells(
              instance.source(),
              hasKey(
                  row,
                  (column, value) ->
                      String.join(
                          " ", column.source(), column.equality(), value + column.sourceCast())),
              column -> column.isKnown() ? Stream.of(column.source()) : Stream.empty(),
              "true"));
    }
    return session.listPlain(
        """
        select name, case when start > 1 then '…' else '' end || pg_catalog.substr(value, start, %1$s)
                     || case when length(value) >= start + %1$s then '…' else '' end, is_current
        from (select ordinal, name, value, bool_or(is_current) as is_current from (%2$s) cells where %3$s group by 1, 2, 3) matches,
             greatest(1, %4$s - %5$s) start
        order by is_current desc, ordinal, value
        limit %6$s
        """
            .formatted(
                text.typed().length() + 2 * CONTEXT,
                String.join(" union all ", cells),
                versions.isIn(List.of("value")),
                Caseless.position(session, "value", text.typed()),
                CONTEXT,
                MATCHES_SHOWN),
        found -> new Match(found.getString(1), found.getString(2), found.getBoolean(3)));
  }

  /** A query for each value of some rows of a relation, under the names that its columns have. */
  private String cells(
      String relation, String rows, Function<Column, Stream<String>> names, String isCurrent) {
    var values = new ArrayList<String>();
    for (var column : versions.columns) {
      names
          .apply(column)
          .map(
              name ->
                  "(%s, %s, version.%s::text collate \"default\")"
                      .formatted(column.ordinal(), session.literal(column.name()), name))
          .forEach(values::add);
    }
    return "select cell.*, %s as is_current from (select %s from %s where %s) version, lateral (values %s) cell(ordinal, name, value)"
        .formatted(
            isCurrent,
            versions.columns.stream().flatMap(names).collect(joining(", ")),
            relation,
            rows,
            String.join(", ", values));
  }

  private String changesOf(FoundRow row) {
    var places = row.places();
    if (places == null) {
      return hasKey(row, Column::equalTo);
    }
    var hex = "array(select decode(%%s, 'hex') from pg_catalog.unnest('{%s}'::text[]) place)";
    var array = hex.formatted(String.join(",", places));
    return "\"__$start_lsn\" = any(%s) and \"__$start_lsn\" || \"__$seqval\" = any(%s)"
        .formatted(array.formatted("left(place, 20)"), array.formatted("place"));
  }

  private String hasKey(FoundRow row, BiFunction<Column, String, String> isEqual) {
    return Column.keyOf(versions.columns).stream()
        .map(
            column ->
                isEqual.apply(column, session.literal(row.key().getOrDefault(column.name(), ""))))
        .collect(joining(" and "));
  }
}
