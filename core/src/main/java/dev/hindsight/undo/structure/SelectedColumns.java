package dev.hindsight.undo.structure;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.StalePlan;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.NamedTables;
import dev.hindsight.undo.select.Overlay;
import dev.hindsight.undo.select.Scope;
import dev.hindsight.undo.workspace.Sql;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/**
 * What a request does about dropped columns. A column may have gone and come back several times. It
 * is to end up as it was before the first of those events that is selected.
 *
 * @param returning are missing, and come back
 * @param inherited have left their name to a new column, which gets their values or has got them
 * @param leaving came back in a selected undo, and go again
 */
record SelectedColumns(
    List<ColumnDrop> returning, List<ColumnDrop> inherited, List<ColumnDrop> leaving) {

  static SelectedColumns of(Session session, Request request, Commits commits, Overlay tables) {
    var selected = new SelectedColumns(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    if (!session.test(
        """
        select exists (select from cdc_internal.column_drops where coalesce(returned_lsn, dropped_lsn) >= ?)
            or exists (select from cdc.breaks where kind = 'drop' and start_lsn >= ?)
        """,
        commits.first().bytes(),
        commits.first().bytes())) {
      return selected;
    }
    var all = CapturedTable.all(session);
    var named = NamedTables.of(session, request);
    BiPredicate<CapturedTable, String> isWanted =
        (table, column) ->
            named.include(table)
                && !tables.excludes(table)
                && !Scope.ignores(request, table)
                && !Scope.ignores(request, table, column);
    requireSaved(
        session,
        commits,
        all,
        isWanted.and((table, column) -> Scope.choosesUpdates(request, table, column)));
    ColumnDrop.since(session, commits, all).stream()
        .filter(drop -> isWanted.test(drop.table(), drop.name()))
        .collect(
            groupingBy(
                drop -> List.of(drop.instance(), drop.ordinal()), LinkedHashMap::new, toList()))
        .values()
        .forEach(events -> selected.add(events, request));
    return selected;
  }

  private static void requireSaved(
      Session session,
      Commits commits,
      List<CapturedTable> all,
      BiPredicate<CapturedTable, String> isWanted) {
    for (var lost :
        session.listPlain(
            """
            select instance_id, field.source_name
            from cdc.breaks
            join cdc_internal.visible_instances instance on instance.name = capture_instance
            join pg_catalog.unnest(fields) field on field.name = column_name
            where kind = 'drop' and %s and not coalesce(%s, false)
            """
                .formatted(
                    commits.contains("breaks.start_lsn"),
                    commits.contains("cdc_internal.added_at(instance_id, field.ordinal)")),
            row -> Map.entry(row.getInt(1), row.getString(2)))) {
      for (var table : all) {
        if (table.instance().id() == lost.getKey() && isWanted.test(table, lost.getValue())) {
          throw new HindsightException(
              SqlState.BREAK,
              "cannot bring back column %s of %s: the recycle bin did not save it"
                  .formatted(lost.getValue(), table.name()),
              "Its values are only in a backup. To undo the rest, leave the column out.",
              Remedy.IGNORE_TABLE);
        }
      }
    }
  }

  private void add(List<ColumnDrop> events, Request request) {
    var last = events.get(events.size() - 1);
    var first =
        events.stream()
            .filter(event -> event.isDropSelected() || event.isReturnSelected())
            .findFirst()
            .orElse(null);
    // A drop counts as an update of the column, and so does its return.
    if (first == null || !Scope.choosesUpdates(request, last.table(), last.name())) {
      if (!last.isLive() && last.heir() > 0 && last.isTakenBack()) {
        inherited.add(last);
      }
    } else if (!first.isDropSelected()) {
      if (last.isLive() && request.where() == null && request.changes().isEmpty()) {
        leaving.add(first);
      }
    } else if (!last.isLive() && !last.isAddSelected()) {
      if (request.changes().when() != null && request.changes().columns().isEmpty()) {
        throw Sql.refusal(
            "%s was dropped in the selected transactions, and a condition on changes does not say whether it should come back"
                .formatted(last.label()),
            "Nothing was changed. Choose the columns to undo, or leave that one out.",
            Remedy.IGNORE_TABLE);
      }
      if (last.returnedAt() != null) {
        throw refusal(last, "it was dropped again, and the recycle bin did not save it then");
      }
      if (last.heir() < 0
          || returning.stream()
              .anyMatch(
                  other ->
                      other.instance() == last.instance() && other.name().equals(last.name()))) {
        throw Sql.refusal(
            "cannot bring back %s: another column has taken its name".formatted(last.label()),
            "Nothing was changed. Rename that column first.");
      }
      (last.heir() == 0 ? returning : inherited).add(last.heir() == 0 ? last : first);
    }
  }

  private static HindsightException refusal(ColumnDrop drop, String cause) {
    return Sql.refusal(
        "cannot bring back %s: %s".formatted(drop.label(), cause),
        "Nothing was changed. To undo the rest, leave the column out.",
        Remedy.IGNORE_TABLE);
  }

  /** Those that the request itself acts on. */
  private List<ColumnDrop> changed() {
    return Stream.of(returning, inherited, leaving)
        .flatMap(List::stream)
        .filter(
            drop -> drop.isDropSelected() || drop.isReturnSelected() || returning.contains(drop))
        .toList();
  }

  /**
   * Keeps migrations out of the tables, and for real writers too, so that history has all their
   * changes. The lock is the one that the statements to come would take.
   */
  void hold(Session session, boolean isForReal, Runnable catchUp) {
    var changed = changed();
    for (var drop : changed) {
      if (!session.test(
          "select pg_catalog.pg_has_role(relowner, 'usage') from pg_catalog.pg_class where oid = ?::regclass::oid",
          drop.root())) {
        throw new HindsightException(
            SqlState.INSUFFICIENT_PRIVILEGE,
            "your role may not %s %s"
                .formatted(leaving.contains(drop) ? "drop" : "bring back", drop.label()),
            "Nothing was changed. Use a role that has the rights of the table's owner.");
      }
    }
    if (isForReal && !changed.isEmpty()) {
      session.script(
          "lock table %s in %s mode"
              .formatted(
                  Sql.list(changed, ColumnDrop::root),
                  returning.isEmpty() && leaving.isEmpty()
                      ? "share row exclusive"
                      : "access exclusive"));
      catchUp.run();
    }
    changed.forEach(drop -> drop.table().hold(session));
  }

  /** Fails if a migration came between this and a later reading. */
  void requireSame(SelectedColumns later) {
    if (!equals(later)) {
      throw new StalePlan(Sql.list(changed(), drop -> drop.table().name()));
    }
  }

  boolean isEmpty() {
    return returning.isEmpty() && inherited.isEmpty() && leaving.isEmpty();
  }

  /**
   * A drop fires no trigger, so neither does putting its values back. Triggers do fire in a table
   * whose other changes are undone too.
   */
  List<CapturedTable> quiet(Session session, Commits commits) {
    return changed().stream()
        .filter(drop -> !leaving.contains(drop))
        .collect(groupingBy(ColumnDrop::table, LinkedHashMap::new, toList()))
        .values()
        .stream()
        .filter(drops -> !ColumnDrop.hasOtherChanges(session, commits, drops))
        .map(drops -> drops.get(0).table())
        .toList();
  }
}
