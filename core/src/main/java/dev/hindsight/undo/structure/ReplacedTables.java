package dev.hindsight.undo.structure;

import static java.util.stream.Collectors.toSet;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.SavedValues;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.NamedTables;
import dev.hindsight.undo.select.Scope;
import dev.hindsight.undo.workspace.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Puts a dropped table's rows into the new table that continues its history, as after a migration
 * was rolled back and run again. To the ordinary stages they are deleted rows of one table.
 *
 * <p>History has one column for two of the same name if the new table was created with it. One that
 * was added later is another, and reads the old one as its past.
 */
final class ReplacedTables implements Restructuring {
  private static final String LEAVE_OUT = "To undo the rest, leave the table out.";

  private final Session session;
  private final List<Generation> generations;
  private final Request request;
  private final Commits commits;
  private final List<CapturedTable> tables;
  private final List<String> notes = new ArrayList<>();

  ReplacedTables(Session session, List<Generation> generations, Request request, Commits commits) {
    this.session = session;
    this.generations = generations;
    this.request = request;
    this.commits = commits;
    tables = CapturedTable.all(session);
  }

  private List<Generation> of(Instance instance) {
    return generations.stream().filter(each -> each.instance() == instance.id()).toList();
  }

  private CapturedTable tableOf(Generation dropped) {
    return tables.stream()
        .filter(table -> table.instance().id() == dropped.instance())
        .findFirst()
        .orElseThrow();
  }

  @Override
  public void prepare() {
    var named = NamedTables.of(session, request);
    for (var dropped : generations) {
      var table = tableOf(dropped);
      if (dropped.isDropSelected()
          && named.include(table)
          && !Scope.ignores(request, table)
          && of(table.instance()).stream()
              .anyMatch(later -> later.id() >= dropped.id() && !later.hasEmptySuccessor())) {
        throw refusal(dropped, "that came with rows which history does not have", LEAVE_OUT);
      }
    }
  }

  @Override
  public LiveTable adjust(LiveTable table) {
    var adjusted = table;
    for (var dropped : of(table.instance())) {
      session.execute(
          "select cdc_internal.require_fit_successor(?, ?)", dropped.instance(), dropped.id());
      var former = dropped.columns(session, commits.first());
      requireSameKey(table, dropped, former);
      for (var column : former) {
        adjusted = placing(adjusted, dropped, column);
      }
    }
    return adjusted;
  }

  private void requireSameKey(LiveTable table, Generation dropped, List<Generation.Column> former) {
    var key = former.stream().filter(Generation.Column::isKey).map(Generation.Column::ordinal);
    if (!table.isKeyless()
        && !key.collect(toSet())
            .equals(table.identity().stream().map(table.mask()::ordinal).collect(toSet()))) {
      throw refusal(dropped, "that has another key", LEAVE_OUT);
    }
  }

  /** The table, with a column that takes the values of the old one. */
  private LiveTable placing(LiveTable table, Generation dropped, Generation.Column old) {
    int bit = table.mask().width() - old.ordinal();
    var same = table.columns(column -> column.bit() == bit).stream().findFirst();
    var target = same.or(() -> table.named(List.of(old.name())).stream().findFirst()).orElse(null);
    var values =
        new FormerValues(
            session, table.instance(), old.stored(), commits.first(), dropped.droppedAt());
    if (target == null || (target.isGenerated() && !old.isGenerated())) {
      if (old.isLogged()
          && !Scope.ignores(request, tableOf(dropped), old.name())
          && values.exist("true")) {
        throw target == null
            ? refusal(
                dropped,
                "that has no column " + old.quoted(),
                "To have them put back, add that column, or leave it out.")
            : refusal(
                dropped,
                "its column %s is generated, so it cannot take the old values"
                    .formatted(old.quoted()),
                "To have them put back, leave that column out.");
      }
      return table;
    }
    if (target.isGenerated() || !target.isLogged()) {
      return table;
    }
    var heir = same.isPresent() ? null : heirOf(table, target, dropped, old, bit);
    var obstacle = obstacle(target, heir, old, values);
    if (obstacle.isPresent()) {
      throw refusal(
          dropped, "its column %s %s".formatted(target.quoted(), obstacle.get()), LEAVE_OUT);
    }
    return heir == null
        ? table
        : table.having(
            table.columns().stream()
                .map(
                    column ->
                        column.equals(target)
                            ? column.taking(new SavedValues(dropped.droppedAt(), false, heir))
                            : column)
                .toList());
  }

  private SavedValues.Predecessor heirOf(
      LiveTable table, LiveColumn target, Generation dropped, Generation.Column old, int bit) {
    return new SavedValues.Predecessor(
        bit,
        old.stored(),
        FormerValues.conversion(
            session, dropped.instance(), table.mask().ordinal(target), old.storedType()),
        dropped.end());
  }

  private static Optional<String> obstacle(
      LiveColumn target,
      SavedValues.@Nullable Predecessor heir,
      Generation.Column old,
      FormerValues values) {
    var earlier = target.predecessor();
    if (!old.isLogged()) {
      return Optional.of("was generated, so history does not have its values");
    }
    if (heir != null
        && (!old.isWhole()
            || target.isBroken()
            || (earlier != null && earlier.bit() != heir.bit()))) {
      return Optional.of("has no unbroken history since the first selected transaction");
    }
    boolean fits =
        heir == null
            ? target.isBroken()
                || old.stored().equals(target.versions().get(0))
                || !values.exist(target.versions().get(0) + " is null")
            : values.fit(heir.conversion());
    return fits && values.keepMeaning(target, old.composite())
        ? Optional.empty()
        : Optional.of(
            "has the type %s, which cannot hold all the old values".formatted(target.type()));
  }

  private HindsightException refusal(Generation dropped, String cause, String step) {
    return Sql.refusal(
        "cannot put the rows of the dropped table %s into the new one: %s"
            .formatted(dropped.name(), cause),
        "Nothing was changed. To copy them by hand, take them from: %s %s"
            .formatted(dropped.rowsQuery(session, tableOf(dropped)), step),
        Remedy.IGNORE_TABLE);
  }

  @Override
  public void check(Draft draft) {
    notes.clear();
    for (var loaded : draft.tables()) {
      var selected =
          of(loaded.table().instance()).stream().filter(Generation::isDropSelected).toList();
      for (var dropped : selected) {
        notes.add(
            "a new table has taken the place of %s, so only its rows come back, and %s keeps its present definition"
                .formatted(dropped.name(), loaded.table().name()));
      }
      notes.addAll(Losses.warnings(selected, Generation::losses));
    }
  }

  @Override
  public void finish() {}

  @Override
  public List<Plan.Step> steps() {
    return List.of();
  }

  @Override
  public List<String> warnings() {
    return notes.stream().distinct().toList();
  }

  @Override
  public List<Integer> instances() {
    return List.of();
  }
}
