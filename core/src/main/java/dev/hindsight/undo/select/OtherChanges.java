package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Map;
import java.util.function.Function;

/** Finds the changes that are not selected but touched the same rows, and loads them too. */
final class OtherChanges {
  private static final String LSN = "\"__$start_lsn\"";

  /** How often rows are followed to further keys before it is cheaper to read all changes. */
  private static final int ROUNDS = 4;

  /** A lookup by key costs about as much as reading this many changes in a row. */
  private static final int LOOKUP = 32;

  private final Workspace workspace;
  private final LiveTable source;
  private final ChangePairs pairs;
  private final SelectedChanges selected;
  private final String changeTable;

  /** The condition that a change is one of the others. */
  private final String isOther;

  /** How many rows the others have, as far as that matters. */
  private long count;

  /** Whether they are so many that those of each selected row are looked up. */
  private boolean usesIndex;

  OtherChanges(Workspace workspace, ChangePairs pairs, SelectedChanges selected, Commits commits) {
    this.workspace = workspace;
    this.pairs = pairs;
    this.selected = selected;
    source = pairs.source();
    changeTable = source.instance().changeTable();
    // An undo that reached further back may have restored a row under an identity from then.
    isOther =
        Journal.oldestTakenBack(workspace.session, source, commits.first())
            .map(start -> commits.omitsSince(start, LSN))
            .orElseGet(() -> commits.omits(LSN));
  }

  /** Leaves the selected changes where they are unless it finds any. Returns whether it did. */
  boolean addTo(LoadedChanges changes) {
    return mayTouch() && workspace.asCaptured(() -> addInRounds(changes));
  }

  private boolean addInRounds(LoadedChanges changes) {
    var first = workspace.create(firstRound(changes));
    if (first.rows() == 0) {
      return false;
    }
    var seen = workspace.create("table %s limit 0".formatted(first));
    long loaded = changes.table().rows();
    var found = "table " + first;
    for (int round = 1; ; round++) {
      var fresh =
          "id > %s and has and %s"
              .formatted(
                  selected.idAfter(loaded),
                  source.isKeyless()
                      ? "(had or lsn in (%s))".formatted(entries())
                      : "had and " + changes.changesIdentity());
      boolean areFew = round <= ROUNDS && (usesIndex || first.rows() * LOOKUP < count);
      long added = add(changes, found, areFew, seen);
      loaded += added;
      if (added == 0
          || round > ROUNDS
          || !workspace.exists("select from %s where %s".formatted(changes.table(), fresh))) {
        break;
      }
      found =
          round == ROUNDS ? matching(changeTable, "true") : touching(identities(changes, fresh));
    }
    if (loaded > 2 * changes.table().rows()) {
      changes.analyze();
    }
    return true;
  }

  /** Counts them. Where nothing but inserts happened, no two changes have the same key. */
  private boolean mayTouch() {
    long few = LOOKUP * selected.count() + 1000;
    var counted =
        workspace.summarize(
            "select count(*), bool_and(\"__$operation\" = 2) from (select \"__$operation\" from %s where %s limit %s) others"
                .formatted(changeTable, isOther, few),
            row -> Map.entry(row.getLong(1), row.getBoolean(2)));
    count = counted.getKey();
    usesIndex = count == few && hasKeyIndex();
    boolean onlyInserts =
        count < few && counted.getValue() && !source.isKeyless() && selected.allAre(Action.DELETE);
    return count > 0 && !onlyInserts;
  }

  private String firstRound(LoadedChanges changes) {
    if (source.isKeyless()) {
      return "%s union %s".formatted(touching(identities(changes, "true")), restores());
    }
    // Looking up the keys of the others has to pay with a margin: each lookup visits every segment.
    if (8 * count * LOOKUP < selected.count()
        && source.identity().stream().allMatch(LiveColumn::isAsStored)
        && hasKeyIndex()) {
      var theirs =
          "select %s from %s change where %s"
              .formatted(key(column -> column.fromHistory("change"), true), changeTable, isOther);
      return matching(
          changeTable,
          isAmong(
              "select wanted.* from %s keyed where %s"
                  .formatted(lookUp(theirs), selected.isSelected())));
    }
    return touching(
        "select %s from %s".formatted(key(LiveColumn::after, usesIndex), selected.outline()));
  }

