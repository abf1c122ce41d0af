package dev.hindsight.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import java.util.HexFormat;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds rows where one key has held throughout history, in the order of that key. Each version that
 * matches is followed through changes of key to the last one, so that its row is listed once.
 */
final class RowsByKey {
  private final Session session;
  private final Instance instance;
  private final Versions versions;
  private final List<Column> key;

  RowsByKey(Session session, Instance instance, Versions versions) {
    this.session = session;
    this.instance = instance;
    this.versions = versions;
    key = Column.keyOf(versions.columns);
  }

  List<FoundRow> find(@Nullable String after, long most) {
    var stored = textsOf((column, i) -> column.stored());
    var typed = list(", ", RowsByKey::typed);
    // A "move" is the time that a row spent under a key before it took the next.
    return session.listPlain(
        """
        with "__$matches" as materialized (%1$s), "__$live" as materialized (%2$s), ends as materialized (
          select "__$start_lsn" || "__$seqval" as place, "__$operation" as operation, %3$s as key from %4$s where "__$operation" <= 2
        ), moves as materialized (
          select gone.*, come.key as next_key
          from (select key, place as until, pg_catalog.lag(place, 1, '') over (partition by key order by place) as since
                from ends where operation = 1) gone
          join ends come on come.place = until and operation = 2
        ), walk as (
          with recursive steps as (
            select place, key from "__$matches"
            union
            select until, next_key from steps join moves on moves.key = steps.key and place > since and place <= until
          )
          table steps
        ), found as (
          select distinct on (%5$s) key
          from (select key from walk
                where not exists (select from moves where moves.key = walk.key and place > since and place <= until)
                union all
                table "__$live") keys
          order by %5$s, key
        )
        select key, %6$s from (select key from found where %7$s order by %8$s limit %9$s) "__$page" order by %8$s
        """
            .formatted(
                versions.inHistory(stored),
                versions
                    .inTable(textsOf((column, i) -> column.source() + "::" + column.storedType()))
                    .orElse("select null::text[] where false"),
                stored,
                instance.changeTable(),
                list(
                    ", ",
                    (column, i) ->
                        typed(column, i) + (column.isLoose() ? column.sourceCast() : "")),
                isInTable(),
                after == null ? "true" : "(%s) > (%s)".formatted(typed, literals(after)),
                typed,
                most),
        row -> {
          var values = List.of((String[]) row.getArray(1).getArray());
          return new FoundRow(
              values.stream()
                  .map(value -> "k" + HexFormat.of().formatHex(value.getBytes(UTF_8)))
                  .collect(joining()),
              FoundRow.keyOf(key, values),
              FoundRow.labelOf(key, values),
              row.getBoolean(2),
              null,
              null);
        });
  }

  private String isInTable() {
    return !versions.hasTable()
        ? "false"
        : "exists (select from %s live where %s)"
            .formatted(
                instance.source(),
                list(
                    " and ",
                    (column, i) ->
                        "live.%s %s \"__$page\".%s%s"
                            .formatted(
                                column.source(),
                                column.equality(),
                                typed(column, i),
                                column.sourceCast())));
  }

  private String literals(String cursor) {
    var parts = List.of(cursor.split("k", -1));
    if (parts.size() != key.size() + 1
        || !parts.get(0).isEmpty()
        || !parts.stream().allMatch(part -> part.matches("[0-9a-f]*") && part.length() % 2 == 0)) {
      throw RowSearch.strangePlace(instance);
    }
    try {
      var literals =
          list(
              ", ",
              (column, i) ->
                  session.literal(new String(HexFormat.of().parseHex(parts.get(i + 1)), UTF_8))
                      + "::"
                      + column.storedType());
      session.script("select " + literals);
      return literals;
    } catch (HindsightException e) {
      throw Condition.isAtFault(e) ? RowSearch.strangePlace(instance) : e;
    }
  }

  private static String typed(Column column, int place) {
    return "key[%s]::%s".formatted(place + 1, column.storedType());
  }

  private String textsOf(BiFunction<Column, Integer, String> value) {
    return "array[%s]"
        .formatted(
            list(", ", (column, i) -> value.apply(column, i) + "::text collate \"default\""));
  }

  private String list(String separator, BiFunction<Column, Integer, String> item) {
    return IntStream.range(0, key.size())
        .mapToObj(i -> item.apply(key.get(i), i))
        .collect(joining(separator));
  }
}
