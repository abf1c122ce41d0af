package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.CommitRange;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.Overlay;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** All that an undo changes beside rows. Most undos change nothing. */
public final class Structure implements Overlay {
  private final List<Restructuring> parts = new ArrayList<>();

  /** The instances that are no part of the plan: see {@link Generation#scratchInstances}. */
  private final List<Integer> scratch;

  private Structure(List<Integer> scratch) {
    this.scratch = scratch;
  }

  /**
   * Finds what the request calls for, and makes what the rows need.
   *
   * @param catchUp returns once everything committed before the call is captured
   */
  public static Structure prepare(
      Workspace workspace,
      Request request,
      CommitRange range,
      boolean isForReal,
      Runnable catchUp) {
    var commits = Commits.of(workspace, range, request.actor(), Set.of());
    var structure = new Structure(Generation.scratchInstances(workspace.session, commits));
    var drops = SelectedDrops.of(workspace, request, commits, structure);
    if (!drops.leaving().isEmpty()) {
      structure.add(
          new LeavingTables(
              workspace, drops.leaving(), commits, request.onConflict(), isForReal, catchUp));
    }
    if (!drops.returning().isEmpty()) {
      structure.add(new ReturningTables(workspace, drops.returning(), commits, isForReal));
    }
    structure.addColumns(workspace, request, commits, isForReal, catchUp);
    var replaced =
        Generation.since(workspace.session, commits).stream()
            .filter(dropped -> !structure.scratch.contains(dropped.instance()))
            .toList();
    if (!replaced.isEmpty()) {
      structure.add(new ReplacedTables(workspace.session, replaced, request, commits));
    }
    return structure;
  }

  /** The tables are there by now. A column may have been dropped before its table was. */
  private void addColumns(
      Workspace workspace, Request request, Commits commits, boolean isForReal, Runnable catchUp) {
    var session = workspace.session;
    var columns = SelectedColumns.of(session, request, commits, this);
    if (columns.isEmpty()) {
      return;
    }
    columns.hold(session, isForReal, catchUp);
    columns.requireSame(SelectedColumns.of(session, request, commits, this));
    var quiet = columns.quiet(session, commits);
    if (!columns.leaving().isEmpty()) {
      add(new LeavingColumns(session, columns.leaving(), commits, request.onConflict(), isForReal));
    }
    add(new QuietTriggers(workspace, quiet, isForReal));
    if (!columns.returning().isEmpty()) {
      add(new ReturningColumns(workspace, columns.returning(), request, commits, isForReal));
    }
    add(new InheritedColumns(workspace, columns.inherited(), request, commits));
  }

  private void add(Restructuring part) {
    part.prepare();
    parts.add(part);
  }

  @Override
  public LiveTable adjust(LiveTable table) {
    var adjusted = table;
    for (var part : parts) {
      adjusted = part.adjust(adjusted);
    }
    return adjusted;
  }

  @Override
  public boolean excludes(CapturedTable table) {
    return scratch.contains(table.instance().id())
        || parts.stream().anyMatch(part -> part.excludes(table));
  }

  @Override
  public List<Lsn> commits() {
    return parts.stream().flatMap(part -> part.commits().stream()).distinct().toList();
  }

  /** Adds the conflicts that the structure has with the draft. */
  public void check(Draft draft) {
    parts.forEach(part -> part.check(draft));
  }

  /** To be called once the rows are written. What was prepared last is finished first. */
  public void finish() {
    for (int i = parts.size() - 1; i >= 0; i--) {
      parts.get(i).finish();
    }
  }

  public List<Plan.Step> steps() {
    return parts.stream().flatMap(part -> part.steps().stream()).toList();
  }

  public List<String> warnings() {
    return parts.stream().flatMap(part -> part.warnings().stream()).toList();
  }

  public List<Integer> instances() {
    return parts.stream().flatMap(part -> part.instances().stream()).distinct().toList();
  }
}
