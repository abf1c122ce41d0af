package dev.hindsight.undo.plan;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Remedy;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.select.CommitRange;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.ListedTables;
import dev.hindsight.undo.select.Overlay;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.select.Scope;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Works out from history what a request has to write, and what stands in its way. */
public final class Planner {
  private final Workspace workspace;
  private final Request request;
  private final CommitRange range;
  private final Overlay overlay;
  private final Consumer<Draft> check;
  private final boolean isForReal;
  private final Consumer<String> progress;
  private final Set<Lsn> dependents = new HashSet<>();

  /** Whether the last plan got as far as checking its constraints. */
  private boolean isChecked;

  /** The check may add conflicts to each finished plan. */
  public Planner(
      Workspace workspace,
      Request request,
      CommitRange range,
      Overlay overlay,
      Consumer<Draft> check,
      boolean isForReal,
      Consumer<String> progress) {
    this.workspace = workspace;
    this.request = request;
    this.range = range;
    this.overlay = overlay;
    this.check = check;
    this.isForReal = isForReal;
    this.progress = progress;
  }

  public Draft plan() {
    var lookahead = new Lookahead(workspace, dependents);
    while (true) {
      var settled =
          workspace.tentatively(
              () -> Optional.of(planOnce()).filter(draft -> !widen(draft, lookahead)),
              Optional::isPresent);
      if (settled.isPresent()) {
        check.accept(settled.get());
        return settled.get();
      }
      progress.accept("Taking in %,d later transactions".formatted(dependents.size()));
    }
  }

  /** Whether the next plan will cascade to more transactions, as these conflicts call for. */
  public boolean takeIn(Draft draft) {
    return request.onConflict() == OnConflict.CASCADE
        && dependents.addAll(draft.conflicts().causes());
  }

  /** The same for a plan as it comes from history, from which a chain can be followed further. */
  private boolean widen(Draft draft, Lookahead lookahead) {
    if (request.onConflict() != OnConflict.CASCADE) {
      return false;
    }
    var causes = draft.conflicts().causes().stream().filter(dependents::add).toList();
    if (!causes.isEmpty()) {
      lookahead.follow(draft, causes, isChecked);
    }
    return !causes.isEmpty();
  }

  private Draft planOnce() {
    var commits = Commits.of(workspace, range, request.actor(), dependents);
    var counts = ListedTables.of(workspace, commits);
    var scope = new Scope(workspace.session, request, commits, counts, overlay);
    var tables = new Picks(workspace, scope, commits, progress).pick(request.where());
    var transactions = transactions(tables, counts);

    var causes = new Causes(workspace, scope, commits, tables);
    progress.accept("Checking for conflicts");
    var conflicts = new Conflicts(workspace);
    var leftovers = new Leftovers(isForReal, request.onConflict());
    var clashes = new LinkedHashMap<PlannedRows, String>();
    var moves = new ArrayList<PartitionMoves>();
    var all = new ArrayList<PlannedRows>();
    var warnings = new LinkedHashSet<String>();
    for (var table : tables) {
      var changes = table.changes();
      var chains = table.chains().table();
      if (!table.isWhole()) {
        leftovers.keep(
            changes, table.chains(), "pick is null and lsn in (table %s)".formatted(transactions));
      }
      if (table.table().isPartitioned()) {
        warnings.addAll(new PartitionBreaks(commits, conflicts).check(table));
      }
      if (chains != null) {
        Cancellations.apply(changes, chains);
        TwinsSinceDrop.blame(changes, chains, conflicts);
        warnings.addAll(DeletedSinceDrop.apply(changes, chains, table.table().isPartitioned()));
      }
      var moved =
          table.table().isPartitioned()
              ? PartitionMoves.of(changes, table.chains())
              : Optional.<PartitionMoves>empty();
      var folded = chains == null ? null : new Fold(changes).fold(chains, conflicts, leftovers);
      var rows = folded == null ? new PlannedRows(changes, null) : folded.rows();
      if (folded != null) {
        clashes.put(rows, folded.clashes());
      }
      if (!table.isWhole() || rows.isReworked()) {
        rows.delete("pick is null");
      }
      moved.ifPresent(found -> found.blameHalves(rows, conflicts));
      moved.ifPresent(moves::add);
      LiveValues.read(rows);
      all.add(rows);
    }
    var plan = new PlannedTables(all);

    boolean skips = request.onConflict() == OnConflict.SKIP;
    var skipping = new Skipping(workspace, plan, conflicts, leftovers, moves);
    if (skips) {
      skipping.skip();
    }
    var missing = new MissingValues(scope, request, isForReal);
    var constraints = new Constraints(workspace, plan, causes, conflicts);
    // Until a cascade has the later changes, rows hold values that it will not write. Judging those
    // would take in transactions that have nothing to do with it.
    isChecked =
        request.onConflict() != OnConflict.CASCADE || dependents.containsAll(conflicts.causes());
    if (isChecked) {
      plan.references().forEach(reference -> pinChildren(plan, reference, clashes.keySet()));
      plan.all().forEach(planned -> complete(planned, missing));
      while (constraints.check() && skips) {
        skipping.skip();
      }
      plan.all().forEach(Planner::requireWritable);
    }
    warnings.addAll(missing.warnings());
    return new Draft(
        commits,
        counts,
        scope,
        causes,
        tables,
        plan,
        transactions,
        conflicts,
        clashes,
        leftovers,
        skips ? () -> skipping.skip(constraints) : () -> {},
        warnings);
  }

