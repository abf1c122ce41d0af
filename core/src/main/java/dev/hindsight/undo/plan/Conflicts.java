package dev.hindsight.undo.plan;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;

/**
 * The rows that cannot simply be put back. Its table has a row for each {@code id} and cause, which
 * is the {@code lsn} of a transaction or null. A conflict {@code is_firm} if overwriting would not
 * settle it, as when a constraint refuses the old value. A row outside the plan has a negative id,
 * and its table as {@code outsider}.
 */
public final class Conflicts {
  public final Workspace.Table table;
  private final Session session;
  private boolean isEmpty = true;
  private boolean hasFirm;
  private boolean hasOutsiders;

  public Conflicts(Workspace workspace) {
    session = workspace.session;
    table =
        workspace.create(
            "select 0::bigint as id, '' as label, '' as reason, ''::bytea as lsn, true as is_firm, '' as outsider where false");
  }

  /** Takes a query for ids, labels, reasons and causes, and says whether it had any. */
  boolean add(String query, boolean isFirm) {
    return add(query, isFirm, "null");
  }

  /**
   * Adds those of the rows that are no conflicts yet, or only overwritable ones if this is firm.
   */
  public boolean blame(PlannedRows planned, String rows, String reason, boolean isFirm) {
    return add(
        Template.of(
                "select id, {label}, {reason}::text, null::bytea from {planned} where {rows} and not exists (select from {conflicts} known where known.id = {wholeId} and (is_firm or {isSoft}))")
            .with("label", planned.label())
            .with("reason", session.literal(reason))
            .with("planned", planned.table())
            .with("rows", rows)
            .with("conflicts", table)
            .with("wholeId", SplitUpdates.wholeId(planned.table() + ".id"))
            .with("isSoft", !isFirm)
            .fill(),
        isFirm);
  }

  /** Adds rows that the plan would harm without meaning to. */
  public void addOutsiders(String name, String query) {
    hasOutsiders |= add(query, true, session.literal(name));
  }

  private boolean add(String query, boolean isFirm, String outsider) {
    boolean found =
        session.update(
                Template.of(
                        "insert into {conflicts} select {wholeId}, label, reason, lsn, {isFirm}, {outsider} from ({query}) found(id, label, reason, lsn)")
                    .with("conflicts", table)
                    .with("wholeId", SplitUpdates.wholeId("id"))
                    .with("isFirm", isFirm)
                    .with("outsider", outsider)
                    .with("query", query)
                    .fill())
            > 0;
    if (found) {
      session.script("analyze " + table);
    }
    isEmpty &= !found;
    hasFirm |= found && isFirm;
    return found;
  }

  public boolean isEmpty() {
    return isEmpty;
  }

  public boolean hasFirm() {
    return hasFirm;
  }

  /** The condition that a planned row is among them. */
  public String includes() {
    return "exists (select from (select id as known_id from %s) known where known_id = %s)"
        .formatted(table, SplitUpdates.wholeId("id"));
  }

  public boolean blocks(OnConflict mode) {
    return switch (mode) {
      case OVERWRITE -> hasFirm;
      case SKIP -> hasOutsiders;
      case ABORT, CASCADE -> !isEmpty;
    };
  }

  /** Whether each row has a transaction to blame. */
  public boolean allHaveCauses() {
    return session.test(
        "select not exists (select from %s group by id having count(lsn) = 0)".formatted(table));
  }

  /** The tables of the conflicts if all are outside the plan, and otherwise none. */
  public List<String> onlyOutsiders() {
    return session.listPlain(
        "select distinct outsider from %s where not exists (select from %1$s where outsider is null) order by 1"
            .formatted(table),
        row -> row.getString(1));
  }

  List<Lsn> causes() {
    return session.listPlain(
        "select distinct lsn from %s where lsn is not null".formatted(table),
        row -> Lsn.of(row.getBytes(1)));
  }
}
