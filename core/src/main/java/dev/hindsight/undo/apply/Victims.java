package dev.hindsight.undo.apply;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.hindsight.undo.plan.Conflicts;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Bisection;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;

/**
 * Makes conflicts for rows outside the plan that its triggers would remove or change. Either those
 * rows are the conflicts, or, to skip them, the planned rows that set the triggers off.
 */
record Victims(Workspace workspace, List<SideEffects.Victim> all) {
  static final String CHANGED =
      "a trigger that acts only on inserts, or only on deletes, would change it";

  private static final Pattern REFUSED = Pattern.compile("(22|23|P0)...");

  void addTo(Conflicts conflicts) {
    var session = workspace.session;
    var ids = new AtomicLong(-all.size());
    all.stream()
        .collect(groupingBy(SideEffects.Victim::table, LinkedHashMap::new, toList()))
        .forEach(
            (table, victims) ->
                conflicts.addOutsiders(
                    table.name(),
                    "select id, label, %s, lsn from (values %s) victim(id, label, causes) left join pg_catalog.unnest(causes::bytea[]) lsn on true"
                        .formatted(
                            session.literal(
                                table.isChanged() ? CHANGED : "a trigger would remove it"),
                            Sql.list(
                                victims,
                                victim ->
                                    "(%s::bigint, %s, %s)"
                                        .formatted(
                                            ids.getAndIncrement(),
                                            session.literal(victim.label()),
                                            session.literal(victim.causes()))))));
  }

  /** To be called before those rows of the batches are written. It finds out which to blame. */
  void trace(
      ObservingWriter observer, List<WriteBatch> batches, String rows, TriggerFindings findings) {
    for (var batch : batches) {
      var planned = batch.planned();
      var some = batch.action().rows + " and " + rows;
      long present = present();
      if (batch.size() == 0 || present == 0) {
        continue;
      }
      workspace.session.script("create index on %s (id)".formatted(planned.table()));
      var culprits = new ArrayList<Long>();
      Bisection.search(
          workspace.session.listPlain(
              "select id from %s where %s order by 1".formatted(planned.table(), some),
              row -> row.getLong(1)),
          range -> harmsAny(observer, batch, rows + " and " + range, present),
          culprits::add);
      findings.blame(
          planned,
          Sql.ids(culprits),
          "a trigger would %s rows of %s outside the plan with it"
              .formatted(
                  all.stream().anyMatch(victim -> victim.table().isChanged()) ? "change" : "remove",
                  String.join(
                      ", ", all.stream().map(victim -> victim.table().name()).distinct().toList())),
          true);
    }
  }

  private boolean harmsAny(ObservingWriter observer, WriteBatch batch, String rows, long present) {
    return workspace
        .rehearse(
            REFUSED,
            () -> {
              new Writer(workspace, observer.written).write(List.of(batch), rows);
              batch.planned().source.triggers().stream()
                  .map(LiveTable.Trigger::constraint)
                  .filter(Objects::nonNull)
                  .forEach(name -> workspace.tentatively(REFUSED, () -> runNow(name)));
              return present() < present;
            })
        // If part of the rows cannot be written alone, nothing clears them.
        .orElse(true);
  }

  private boolean runNow(String constraint) {
    workspace.session.script("set constraints %s immediate".formatted(constraint));
    return true;
  }

  private long present() {
    long count = 0;
    for (var leaf :
        all.stream()
            .filter(victim -> victim.place() != null)
            .collect(groupingBy(SideEffects.Victim::leaf))
            .values()) {
      count +=
          workspace.session.number(
              "select count(*) from %s live where live.tableoid = %s::oid and live.ctid = any('{%s}'::tid[])"
                  .formatted(
                      leaf.get(0).table().from(),
                      leaf.get(0).leaf(),
                      Sql.list(leaf, victim -> '"' + victim.place() + '"')));
    }
    return count;
  }
}
