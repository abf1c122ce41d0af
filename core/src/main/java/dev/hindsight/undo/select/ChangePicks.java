package dev.hindsight.undo.select;

import static java.util.stream.Collectors.joining;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes the pick from those changes that do not pass a {@link ChangeFilter}. They are then like
 * anyone else's changes. The transactions that a cascade has taken in stay whole.
 */
final class ChangePicks {
  private final Workspace workspace;
  private final Scope scope;
  private final ChangeFilter filter;

  /** The condition that a change is picked, and that the filter has a say in that. */
  private final String isCandidate;

  ChangePicks(Workspace workspace, Scope scope, Commits commits) {
    this.workspace = workspace;
    this.scope = scope;
    filter = scope.changeFilter();
    isCandidate = "pick is not null and not " + commits.depends("lsn");
  }

  /** Whether none of the table's changes can pass, as it has none of the columns. */
  boolean passesOver(CapturedTable table) {
    return !filter.columns().isEmpty() && scope.chosenIn(table).isEmpty();
  }

  /** Whether the changes to such a table may have gone into the columns, as into a total. */
  boolean mayFeedOthers(CapturedTable table) {
    return workspace.session.test(
        "select exists (select from cdc_internal.undo_triggers(?::oid))", table.oid());
  }

  /** Applies the whole filter to a table that the request names. */
  Picks.Loaded narrow(Picks.Loaded table) {
    return narrow(table, filter.when());
  }

  /** Applies it without its condition, which was written for other tables. */
  Picks.Loaded narrowByKindAndColumn(Picks.Loaded table) {
    return narrow(table, null);
  }

  /** The {@code lsn} and {@code seqval} of those of the changes that would pass. It picks none. */
  Workspace.Table passing(Picks.Loaded table, String rows, String when) {
    var changes = table.changes();
    var candidates =
        passesOver(table.table())
            ? rows
            : rows + " and " + fits(changes, columns(table.table(), changes.source));
    return workspace.createAnalyzed(
        "select lsn, seqval from %s changes where %s and not exists (select from %s where id = changes.id)"
            .formatted(
                changes.table(),
                candidates,
                new ChangeCondition(when).failing(changes, changes.table(), candidates)));
  }

  private Picks.Loaded narrow(Picks.Loaded table, @Nullable String when) {
    if (filter.columns().isEmpty() && filter.only() == null && when == null) {
      return table;
    }
    var changes = table.changes();
    var columns = columns(table.table(), changes.source);
    var fits = fits(changes, columns);
    if (table.table().isPartitioned() && filter.admits(ChangeFilter.Kind.UPDATE)) {
      changes.movedUpdates = movedUpdates(changes, fits, when);
    }
    unpick(changes, changes.table(), fits, when);
    var chains =
        columns.isEmpty()
            ? table.chains()
            : new PartialUpdates(changes, columns, isCandidate).split(table.chains());
    return new Picks.Loaded(table.table(), changes, chains, false, table.crossings());
  }

  private List<LiveColumn> columns(CapturedTable table, LiveTable source) {
    return scope.chosenIn(table).stream().map(name -> column(source, name)).toList();
  }

  private static LiveColumn column(LiveTable source, String name) {
    var column = source.named(List.of(name)).stream().findFirst().orElse(null);
    if (column == null) {
      throw refusal(source, name, "it has been dropped", "Undo its drop first, or with it.");
    }
    if (column.isGenerated()) {
      throw refusal(source, name, "it is generated", "Choose the columns that it is made from.");
    }
    if (!column.isLogged()) {
      throw refusal(source, name, "it is not captured", "History has nothing of it.");
    }
    return column;
  }

  private static HindsightException refusal(
      LiveTable source, String column, String cause, String hint) {
    return new HindsightException(
        SqlState.INVALID_PARAMETER,
        "cannot undo column %s of %s: %s".formatted(column, source.name(), cause),
        hint + " If you meant another table's, write TABLE.COLUMN.");
  }

  /** The condition that a change is of the right kind, and to one of the columns. */
  private String fits(LoadedChanges changes, List<LiveColumn> columns) {
    return Stream.of(ChangeFilter.Kind.values())
        .filter(filter::admits)
        .map(
            kind ->
                switch (kind) {
                  case INSERT -> "not had";
                  case UPDATE -> "had and has";
                  case DELETE -> "not has";
                })
        .collect(
            joining(
                " or ",
                "((",
                ") and %s)"
                    .formatted(filter.columns().isEmpty() ? "true" : changes.touches(columns))));
  }

  /** Works on a table with the columns of the changes. */
  private void unpick(
      LoadedChanges changes, Workspace.Table table, String fits, @Nullable String when) {
    changes.edit(
        "update %s set pick = null where %s and not %s".formatted(table, isCandidate, fits));
    if (when != null) {
      var failing = new ChangeCondition(when).failing(changes, table, isCandidate);
      if (failing.rows() > 0) {
        changes.edit("update %s set pick = null where id in (table %s)".formatted(table, failing));
      }
    }
  }

  /** Reads each possible move between partitions as an update, and finds those that would pass. */
  private Workspace.@Nullable Table movedUpdates(
      LoadedChanges changes, String fits, @Nullable String when) {
    var moves = changes.moves(isCandidate).orElse(null);
    if (moves == null) {
      return null;
    }
    var columns = changes.source.columns();
    var updates =
        workspace.create(
            Template.of(
                    """
                    select gone.id, gone.lsn, coalesce(gone.pick, come.pick) as pick, true as had, true as has, {differing} as changed, {images}
                    from {moves} moves
                    join {changes} gone on gone.lsn = moves.lsn and gone.seqval = left_seqval
                    join {changes} come on come.lsn = moves.lsn and come.seqval = arrived_seqval
                    """)
                .with(
                    "differing",
                    changes.mask.where(
                        columns,
                        column ->
                            "%s or not %s"
                                .formatted(
                                    column.isBroken(),
                                    column.same(
                                        "gone." + column.before(), "come." + column.after()))))
                .with(
                    "images",
                    Sql.list(
                        columns,
                        column -> "gone.%s, come.%s".formatted(column.before(), column.after())))
                .with("moves", moves)
                .with("changes", changes.table())
                .fill());
    unpick(changes, updates, fits, when);
    return workspace.createAnalyzed("select id from %s where pick is not null".formatted(updates));
  }
}
