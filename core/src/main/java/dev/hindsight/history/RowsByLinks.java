package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import dev.hindsight.history.Versions.Field;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Finds rows where no key holds throughout history, in the order of their first changes. The server
 * says which change came before each, as {@code read/row_links.sql} tells it, and this strings them
 * together. The table's matching rows take part as deletes that come after all of history.
 */
final class RowsByLinks {
  private static final int FETCH_SIZE = 10_000;

  /** The changes of one row so far. */
  private static final class Chain {
    final List<String> places = new ArrayList<>();
    final String first;
    boolean matches;
    boolean exists;
    @Nullable String note;
    @Nullable List<@Nullable String> liveValues;

    Chain(String first) {
      this.first = first;
    }
  }

  private final Session session;
  private final Instance instance;
  private final Versions versions;
  private final String links;

  /** Takes the query of {@code cdc_internal.version_links}. */
  RowsByLinks(Session session, Instance instance, Versions versions, String links) {
    this.session = session;
    this.instance = instance;
    this.versions = versions;
    this.links = links;
  }

  List<FoundRow> find(@Nullable String after, long most) {
    if (after != null && !after.matches("[0-9a-f]{36,40}")) {
      throw RowSearch.strangePlace(instance);
    }
    var start = Objects.requireNonNullElse(after, "");
    return session.stream(query(), FETCH_SIZE, rows -> string(rows, start, most)).stream()
        .map(this::describe)
        .toList();
  }

  /** Keeps only the rows that have changes to come, and the first so many that match. */
  private static List<Chain> string(ResultSet rows, String after, long most) throws SQLException {
    var open = new HashMap<String, Chain>();
    var found = new TreeMap<String, Chain>();
    while (rows.next()) {
      var place = rows.getString("place");
      var chain =
          Objects.requireNonNullElseGet(
              open.remove(rows.getString("previous")), () -> new Chain(place));
      var live = rows.getArray("live");
      if (live == null) {
        chain.places.add(place);
      } else {
        chain.liveValues = texts(live);
      }
      chain.matches |= live != null || rows.getBoolean("matches");
      chain.exists = live != null || rows.getBoolean("arrives");
      chain.note = chain.note == null ? note(rows.getString("doubt")) : chain.note;
      if (rows.getBoolean("goes_on")) {
        open.put(place, chain);
      } else if (chain.matches && chain.first.compareTo(after) > 0) {
        found.put(chain.first, chain);
        if (found.size() > most) {
          found.pollLastEntry();
        }
      }
    }
    return List.copyOf(found.values());
  }

  private static @Nullable String note(@Nullable String doubt) {
    return doubt == null
        ? null
        : switch (doubt) {
          case "twin" -> "another row had the same values, so some changes may be missing";
          case "move" -> "it may have moved between partitions, and have more changes there";
          case "guess" -> "followed across a migration by its other values; possibly two rows";
          default -> "it cannot be followed across a break, so some changes may be missing";
        };
  }

