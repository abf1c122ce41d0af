package dev.hindsight.undo.plan;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.Selection;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * The partitions that have come or gone with their rows since the selection began. History lacks
 * what happened to the rows within their bounds, so earlier changes to those are conflicts. All
 * other rows are undone as usual.
 */
record PartitionBreaks(Commits commits, Conflicts conflicts) {
  /** The condition fails on a value, or something that it uses has been dropped since. */
  private static final Pattern UNUSABLE = Pattern.compile("(22|42|3F|P0|XX)...");

  /**
   * @param names what the condition calls the columns
   * @param columns what they are called now
   */
  private record Break(
      Lsn lsn,
      String time,
      String reason,
      String condition,
      List<String> names,
      List<String> columns,
      boolean isSelected) {}

  /** To be called before the changes are folded. Returns the warnings. */
  List<String> check(Picks.Loaded table) {
    var warnings = new ArrayList<String>();
    for (var each : read(table)) {
      if (each.isSelected() && isAllThatWasAsked(table)) {
        throw refusal(table, each);
      }
      var query = conflicting(table, each);
      if (table.changes().workspace.attempt(UNUSABLE, () -> conflicts.add(query, true)).isEmpty()) {
        throw refusal(table, each);
      }
      if (each.isSelected()) {
        warnings.add(
            "%s at %s, and that is not undone: those rows of %s stay as they are"
                .formatted(each.reason(), each.time(), table.table().name()));
      }
    }
    return warnings;
  }

  private List<Break> read(Picks.Loaded table) {
    var session = table.changes().workspace.session;
    return session.listPlain(
        Template.of(
                """
                select start_lsn, sys.fn_cdc_map_lsn_to_time(start_lsn)::text, reason, condition, names, columns, {isSelected}
                from cdc_internal.partition_obstacles({instance}, {first})
                order by start_lsn, reason
                """)
            .with("isSelected", commits.contains("start_lsn"))
            .with("instance", session.literal(table.table().instance().name()))
            .with("first", commits.first().literal())
            .fill(),
        row ->
            new Break(
                Lsn.of(row.getBytes(1)),
                row.getString(2),
                row.getString(3),
                row.getString(4),
                Sql.strings(row, "names"),
                Sql.strings(row, "columns"),
                row.getBoolean(7)));
  }

  /** Whoever names transactions that changed no row of the table wants the break itself undone. */
  private boolean isAllThatWasAsked(Picks.Loaded table) {
    return commits.range().pinned() instanceof Selection.Transactions
        && table.changes().totals().all() == 0;
  }

  /** The rows that have a picked change up to the break, and were within its bounds by then. */
  private static String conflicting(Picks.Loaded table, Break each) {
    var changes = table.changes();
    return Template.of(
            """
            select distinct on (chain) chain, {label}, {reason}::text, null::bytea
            from {chained} changes
            where pick is not null and lsn <= {lsn} and chain in ({before} union all {after})
            order by chain, lsn, seqval
            """)
        .with("label", changes.label())
        .with(
            "reason",
            changes.workspace.session.literal(
                "its history ends at %s, when %s".formatted(each.time(), each.reason())))
        .with("chained", table.chains().join(changes))
        .with("lsn", each.lsn().literal())
        .with("before", within(table, each, "had", LiveColumn::before))
        .with("after", within(table, each, "has", LiveColumn::after))
        .fill();
  }

  private static String within(
      Picks.Loaded table, Break each, String exists, Function<LiveColumn, String> value) {
    var columns = table.changes().source.named(each.columns());
    return Template.of(
            """
            select "__$chain"
            from (select chain as "__$chain", {exists} as "__$exists", {values} from {chained} changes where lsn <= {lsn}) image
            where case when "__$exists" then {condition} end
            """)
        .with("exists", exists)
        .with(
            "values",
            Sql.list(
                IntStream.range(0, columns.size()).boxed().toList(),
                i -> value.apply(columns.get(i)) + " as " + each.names().get(i)))
        .with("chained", table.chains().join(table.changes()))
        .with("lsn", each.lsn().literal())
        .with("condition", each.condition())
        .fill();
  }

  private static HindsightException refusal(Picks.Loaded table, Break each) {
    return new HindsightException(
        SqlState.BREAK,
        "cannot undo changes to %s across the break at %s (%s): %s"
            .formatted(table.table().name(), each.lsn(), each.time(), each.reason()),
        "The changes can still be read. To undo, select only later ones, or leave the table out.",
        Remedy.IGNORE_TABLE);
  }
}
