package dev.hindsight.undo.select;

import dev.hindsight.catalog.Instance;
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
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Which tables and columns a request means. */
public final class Scope {
  /** A table, by its qualified name, and one of its columns or with null all. */
  private record Part(String table, @Nullable String column) {}

  private static final int PROBED_AT_ONCE = 100;

  private final Session session;
  private final Request request;
  private final Commits commits;
  private final ListedTables counts;
  private final Overlay overlay;
  private final List<CapturedTable> all;
  private final Set<Part> ignored = new HashSet<>();
  private final Set<Part> chosen = new HashSet<>();
  private final Map<Part, String> supplied = new HashMap<>();
  private final Map<CapturedTable, LiveTable> sources = new HashMap<>();

  public Scope(
      Session session, Request request, Commits commits, ListedTables counts, Overlay overlay) {
    this.overlay = overlay;
    this.counts = counts;
    this.session = session;
    this.request = request;
    this.commits = commits;
    all = CapturedTable.all(session);
    request.ignored().forEach(typed -> ignored.addAll(resolve("ignore", typed, true)));
    request.changes().columns().forEach(this::choose);
    request
        .supplied()
        .keySet()
        .forEach(
            typed ->
                resolve("supply a value for", typed, false)
                    .forEach(part -> supplied.merge(part, typed, Scope::longer)));
  }

  private void choose(String typed) {
    var parts = new HashSet<>(resolve("undo", typed, false));
    parts.removeIf(part -> ignored.contains(part) || isIgnored(part.table()));
    if (parts.isEmpty()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "cannot both undo and ignore column " + typed,
          "Leave one of the two out.");
    }
    if (request.namesTables()
        && !request.breadth().takesChildren()
        && named().stream()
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
    if (!request.tables().isEmpty()) {
      var instances = Instance.of(session, request.tables());
      return best(table -> instances.contains(table.instance()));
    }
    if (all.stream().noneMatch(table -> table.wasCapturedAt(commits.first()))) {
      all.stream()
          .filter(table -> table.isReadable() && !table.isWhole())
          .min(
              Comparator.comparing(table -> Objects.requireNonNullElse(table.start(), Lsn.HIGHEST)))
          .ifPresent(table -> table.requireHistory(session, commits.first()));
    }
    return changedIn(commits::selects);
  }

  /** The tables that the dependent transactions changed. */
  List<CapturedTable> dependent() {
    return commits.dependent() == null ? List.of() : changedIn(commits::depends);
  }

  /** The tables of those instances that are neither among these nor ignored. */
  public List<CapturedTable> others(List<String> instances, List<CapturedTable> tables) {
    return best(
        table ->
            instances.contains(table.instance().name())
                && tables.stream()
                    .noneMatch(
                        known ->
                            known.name().equals(table.name())
                                || known.ancestors().contains(table.oid())
                                || table.ancestors().contains(known.oid())));
  }

