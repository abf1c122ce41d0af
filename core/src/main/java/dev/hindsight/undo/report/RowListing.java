package dev.hindsight.undo.report;

import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;

/** The rows that a draft writes, with each value that it writes or removes, by table and key. */
public final class RowListing implements Listing<RowListing.Entry> {
  private static final int LONGEST_VALUE = 200;

  /** Two values that differ only past the cut are shown from about so far before they do. */
  private static final int CONTEXT = 40;

  /** A row, and the name of its table. */
  public record Entry(String table, Plan.Row row) {}

  private final Session session;
  private final Draft draft;

  RowListing(Session session, Draft draft) {
    this.session = session;
    this.draft = draft;
  }

  /** Some of a table's rows, whichever are the quickest to read. */
  List<Plan.Row> samples(PlannedRows planned, int size) {
    return read(planned, planned.first(size));
  }

  @Override
  public long count(Choice choice) {
    return tables(choice).stream().mapToLong(planned -> count(planned, choice)).sum();
  }

  private long count(PlannedRows planned, Choice choice) {
    return session.number(
        "select count(*) from (%s) chosen".formatted(chosen(planned, planned.scan(), choice)));
  }

  @Override
  public List<Entry> page(Choice choice, long skipped, int size) {
    var entries = new ArrayList<Entry>();
    long toSkip = skipped;
    for (var planned : tables(choice)) {
      if (entries.size() == size) {
        break;
      }
      var rows =
          read(
              planned,
              "%s offset %s limit %s"
                  .formatted(
                      inOrder(planned, planned.table().name(), choice),
                      toSkip,
                      size - entries.size()));
      rows.forEach(row -> entries.add(new Entry(planned.source.name(), row)));
      toSkip = rows.isEmpty() && toSkip > 0 ? toSkip - count(planned, choice) : 0;
    }
    return entries;
  }

  /** It has a line for each value. */
  @Override
  public String query(Choice choice) {
    var queries =
        new ArrayList<>(
            List.of(
                "select '' as \"table\", '' as row, '' as action, '' as column, '' as now, '' as restored where false"));
    for (var planned : tables(choice)) {
      queries.add(
          "select %s, label, action, name, now, restored from (%s) cells"
              .formatted(
                  session.literal(planned.source.name()),
                  withCells(planned, inOrder(planned, planned.scan(), choice))));
    }
    return Sql.union(queries, query -> query);
  }

  private List<PlannedRows> tables(Choice choice) {
    return draft.plan().active().all().stream()
        .filter(planned -> choice.table() == null || planned.source.name().equals(choice.table()))
        .sorted(Comparator.comparing(planned -> planned.source.name()))
        .toList();
  }

  private String chosen(PlannedRows planned, String relation, Choice choice) {
    var action = choice.action();
    return "select * from %s where %s and %s"
        .formatted(
            relation,
            action == null ? "true" : action.rows,
            choice.text().isEmpty()
                ? "true"
                : "(%s or exists (select from (%s) cell where %s))"
                    .formatted(
                        choice.isIn(session, planned.label()),
                        cells(planned),
                        choice.isIn(session, "name", "now", "restored")));
  }

  private String inOrder(PlannedRows planned, String relation, Choice choice) {
    var identity =
        planned.source.identify(
            column ->
                "case when has then %s else %s end".formatted(column.after(), column.before()));
    return "%s order by %s, had, has, id"
        .formatted(chosen(planned, relation, choice), String.join(", ", identity));
  }

  private List<Plan.Row> read(PlannedRows planned, String query) {
    var rows = new LinkedHashMap<Long, Plan.Row>();
    session.listPlain(
        Template.of(
                """
                select id, label, action, name, left(lead_in || substr(now, start), {longest}), left(lead_in || substr(restored, start), {longest})
                from ({cells}) cells,
                     lateral (select case when left(now, {longest}) = left(restored, {longest}) and now <> restored
                                          then cdc_internal.first_difference(now, restored) - {context} else 1 end offset 0) cut(start),
                     lateral (select case when start > 1 then '...' else '' end) mark(lead_in)
                """)
            .with("longest", LONGEST_VALUE)
            .with("cells", withCells(planned, query))
            .with("context", CONTEXT)
            .fill(),
        line -> {
          var row = new Plan.Row(line.getString(2), line.getString(3), new ArrayList<>());
          var cell = new Plan.Cell(line.getString(4), line.getString(5), line.getString(6));
          return rows.computeIfAbsent(line.getLong(1), id -> row).cells().add(cell);
        });
    return List.copyOf(rows.values());
  }

  private String withCells(PlannedRows planned, String rows) {
    return Template.of(
            """
            select id, {label} as label, case when not had then 'delete' when has then 'update' else 'insert' end as action, cell.*
            from ({rows}) plan, lateral ({cells}) cell
            """)
        .with("label", planned.label())
        .with("rows", rows)
        .with("cells", cells(planned))
        .fill();
  }

  /** A query for the cells of the planned row that is in scope. */
  private String cells(PlannedRows planned) {
    var isLeftToTrigger = new DerivedColumns(draft).leftToTriggers(planned);
    return Template.of(
            """
            select name, case when has then now end as now, case when had then restored end as restored
            from (values {cells}) cell(place, name, now, restored, is_shown)
            where get_bit(changed, place) = 1 and is_shown
            """)
        .with(
            "cells",
            Sql.list(
                planned.source.columns(column -> !column.isGenerated()),
                column ->
                    "(%s, %s, %s, %s, %s)"
                        .formatted(
                            column.bit(),
                            session.literal(column.name()),
                            column.isLogged() ? RowImages.text(column.after()) : "'(not captured)'",
                            "case when %s then '(a trigger may set it)' when %s then '(its default)' else %s end"
                                .formatted(
                                    isLeftToTrigger.apply(column),
                                    planned.postponed.contains(column)
                                        ? column.isIn("unknown")
                                        : "false",
                                    RowImages.text(column.before())),
                            column.isLogged() ? "true" : "had")))
        .fill();
  }
}
