package dev.hindsight.undo.plan;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.KeyExpression;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.Commits;
import dev.hindsight.undo.select.Journal;
import dev.hindsight.undo.select.PartialUpdates;
import dev.hindsight.undo.select.Picks;
import dev.hindsight.undo.select.Scope;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Looks in history for the transactions that put a value into a table, or took it out. */
public final class Causes {
  private static final String LSN = "\"__$start_lsn\"";

  private final Workspace workspace;
  private final Scope scope;
  private final Commits commits;

  /** For each loaded table, the condition that a change is undone. */
  private final Map<String, String> undone = new HashMap<>();

  /** For each table with partly undone updates, the {@link PartialUpdates rests} that stay. */
  private final Map<String, Workspace.Table> rests = new HashMap<>();

  /** To be made before the changes are folded. */
  Causes(Workspace workspace, Scope scope, Commits commits, List<Picks.Loaded> loaded) {
    this.workspace = workspace;
    this.scope = scope;
    this.commits = commits;
    for (var table : loaded) {
      var changes = table.changes();
      undone.put(
          table.table().name(),
          table.isWhole()
              ? commits.contains(LSN)
              : "exists (select from %s picked where picked.lsn = change.%s and picked.seqval = change.\"__$seqval\")"
                  .formatted(
                      workspace.create(
                          "select lsn, seqval from %s where pick is not null"
                              .formatted(changes.table())),
                      LSN));
      if (!scope.changeFilter().columns().isEmpty()) {
        rests.put(
            table.table().name(),
            workspace.create(
                "select lsn, seqval, changed from %s where pick is null and %s"
                    .formatted(changes.table(), PartialUpdates.isRest())));
      }
    }
  }

  /** The same as {@link #isUndone(LiveTable)}, for all that the change did to the terms. */
  private String isUndone(LiveTable source, KeyExpression terms) {
    var staying = rests.get(source.name());
    return staying == null || staying.rows() == 0
        ? isUndone(source)
        : Template.of(
                "({isUndone} and not exists (select from {rests} rest where rest.lsn = change.{lsn} and rest.seqval = {seqval} and {touches}))")
            .with("isUndone", isUndone(source))
            .with("rests", staying)
            .with("lsn", LSN)
            .with("seqval", PartialUpdates.restSeqval("change.\"__$seqval\""))
            .with(
                "touches",
                source
                    .mask()
                    .overlaps("rest.changed", inputs(source, source.named(terms.columns()))))
            .fill();
  }

  /** The condition that a {@code change}, with the change table's names, is undone. */
  String isUndone(LiveTable source) {
    return undone.getOrDefault(source.name(), commits.depends(LSN));
  }

  /** As {@link #images}, without the changes that are undone and those of undos. */
  public String standing(LiveTable source, List<LiveColumn> columns) {
    return images(
        source,
        columns,
        "(%s or %s)"
            .formatted(
                undone.getOrDefault(source.name(), commits.contains(LSN)),
                Journal.concerns(source, LSN)));
  }

  /**
   * A query for these columns in the changes since, but for any {@code change} that meets the
   * condition.
   */
  public String images(LiveTable source, List<LiveColumn> columns, String excepted) {
    return Template.of(
            "select {lsn}, \"__$seqval\", \"__$operation\"{values} from {changeTable} change where {isSince} and not {isExcepted}")
        .with("lsn", LSN)
        .with(
            "values",
            columns.stream()
                .map(column -> ", " + column.fromHistory("change") + " as " + column.quoted())
                .collect(joining()))
        .with("changeTable", source.instance().changeTable())
        .with("isSince", commits.upTo(LSN, commits.now()))
        .with("isExcepted", excepted)
        .fill();
  }

  /**
   * A query for the {@code id} of each of those rows, and as its {@code cause} the last later
   * change to any of the cells. Say a check wants start &lt; end, and the undo puts back only the
   * start: the cause is whoever has changed the end since.
   */
  static String within(PlannedRows planned, String rows, String cells) {
    return within(planned, rows, cells, "is_later");
  }

  /** The same among the other changes that meet the condition, which may be earlier ones. */
  static String within(PlannedRows planned, String rows, String cells, String counts) {
    return planned.others == null
        ? "select null::bigint as id, null::bytea as cause"
        : Template.of(
                """
                select distinct on (id) id, lsn as cause from {rows} join {others} using (id)
                where {counts} and (cells & {cells}) <> {noCells}
                order by id, lsn desc
                """)
            .with("rows", rows)
            .with("others", planned.others)
            .with("counts", counts)
            .with("cells", cells)
            .with("noCells", planned.mask.none())
            .fill();
  }

  /** The mask of the cells whose changes show that these columns may have changed. */
  static String feeding(PlannedRows planned, List<String> names) {
    return planned.mask.of(inputs(planned.source, planned.source.named(names)));
  }

