package dev.hindsight.undo.apply;

import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.hindsight.database.Session;
import dev.hindsight.undo.plan.LiveJoins;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Tells which columns triggers set on every UPDATE whatever is written, such as a time or a
 * version.
 *
 * <p>It writes several values to a few rows, each in a savepoint that is rolled back, and looks at
 * what arrives. A trigger that changes what is written, as by hashing it, makes no stamp. Nor does
 * one that holds on to the value that the row has, or that acts only if the column is written.
 */
final class Stamps {
  static final int SAMPLES = 3;
  private static final Pattern UNFIT_VALUE = Pattern.compile("22...");
  static final Pattern REFUSED = Pattern.compile("(0A|22|23|27|39|42|44|P0)...");

  private final Map<PlannedRows, Map<LiveColumn, Boolean>> judged = new LinkedHashMap<>();

  Set<LiveColumn> of(PlannedRows planned) {
    var columns = judged.getOrDefault(planned, Map.of());
    return columns.keySet().stream()
        .filter(column -> columns.getOrDefault(column, false))
        .collect(toSet());
  }

  Map<PlannedRows, Set<LiveColumn>> all() {
    return judged.keySet().stream().collect(toMap(planned -> planned, this::of));
  }

  /** Judges the columns that are new among the {@code cells} of those differences. */
  void judge(PlannedRows planned, Workspace.Table differences, String rows) {
    var session = planned.workspace.session;
    var known = judged.computeIfAbsent(planned, unused -> new LinkedHashMap<>());
    var cells =
        session.text("select bit_or(cells)::text from %s where %s".formatted(differences, rows));
    for (var column : Mask.among(planned.source.columns(), cells.orElse(null))) {
      known.computeIfAbsent(
          column,
          unused ->
              !column.isAlwaysIdentity()
                  && session
                      .listPlain(
                          Template.of(
                                  "select id, leaf, place from {differences} where {rows} and {differs} limit {samples}")
                              .with("differences", differences)
                              .with("rows", rows)
                              .with("differs", column.isIn("cells"))
                              .with("samples", SAMPLES)
                              .fill(),
                          row ->
                              new Cell(
                                  planned,
                                  column,
                                  row.getLong(1),
                                  row.getLong(2),
                                  row.getString(3)))
                      .stream()
                      .allMatch(Cell::isStamp));
    }
  }

  /** Triggers stamp ignored columns too, and the journal has to say that it was they. */
  void judgeIgnored(PlannedRows planned) {
    if (!planned.ignored.isEmpty()
        && planned.source.hasTrigger(Action.UPDATE)
        && planned.totals().of(Action.UPDATE) > 0) {
      judge(
          planned,
          planned.workspace.create(
              "select id, leaf, place, cells & %s as cells from (%s) effects where %s"
                  .formatted(
                      planned.mask.of(planned.ignored),
                      new LiveJoins(planned).sideEffects(),
                      planned.mask.overlaps("cells", planned.ignored))),
          "true");
    }
  }

  /** A cell that does not hold its planned value. Values are quoted literals, or NULL. */
  private record Cell(PlannedRows planned, LiveColumn column, long id, long leaf, String place) {
    boolean isStamp() {
      var present = read(leaf, "'" + place + "'::tid").orElseThrow();
      return planned.workspace.rehearse(REFUSED, () -> countsUp(present)).orElse(false)
          || planned.workspace.rehearse(REFUSED, () -> ignoresWrites(present)).orElse(false);
    }

    /** A version may be counted up from what is written. */
    private boolean countsUp(String present) {
      return column.bareType().matches("smallint|integer|bigint")
          && !present.equals("NULL")
          && IntStream.of(0, 1)
              .allMatch(
                  step -> {
                    long value = Long.parseLong(present.replace("'", "")) + step;
                    return write("'" + value + "'").equals(Optional.of("'" + (value + 1) + "'"));
                  });
    }

    private boolean ignoresWrites(String present) {
      var values = others(present);
      var results = write(values);
      if (results.size() < 2) {
        return false;
      }
      boolean isConstant = Set.copyOf(results.values()).size() == 1;
      if (!isConstant
          && (results.containsValue(present)
              || results.entrySet().stream()
                  .anyMatch(result -> result.getKey().equals(result.getValue()))
              || results.equals(write(values)))) {
        return false;
      }
      if (!isSetAfterwards(values.get(0))) {
        return changesOnImitation();
      }
      return isConstant
          ? !results.containsValue(present) || hasChanged(present)
          : changesWithOtherColumns(present);
    }

    /**
     * Whether it changes when only other columns are written, here with the values that the mistake
     * gave them. A time does; a salted hash of what was written to it does not.
     */
    private boolean changesWithOtherColumns(String present) {
      var source = planned.source;
      var others =
          source.columns(
              each -> !each.equals(column) && !each.isGenerated() && !each.isAlwaysIdentity());
      var written = others.stream().filter(planned.totals().updated()::contains).toList();
      var assignments =
          Sql.list(
              written.isEmpty() ? others.stream().limit(1).toList() : written,
              each ->
                  Template.of(
                          "{column} = (select case when has and {isChanged} then {after} else {live} end from {planned} where id = {id})")
                      .with("column", each.quoted())
                      .with("after", each.after())
                      .with("planned", planned.table())
                      .with("id", id)
                      .with("isChanged", each.isIn("changed"))
                      .with("live", each.live())
                      .fill());
      return !others.isEmpty() && assign(assignments).filter(not(present::equals)).isPresent();
    }

