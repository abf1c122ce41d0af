package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.KeyExpression;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Loads the tables that a request reaches, and marks the changes in them that are to be undone. */
public final class Picks {
  /** From this depth on, a cascade is followed through indexes. */
  private static final int DEEP = 3;

  /**
   * The rows that an update moved into or out of the condition.
   *
   * @param unmatched has the {@code chain} of each picked change that meets it on neither side
   */
  public record Crossings(
      long entered, long left, List<String> rows, Workspace.@Nullable Table unmatched) {
    static final Crossings NONE = new Crossings(0, 0, List.of(), null);
  }

  /**
   * A loaded table.
   *
   * @param isWhole whether all of its changes in the selected transactions are picked
   */
  public record Loaded(
      CapturedTable table,
      LoadedChanges changes,
      RowChains chains,
      boolean isWhole,
      Crossings crossings) {}

  private final Workspace workspace;
  private final Scope scope;
  private final Commits commits;
  private final Consumer<String> progress;
  private final ChangePicks changePicks;
  private final Map<String, Loaded> loaded = new LinkedHashMap<>();

  public Picks(Workspace workspace, Scope scope, Commits commits, Consumer<String> progress) {
    this.workspace = workspace;
    this.scope = scope;
    this.commits = commits;
    this.progress = progress;
    changePicks = new ChangePicks(workspace, scope, commits);
  }

  public List<Loaded> pick(@Nullable String where) {
    if (scope.takesChildren()) {
      new Families(workspace, scope, commits, this, where)
          .pick()
          .forEach(rows -> loaded.put(rows.table().name(), rows));
    } else {
      scope.named().forEach(table -> pickNamed(table, where));
    }
    scope.dependent().forEach(table -> load(table, false));
    var parents = List.copyOf(loaded.values());
    parents.forEach(this::setRemovedAside);
    for (int depth = 0; !parents.isEmpty(); depth++) {
      var children = new LinkedHashSet<Loaded>();
      for (var parent : parents) {
        for (var reference : parent.changes().source.incoming()) {
          children.addAll(bringAlong(parent, reference, depth));
        }
      }
      parents = List.copyOf(children);
    }
    return List.copyOf(loaded.values());
  }

  private void pickNamed(CapturedTable table, @Nullable String where) {
    if (changePicks.passesOver(table)) {
      if (changePicks.mayFeedOthers(table)) {
        load(table, false);
      }
      return;
    }
    var rows = load(table, where == null);
    loaded.put(table.name(), changePicks.narrow(where == null ? rows : filter(rows, where)));
  }

  /** The table as it is loaded already, also as part of its parent, or else loaded now. */
  Loaded load(CapturedTable table, boolean isWhole) {
    for (var other : loaded.values()) {
      if (other.table().name().equals(table.name())
          || table.ancestors().contains(other.table().oid())) {
        return other;
      }
    }
    progress.accept("Reading the history of " + table.name());
    var session = workspace.session;
    table.hold(session);
    table.requireHistory(session, commits.first());
    table.requireUnbroken(session, commits.first(), List.of());
    table.requireLive(session);
    var source = scope.source(table);
    if (source.identity().stream().anyMatch(LiveColumn::isBroken)) {
      table.requireUnbroken(session, commits.first(), source.identity());
    }
    var loader = new Loader(workspace, source, scope.ignoredIn(source), commits);
    var changes = loader.load(isWhole ? "true" : commits.depends("lsn"));
    table.requireHistory(session, commits.first());
    var result =
        new Loaded(table, changes, RowChains.of(changes, commits), isWhole, Crossings.NONE);
    loaded.put(table.name(), result);
    return result;
  }

  /** Picks the selected changes of the rows that meet the condition. */
  Loaded filter(Loaded rows, String where) {
    var crossings = new RowCondition(workspace, commits, where).pick(rows);
    return new Loaded(rows.table(), rows.changes(), rows.chains(), false, crossings);
  }

