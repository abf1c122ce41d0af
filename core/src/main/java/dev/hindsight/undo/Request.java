package dev.hindsight.undo;

import static java.util.stream.Collectors.joining;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Condition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What to put back, and how. Names are written as in SQL.
 *
 * @param tables with neither these nor schemas, all that the selected transactions changed
 * @param where the caller's own SQL condition; it picks a row if any of its images meets it
 * @param actor only transactions of this claimed actor, user or role
 * @param ignored tables and columns that are neither compared nor written
 * @param supplied for a column, the caller's own SQL for old values that history does not have
 * @param changes which changes of the picked rows to undo
 * @param breadth what it takes in beyond the named tables
 */
public record Request(
    Selection selection,
    List<String> tables,
    @Nullable String where,
    @Nullable String actor,
    OnConflict onConflict,
    List<String> ignored,
    Map<String, String> supplied,
    ChangeFilter changes,
    Breadth breadth) {

  /**
   * What a request takes in beyond the tables that it names.
   *
   * @param schemas each names all of its captured tables
   * @param takesChildren whether the rows that refer or referred to the picked ones come along
   */
  public record Breadth(List<String> schemas, boolean takesChildren) {
    public static final Breadth NONE = new Breadth(List.of(), false);

    public Breadth {
      schemas = schemas.stream().map(String::strip).distinct().toList();
    }
  }

  public Request {
    if (!changes.isEmpty() && !selection.isUndo()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "a %s cannot choose among changes".formatted(selection.words().get(0)),
          "Make it an undo, of some transactions or of a window.");
    }
    where = where == null ? null : Condition.tidy(where);
    tables = List.copyOf(tables);
    ignored = List.copyOf(ignored);
    supplied = Collections.unmodifiableMap(new TreeMap<>(supplied));
  }

  /** A request for every change of the picked rows. */
  public Request(
      Selection selection,
      List<String> tables,
      @Nullable String where,
      @Nullable String actor,
      OnConflict onConflict,
      List<String> ignored,
      Map<String, String> supplied) {
    this(
        selection,
        tables,
        where,
        actor,
        onConflict,
        ignored,
        supplied,
        ChangeFilter.NONE,
        Breadth.NONE);
  }

  /**
   * All of the selection's changes to these tables, or with none to any. It aborts on a conflict.
   */
  public static Request of(Selection selection, String... tables) {
    return new Request(
        selection, List.of(tables), null, null, OnConflict.ABORT, List.of(), Map.of());
  }

  public Request where(String condition) {
    return new Request(
        selection, tables, condition, actor, onConflict, ignored, supplied, changes, breadth);
  }

  /** Undoes only these columns of updates, and no insert or delete. */
  public Request columns(String... names) {
    var all = Stream.concat(changes.columns().stream(), Stream.of(names)).toList();
    return filtering(new ChangeFilter(all, changes.only(), changes.when()));
  }

  /** Undoes only this kind of change. */
  public Request only(ChangeFilter.Kind kind) {
    return filtering(new ChangeFilter(changes.columns(), kind, changes.when()));
  }

  /** Undoes only the changes that meet this SQL condition on {@code old.*} and {@code new.*}. */
  public Request when(String condition) {
    return filtering(new ChangeFilter(changes.columns(), changes.only(), condition));
  }

  public Request filtering(ChangeFilter filter) {
    return new Request(
        selection, tables, where, actor, onConflict, ignored, supplied, filter, breadth);
  }

  /** Also names all captured tables of these schemas. */
  public Request inSchemas(String... names) {
    var all = Stream.concat(breadth.schemas().stream(), Stream.of(names)).toList();
    return reaching(new Breadth(all, breadth.takesChildren()));
  }

  /**
   * Also undoes the selected changes to the rows that refer or referred to the picked ones, through
   * foreign keys and to any depth.
   */
  public Request withChildren() {
    return reaching(new Breadth(breadth.schemas(), true));
  }

  /** The same for these tables, in place of those that it names. */
  public Request naming(List<String> others) {
    return new Request(
        selection, others, where, actor, onConflict, ignored, supplied, changes, breadth);
  }

  private Request reaching(Breadth other) {
    return new Request(
        selection, tables, where, actor, onConflict, ignored, supplied, changes, other);
  }

  /** Whether it is for some tables only, by their names or by their schemas. */
  public boolean namesTables() {
    return !tables.isEmpty() || !breadth.schemas().isEmpty();
  }

  /** Whether a condition, on rows or on changes, may leave some of a table's rows out. */
  public boolean hasCondition() {
    return where != null || changes.when() != null;
  }

  public Request by(String who) {
    return new Request(
        selection, tables, where, who, onConflict, ignored, supplied, changes, breadth);
  }

  public Request onConflict(OnConflict mode) {
    return new Request(selection, tables, where, actor, mode, ignored, supplied, changes, breadth);
  }

  public Request ignoring(String... names) {
    var all = Stream.concat(ignored.stream(), Stream.of(names)).toList();
    return new Request(
        selection, tables, where, actor, onConflict, all, supplied, changes, breadth);
  }

  public Request supplying(String column, String sql) {
    var all = new HashMap<>(supplied);
    all.put(column, sql);
    return new Request(selection, tables, where, actor, onConflict, ignored, all, changes, breadth);
  }

  public Request selecting(Selection other) {
    return new Request(
        other, tables, where, actor, onConflict, ignored, supplied, changes, breadth);
  }

  /** The arguments of the command that asks for the same, quoted for a shell. */
  public String command() {
    var words = new ArrayList<>(selection.words());
    words.addAll(selection instanceof Selection.Redo ? words.size() : 1, tables);
    breadth.schemas().forEach(schema -> words.addAll(List.of("--schema", schema)));
    if (where != null) {
      words.addAll(List.of("--where", where));
    }
    if (breadth.takesChildren()) {
      words.add("--with-children");
    }
    words.addAll(changes.words());
    if (actor != null) {
      words.addAll(List.of("--actor", actor));
    }
    if (onConflict != OnConflict.ABORT) {
      words.addAll(List.of("--on-conflict", onConflict.name().toLowerCase(Locale.ROOT)));
    }
    ignored.forEach(name -> words.addAll(List.of("--ignore", name)));
    supplied.forEach((column, sql) -> words.addAll(List.of("--set", column + "=" + sql)));
    return words.stream().map(Request::quote).collect(joining(" "));
  }

  /** Quotes a word for a shell. Control characters are spelled out, so that it can be copied. */
  public static String quote(String word) {
    if (word.matches("[\\w.:/+-][\\w.:/+=-]*")) {
      return word;
    }
    return Pattern.compile("\\p{Cntrl}")
        .matcher("'" + word.replace("'", "'\\''") + "'")
        .replaceAll(found -> "'\\$'\\\\%03o''".formatted((int) found.group().charAt(0)));
  }
}
