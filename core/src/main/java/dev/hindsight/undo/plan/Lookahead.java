package dev.hindsight.undo.plan;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.HistorySince;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Follows a cascade down a long chain of transactions, without a plan for each link.
 *
 * <p>A cascade grows in rounds: each takes in the causes of the conflicts that the last one left.
 * The order matters, since changes that are taken in together may cancel out. So this reads the
 * history of the plan's tables once, and goes through the very same rounds with {@link RowLinks}
 * and {@link ConstraintLinks}. It stops before a round that only a plan can judge.
 */
final class Lookahead {
  /** Reading this many rows of history takes about as long as a small plan. */
  private static final long ROWS_PER_PLAN = 10_000;

  /** What can go wrong with rows and tables that a plan might never read. */
  private static final Pattern TOLERATED = Pattern.compile("(22|53|P0|HS)...|42501");

  private final Workspace workspace;
  private final Set<Lsn> dependents;

  /** How many plans there have been since history was last read. */
  private int plans;

  private boolean awaitsConstraints;

  /** It adds to the dependents. */
  Lookahead(Workspace workspace, Set<Lsn> dependents) {
    this.workspace = workspace;
    this.dependents = dependents;
  }

  /**
   * Goes on from a plan whose causes have just been taken in, if that is likely to pay.
   *
   * @param isChecked whether the plan got as far as its constraints
   */
  void follow(Draft draft, Collection<Lsn> causes, boolean isChecked) {
    plans++;
    if (awaitsConstraints || isWorthReading(draft)) {
      plans = 0;
      awaitsConstraints = false;
      workspace
          .rehearse(TOLERATED, () -> new Rounds(draft).run(causes, isChecked))
          .ifPresent(isSettled -> awaitsConstraints = isSettled && !isChecked);
    }
  }

  /** Most cascades are short. Reading is put off until the plans have cost about as much. */
  private boolean isWorthReading(Draft draft) {
    if (plans < 2 || Integer.bitCount(plans) > 1 || draft.tables().isEmpty()) {
      return false;
    }
    var commits = draft.commits();
    var changes =
        Sql.union(
            draft.tables(),
            table ->
                "select from %s where %s"
                    .formatted(
                        table.table().instance().changeTable(),
                        commits.upTo("\"__$start_lsn\"", commits.now())));
    long most = plans * ROWS_PER_PLAN;
    return workspace.session.number(
            "select count(*) from (%s limit %s) few".formatted(changes, most))
        < most;
  }

  private final class Rounds {
    private final Draft draft;
    private final List<HistorySince> tables = new ArrayList<>();
    private final Map<Integer, RowLinks> rowLinks = new HashMap<>();

    /**
     * Has each transaction's {@code lsn} with the id of each {@code instance} that it changed, and
     * with null if it takes a plan.
     */
    private final Workspace.Table steps;

    Rounds(Draft draft) {
      this.draft = draft;
      steps = workspace.create("select ''::bytea as lsn, 0 as instance where false");
      draft.tables().stream().filter(table -> isPlain(table.changes().source)).forEach(this::read);
      noteOtherTables();
      workspace.session.script("create index on %s (lsn); analyze %1$s".formatted(steps));
    }

    /** Says whether it came to where no cell conflicts. */
    boolean run(Collection<Lsn> causes, boolean isChecked) {
      ConstraintLinks constraintLinks = null;
      var unchecked = new ArrayList<Lsn>();
      for (var fresh = causes; !fresh.isEmpty(); ) {
        unchecked.addAll(fresh);
        var isNew = isAmong(fresh);
        var instances =
            workspace.session.listPlain(
                "select distinct coalesce(instance, -1) from %s where %s".formatted(steps, isNew),
                row -> row.getInt(1));
        if (instances.isEmpty() || instances.contains(-1)) {
          return false;
        }
        var found = new HashSet<Lsn>();
        for (int instance : instances) {
          var links = rowLinks.get(instance);
          if (links != null) {
            found.addAll(links.takeIn(isNew));
          }
        }
        found.removeIf(dependents::contains);
        if (found.isEmpty() && isChecked) {
          if (constraintLinks == null) {
            constraintLinks = new ConstraintLinks(workspace, draft, tables);
          }
          found.addAll(constraintLinks.causes(isAmong(unchecked)));
          found.removeIf(dependents::contains);
          unchecked.clear();
        }
        dependents.addAll(found);
        fresh = found;
      }
      return true;
    }

    /**
     * A plan is needed for a row of which the request picks only some changes, for one that changed
     * while its key was dropped, and for one that may have moved to another partition.
     */
    private void read(Picks.Loaded loaded) {
      var table = HistorySince.load(loaded, draft.commits());
      var source = table.changes().source;
      tables.add(table);
      if (table.chains().table() != null) {
        rowLinks.put(source.instance().id(), new RowLinks(table, table.chains().table()));
      }
      workspace.session.script(
          Template.of(
                  """
                  insert into {steps}
                  select distinct "__$start_lsn", case when not is_tangled then {instance} end
                  from (
                    select "__$start_lsn",
                           bool_or(pick is null and {isPicked} or touched is not null or {isPartitioned} and not has) over (partition by chain) as is_tangled
                    from (select lsn as "__$start_lsn", seqval as "__$seqval", chain, pick, touched, has from {chained} chained) change
                  ) judged
                  """)
              .with("steps", steps)
              .with("instance", source.instance().id())
              .with("isPicked", loaded.isWhole() ? "false" : draft.causes().isUndone(source))
              .with("isPartitioned", table.table().isPartitioned())
              .with("chained", table.chained())
              .fill());
    }

    /** A plan is also needed for a transaction that changed a table which has not been read. */
    private void noteOtherTables() {
      var listed =
          workspace.createAnalyzed(
              "select start_lsn as lsn, instance from cdc.transactions, jsonb_object_keys(changes) instance where %s and start_lsn in (select lsn from %s)"
                  .formatted(draft.commits().upTo("start_lsn", draft.commits().now()), steps));
      for (var name :
          workspace.session.listPlain(
              "select distinct instance from " + listed, row -> row.getString(1))) {
        if (!draft.scope().others(List.of(name), List.of()).stream().allMatch(this::isRead)) {
          workspace.session.script(
              "insert into %s select lsn from %s where instance = %s"
                  .formatted(steps, listed, workspace.session.literal(name)));
        }
      }
    }

    private boolean isRead(CapturedTable other) {
      return tables.stream()
          .map(HistorySince::table)
          .anyMatch(
              table ->
                  table.name().equals(other.name()) || other.ancestors().contains(table.oid()));
    }
  }

  /** Forgotten rows and {@link TwinsSinceDrop} have conflicts that only a plan sees. */
  private static boolean isPlain(LiveTable source) {
    return source.erasures().isEmpty() && source.columns(LiveColumn::regainsValues).isEmpty();
  }

  private static String isAmong(Collection<Lsn> lsns) {
    return "lsn = any (array[%s]::bytea[])".formatted(Sql.list(lsns, Lsn::literal));
  }
}
