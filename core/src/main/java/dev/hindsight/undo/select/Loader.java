package dev.hindsight.undo.select;

import static java.util.Objects.requireNonNull;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Remedy;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Loads a table's selected changes, and the others that touched the same rows. */
final class Loader {
  private static final String LSN = "\"__$start_lsn\"";

  /** How often rows are followed to further keys before it is cheaper to read all changes. */
  private static final int ROUNDS = 4;

  /** An image of each column twice, and a few more, have to fit into a table. */
  private static final int MOST_COLUMNS = 780;

  private final Workspace workspace;
  private final LiveTable source;
  private final Mask mask;
  private final List<LiveColumn> ignored;
  private final Commits commits;
  private final String changeTable;

  /** A sequence numbers rows in a third of the time that a window function takes. */
  private final String ids;

  /** The condition that a change is one of the others, which are not selected. */
  private final String isOther;

  private long loaded;

  Loader(Workspace workspace, LiveTable source, List<LiveColumn> ignored, Commits commits) {
    this.workspace = workspace;
    this.source = source;
    this.ignored = ignored;
    this.commits = commits;
    mask = source.mask();
    ids = workspace.newName();
    changeTable = source.instance().changeTable();
    // An undo that reached further back may have restored a row under an identity from then.
    isOther =
        Journal.oldestTakenBack(workspace.session, source, commits.first())
            .map(start -> commits.omitsSince(start, LSN))
            .orElseGet(() -> commits.omits(LSN));
  }

  /** Loads them, and picks those whose {@code lsn} meets the condition. */
  LoadedChanges load(String picked) {
    if (source.columns().size() > MOST_COLUMNS) {
      throw Sql.refusal(
          "%s has more than %s columns".formatted(source.name(), MOST_COLUMNS),
          "Put its rows back from the table as it was.",
          Remedy.READ_AS_OF);
    }
    // What an erasure leaves in history was never done to the table.
    var selected =
        Template.of(
                "(select * from {changeTable} where {isSelected} and {lsn} <> all (array[{erasures}]::bytea[]))")
            .with("changeTable", changeTable)
            .with("isSelected", commits.contains(LSN))
            .with("lsn", LSN)
            .with("erasures", Sql.list(source.erasures(), Lsn::literal))
            .fill();
    workspace.session.script(
        "create temporary sequence %s minvalue %s cache 10000".formatted(ids, lastId() + 1));
    boolean hasBefore = has(selected, 3, 1);
    boolean hasAfter = has(selected, 4, 2);
    var changes =
        new LoadedChanges(
            workspace,
            source,
            ignored,
            workspace.create(pairImages(selected, picked, hasBefore, hasAfter)));
    workspace.session.script("alter sequence %s owned by %s.id".formatted(ids, changes.table()));
    if (hasBefore != hasAfter) {
      changes.allAre(hasBefore ? Action.INSERT : Action.DELETE);
    }
    loaded = changes.table().rows();
    if (loaded > 0) {
      changes.analyze();
      addOthers(changes);
    }
    return changes;
  }

  private boolean has(String rows, int operation, int other) {
    return workspace.session.number(
            Template.of(
                    "select count(*) from (select from {rows} changes where \"__$operation\" in ({operation}, {other}) order by {lsn}, \"__$seqval\" limit 1) found")
                .with("rows", rows)
                .with("operation", operation)
                .with("other", other)
                .with("lsn", LSN)
                .fill())
        > 0;
  }

  private long lastId() {
    return source.instance().id() * RowImages.IDS + loaded;
  }

  /** A row for each change. The two images of an update, or of a change of key, share a seqval. */
  private String pairImages(String rows, String picked, boolean hasBefore, boolean hasAfter) {
    var tracked = source.columns(column -> column.isLogged() && !ignored.contains(column));
    var uncertain = source.columns(LiveColumn::isUncertain);
    return Template.of(
            """
            select nextval('{ids}'::regclass) as id, case when {isPicked} then 0 end as pick,
                   case when had and {mayBeUnknown} then changed & {unknownCells} end::bit({width}) as unknown, null::bit({width}) as touched, null::bigint as mark, *
            from (
              select coalesce(b."__$start_lsn", a."__$start_lsn") as lsn, coalesce(b."__$seqval", a."__$seqval") as seqval,
                     b."__$operation" is not null as had, a."__$operation" is not null as has,
                     case when a."__$operation" = 4 then {updateMask} & {tracked}
                          when a."__$operation" + b."__$operation" = 3 then {differing}
                          else {allCells} end::bit({width}) as changed,
                     {images}
              from (select * from {rows} images where {isBefore}) b
              {joinKind} join (select * from {rows} images where {isAfter}) a
                on {hasPairs} and a."__$start_lsn" = b."__$start_lsn" and a."__$seqval" = b."__$seqval"
            ) changes
            """)
        .with("ids", ids)
        .with("isPicked", picked)
        .with("mayBeUnknown", !uncertain.isEmpty())
        .with("unknownCells", mask.where(uncertain, LiveColumn::lacksOldValue))
        .with("width", mask.width())
        .with("updateMask", updatedCells())
        .with("tracked", mask.of(tracked))
        .with(
            "differing",
            mask.where(tracked, column -> stored(column, "a") + " <> " + stored(column, "b")))
        .with("allCells", mask.everything())
        .with(
            "images",
            Sql.list(
                source.columns(),
                column ->
                    "%s as %s, %s as %s"
                        .formatted(
                            column.fromHistory("b"),
                            column.before(),
                            column.fromHistory("a"),
                            column.after())))
        .with("rows", rows)
        .with("joinKind", hasBefore && hasAfter ? "full" : hasBefore ? "left" : "right")
        .with("hasPairs", hasBefore && hasAfter)
        .with("isBefore", hasAfter ? "\"__$operation\" in (1, 3)" : "true")
        .with("isAfter", hasBefore ? "\"__$operation\" in (2, 4)" : "true")
        .fill();
  }

