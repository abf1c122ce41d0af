package dev.hindsight.undo.structure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.NamedTables;
import dev.hindsight.undo.select.Overlay;
import dev.hindsight.undo.select.Scope;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Which tables a request brings back, and which it drops again. A table may have gone and come back
 * several times. It is to end up as it was before the first of those events that is selected.
 */
record SelectedDrops(List<Drop> returning, List<Drop> leaving) {
  /** A change table has text where the table has a user's type, which a condition may not take. */
  private static final Pattern UNFIT_CONDITION = Pattern.compile("42...|22...");

  /**
   * One drop, and the return that followed it.
   *
   * @param isByUndo whether it only took an earlier return back
   * @param isBornInSelection whether a selected transaction created the table
   */
  private record Entry(
      long origin,
      long id,
      String name,
      String xid,
      boolean isPartition,
      long member,
      boolean isDropSelected,
      @Nullable Lsn selected,
      boolean hasReturned,
      boolean isByUndo,
      boolean isBornInSelection,
      List<Long> instances,
      List<String> losses) {}

  static SelectedDrops of(Workspace workspace, Request request, Commits commits, Overlay tables) {
    var session = workspace.session;
    var selected = new SelectedDrops(new ArrayList<>(), new ArrayList<>());
    var entries = entries(session, commits);
    if (entries.isEmpty()) {
      return selected;
    }
    var all = CapturedTable.all(session);
    var named = NamedTables.of(session, request);
    for (var events :
        entries.stream().collect(groupingBy(Entry::origin, TreeMap::new, toList())).values()) {
      var last = events.get(events.size() - 1);
      var captors =
          all.stream()
              .filter(table -> last.instances().contains((long) table.instance().id()))
              .toList();
      if (captors.stream().anyMatch(named::include)
          && captors.stream()
              .noneMatch(table -> tables.excludes(table) || Scope.ignores(request, table))) {
        selected.add(events, captors, request);
      }
    }
    var when = request.changes().when();
    selected.returning.removeIf(
        drop -> !drop.isPartition() && !mayHaveRows(workspace, drop, null, when));
    if (request.hasCondition()) {
      var wholeTables =
          Drop.captorsOf(selected.returning.stream().filter(drop -> !drop.isPartition()).toList());
      selected.returning.removeIf(
          drop ->
              Collections.disjoint(drop.captors(), wholeTables)
                  && !mayHaveRows(workspace, drop, request.where(), when));
    }
    return selected;
  }

  /**
   * Whether any row that went with a drop meets the conditions. If none does, as when one row is
   * rewound across a nightly rotation, the partition is not wanted.
   */
  private static boolean mayHaveRows(
      Workspace workspace, Drop drop, @Nullable String where, @Nullable String when) {
    if (where == null && when == null) {
      return true;
    }
    var instance = drop.captors().get(0).instance();
    // A line break ends any comment.
    var query =
        Template.of(
                """
                select
                from (select * from (select * from {changes} where "__$start_lsn" = {lsn} offset 0) {alias} where ({where}
                      )) old
                left join (select * from {changes} where false) new on true
                where ({when}
                ) limit 1
                """)
            .with("changes", instance.changeTable())
            .with("lsn", drop.undone().literal())
            .with("alias", instance.alias())
            .with("where", requireNonNullElse(where, "true"))
            .with("when", requireNonNullElse(when, "true"))
            .fill();
    return workspace.rehearse(UNFIT_CONDITION, () -> workspace.exists(query)).orElse(true);
  }

  private void add(List<Entry> events, List<CapturedTable> captors, Request request) {
    var first = events.stream().filter(event -> event.selected() != null).findFirst().orElseThrow();
    var last = events.get(events.size() - 1);
    var drop =
        new Drop(
            last.id(),
            last.name(),
            last.isPartition(),
            last.member(),
            requireNonNull(first.selected()),
            captors,
            last.losses());
    if (last.isBornInSelection() && last.isDropSelected() && !last.hasReturned()) {
      // A partition of a table that did not exist before is as it should be.
      return;
    }
    if (first.isDropSelected() && !last.hasReturned()) {
      // A drop counts as deleting the rows.
      if (!request.changes().admits(ChangeFilter.Kind.DELETE)) {
        return;
      }
      if (!last.isDropSelected() && !last.isByUndo()) {
        throw Sql.refusal(
            "%s was brought back, and transaction %s dropped it again"
                .formatted(last.name(), last.xid()),
            "Undo that transaction, or leave the table out.",
            Remedy.IGNORE_TABLE);
      }
      returning.add(drop);
    } else if (!first.isDropSelected() && request.where() == null && request.changes().isEmpty()) {
      // One that has gone again in the selection is as it should be.
      if (last.member() != 0 || (last.isDropSelected() && !last.hasReturned())) {
        leaving.add(drop);
      }
    }
  }

  /** Those of each table with a selected event, oldest first, unless it has been replaced. */
  private static List<Entry> entries(Session session, Commits commits) {
    return session.listPlain(
        Template.of(
                """
                with drops as materialized (
                  select *, {isDropSelected} as is_drop_selected, coalesce({isReturnSelected}, false) as is_return_selected
                  from cdc_internal.dropped_tables
                  where coalesce(returned_lsn, dropped_lsn) >= {first}
                )
                select min(origin), definition_id, name, xid::text, not bool_and(is_source), coalesce(max(member::bigint), 0),
                       bool_or(is_drop_selected), (pg_catalog.array_agg(case when is_drop_selected then dropped_lsn when is_return_selected then returned_lsn end))[1],
                       bool_or(returned_lsn is not null),
                       bool_or(dropped_lsn in (select start_lsn from cdc_internal.reversals)),
                       bool_and(cdc_internal.is_whole(instance_id, null) and coalesce({isBirthSelected}, false)),
                       pg_catalog.array_agg(instance_id::bigint) as instances, max(losses) as losses
                from drops
                where origin in (select origin from drops where is_drop_selected or is_return_selected)
                group by definition_id, name, xid
                having not bool_or(is_replaced)
                order by definition_id
                """)
            .with("isDropSelected", commits.contains("dropped_lsn"))
            .with("isReturnSelected", commits.contains("returned_lsn"))
            .with("isBirthSelected", commits.contains("cdc_internal.added_at(instance_id, null)"))
            .with("first", commits.first().literal())
            .fill(),
        row ->
            new Entry(
                row.getLong(1),
                row.getLong(2),
                row.getString(3),
                row.getString(4),
                row.getBoolean(5),
                row.getLong(6),
                row.getBoolean(7),
                row.getBytes(8) == null ? null : Lsn.of(row.getBytes(8)),
                row.getBoolean(9),
                row.getBoolean(10),
                row.getBoolean(11),
                Sql.numbers(row, "instances"),
                Sql.strings(row, "losses")));
  }
}