  /**
   * A change follows the one before it in a certain bond, except that a change of key leads only
   * from the old key to the new. An uncertain bond is followed if it has just one way across a
   * migration, and is a doubt in any case.
   */
  private String query() {
    var moves =
        session.text("select cdc_internal.moves_query(?, 'true')", instance.id()).stream()
            .map(
                " union all select lsn || pg_catalog.unnest(array[left_seqval, arrived_seqval]), null, 'move' from (%s) moves"
                    ::formatted)
            .collect(joining());
    return """
        with "__$matches" as materialized (select distinct place from (%1$s) matches), "__$live" as materialized (%2$s),
        live as materialized (
          select pg_catalog.int8send(pg_catalog.row_number() over (order by "__$wanted")) as seqval, "__$wanted" as live from "__$live"
        ), versions as not materialized (
          select "__$start_lsn" as start_lsn, "__$seqval" as seqval, "__$operation" as operation, "__$update_mask" as update_mask, %3$s
          from %4$s
          union all
          select cdc_internal.present_lsn(), seqval, 1, '\\x01', %5$s from live
        ), changes as materialized (
          select start_lsn || seqval as place, pg_catalog.bool_or(operation in (2, 4)) as arrives,
                 pg_catalog.bool_or(operation = 1) and pg_catalog.bool_or(operation = 2) as changes_key
          from versions
          where not cdc.is_forgotten(update_mask)
          group by 1
        ), steps as (
          select place, kind, is_certain, count(*) over (partition by kind, bond) as ends,
                 pg_catalog.min(step) over (partition by kind, bond) < pg_catalog.max(step) over (partition by kind, bond) as has_both,
                 case when not (changes_key and step = 1) and not pg_catalog.lag(changes_key and step = -1) over bond
                       and (is_certain or step = -1 and pg_catalog.lag(step) over bond = 1)
                      then nullif(pg_catalog.lag(place) over bond, place) end as previous
          from (%6$s) links
          join changes on place = lsn || seqval
          window bond as (partition by kind, bond order by place, step)
        ), joints as materialized (
          select place, (pg_catalog.array_agg(previous order by doubt is not null) filter (where previous is not null))[1] as previous,
                 pg_catalog.min(doubt) as doubt
          from (select place, case when is_certain or is_guess then previous end as previous,
                       case when is_guess then 'guess' when not is_certain and has_both then kind end as doubt
                from steps, lateral (select not is_certain and kind = 'migration' and ends = 2 and has_both) guessed(is_guess)
                %7$s) joints
          group by place
        )
        select pg_catalog.encode(place, 'hex') as place, pg_catalog.encode(joints.previous, 'hex') as previous, doubt, arrives, live,
               matches.place is not null as matches, later.previous is not null as goes_on
        from changes
        left join joints using (place)
        left join "__$matches" matches using (place)
        left join (select distinct previous from joints) later on later.previous = changes.place
        left join live on cdc_internal.present_lsn() || live.seqval = changes.place
        order by changes.place
        """
        .formatted(
            versions.inHistory("null"),
            versions
                .inTable(
                    "array[%s]::text[]"
                        .formatted(
                            fields(
                                field ->
                                    isLogged(field)
                                        ? "%s::%s::text collate \"C\""
                                            .formatted(field.source(), field.storedType())
                                        : "null")))
                .orElse("select null::text[] as \"__$wanted\" where false"),
            fields(field -> "%s as c%s".formatted(newestOnly(field), field.id())),
            instance.changeTable(),
            fields(
                field ->
                    "live[%s]::%s"
                        .formatted(versions.fields.indexOf(field) + 1, field.storedType())),
            links,
            moves);
  }

  private boolean isLogged(Field field) {
    return field.source() != null && columnOf(field).isKnown();
  }

  /**
   * The change table shows a value in each type that can hold it. The table has only the newest.
   */
  private String newestOnly(Field field) {
    var newest = columnOf(field).stored();
    return newest.equals(field.stored())
        ? newest
        : "case when %s is null then %s end".formatted(newest, field.stored());
  }

  private Column columnOf(Field field) {
    return versions.columns.stream()
        .filter(column -> column.ordinal() == field.ordinal())
        .findAny()
        .orElseThrow();
  }

  private FoundRow describe(Chain chain) {
    var live = chain.liveValues;
    var values = live == null ? valuesAt(chain.places.get(chain.places.size() - 1)) : live;
    var keyColumns = Column.keyOf(versions.columns);
    var key = FoundRow.keyOf(keyColumns, pick(keyColumns, values));
    var shown = versions.columns.stream().filter(Column::isKnown).toList();
    if (shown.isEmpty()) {
      shown = versions.columns;
    }
    return new FoundRow(
        chain.first,
        key,
        key.isEmpty()
            ? FoundRow.cut(FoundRow.labelOf(shown, pick(shown, values)))
            : FoundRow.labelOf(keyColumns, pick(keyColumns, values)),
        chain.exists && versions.hasTable(),
        chain.note,
        chain.places);
  }

  /** The text of each field, as the change left the row or deleted it. */
  private List<@Nullable String> valuesAt(String place) {
    return session
        .listPlain(
            """
            select array[%s] from %s change
            where "__$start_lsn" = pg_catalog.decode('%s', 'hex') and "__$seqval" = pg_catalog.decode('%s', 'hex')
            order by "__$operation" desc
            """
                .formatted(
                    fields(field -> columnOf(field).text("change")),
                    instance.changeTable(),
                    place.substring(0, 20),
                    place.substring(20)),
            row -> texts(row.getArray(1)))
        .get(0);
  }

  private List<@Nullable String> pick(List<Column> columns, List<@Nullable String> values) {
    var names = versions.fields.stream().map(Field::stored).toList();
    var picked = new ArrayList<@Nullable String>();
    columns.forEach(column -> picked.add(values.get(names.indexOf(column.stored()))));
    return picked;
  }

  private static List<@Nullable String> texts(Array array) throws SQLException {
    return new ArrayList<@Nullable String>(Arrays.asList((String[]) array.getArray()));
  }

  private String fields(Function<Field, String> item) {
    return versions.fields.stream().map(item).collect(joining(", "));
  }
}
