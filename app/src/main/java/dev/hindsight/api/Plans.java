package dev.hindsight.api;

import dev.hindsight.undo.Outcome;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.WayPast;
import java.time.OffsetDateTime;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes plans and outcomes. Each field is named here, so the library's can change. */
final class Plans {
  private Plans() {}

  /**
   * A preview.
   *
   * @param asked the body that asked for it
   * @param apply the body that applies it, or null if it cannot be
   */
  static Object describe(
      Plan plan, Fields asked, Collection<String> warnings, @Nullable Object apply) {
    return Json.object(
        "is_blocked", plan.isBlocked(),
        "is_empty", plan.isEmpty(),
        "overreach", each(plan.overreach(), Plans::overreach),
        "transaction_count", plan.transactionCount(),
        "transactions", each(plan.transactions(), Plans::transaction),
        "structure", each(plan.structure(), Plans::step),
        "tables", each(plan.tables(), Plans::table),
        "conflict_count", plan.conflictCount(),
        "conflicts", each(plan.conflicts(), Plans::conflict),
        "advice", each(plan.advice(), advice -> advice(advice, asked)),
        "triggers", plan.triggers(),
        "ddl", plan.ddl(),
        "missing_grants", plan.missingGrants(),
        "warnings", Stream.concat(plan.warnings().stream(), warnings.stream()).distinct().toList(),
        "apply", apply);
  }

  /** It is stored for a repetition of the apply, so it has only names and counts. */
  static Object describe(Outcome outcome) {
    var plan = outcome.plan();
    return Json.object(
        "undo_id", outcome.undoId(),
        "structure", each(plan.structure(), Plans::step),
        "tables", each(plan.tables(), Plans::counts),
        "conflict_count", plan.conflictCount(),
        "rewritten", each(outcome.rewritten(), Plans::rewrite),
        "lost_columns", outcome.lostColumns());
  }

  static Map<String, @Nullable Object> counts(
      String table, long inserts, long updates, long deletes) {
    return Json.object("table", table, "inserts", inserts, "updates", updates, "deletes", deletes);
  }

  private static Map<String, @Nullable Object> counts(Plan.Table table) {
    return counts(table.name(), table.inserts(), table.updates(), table.deletes());
  }

  private static Object table(Plan.Table table) {
    var described = counts(table);
    described.putAll(
        Json.object(
            "samples", each(table.samples(), Plans::sample),
            "entered", table.entered(),
            "left", table.left(),
            "crossed", table.crossed(),
            "unmatched", table.unmatched()));
    return described;
  }

  private static Object overreach(Plan.Overreach table) {
    var described = counts(table.table(), table.inserts(), table.updates(), table.deletes());
    described.put("rows", table.rows());
    return described;
  }

  /** What no preview can show cannot be applied by a plan's hash, and so only by its command. */
  private static Object advice(WayPast advice, Fields asked) {
    var other = asked.with("on_conflict", Fields.spelling(advice.onConflict()));
    if (advice.takesChildren()) {
      other = other.with("with_children", true);
    }
    if (!advice.ignored().isEmpty()) {
      var all = Stream.concat(asked.texts("ignore").stream(), advice.ignored().stream());
      other = other.with("ignore", all.toList());
    }
    return Json.object(
        "effect",
        advice.effect(),
        "is_tried",
        advice.certainty() == WayPast.Certainty.PREVIEWED,
        "request",
        advice.certainty() == WayPast.Certainty.NEEDS_APPLY ? null : other.values(),
        "command",
        advice.command());
  }

  private static Object sample(Plan.Row row) {
    return Json.object(
        "row", row.row(), "action", row.action(), "cells", each(row.cells(), Plans::cell));
  }

  private static Object cell(Plan.Cell cell) {
    return Json.object("column", cell.column(), "now", cell.now(), "restored", cell.restored());
  }

  private static Object conflict(Plan.Conflict conflict) {
    return Json.object(
        "table", conflict.table(),
        "row", conflict.row(),
        "reason", conflict.reason(),
        "causes", each(conflict.causes(), Plans::transaction));
  }

  private static Object transaction(Plan.Transaction transaction) {
    return Json.object(
        "lsn", transaction.lsn(),
        "time", OffsetDateTime.parse(transaction.committed().replace(' ', 'T')).toInstant(),
        "xid", Long.toString(transaction.xid()),
        "who", transaction.who(),
        "what", transaction.what(),
        "is_undo", transaction.isUndo());
  }

  private static Object step(Plan.Step step) {
    return Json.object("action", step.action(), "object", step.object(), "parts", step.parts());
  }

  private static Object rewrite(Outcome.Rewrite rewrite) {
    return Json.object(
        "table", rewrite.table(), "column", rewrite.column(), "rows", rewrite.rows());
  }

  private static <T> List<Object> each(List<T> items, Function<T, Object> description) {
    return items.stream().map(description).toList();
  }
}