  /** History may lack a generated column, which any other can go into. */
  private static List<LiveColumn> inputs(LiveTable source, List<LiveColumn> columns) {
    return columns.stream().anyMatch(Causes::needsWorkingOut)
        ? source.columns(column -> !column.isGenerated())
        : columns;
  }

  private static boolean needsWorkingOut(LiveColumn column) {
    return column.isGenerated() && !column.isLogged();
  }

  /** The transactions that made rows refer to each value, as those still do. */
  Optional<String> ofChildren(ForeignKey.End end) {
    return at(
        end,
        source -> {
          var identity =
              source.identity().stream()
                  .filter(column -> column.isReliable() && !column.isUncertain())
                  .toList();
          return turns(source, end.terms(), identity, isUndone(source, end.terms()))
              .map(turns -> Referrals.lasting(workspace, end.terms(), turns));
        });
  }

  /** The values that rows have taken or given up, once for each time, undone or not. */
  Optional<String> turns(LiveTable source, KeyExpression terms) {
    return turns(source, terms, List.of(), "false");
  }

  Optional<String> turns(ForeignKey.End end) {
    return at(end, source -> turns(source, end.terms()));
  }

  /** The transaction that took each value away. */
  Optional<String> ofMissingParent(ForeignKey.End end) {
    return at(end, source -> of(source, end.terms(), -1, end.terms().names()));
  }

  /** The transaction that last gave a row each unique value. */
  Optional<String> ofHolder(LiveTable source, KeyExpression terms) {
    return of(source, terms, 1, terms.names());
  }

  /** The same for the values of an exclusion constraint, which need have no order. */
  Optional<String> ofOverlap(LiveTable source, KeyExpression terms) {
    return of(source, terms, 1, "row(%s)::text".formatted(terms.names()));
  }

  private Optional<String> at(ForeignKey.End end, Function<LiveTable, Optional<String>> query) {
    var queries =
        scope.at(end).stream().flatMap(table -> query.apply(scope.source(table)).stream()).toList();
    return queries.isEmpty()
        ? Optional.empty()
        : Optional.of(Sql.union(queries, each -> "(" + each + ")"));
  }

  /**
   * A query for the {@code lsn} and the values of the last transaction that added rows with those
   * values, or with a sign of -1 removed some. It leaves out transactions that are undone, and
   * those whose effect did not last, as when a row was inserted and later deleted.
   */
  private Optional<String> of(LiveTable source, KeyExpression terms, int sign, String grouping) {
    return weights(source, terms, List.of(), isUndone(source, terms))
        .map(
            weights ->
                Template.of(
                        """
                        select distinct on ({grouping}) lsn, {values}
                        from (
                          select *, min(balance) over (partition by {grouping} order by lsn desc) as lowest
                          from (
                            select distinct on (lsn, {grouping}) lsn, {values}, sum({sign} * weight) over (partition by {grouping}, lsn) as gain,
                                   sum({sign} * weight) over (partition by {grouping} order by lsn) as balance
                            from ({weights}) weights
                          ) balances
                        ) lasting
                        where gain > 0 and lowest > balance - gain
                        order by {grouping}, lsn desc
                        """)
                    .with("values", terms.names())
                    .with("sign", sign)
                    .with("weights", weights)
                    .with("grouping", grouping)
                    .fill());
  }

  /** As {@link #weights}, without the updates that left the values and the identity alone. */
  private Optional<String> turns(
      LiveTable source, KeyExpression terms, List<LiveColumn> identity, String excepted) {
    return weights(source, terms, identity, excepted)
        .map(
            weights ->
                "select lsn, seqval, identity, %s, sum(weight) as weight from (%s) weights group by lsn, seqval, identity, %1$s having sum(weight) <> 0"
                    .formatted(terms.names(), weights));
  }

  /**
   * A query for the {@code lsn}, {@code seqval} and values of each image since, and those columns
   * as its {@code identity}. Its {@code weight} is -1 before a change, and 1 after. Empty if
   * history lacks the values.
   */
  private Optional<String> weights(
      LiveTable source, KeyExpression terms, List<LiveColumn> identity, String excepted) {
    var columns = source.named(terms.columns());
    var inputs = inputs(source, columns);
    if (!inputs.stream().allMatch(LiveColumn::isLogged)) {
      return Optional.empty();
    }
    var stored = Stream.concat(inputs.stream(), identity.stream()).distinct().toList();
    var images =
        "(select *%s from (%s) stored) images"
            .formatted(
                columns.stream()
                    .filter(Causes::needsWorkingOut)
                    .map(
                        column ->
                            ", (%s)::%s as %s"
                                .formatted(column.defaultValue(), column.type(), column.quoted()))
                    .collect(joining()),
                images(source, stored, excepted));
    return Optional.of(
        terms.query(
            """
            %s as lsn, "__$seqval" as seqval, row(%s)::text collate "C" as identity,
            case when "__$operation" in (2, 4) then 1 else -1 end as weight,
            """
                .formatted(LSN, Sql.list(identity, LiveColumn::quoted)),
            images));
  }
}