  /** A row that the undo removes brings no children back, so its changes get no depth. */
  private void setRemovedAside(Loaded table) {
    var changes = table.changes();
    if (changes.isReworked()) {
      changes.analyze();
    }
    if (table.chains().table() == null || changes.source.incoming().isEmpty()) {
      return;
    }
    long removed =
        changes.edit(
            """
            update %s set pick = -1
            where pick is not null and id in (
              select chains.id from %s chains join %1$s birth on birth.id = chain where not birth.had and birth.pick is not null)
            """
                .formatted(changes.table(), table.chains().table()));
    if (removed > 0) {
      changes.analyze();
    }
  }

  /** Picks what the foreign key did to children, for the parent's changes picked at this depth. */
  private List<Loaded> bringAlong(Loaded parent, ForeignKey reference, int depth) {
    var tables =
        scope.at(reference.child()).stream()
            .filter(scope::isOrWasKnown)
            .filter(
                table -> !loaded.containsKey(table.name()) || !loaded.get(table.name()).isWhole())
            .toList();
    if (tables.isEmpty() || !(reference.onDelete().writes() || reference.onUpdate().writes())) {
      return List.of();
    }
    var changes = parent.changes();
    var terms = reference.parent().terms();
    var rows =
        Template.of(
                "pick = {depth} and had and case when has then {updateCascades} and {changesKey} else {deleteCascades} end")
            .with("depth", depth)
            .with("updateCascades", reference.onUpdate().writes())
            .with("changesKey", changes.touches(changes.source.named(terms.columns())))
            .with("deleteCascades", reference.onDelete().writes())
            .fill();
    var causes = formerValues(changes, terms, rows);
    if (depth == 0 && !workspace.exists(causes)) {
      return List.of();
    }
    var grown = new ArrayList<Loaded>();
    for (var table : tables) {
      var child = load(table, false);
      if (pickEffects(child, reference.child().terms(), causes, depth + 1) > 0) {
        grown.add(child);
        if (depth < DEEP) {
          child.changes().analyze();
        }
      }
    }
    return grown;
  }

  private long pickEffects(Loaded table, KeyExpression terms, String causes, int depth) {
    var child = table.changes();
    var columns = child.source.named(terms.columns());
    if (depth == DEEP) {
      workspace.session.script(
          "create index on %s (pick); create index on %1$s (id); create index on %1$s (%s); analyze %1$s"
              .formatted(child.table(), Sql.list(columns, LiveColumn::before)));
    }
    return child.edit(
        Template.of(
                """
                update {changes} set pick = {depth}
                where id in (select effect.id from ({effects}) effect join ({causes}) cause
                               on cause.lsn = effect.lsn and cause.seqval < effect.seqval and {refersTo}
                             where {wasReferring})
                """)
            .with("changes", child.table())
            .with("depth", depth)
            .with(
                "effects",
                formerValues(child, terms, "pick is null and had and " + child.touches(columns)))
            .with("causes", causes)
            .with("refersTo", terms.equal("cause", "effect"))
            .with("wasReferring", wasReferring(table, columns))
            .fill());
  }

  /**
   * The condition that a child's change, the {@code effect}, can have cascaded from its parent's,
   * the {@code cause}. It cannot if the child's reference was changed between the two.
   */
  private static String wasReferring(Loaded child, List<LiveColumn> columns) {
    var chains = child.chains().table();
    return chains == null
        ? "true"
        : Template.of(
                """
                not exists (
                  select from {chains} own join {chains} other using (chain) join {changes} arrival on arrival.id = other.id
                  where own.id = effect.id and arrival.lsn = effect.lsn and {changesReference}
                    and arrival.seqval > cause.seqval and arrival.seqval < effect.seqval)
                """)
            .with("chains", chains)
            .with("changes", child.changes().table())
            .with("changesReference", child.changes().touches(columns))
            .fill();
  }

  private static String formerValues(LoadedChanges changes, KeyExpression terms, String rows) {
    return terms.query(
        "\"__$id\" as id, \"__$lsn\" as lsn, \"__$seqval\" as seqval, ",
        Template.of(
                "(select id as \"__$id\", lsn as \"__$lsn\", seqval as \"__$seqval\", {values} from {changes} changes where {rows}) former")
            .with(
                "values",
                Sql.list(
                    changes.source.named(terms.columns()),
                    column -> column.before() + " as " + column.quoted()))
            .with("changes", changes.table())
            .with("rows", rows)
            .fill());
  }
}