  private long add(LoadedChanges changes, String found, boolean areFew, Workspace.Table seen) {
    var images = "(select * from gathered where \"__$operation\" in (%s))";
    return changes.edit(
        Template.of(
                """
                with found as (
                  insert into {seen} {found} except table {seen} returning *
                ), gathered as materialized ({gathered})
                insert into {changes} {pairs}
                """)
            .with("seen", seen)
            .with("found", found)
            .with("gathered", gathered(areFew))
            .with("changes", changes.table())
            .with(
                "pairs",
                selected.numbered(
                    pairs.joined(
                        images.formatted("1, 3"),
                        images.formatted("2, 4"),
                        pairs.updatedCells(),
                        "false")))
            .fill());
  }

  /**
   * The inserts of undos. Without a key, a restored row may have values that it never had at once.
   */
  private String restores() {
    return matching(
        changeTable, "\"__$operation\" = 2 and %s = any (array(%s))".formatted(LSN, entries()));
  }

  private String entries() {
    return "select start_lsn from (%s) entries".formatted(Journal.of(source));
  }

  /** Both images of each change that was found: looked up if they are few of many, or else read. */
  private String gathered(boolean areFew) {
    return areFew
        ? """
          select change.*
          from found, lateral (select * from %s where "__$start_lsn" = found.lsn and "__$seqval" = found.seqval offset 0) change
          """
            .formatted(changeTable)
        : Template.of(
                "select * from {changeTable} where {isOther} and ({lsn}, \"__$seqval\") in (table found)")
            .with("changeTable", changeTable)
            .with("isOther", isOther)
            .with("lsn", LSN)
            .fill();
  }

  /** Whether a lookup by key gets through the change table's view to its index. */
  private boolean hasKeyIndex() {
    return !source.isKeyless()
        && source.identity().stream()
            .allMatch(column -> column.isPlain() && column.versions().size() == 1)
        && workspace.session.test(
            "select exists (select from pg_index where indexrelid = cdc_internal.stored_relation(?)::oid and indpred is null)",
            "changes_%s_row_key".formatted(source.instance().id()));
  }

  /** A query for the identities that those of the rows have in either image. */
  private String identities(LoadedChanges changes, String rows) {
    var totals = changes.totals();
    var sides = new ArrayList<String>();
    if (totals.all() > totals.of(Action.DELETE)) {
      sides.add(
          "%s from %s where had".formatted(key(LiveColumn::before, usesIndex), changes.table()));
    }
    if (totals.all() > totals.of(Action.INSERT)) {
      sides.add(
          "%s from %s where has".formatted(key(LiveColumn::after, usesIndex), changes.table()));
    }
    return Sql.union(sides, side -> "select " + side + " and " + rows);
  }

  /** For a lookup, the default collation gives way to the one that the index has. */
  private String key(Function<LiveColumn, String> value, boolean isForLookUp) {
    return String.join(
        ", ",
        source.identify(
            column ->
                isForLookUp && !column.collation().isEmpty()
                    ? "(%s)::text collate \"default\"".formatted(value.apply(column))
                    : value.apply(column)));
  }

  /** The other changes to the identities of a query. */
  private String touching(String identities) {
    if (usesIndex) {
      return matching(lookUp(identities), "true");
    }
    // Whichever side has fewer rows is the one to keep in memory.
    return matching(
        changeTable,
        isAmong(
            count > selected.count()
                ? identities
                : "select * from %s where exists (%s) offset 0"
                    .formatted(wanted(identities), matching(changeTable, isWanted()))));
  }

  /** Joins each {@code wanted} identity with all of its changes, which still need an alias. */
  private String lookUp(String identities) {
    return "(select distinct * from %s) wanted, lateral (select * from %s keyed where %s offset 0)"
        .formatted(
            wanted(identities),
            changeTable,
            source.sameIdentity(
                source.identify(column -> "keyed." + column.versions().get(0)),
                source.identityNames("wanted.")));
  }

  private String isAmong(String identities) {
    return "exists (select from %s where %s)".formatted(wanted(identities), isWanted());
  }

  private String wanted(String identities) {
    return "(%s) wanted(%s)".formatted(identities, String.join(", ", source.identityNames("")));
  }

  private String isWanted() {
    return source.sameIdentity(
        source.identify(column -> column.fromHistory("change")), source.identityNames("wanted."));
  }

  private String matching(String from, String condition) {
    return Template.of(
            "select {lsn} as lsn, \"__$seqval\" as seqval from {from} change where {isOther} and {condition}")
        .with("lsn", LSN)
        .with("from", from)
        .with("isOther", isOther)
        .with("condition", condition)
        .fill();
  }
}
