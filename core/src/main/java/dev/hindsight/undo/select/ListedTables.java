package dev.hindsight.undo.select;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Which tables history lists for some transactions. It serves reports and refusals: what is written
 * comes from the changes themselves.
 *
 * @param table has an {@code lsn} and an {@code instance} for each readable table of each
 */
public record ListedTables(Session session, Workspace.Table table) {
  private static final int PROBED_AT_ONCE = 100;

  public static ListedTables of(Workspace workspace, Commits commits) {
    return new ListedTables(
        workspace.session,
        workspace.createAnalyzed(
            "select start_lsn as lsn, instance from cdc.transactions, jsonb_object_keys(changes) instance where "
                + commits.contains("start_lsn")));
  }

  /** A query for the transactions that changed it. */
  public String transactions(Instance instance) {
    return "select lsn from %s where instance = %s"
        .formatted(table, session.literal(instance.name()));
  }

  /**
   * The names of the instances that were changed by the transactions whose LSN meets the condition.
   */
  public List<String> instances(String condition) {
    return session.listPlain(
        "select distinct instance from %s where %s".formatted(table, condition),
        row -> row.getString(1));
  }

  /**
   * The names of the instances that some transactions changed or broke, by the changes themselves.
   *
   * @param condition says of an LSN that it is one of them
   */
  List<String> changed(List<CapturedTable> all, Function<String, String> condition) {
    // Those that are listed count too, as their changes may have been cleaned up or be postponed.
    var names = new ArrayList<>(instances(condition.apply("lsn")));
    var readable =
        all.stream().filter(CapturedTable::isReadable).map(CapturedTable::instance).toList();
    for (int from = 0; from < readable.size(); from += PROBED_AT_ONCE) {
      names.addAll(
          session.listPlain(
              Sql.union(
                  readable.subList(from, Math.min(from + PROBED_AT_ONCE, readable.size())),
                  instance ->
                      Template.of(
                              "(select {name} from cdc_internal.all_changes_{instance} where {condition} order by \"__$start_lsn\" limit 1)")
                          .with("name", session.literal(instance.name()))
                          .with("instance", instance.id())
                          .with("condition", condition.apply("\"__$start_lsn\""))
                          .fill()),
              row -> row.getString(1)));
    }
    names.addAll(
        session.listPlain(
            "select capture_instance from cdc.breaks where kind <> 'start' and ("
                + condition.apply("start_lsn")
                + ")",
            row -> row.getString(1)));
    return names;
  }

  /**
   * How often those transactions changed a table that the role may not read, or that is no longer
   * captured. The condition is made from the name of their LSN.
   */
  public long unseen(Function<String, String> condition) {
    return session.number(
        "select sum(instance_count) - (select count(*) from %s where %s) from cdc_internal.commits where %s"
            .formatted(table, condition.apply("lsn"), condition.apply("start_lsn")));
  }
}