    /**
     * Whether the update itself takes the value, so that it is an AFTER trigger that replaces it.
     */
    private boolean isSetAfterwards(String value) {
      return planned
          .workspace
          .rehearse(
              UNFIT_VALUE,
              () ->
                  session()
                      .listPlain(
                          update(column.quoted() + " = " + value, literal(column.live())),
                          row -> row.getString(1))
                      .contains(value))
          .orElse(false);
    }

    private String update(String assignments, String returned) {
      return "update %s live set %s where %s returning %s"
          .formatted(planned.source.from(), assignments, isRow(), returned);
    }

    /** Values to write that differ from the present one. */
    private List<String> others(String present) {
      var type = column.bareType();
      var values = new ArrayList<>(List.of("p." + column.before(), "p." + column.after(), "null"));
      var start = "coalesce(%s, p.%s)".formatted(column.live(), column.before());
      if (type.matches("smallint|integer|bigint|numeric|real|double precision")) {
        values.addAll(List.of(start + "::numeric + 1", start + "::numeric - 1"));
      } else if (type.matches("date|timestamp with(out)? time zone")) {
        values.addAll(
            List.of(
                "(%s - interval '1 day')::%s".formatted(start, type),
                "(%s + interval '1 day')::%s".formatted(start, type)));
      } else if (type.equals("boolean")) {
        values.add("not " + start);
      } else if (!column.collation().isEmpty() && !type.endsWith("[]")) {
        values.addAll(List.of("'x'", "'y'"));
      }
      return session()
          .listPlain(
              Template.of(
                      "select distinct pg_catalog.unnest(array[{values}]) from {source} live, {planned} p where {isRow} and p.id = {id}")
                  .with("values", Sql.list(values, Cell::literal))
                  .with("source", planned.source.from())
                  .with("planned", planned.table())
                  .with("isRow", isRow())
                  .with("id", id)
                  .fill(),
              row -> row.getString(1))
          .stream()
          .filter(value -> !value.equals(present))
          .toList();
    }

    /** Whether an update has already been seen to change it. */
    private boolean hasChanged(String present) {
      return planned.workspace.exists(
          Template.of("select from {planned} where id = {id} and has and {after} <> {present}")
              .with("planned", planned.table())
              .with("id", id)
              .with("after", literal(column.after()))
              .with("present", session().literal(present))
              .fill());
    }

    /**
     * Whether an update of another column changes it. The real row cannot show that, since it has
     * been stamped already and now() stays the same within a transaction. So the row is copied,
     * with its old value, into a temporary table with the same triggers, and updated there.
     */
    private boolean changesOnImitation() {
      var imitation = session().text("select cdc_internal.imitate(?::oid)", leaf).orElseThrow();
      var columns = planned.source.columns();
      // The triggers' own statements must still find the real table.
      session()
          .script(
              Template.of(
                      """
                      select set_config('search_path', current_setting('search_path') || ', pg_temp', true);
                      alter table {imitation} disable trigger user;
                      insert into {imitation} ({columns}) select {values} from {source} live, {planned} p where {isRow} and p.id = {id};
                      alter table {imitation} enable trigger user;
                      update {imitation} set "__$nudge" = 1
                      """)
                  .with("imitation", imitation)
                  .with("columns", Sql.list(columns, LiveColumn::quoted))
                  .with(
                      "values",
                      Sql.list(
                          columns,
                          each -> each.equals(column) ? "p." + each.before() : each.live()))
                  .with("source", planned.source.from())
                  .with("planned", planned.table())
                  .with("isRow", isRow())
                  .with("id", id)
                  .fill());
      return planned.workspace.exists(
          Template.of(
                  "select from {imitation} live, {planned} p where p.id = {id} and not {hasOldValue}")
              .with("imitation", imitation)
              .with("planned", planned.table())
              .with("id", id)
              .with("hasOldValue", column.same(column.live(), "p." + column.before()))
              .fill());
    }

    private Map<String, String> write(List<String> values) {
      var results = new HashMap<String, String>();
      values.forEach(value -> write(value).ifPresent(result -> results.put(value, result)));
      return results;
    }

    private Optional<String> write(String value) {
      return assign(column.quoted() + " = " + value);
    }

    /** What the cell then holds, also if a trigger has updated the row again. */
    private Optional<String> assign(String assignments) {
      return planned
          .workspace
          .rehearse(
              UNFIT_VALUE,
              () ->
                  session()
                      .listPlain(
                          update(assignments, "live.tableoid, live.ctid"),
                          row -> Map.entry(row.getLong(1), "'" + row.getString(2) + "'::tid"))
                      .stream()
                      .findFirst()
                      .flatMap(
                          row ->
                              read(row.getKey(), row.getValue())
                                  .or(
                                      () ->
                                          read(
                                              row.getKey(),
                                              "(select currtid2(%s::regclass::text, %s))"
                                                  .formatted(row.getKey(), row.getValue())))))
          .flatMap(result -> result);
    }

    private Optional<String> read(long table, String tid) {
      return session()
          .listPlain(
              Template.of(
                      "select {value} from {source} live where live.tableoid = {leaf}::oid and live.ctid = {place}")
                  .with("value", literal(column.live()))
                  .with("source", planned.source.from())
                  .with("leaf", table)
                  .with("place", tid)
                  .fill(),
              row -> row.getString(1))
          .stream()
          .findFirst();
    }

    private String isRow() {
      return "live.tableoid = %s::oid and live.ctid = '%s'::tid".formatted(leaf, place);
    }

    private static String literal(String value) {
      return "pg_catalog.quote_nullable(%s)".formatted(RowImages.text(value));
    }

    private Session session() {
      return planned.workspace.session;
    }
  }
}
