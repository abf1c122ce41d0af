package dev.hindsight.undo.select;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.TypedNames.Part;
import dev.hindsight.undo.workspace.Sql;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Which tables and columns a request means. */
public final class Scope {
  private final Session session;
  private final Request request;
  private final Commits commits;
  private final ListedTables counts;
  private final Overlay overlay;
  private final List<CapturedTable> all;
  private final NamedTables tables;
  private final Set<String> warnings = new LinkedHashSet<>();
  private final Set<Part> ignored = new HashSet<>();
  private final Set<Part> chosen = new HashSet<>();
  private final Map<Part, String> supplied = new HashMap<>();
  private final Map<CapturedTable, LiveTable> sources = new HashMap<>();
  private @Nullable List<String> changedInstances;

  public Scope(
      Session session, Request request, Commits commits, ListedTables counts, Overlay overlay) {
    this.overlay = overlay;
    this.counts = counts;
    this.session = session;
    this.request = request;
    this.commits = commits;
    all = CapturedTable.all(session);
    tables = NamedTables.of(session, request);
    var names = new TypedNames(session, all);
    request.ignored().forEach(typed -> ignored.addAll(names.resolve("ignore", typed, true)));
    request.changes().columns().forEach(typed -> choose(names, typed));
    request
        .supplied()
        .keySet()
        .forEach(
            typed ->
                names
                    .resolve("supply a value for", typed, false)
                    .forEach(part -> supplied.merge(part, typed, Scope::longer)));
  }