  /** Gives the rows every value that they are to be written with. */
  private static void complete(PlannedRows planned, MissingValues missing) {
    planned.dropIdle();
    SplitUpdates.identities(planned);
    missing.fill(planned);
    LiveValues.generate(planned);
    if (planned.isReworked()) {
      planned.analyze();
    }
  }

  private Workspace.Table transactions(List<Picks.Loaded> tables, ListedTables counts) {
    var queries = new StringBuilder("select null::bytea as lsn where false");
    overlay.commits().forEach(lsn -> queries.append(" union select ").append(lsn.literal()));
    for (var table : tables) {
      queries
          .append(" union ")
          .append(
              table.isWhole()
                  ? counts.transactions(table.table().instance())
                  : "select lsn from %s where pick is not null".formatted(table.changes().table()));
    }
    return workspace.createAnalyzed(queries.toString());
  }

  /**
   * Keeps a child in the plan although its reference ends up as it is now, if its present parent
   * gives that key up. Otherwise a cascade from that parent would update or delete it.
   */
  private static void pinChildren(
      PlannedTables plan, ForeignKey reference, Set<PlannedRows> folded) {
    var vacated = plan.vacated(reference, "true");
    var terms = reference.child().terms();
    for (var child : plan.at(reference.child())) {
      if (vacated != null && folded.contains(child)) {
        var columns = child.source.named(terms.columns());
        var returned =
            "had and %s and not %s"
                .formatted(child.mask.overlaps("touched", columns), child.touches(columns));
        child.edit(
            Template.of(
                    "update {planned} set changed = changed | {cells} where id in (select id from ({children}) held where {parentIsVacated})")
                .with("planned", child.table())
                .with("cells", child.mask.of(columns))
                .with("children", child.held(terms, returned))
                .with("parentIsVacated", reference.parent().terms().in("held", vacated))
                .fill());
      }
    }
  }

  private static void requireWritable(PlannedRows planned) {
    var source = planned.source;
    for (var rule : planned.fired()) {
      if (rule.isRule()) {
        throw Sql.refusal(
            "the rule %s on %s would rewrite the undo's statements"
                .formatted(rule.name(), source.name()),
            "Disable the rule for the time being, or leave the table out.",
            Remedy.IGNORE_TABLE);
      }
    }
    if (source.isKeyless()
        && source.columns().stream().anyMatch(column -> !column.isLogged() && !column.isGenerated())
        && planned.workspace.exists(new LiveJoins(planned).twins())) {
      throw Sql.refusal(
          "%s has no key, and its captured columns do not tell the changed rows from others"
              .formatted(source.name()),
          "Put those rows back by hand, and leave them out.",
          Remedy.FILTER_ROWS);
    }
  }
}
