package dev.hindsight.undo.select;

import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.workspace.Sql;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The tables that refer to some roots, directly or through others, by the foreign keys that they
 * have now. An ignored table ends its branch. It refuses where it cannot tell whose a row is.
 */
final class FamilyTree {
  /** A foreign key between two captured tables. */
  record Link(ForeignKey key, CapturedTable parent, CapturedTable child) {}

  private final Session session;
  private final Scope scope;
  private final Commits commits;
  private final Set<CapturedTable> tables = new LinkedHashSet<>();
  private final List<Link> links = new ArrayList<>();
  private final Set<String> warnings = new LinkedHashSet<>();

  FamilyTree(Session session, Scope scope, Commits commits, List<CapturedTable> roots) {
    this.session = session;
    this.scope = scope;
    this.commits = commits;
    tables.addAll(roots);
    for (var waiting = new ArrayDeque<>(roots); !waiting.isEmpty(); ) {
      var parent = waiting.remove();
      for (var key : scope.source(parent).incoming()) {
        for (var child : children(key)) {
          links.add(new Link(key, parent, child));
          if (tables.add(child)) {
            waiting.add(child);
          }
        }
      }
    }
    requireNoneDropped();
  }

  Set<CapturedTable> tables() {
    return tables;
  }

  Set<String> warnings() {
    return warnings;
  }

  /** The links that lead to any of those tables, and pass through none that is whole already. */
  List<Link> leadingTo(Predicate<CapturedTable> isWanted, Predicate<CapturedTable> isWhole) {
    var needed = new HashSet<>(tables.stream().filter(isWanted).toList());
    List<Link> found;
    do {
      found =
          links.stream()
              .filter(link -> needed.contains(link.child()) && !isWhole.test(link.child()))
              .toList();
    } while (needed.addAll(found.stream().map(Link::parent).toList()));
    return found;
  }

  private List<CapturedTable> children(ForeignKey key) {
    if (isIgnored(key.child())) {
      return List.of();
    }
    for (var missing : Unrecorded.at(session, key.child())) {
      if (scope.isIgnored(missing.name())) {
        continue;
      }
      if (missing.isCaptured()) {
        throw missing.refusal("refers to " + key.parent().table());
      }
      requireUnchangedBelow(missing, key.child(), new HashSet<>());
      warnings.add(
          "%s refers to %s and is not captured, so its rows stay as they are"
              .formatted(missing.name(), key.parent().table()));
    }
    var children = scope.at(key.child());
    children.forEach(child -> child.requireHistory(session, commits.first()));
    return children;
  }

  private boolean isIgnored(ForeignKey.End end) {
    return scope.isIgnored(end) || scope.isIgnored(end.table());
  }

  private void requireUnchangedBelow(Unrecorded gap, ForeignKey.End end, Set<Long> seen) {
    for (var key : ForeignKey.of(session, end.oid())) {
      if (key.parent().family().contains(end.oid())
          && !isIgnored(key.child())
          && seen.add(key.child().oid())) {
        var changed = scope.at(key.child()).stream().filter(scope::hasSelected).findFirst();
        if (changed.isPresent()) {
          throw Sql.refusal(
              "cannot tell which rows of %s are children: they refer through %s, which is not captured"
                  .formatted(changed.get().name(), gap.name()),
              "To undo the rest, leave %s out.".formatted(gap.name()),
              Remedy.IGNORE_TABLE);
        }
        requireUnchangedBelow(gap, key.child(), seen);
      }
    }
  }

  /** A dropped table has taken its foreign keys along, so only the recycle bin knows of them. */
  private void requireNoneDropped() {
    record Dropped(String name, String xid, String parent) {}
    for (var dropped :
        session.list(
            """
            select name, xid::text, parent
            from cdc_internal.dropped_references
            where dropped_lsn >= ? and (parent_id::bigint = any(?) or parent = any(?))
            order by dropped_lsn, name
            """,
            row -> new Dropped(row.getString(1), row.getString(2), row.getString(3)),
            commits.first().bytes(),
            tables.stream().map(CapturedTable::oid).toArray(Long[]::new),
            tables.stream().map(CapturedTable::name).toArray(String[]::new))) {
      if (!scope.isIgnored(dropped.name())) {
        throw Sql.refusal(
            "%s referred to %s until transaction %s dropped it"
                .formatted(dropped.name(), dropped.parent(), dropped.xid()),
            "Undo that transaction first, or leave the table out.",
            Remedy.IGNORE_TABLE);
      }
    }
  }
}