  private void choose(TypedNames names, String typed) {
    var parts = new HashSet<>(names.resolve("undo", typed, false));
    parts.removeIf(part -> ignored.contains(part) || isIgnored(part.table()));
    if (parts.isEmpty()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "cannot both undo and ignore column " + typed,
          "Leave one of the two out.");
    }
    if (!request.breadth().takesChildren()
        && all.stream()
            .filter(tables::include)
            .noneMatch(
                table -> parts.stream().anyMatch(part -> part.table().equals(table.name())))) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "cannot undo %s: it is in none of the named tables".formatted(typed),
          "Name its table too, or no table.");
    }
    chosen.addAll(parts);
  }

  public ChangeFilter changeFilter() {
    return request.changes();
  }

  /** The names of its columns among those to which the request confines the undo. */
  List<String> chosenIn(CapturedTable table) {
    return table.columns().stream()
        .filter(column -> chosen.contains(new Part(table.name(), column)))
        .toList();
  }

  /** Of two names for one column, the one that says more wins. */
  private static String longer(String one, String other) {
    return one.length() > other.length() ? one : other;
  }

  /** The tables whose selected changes are undone. */
  List<CapturedTable> named() {
    if (request.namesTables()) {
      tables.requireReadable(session, this::isIgnored);
      requireUnthinned(tables::include);
      // A schema's other tables would only be loaded for nothing.
      return best(table -> isSpelledOut(table) || (tables.include(table) && exists(table))).stream()
          .filter(
              table ->
                  isSpelledOut(table) || hasSelected(table) || !table.reachesBack(commits.first()))
          .toList();
    }
    if (all.stream().noneMatch(table -> table.wasCapturedAt(commits.first()))) {
      all.stream()
          .filter(table -> table.isReadable() && !table.isWhole() && !isIgnored(table))
          .min(
              Comparator.comparing(table -> Objects.requireNonNullElse(table.start(), Lsn.HIGHEST)))
          .ifPresent(table -> table.requireHistory(session, commits.first()));
    }
    requireUnthinned(table -> true);
    return changedIn(commits::selects, true);
  }

  private void requireUnthinned(Predicate<CapturedTable> isWanted) {
    var unlisted =
        new ExpiredChanges(session, commits, counts).unlisted(all, !request.namesTables());
    best(table -> unlisted.contains(table.name()) && isWanted.test(table))
        .forEach(table -> table.requireHistory(session, commits.first()));
  }

  /** Whether history reaches back for the table, or would have to and does not. */
  boolean isOrWasKnown(CapturedTable table) {
    return table.reachesBack(commits.first())
        || new ExpiredChanges(session, commits, counts).include(table);
  }

  /** Whether it is there, or else was when the selected transactions ran. */
  private boolean exists(CapturedTable table) {
    return table.isReadable() && (table.oid() != 0 || hasSelected(table));
  }

  /** The live tables that the request is for, whether or not they have changed. */
  List<CapturedTable> allNamed() {
    return best(table -> table.oid() != 0 && table.isReadable() && tables.include(table));
  }

  boolean isSpelledOut(CapturedTable table) {
    return tables.isSpelledOut(table);
  }

  /** Whether the selected transactions changed it. */
  boolean hasSelected(CapturedTable table) {
    if (changedInstances == null) {
      changedInstances = counts.changed(all, commits::selects);
    }
    return changedInstances.contains(table.instance().name());
  }

  public boolean takesChildren() {
    return request.breadth().takesChildren();
  }

  /** What was found while picking that the plan's reader should know. */
  public Set<String> warnings() {
    return warnings;
  }

  /** The same tables and columns, for other transactions. */
  public Scope over(Commits others, ListedTables listed) {
    var same =
        request.namesTables() || takesChildren()
            ? request
            : request.naming(named().stream().map(CapturedTable::name).toList());
    return new Scope(session, same, others, listed, overlay);
  }

  /** The tables that the dependent transactions changed. */
  List<CapturedTable> dependent() {
    return commits.dependent() == null ? List.of() : changedIn(commits::depends, false);
  }

  /** The tables of those instances that are neither among these nor ignored. */
  public List<CapturedTable> others(List<String> instances, List<CapturedTable> loaded) {
    return best(
        table ->
            instances.contains(table.instance().name())
                && loaded.stream()
                    .noneMatch(
                        known ->
                            known.name().equals(table.name())
                                || known.ancestors().contains(table.oid())
                                || table.ancestors().contains(known.oid())));
  }

  private List<CapturedTable> changedIn(Function<String, String> condition, boolean isSelection) {
    var changed = counts.changed(all, condition);
    long unseen = counts.unseen(condition);
    if (unseen > 0 && isSelection && unseen == commits.range().disabledCount(session)) {
      warnings.add(
          "#%s also wrote to a table that has been disabled since, and that part stays"
              .formatted(commits.range().reverses()));
    } else if (unseen > 0) {
      throw Sql.refusal(
          "the transactions also changed a table whose history your role may not read, or that is no longer captured",
          "Name the tables to undo just their part, or use a role that may read them all.");
    }
    var names =
        all.stream()
            .filter(table -> changed.contains(table.instance().name()))
            .map(CapturedTable::name)
            .toList();
    return best(table -> names.contains(table.name()));
  }

  /** The captured tables at one end of a foreign key, as far as history can speak for them. */
  public List<CapturedTable> at(ForeignKey.End end) {
    return best(table -> table.isReadable() && end.family().contains(table.oid()));
  }

  public boolean isIgnored(ForeignKey.End end) {
    return all.stream().anyMatch(table -> end.family().contains(table.oid()) && isIgnored(table));
  }

  /** The table, if the session may read its history. */
  public Optional<CapturedTable> find(long oid) {
    return best(table -> table.oid() == oid && table.reachesBack(commits.first())).stream()
        .findFirst();
  }

  /** Takes a table's qualified name. */
  public boolean isIgnored(String table) {
    return ignored.contains(new Part(table, null));
  }

  private boolean isIgnored(CapturedTable table) {
    return isIgnored(table.name());
  }

  /** For each table the widest instance that reaches back, and no partition beside its parent. */
  private List<CapturedTable> best(Predicate<CapturedTable> filter) {
    var chosen = new TreeMap<String, CapturedTable>();
    all.stream()
        .filter(table -> filter.test(table) && !isIgnored(table) && !overlay.excludes(table))
        .sorted(
            Comparator.comparing((CapturedTable table) -> !table.reachesBack(commits.first()))
                .thenComparing(table -> !table.isReadable()))
        .forEach(table -> chosen.putIfAbsent(table.name(), table));
    var oids = chosen.values().stream().map(CapturedTable::oid).toList();
    return chosen.values().stream()
        .filter(table -> Collections.disjoint(table.ancestors(), oids))
        .toList();
  }

  public LiveTable source(CapturedTable table) {
    return sources.computeIfAbsent(
        table, unused -> overlay.adjust(LiveTable.read(session, table, commits.first())));
  }

  List<LiveColumn> ignoredIn(LiveTable source) {
    var columns =
        source.columns(column -> ignored.contains(new Part(source.name(), column.name())));
    if (columns.stream().anyMatch(column -> column.keyPlace() > 0)) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "cannot ignore a column of the key of " + source.name(),
          "Rows are found by their key. Ignore the whole table, or write TABLE.COLUMN.");
    }
    return columns;
  }

  /** How the request names the column among those that it supplies, if it does. */
  public Optional<String> supplier(LiveTable source, LiveColumn column) {
    return supplier(source.name(), column.name());
  }

  /** The same by names, for a column that the table need not have yet. */
  public Optional<String> supplier(String table, String column) {
    return Optional.ofNullable(supplied.get(new Part(table, column)));
  }

  /** Whether the request leaves the whole table out. The table need not exist. */
  public static boolean ignores(Request request, CapturedTable table) {
    return request.ignored().stream()
        .anyMatch(typed -> TypedNames.fits(typed, table.schema(), table.table()));
  }

  /** Whether it leaves the column out, which need not exist either. */
  public static boolean ignores(Request request, CapturedTable table, String column) {
    return request.ignored().stream()
        .anyMatch(typed -> TypedNames.fits(typed, table.schema(), table.table(), column));
  }

  /** Whether the request can take back updates of the column, which need not exist. */
  public static boolean choosesUpdates(Request request, CapturedTable table, String column) {
    var filter = request.changes();
    return filter.columns().isEmpty()
        ? filter.admits(ChangeFilter.Kind.UPDATE)
        : filter.columns().stream()
            .anyMatch(typed -> TypedNames.fits(typed, table.schema(), table.table(), column));
  }
}
