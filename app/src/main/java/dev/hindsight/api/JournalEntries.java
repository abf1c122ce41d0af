package dev.hindsight.api;

import dev.hindsight.history.AppliedUndo;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lists the undos, rewinds and redos that were applied. */
final class JournalEntries {
  private JournalEntries() {}

  static Map<String, @Nullable Object> list(Call call) {
    var paging = Paging.of(call.fields, "journal");
    long before = paging.isFirst() ? Long.MAX_VALUE : Long.parseLong(paging.part(0, "\\d{1,18}"));
    call.hindsight.tryToCatchUp(call.session, null);
    return paging.answer(
        AppliedUndo.before(call.session, before, paging.limit() + 1),
        JournalEntries::describe,
        entry -> Long.toString(entry.id()));
  }

  private static Object describe(AppliedUndo entry) {
    return Json.object(
        "undo_id", entry.id(),
        "action", entry.action(),
        "time", entry.time(),
        "who", entry.who(),
        "lsn", entry.lsn(),
        "summary", entry.summary(),
        "is_partial", entry.isPartial(),
        "tables", entry.tables().stream().map(JournalEntries::counts).toList(),
        "command", entry.command(),
        "reverses", entry.reverses() == 0 ? null : entry.reverses(),
        "reversed_by", entry.reversedBy() == 0 ? null : entry.reversedBy(),
        "is_reversed_in_part", entry.isReversedInPart(),
        "reversed_part", entry.reversedPart(),
        "is_captured", entry.isCaptured());
  }

  private static Object counts(AppliedUndo.Table table) {
    return Plans.counts(table.name(), table.inserts(), table.updates(), table.deletes());
  }
}