  private List<CapturedTable> changedIn(Function<String, String> condition) {
    // Those that are listed count too, as their changes may have been cleaned up or be postponed.
    var names = new ArrayList<>(counts.instances(condition.apply("lsn")));
    var readable =
        all.stream().filter(CapturedTable::isReadable).map(CapturedTable::instance).toList();
    for (int from = 0; from < readable.size(); from += PROBED_AT_ONCE) {
      names.addAll(
          session.listPlain(
              Sql.union(
                  readable.subList(from, Math.min(from + PROBED_AT_ONCE, readable.size())),
                  instance ->
                      Template.of(
                              "(select {name} from cdc_internal.all_changes_{instance} where {condition} order by \"__$start_lsn\" limit 1)")
                          .with("name", session.literal(instance.name()))
                          .with("instance", instance.id())
                          .with("condition", condition.apply("\"__$start_lsn\""))
                          .fill()),
              row -> row.getString(1)));
    }
    names.addAll(
        session.listPlain(
            "select capture_instance from cdc.breaks where kind <> 'start' and ("
                + condition.apply("start_lsn")
                + ")",
            row -> row.getString(1)));
    long unseen =
        session.number(
            "select sum(instance_count) - (select count(*) from %s where %s) from cdc_internal.commits where %s"
                .formatted(counts.table(), condition.apply("lsn"), condition.apply("start_lsn")));
    if (unseen > 0) {
      throw Sql.refusal(
          "the transactions also changed a table whose history your role may not read, or that is no longer captured",
          "Name the tables to undo just their part, or use a role that may read them all.");
    }
    var tables =
        all.stream()
            .filter(table -> names.contains(table.instance().name()))
            .map(CapturedTable::name)
            .toList();
    return best(table -> tables.contains(table.name()));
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

  /**
   * Reads {@code [[SCHEMA.]TABLE.]COLUMN} and, where tables are allowed, {@code [SCHEMA.]TABLE}.
   */
  private Set<Part> resolve(String purpose, String typed, boolean allowsTables) {
    var words = words(typed);
    for (boolean isExact : List.of(true, false)) {
      var tables = new HashSet<Part>();
      var columns = new HashSet<Part>();
      for (var table : all) {
        if (allowsTables && ends(words, isExact, table.schema(), table.table())) {
          tables.add(new Part(table.name(), null));
        }
        table.columns().stream()
            .filter(column -> ends(words, isExact, table.schema(), table.table(), column))
            .forEach(column -> columns.add(new Part(table.name(), column)));
      }
      if (tables.size() > 1
          || (!tables.isEmpty() && !columns.isEmpty())
          || columns.stream().map(Part::table).distinct().count() < columns.size()) {
        throw new HindsightException(
            SqlState.INVALID_PARAMETER,
            "cannot %s %s: it could mean more than one table or column".formatted(purpose, typed),
            "Write SCHEMA.TABLE or TABLE.COLUMN, with double quotes as in SQL.");
      }
      if (!tables.isEmpty() || !columns.isEmpty()) {
        return tables.isEmpty() ? columns : tables;
      }
    }
    // Triggers can reach a table that is not captured.
    var uncaptured =
        allowsTables && !words.isEmpty() && words.size() <= 2
            ? session.text(
                """
                select (pg_identify_object('pg_class'::regclass, found, 0)).identity
                from cdc_internal.parse_table(?, current_schemas(false)), cdc_internal.find_table(source_schema, source_name) found
                """,
                String.join(".", words))
            : Optional.<String>empty();
    if (uncaptured.isPresent()) {
      return Set.of(new Part(uncaptured.get(), null));
    }
    throw new HindsightException(
        SqlState.INVALID_PARAMETER,
        "cannot %s %s: it names no %scolumn of a captured table"
            .formatted(purpose, typed, allowsTables ? "table or " : ""),
        "Write it as in SQL: COLUMN or TABLE.COLUMN.");
  }

  /** Whether the request leaves the whole table out. The table need not exist. */
  public static boolean ignores(Request request, CapturedTable table) {
    return request.ignored().stream()
        .anyMatch(typed -> ends(words(typed), false, table.schema(), table.table()));
  }

  /** Whether it leaves the column out, which need not exist either. */
  public static boolean ignores(Request request, CapturedTable table, String column) {
    return request.ignored().stream()
        .anyMatch(typed -> ends(words(typed), false, table.schema(), table.table(), column));
  }

  /** Whether the request can take back updates of the column, which need not exist. */
  public static boolean choosesUpdates(Request request, CapturedTable table, String column) {
    var filter = request.changes();
    return filter.columns().isEmpty()
        ? filter.admits(ChangeFilter.Kind.UPDATE)
        : filter.columns().stream()
            .anyMatch(typed -> ends(words(typed), false, table.schema(), table.table(), column));
  }

  private static List<String> words(String typed) {
    return Pattern.compile("\\s*(\"(?:[^\"]|\"\")+\"|[^.\"]+)\\s*(?:\\.|$)")
        .matcher(typed)
        .results()
        .map(word -> word.group(1).strip())
        .toList();
  }

  /** Whether the words are the last of the names: as SQL reads them, or else in any letter case. */
  private static boolean ends(List<String> words, boolean isExact, String... names) {
    int offset = names.length - words.size();
    return !words.isEmpty()
        && offset >= 0
        && IntStream.range(0, words.size())
            .allMatch(
                i -> {
                  var word = words.get(i);
                  var name =
                      word.startsWith("\"")
                          ? word.substring(1, word.length() - 1).replace("\"\"", "\"")
                          : word.toLowerCase(Locale.ROOT);
                  return isExact
                      ? name.equals(names[offset + i])
                      : name.equalsIgnoreCase(names[offset + i]);
                });
  }
}
