package dev.hindsight.undo.select;

import dev.hindsight.database.HindsightException;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Picks rows together with their children, for a request that takes those along.
 *
 * <p>The roots are the rows of the named tables that met the condition at some time in the
 * selection, whether or not they changed. A named table that lacks the condition's columns has
 * none, and is reached through its parents. {@link FamilyTree} finds the tables below the roots,
 * and {@link Descent} the rows.
 */
final class Families {
  private static final int ROWS_SHOWN = 5;
  private static final Pattern UNKNOWN_NAME = Pattern.compile("42703|42P01");

  private final Workspace workspace;
  private final Scope scope;
  private final Commits commits;
  private final Picks picks;
  private final ChangePicks changePicks;
  private final @Nullable String where;
  private final Set<String> warnings;
  private final Map<CapturedTable, Picks.Loaded> loaded = new LinkedHashMap<>();
  private final Map<CapturedTable, RowVersions> versions = new LinkedHashMap<>();

  Families(Workspace workspace, Scope scope, Commits commits, Picks picks, @Nullable String where) {
    this.workspace = workspace;
    this.scope = scope;
    this.commits = commits;
    this.picks = picks;
    this.where = where;
    changePicks = new ChangePicks(workspace, scope, commits);
    warnings = scope.warnings();
  }

  /** The tables that it has loaded, with their changes picked. */
  List<Picks.Loaded> pick() {
    var named = scope.named();
    var roots = roots(named);
    var tree = new FamilyTree(workspace.session, scope, commits, roots);
    warnings.addAll(tree.warnings());
    named.stream().filter(table -> !tree.tables().contains(table)).forEach(this::leaveOut);
    named.stream().filter(roots::contains).filter(this::isWanted).forEach(this::loadRoot);

    boolean takesAll = where == null && scope.changeFilter().when() == null;
    var links = tree.leadingTo(this::isWanted, table -> takesAll && roots.contains(table));
    links.forEach(link -> readVersions(link.parent(), true));
    links.forEach(link -> readVersions(link.child(), false));
    links.forEach(this::requireKnownKeys);
    if (where != null) {
      List.copyOf(loaded.keySet()).forEach(table -> readVersions(table, false));
    }
    var descent = new Descent(workspace, versions, links);
    roots.stream().filter(versions::containsKey).forEach(table -> addRoots(descent, table));
    descent.descend();

    for (var table : versions.keySet()) {
      if (where != null || !roots.contains(table)) {
        pickMembers(table, descent.members(table));
      }
    }
    loaded.replaceAll(
        (table, rows) ->
            roots.contains(table)
                ? changePicks.narrow(rows)
                : changePicks.narrowByKindAndColumn(rows));
    if (!takesAll) {
      warnOfStrangers(descent, roots, links);
    }
    return List.copyOf(loaded.values());
  }

  private List<CapturedTable> roots(List<CapturedTable> named) {
    named.stream().filter(table -> table.oid() == 0).forEach(table -> picks.load(table, false));
    var candidates = scope.allNamed();
    var roots = candidates.stream().filter(this::fitsCondition).toList();
    if (roots.isEmpty() && !candidates.isEmpty()) {
      // This fails, and says why.
      testCondition(candidates.get(0));
    }
    return roots;
  }

  private boolean fitsCondition(CapturedTable table) {
    if (where == null) {
      return true;
    }
    table.hold(workspace.session);
    return workspace.rehearse(UNKNOWN_NAME, () -> testCondition(table)).isPresent();
  }

  private boolean testCondition(CapturedTable table) {
    try {
      // A line break ends any comment.
      return workspace.exists("select from %s where (%s\n) limit 0".formatted(table.name(), where));
    } catch (HindsightException e) {
      throw RowCondition.blame(table.name(), e);
    }
  }

  private void leaveOut(CapturedTable table) {
    if (scope.isSpelledOut(table)) {
      throw Sql.refusal(
          "%s lacks a column of the condition, and is no child of a table that has them all"
              .formatted(table.name()),
          "Do not name it, and undo its changes separately.");
    }
    warnings.add(
        "the changes to %s stay: it lacks a column of the condition, and is no child of a table that has them all"
            .formatted(table.name()));
  }

  private boolean isWanted(CapturedTable table) {
    return (scope.hasSelected(table) || scope.isSpelledOut(table))
        && (!changePicks.passesOver(table) || changePicks.mayFeedOthers(table));
  }

  private void loadRoot(CapturedTable table) {
    var rows = picks.load(table, where == null);
    loaded.put(table, where == null ? rows : picks.filter(rows, where));
  }

  private Picks.Loaded load(CapturedTable table) {
    return loaded.computeIfAbsent(table, unused -> picks.load(table, false));
  }

