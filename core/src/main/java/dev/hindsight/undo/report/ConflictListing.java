package dev.hindsight.undo.report;

import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.List;

/** A draft's rows in conflict. Those that overwriting would not settle come first. */
record ConflictListing(Session session, Draft draft, TransactionListing transactions)
    implements Listing<Plan.Conflict> {
  private static final int CAUSES_SHOWN = 3;

  /** Sorting by length first puts id=9 before id=10. */
  private static final String ORDER =
      "order by is_firm desc, source collate \"C\", length(label), label collate \"C\", id";

  /** Some of them, whichever are the quickest to read. */
  List<Plan.Conflict> samples(int size) {
    var first =
        "id in (select id from %s group by id order by bool_or(is_firm) desc, id limit %s)"
            .formatted(draft.conflicts().table, size);
    return draft.conflicts().isEmpty()
        ? List.of()
        : read(grouped(first) + " order by is_firm desc, id");
  }

  @Override
  public long count(Choice choice) {
    return session.number("select count(*) from (%s) chosen".formatted(chosen(choice)));
  }

  @Override
  public List<Plan.Conflict> page(Choice choice, long skipped, int size) {
    return read("%s %s offset %s limit %s".formatted(chosen(choice), ORDER, skipped, size));
  }

  @Override
  public String query(Choice choice) {
    return """
        select source as "table", label as row, reason,
               (select pg_catalog.string_agg('0x' || encode(lsn, 'hex'), ' ') from pg_catalog.unnest(causes) lsn) as changed_by
        from (%s %s) chosen
        """
        .formatted(chosen(choice), ORDER);
  }

  private String chosen(Choice choice) {
    var table = choice.table();
    return "select * from (%s) conflicts where %s and %s"
        .formatted(
            grouped("true"),
            table == null ? "true" : "source = " + session.literal(table),
            choice.isIn(session, "label", "reason"));
  }

  private String grouped(String rows) {
    return Template.of(
            """
            select id, coalesce(min(outsider), (array[{names}]::text[])[pg_catalog.array_position(array[{instances}]::bigint[], id / {ids})]) as source,
                   min(label) as label, pg_catalog.string_agg(distinct reason, '; ') as reason, bool_or(is_firm) as is_firm,
                   pg_catalog.array_agg(distinct lsn order by lsn desc) filter (where lsn is not null) as causes
            from {conflicts}
            where {rows}
            group by id
            """)
        .with(
            "names",
            Sql.list(draft.plan().all(), planned -> session.literal(planned.source.name())))
        .with(
            "instances",
            Sql.list(draft.plan().all(), planned -> String.valueOf(planned.source.instance().id())))
        .with("ids", RowImages.IDS)
        .with("conflicts", draft.conflicts().table)
        .with("rows", rows)
        .fill();
  }

  private record Found(String table, String row, String reason, List<String> causes) {}

  private List<Plan.Conflict> read(String query) {
    var found =
        session.listPlain(
            "select source, label, reason, array(select encode(pg_catalog.unnest(causes[:%s]), 'hex')) as causes from (%s) page"
                .formatted(CAUSES_SHOWN, query),
            row ->
                new Found(
                    row.getString(1),
                    row.getString(2),
                    row.getString(3),
                    Sql.strings(row, "causes")));
    var causes = transactions.at(found.stream().flatMap(each -> each.causes().stream()).toList());
    return found.stream()
        .map(
            each ->
                new Plan.Conflict(
                    each.table(),
                    each.row(),
                    each.reason(),
                    causes.stream()
                        .filter(cause -> each.causes().stream().anyMatch(cause.lsn()::endsWith))
                        .toList()))
        .toList();
  }
}
