package dev.hindsight.undo.apply;

import dev.hindsight.database.Session;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.select.RowImages;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Records an undo in the journal, with the numbers and codes that {@code cdc.undos} words. */
public final class JournalWriter {
  private final Session session;
  private final Request request;
  private final Draft draft;
  private final Plan plan;

  public JournalWriter(Session session, Request request, Draft draft, Plan plan) {
    this.session = session;
    this.request = request;
    this.draft = draft;
    this.plan = plan;
  }

  /**
   * To be called after the last write, in its transaction. Returns the id of the entry.
   *
   * @param restructured the instances whose tables it created, altered or dropped
   * @param stamps the columns in which triggers had the last word
   */
  public long record(List<Integer> restructured, Map<PlannedRows, Set<LiveColumn>> stamps) {
    long entry = addEntry(restructured, stamps);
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

  private long addEntry(List<Integer> restructured, Map<PlannedRows, Set<LiveColumn>> stamps) {
    var commits = draft.commits();
    // A filter on changes may pass over whole transactions, which are then not taken back.
    var chosen = draft.scope().changeFilter().isEmpty() ? commits.chosen() : draft.transactions();
    boolean isSpan = chosen == null;
    var lists = Stream.of(chosen, commits.dependent()).filter(Objects::nonNull).toList();
    return session.one(
        "select cdc_internal.record_undo(?, ?, ?, ?::bigint, ?::bytea, ?::bytea, %s, ?::jsonb)"
            .formatted(
                lists.isEmpty()
                    ? "'{}'"
                    : "array(" + Sql.union(lists, list -> "table " + list) + ")"),
        row -> row.getLong(1),
        commits.range().pinned().words().get(0),
        plan.command(),
        Stream.concat(
                draft.tables().stream().map(table -> table.table().instance().id()),
                restructured.stream())
            .distinct()
            .toArray(Integer[]::new),
        commits.range().reverses(),
        isSpan ? commits.first().bytes() : null,
        isSpan ? commits.range().last().bytes() : null,
        "{"
            + Sql.list(stamps.entrySet(), entry -> ordinals(entry.getKey(), entry.getValue()))
            + "}");
  }

  private static String ordinals(PlannedRows planned, Set<LiveColumn> columns) {
    return "\"%s\": [%s]"
        .formatted(
            planned.source.instance().id(),
            Sql.list(columns, column -> Integer.toString(planned.mask.ordinal(column))));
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