  /** Any row of a parent can lead to a child, also one that only others have changed. */
  private void readVersions(CapturedTable table, boolean isParent) {
    if (versions.containsKey(table)) {
      return;
    }
    var rows = load(table);
    var others =
        "select from %s where %s limit 1"
            .formatted(table.instance().changeTable(), commits.omits("\"__$start_lsn\""));
    if (isParent && workspace.exists(others)) {
      var all = commits.untilNow();
      var loader = new Loader(workspace, rows.changes().source, List.of(), all);
      var changes = loader.load("false");
      table.requireHistory(workspace.session, commits.first());
      versions.put(table, RowVersions.of(changes, RowChains.of(changes, all)));
    } else {
      versions.put(table, RowVersions.of(rows.changes(), rows.chains()));
    }
  }

  private void requireKnownKeys(FamilyTree.Link link) {
    versions(link.parent()).requireKnown(link.key().parent(), link.child());
    versions(link.child()).requireKnown(link.key().child(), link.child());
  }

  private RowVersions versions(CapturedTable table) {
    return Objects.requireNonNull(versions.get(table));
  }

  private void addRoots(Descent descent, CapturedTable table) {
    var rows = versions(table);
    var condition = Objects.requireNonNullElse(where, "true");
    var lives =
        "select \"__$life\" from %s where \"__$since\" <= %s and (%s\n)"
            .formatted(rows.all(), commits.range().last().literal(), condition);
    var when = scope.changeFilter().when();
    if (when != null) {
      var passing = changePicks.passing(load(table), commits.selects("lsn"), when);
      lives +=
          " intersect select life from %s join %s using (lsn, seqval)"
              .formatted(rows.lives(), passing);
    }
    try {
      descent.addRoots(table, lives);
      if (when == null) {
        descent.addUnchangedRoots(table, condition);
      }
    } catch (HindsightException e) {
      throw where == null ? e : RowCondition.blame(table.name(), e);
    }
  }

  /** The condition on roots has picked whole chains, of which only some lives may be members. */
  private void pickMembers(CapturedTable table, Workspace.Table members) {
    var changes = load(table).changes();
    var own = changesOf(table, "select life from " + members);
    changes.edit(
        "update %s changes set pick = 0 where pick is null and %s and %s"
            .formatted(changes.table(), commits.selects("lsn"), isAmong(own)));
    changes.edit(
        "update %s changes set pick = null where pick is not null and not %s and not %s"
            .formatted(changes.table(), commits.depends("lsn"), isAmong(own)));
    changes.analyze();
  }

  private Workspace.Table changesOf(CapturedTable table, String lives) {
    var found =
        workspace.createAnalyzed(
            "select lsn, seqval from %s where life in (table %s)"
                .formatted(versions(table).lives(), workspace.createAnalyzed(lives)));
    workspace.session.script("create index on %s (lsn, seqval)".formatted(found));
    return found;
  }

  private static String isAmong(Workspace.Table own) {
    return "exists (select from %s own where own.lsn = changes.lsn and own.seqval = changes.seqval)"
        .formatted(own);
  }

  /** Names the picked rows that someone else may take for theirs. */
  private void warnOfStrangers(
      Descent descent, List<CapturedTable> roots, List<FamilyTree.Link> links) {
    for (var link : links) {
      warn(
          link.child(),
          descent.strays(link),
          "moved between the picked rows of %s and others".formatted(link.key().parent().table()));
      if (roots.contains(link.child()) && scope.changeFilter().when() == null) {
        warn(
            link.child(),
            "select life from %s where generation > 0".formatted(descent.members(link.child())),
            "did not meet the condition");
      }
    }
  }

  private void warn(CapturedTable table, String lives, String what) {
    var rows = load(table);
    var found = changesOf(table, lives);
    if (found.rows() == 0) {
      return;
    }
    workspace.session.listPlain(
        Template.of(
                """
                with found as (
                  select distinct on (chain) {label} as label from {chained} changes where pick is not null and {isAmong}
                  order by chain, lsn desc, seqval desc
                )
                select count(*), pg_catalog.array_to_string(array(select label from found order by 1 limit {shown}), '; ')
                from found having count(*) > 0
                """)
            .with("label", rows.changes().label())
            .with("chained", rows.chains().join(rows.changes()))
            .with("isAmong", isAmong(found))
            .with("shown", ROWS_SHOWN)
            .fill(),
        row ->
            warnings.add(
                "of the children that come along in %s, %s %s: %s%s"
                    .formatted(
                        table.name(),
                        row.getLong(1),
                        what,
                        row.getString(2),
                        row.getLong(1) > ROWS_SHOWN ? "; ..." : "")));
  }
}
