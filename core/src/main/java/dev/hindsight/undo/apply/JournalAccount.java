package dev.hindsight.undo.apply;

import dev.hindsight.database.Session;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;

/** Tells the journal what an undo did, in the numbers and codes that {@code cdc.undos} words. */
public final class JournalAccount {
  private final Session session;
  private final Request request;
  private final Draft draft;
  private final Plan plan;

  public JournalAccount(Session session, Request request, Draft draft, Plan plan) {
    this.session = session;
    this.request = request;
    this.draft = draft;
    this.plan = plan;
  }

  /** To be called in the transaction that made the entry. Returns its id. */
  public long addTo(long entry) {
    session.execute(
        "select cdc_internal.account_for_undo(?, ?, ?, ?, ?, ?)",
        entry,
        plan.transactionCount(),
        draft.commits().dependent() == null
            ? 0L
            : session.number(
                Template.of("select count(*) from {undone} where {isDependent}")
                    .with("undone", draft.transactions())
                    .with("isDependent", draft.commits().depends("lsn"))
                    .fill()),
        counts(),
        plan.structure().stream()
            .map(
                step ->
                    (step.action().equals("drop") ? "dropped " : "brought back ") + step.object())
            .toArray(String[]::new),
        limits().toArray(String[]::new));
    return entry;
  }

  private long[] counts() {
    var conflicts = new HashMap<Long, Long>();
    if (plan.conflictCount() > 0) {
      session.listPlain(
          Template.of("select id / {ids}, count(distinct id) from {conflicts} group by 1")
              .with("ids", RowImages.IDS)
              .with("conflicts", draft.conflicts().table)
              .fill(),
          row -> conflicts.put(row.getLong(1), row.getLong(2)) == null);
    }
    boolean skips = request.onConflict() == OnConflict.SKIP;
    var counts = new ArrayList<Long>();
    for (var loaded : draft.tables()) {
      long id = loaded.table().instance().id();
      long conflicting = conflicts.getOrDefault(id, 0L);
      counts.add(id);
      counts.addAll(
          plan.tables().stream()
              .filter(table -> table.name().equals(loaded.table().name()))
              .findAny()
              .map(table -> List.of(table.inserts(), table.updates(), table.deletes()))
              .orElse(List.of(0L, 0L, 0L)));
      counts.addAll(skips ? List.of(conflicting, 0L) : List.of(0L, conflicting));
    }
    return counts.stream().mapToLong(Long::longValue).toArray();
  }

  private List<String> limits() {
    var changes = request.changes();
    var limits = new ArrayList<String>();
    if (request.onConflict() == OnConflict.SKIP && plan.conflictCount() > 0) {
      limits.add("conflicts");
    }
    if (request.where() != null) {
      limits.add("rows");
    }
    if (changes.when() != null) {
      limits.add("changes");
    }
    if (changes.only() != null) {
      limits.add(changes.only().name().toLowerCase(Locale.ROOT));
    }
    if (!changes.columns().isEmpty()) {
      limits.add("columns");
    }
    if (!request.ignored().isEmpty()) {
      limits.add("ignored");
    }
    if (request.namesTables() && leavesTables()) {
      limits.add("tables");
    }
    return limits;
  }

  /** Whether its transactions changed other tables, also such as the role may not read. */
  private boolean leavesTables() {
    var listed = draft.counts();
    var undone = "lsn in (table " + draft.transactions() + ")";
    var own = draft.tables().stream().map(Picks.Loaded::table).toList();
    return !draft.scope().others(listed.instances(undone), own).isEmpty()
        || listed.unseen(lsn -> lsn + " in (table " + draft.transactions() + ")") > 0;
  }
}