  /** The cells that an update changed. A column's predecessor counts as that column. */
  private String updatedCells() {
    var bits = mask.fromUpdateMask("a.\"__$update_mask\"");
    var heirs = source.columns(column -> column.predecessor() != null);
    return heirs.isEmpty()
        ? bits
        : "(%s | %s)"
            .formatted(
                bits,
                mask.where(
                    heirs,
                    column ->
                        "get_bit(%s, %s) = 1"
                            .formatted(bits, requireNonNull(column.predecessor()).bit())));
  }

  /** All that is stored of a value, in whichever type the column had. */
  private static String stored(LiveColumn column, String row) {
    return "row(%s)::text"
        .formatted(
            column.predecessor() != null
                ? column.fromHistory(row)
                : Sql.list(column.versions(), version -> row + "." + version));
  }

  private void addOthers(LoadedChanges changes) {
    // A lookup by key costs about as much as reading this many changes in a row.
    long few = 32 * loaded + 1000;
    var counted =
        workspace
            .session
            .listPlain(
                "select count(*), bool_and(\"__$operation\" = 2) from (select \"__$operation\" from %s where %s limit %s) others"
                    .formatted(changeTable, isOther, few),
                row -> Map.entry(row.getLong(1), row.getBoolean(2)))
            .get(0);
    long others = counted.getKey();
    if (others == 0 || (others < few && counted.getValue() && onlyInserts(changes))) {
      return;
    }
    boolean usesIndex = others == few && hasKeyIndex();
    var seen = workspace.create("select lsn, seqval from %s limit 0".formatted(changes.table()));
    var fresh = "true";
    for (int round = 1; ; round++) {
      var found =
          round > ROUNDS ? matching(changeTable, "true") : touching(changes, fresh, usesIndex);
      if (source.isKeyless() && round == 1) {
        found = "(%s union %s)".formatted(found, restores());
      }
      fresh =
          "id > %s and has and %s"
              .formatted(
                  lastId(),
                  source.isKeyless()
                      ? "(had or lsn in (%s))".formatted(entries())
                      : "had and " + changes.changesIdentity());
      long added =
          changes.edit(
              Template.of(
                      """
                      with found as (
                        insert into {seen} {found} except table {seen} returning *
                      ), gathered as materialized ({gathered})
                      insert into {changes} {pairs}
                      """)
                  .with("seen", seen)
                  .with("found", found)
                  .with("gathered", gathered(usesIndex && round <= ROUNDS))
                  .with("changes", changes.table())
                  .with("pairs", pairImages("gathered", "false", true, true))
                  .fill());
      if (added == 0) {
        break;
      }
      loaded += added;
      if (round > ROUNDS
          || !workspace.exists("select from %s where %s".formatted(changes.table(), fresh))) {
        break;
      }
    }
    if (loaded > 2 * changes.table().rows()) {
      changes.analyze();
    }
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

  /** Where nothing but inserts happened, no two changes have the same key. */
  private boolean onlyInserts(LoadedChanges changes) {
    return !source.isKeyless() && changes.totals().all() == changes.totals().of(Action.DELETE);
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

  /** The other changes to the identities that those of the rows have in either image. */
  private String touching(LoadedChanges changes, String rows, boolean usesIndex) {
    // The default collation gives way to the one that the index has.
    Function<LiveColumn, String> cast =
        column -> usesIndex && !column.collation().isEmpty() ? "::text collate \"default\"" : "";
    var names = String.join(", ", source.identityNames(""));
    var sides = new ArrayList<String>();
    if (changes.totals().all() > changes.totals().of(Action.DELETE)) {
      sides.add(
          "%s from %s where had"
              .formatted(
                  String.join(
                      ", ", source.identify(column -> column.before() + cast.apply(column))),
                  changes.table()));
    }
    if (changes.totals().all() > changes.totals().of(Action.INSERT)) {
      sides.add(
          "%s from %s where has"
              .formatted(
                  String.join(", ", source.identify(column -> column.after() + cast.apply(column))),
                  changes.table()));
    }
    var identities =
        "(%s) wanted(%s)"
            .formatted(Sql.union(sides, side -> "select " + side + " and " + rows), names);
    var wanted = source.identityNames("wanted.");
    if (usesIndex) {
      var stored = source.identify(column -> "keyed." + column.versions().get(0));
      return matching(
          "(select distinct * from %s) wanted, lateral (select * from %s keyed where %s offset 0)"
              .formatted(identities, changeTable, source.sameIdentity(stored, wanted)),
          "true");
    }
    // The loaded changes are narrowed first, since they are mostly the more numerous.
    var isSame =
        source.sameIdentity(source.identify(column -> column.fromHistory("change")), wanted);
    return matching(
        changeTable,
        "exists (select from (select * from %s where exists (%s) offset 0) wanted where %s)"
            .formatted(identities, matching(changeTable, isSame), isSame));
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
