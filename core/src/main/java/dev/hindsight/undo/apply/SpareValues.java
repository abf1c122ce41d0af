package dev.hindsight.undo.apply;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.plan.Causes;
import dev.hindsight.undo.plan.Conflicts;
import dev.hindsight.undo.plan.Constraints;
import dev.hindsight.undo.plan.LiveJoins;
import dev.hindsight.undo.plan.LiveValues;
import dev.hindsight.undo.plan.PlannedRows;
import dev.hindsight.undo.plan.PlannedTables;
import dev.hindsight.undo.plan.RowDependencies;
import dev.hindsight.undo.plan.SplitUpdates;
import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Frees unique values for a moment, by moving the rows that hold them to values that nobody has. To
 * swap positions 1 and 2, one row is <em>parked</em> at an unused number while the other moves.
 */
final class SpareValues {
  private static final Pattern REFUSED_VALUE = Pattern.compile("(22|23|P0)...");

  private final PlannedTables all;
  private final PlannedTables plan;
  private final Mover mover;
  private final Workspace.Table pending;

  /** Puts rows at their spare values. */
  sealed interface Mover {
    /** Says whether the tables take these updates. */
    boolean move(PlannedTables drafts);
  }

  /** Moves them for real. */
  record InTable(BiConsumer<List<WriteBatch>, String> write) implements Mover {
    @Override
    public boolean move(PlannedTables drafts) {
      write.accept(
          drafts.all().stream().map(each -> new WriteBatch(each, Action.UPDATE)).toList(), "true");
      return drafts.all().stream()
          .noneMatch(each -> each.workspace.exists(new LiveJoins(each).differences()));
    }
  }

  /** Only asks the constraints, for a preview. */
  record OnPaper(Workspace workspace, Causes causes) implements Mover {
    @Override
    public boolean move(PlannedTables drafts) {
      drafts.all().forEach(LiveValues::generate);
      return !new Constraints(workspace, drafts, causes, new Conflicts(workspace))
          .checkAllButUniques();
    }
  }

  /** Takes the whole plan, and the tables of it whose rows are pending. */
  SpareValues(PlannedTables all, PlannedTables plan, Mover mover, Workspace.Table pending) {
    this.all = all;
    this.mover = mover;
    this.pending = pending;
    // On paper no earlier step has taken children away, so all of the plan's have to come along.
    this.plan = mover instanceof OnPaper ? all : plan;
  }

  private String unwritten() {
    return mover instanceof OnPaper ? "true" : "id in (select id from %s)".formatted(pending);
  }

  /** Tries one column and spare value after another, and says whether the table took one. */
  boolean park(RowDependencies.HandOver handOver, String holders) {
    var planned = handOver.planned();
    for (var column : candidates(handOver)) {
      for (var spare : spares(planned, column)) {
        if (planned.workspace.tentatively(
            REFUSED_VALUE, () -> tryToMove(planned, holders, column, spare))) {
          return true;
        }
      }
    }
    return false;
  }

  /** The last resort for updates: a delete and an insert, which one statement can order. */
  boolean split(RowDependencies.HandOver handOver, String holders) {
    var planned = handOver.planned();
    if (handOver.holder() != Action.UPDATE
        || !planned.source.referring(handOver.unique()).stream()
            .allMatch(ForeignKey::allowsHandOver)) {
      return false;
    }
    planned.splits.add(
        planned.workspace.create("select id from %s where %s".formatted(planned.table(), holders)));
    SplitUpdates.rows(planned, holders, "they trade their values in " + handOver.unique().name());
    planned.workspace.session.update(
        Template.of(
                "insert into {pending} select id from {planned} where not has and {wholeId} in (select id from {planned} where {holders}) except table {pending}")
            .with("pending", pending)
            .with("planned", planned.table())
            .with("wholeId", SplitUpdates.wholeId("id"))
            .with("holders", holders)
            .fill());
    for (var reference : planned.source.incoming()) {
      if (reference.onDelete() != ForeignKey.Rule.NO_ACTION) {
        requireChildless(handOver, reference, holders);
      }
    }
    return true;
  }

  private void requireChildless(
      RowDependencies.HandOver handOver, ForeignKey reference, String holders) {
    var planned = handOver.planned();
    Constraints.requireVisible(planned, reference);
    if (mover instanceof InTable) {
      Writer.lock(planned, holders, null);
    }
    if (reference.child().isVisible()
        && planned.workspace.exists(
            Constraints.strandedParents(all, planned, reference, unwritten()))) {
      throw Sql.refusal(
          "no order of updates puts the rows of %s back past %s, and deleting and inserting them would reach into %s"
              .formatted(
                  planned.source.name(), handOver.unique().name(), reference.child().table()),
          "Nothing was changed. Undo the transactions one at a time, newest first, or those rows by hand.");
    }
  }

  /** No column whose change would overwrite children that the plan has not looked at. */
  private static List<LiveColumn> candidates(RowDependencies.HandOver handOver) {
    var source = handOver.planned().source;
    var dangerous =
        source.incoming().stream()
            .filter(reference -> reference.onUpdate().writes() && !reference.carries())
            .filter(
                reference ->
                    !reference.child().isVisible()
                        || !source.referring(handOver.unique()).contains(reference))
            .flatMap(reference -> reference.parent().terms().columns().stream())
            .toList();
    return source.named(handOver.unique().terms().columns()).stream()
        .filter(
            column ->
                !column.isGenerated()
                    && !column.isAlwaysIdentity()
                    && !dangerous.contains(column.name()))
        .sorted(
            Comparator.comparing(column -> !handOver.planned().totals().updated().contains(column)))
        .toList();
  }

  /** Expressions over the row's present value and {@code n}, which counts the rows from 1. */
  private static List<String> spares(PlannedRows planned, LiveColumn column) {
    var spares = new ArrayList<String>();
    if (!column.isRequired()
        && planned.source.incoming().stream()
            .noneMatch(reference -> reference.parent().terms().columns().contains(column.name()))) {
      spares.add("null");
    }
    BiFunction<String, String, String> edge =
        (outermost, aggregate) ->
            Template.of(
                    "{outermost}((select {aggregate}({live}) from {source} live), (select {aggregate}({before}) from {planned}))")
                .with("outermost", outermost)
                .with("aggregate", aggregate)
                .with("live", column.live())
                .with("source", planned.source.from())
                .with("before", column.before())
                .with("planned", planned.table())
                .fill();
    var type = column.bareType();
    if (type.matches(
        "smallint|integer|bigint|numeric|real|double precision|date|timestamp with.*")) {
      var distance = type.startsWith("timestamp") ? "n * interval '1 second'" : "n";
      spares.add(edge.apply("greatest", "max") + " + " + distance);
      spares.add(edge.apply("least", "min") + " - " + distance);
    } else if (type.matches("(int[48]|num|ts|tstz|date)range")) {
      spares.add("'empty'");
    } else if (type.equals("uuid")) {
      spares.add("gen_random_uuid()");
    } else if (!column.collation().isEmpty() && !type.endsWith("[]")) {
      spares.add("'undo' || n::text || %s::text".formatted(column.after()));
      spares.add("'~' || to_hex(n)");
    }
    return spares;
  }

  private boolean tryToMove(PlannedRows planned, String holders, LiveColumn column, String spare) {
    var drafts = new LinkedHashMap<PlannedRows, PlannedRows>();
    var draft = planned.draft(planned.unchanged(holders));
    drafts.put(planned, draft);
    draft.invented.add(column);
    draft.edit(
        Template.of(
                """
                update {draft} set changed = {cell}, {before} = ({spare})::{type}
                from (select id as numbered, row_number() over (order by id)::integer as n from {draft}) numbers
                where id = numbered
                """)
            .with("draft", draft.table())
            .with("cell", planned.mask.of(List.of(column)))
            .with("before", column.before())
            .with("spare", spare)
            .with("type", column.bareType())
            .fill());
    boolean hasSpread = true;
    while (hasSpread) {
      hasSpread =
          plan.references().stream().mapToLong(reference -> follow(reference, drafts)).sum() > 0;
    }
    if (!mover.move(new PlannedTables(List.copyOf(drafts.values())))) {
      return false;
    }
    drafts.forEach(SpareValues::adopt);
    return true;
  }

  /** Takes the plan's children along with their parked parents, and returns how many. */
  private long follow(ForeignKey reference, Map<PlannedRows, PlannedRows> drafts) {
    long moved = 0;
    var terms = reference.parent().terms();
    for (var parent : plan.at(reference.parent()).stream().filter(drafts::containsKey).toList()) {
      var parked = requireNonNull(drafts.get(parent));
      var keys = parent.source.named(terms.columns());
      var vacated = parked.vacated(terms, "true");
      for (var child : plan.at(reference.child())) {
        var draft = drafts.computeIfAbsent(child, unused -> child.draft(child.unchanged("false")));
        var childTerms = reference.child().terms();
        var columns = child.source.named(childTerms.columns());
        var held = child.held(childTerms, unwritten());
        draft.edit(
            "insert into %s %s"
                .formatted(
                    draft.table(),
                    child.unchanged(
                        "id in (select id from (%s) held where %s except select id from %s)"
                            .formatted(held, terms.in("held", vacated), draft.table()))));
        IntFunction<String> value = i -> "parent." + keys.get(i).before();
        moved +=
            draft.edit(
                Template.of(
                        """
                        update {draft} child set changed = child.changed | {cells}, {assignments}
                        from ({children}) held
                        join ({vacated}) vacated on {refersTo}
                        join {parked} parent on parent.id = vacated.id
                        where child.id = held.id and not ({isSameParent})
                        """)
                    .with("draft", draft.table())
                    .with("cells", child.mask.of(columns))
                    .with(
                        "assignments",
                        IntStream.range(0, keys.size())
                            .mapToObj(i -> columns.get(i).before() + " = " + value.apply(i))
                            .collect(joining(", ")))
                    .with("children", draft.held(childTerms, "true"))
                    .with("vacated", vacated)
                    .with("refersTo", terms.equal("held", "vacated"))
                    .with("parked", parked.table())
                    .with(
                        "isSameParent",
                        IntStream.range(0, keys.size())
                            .mapToObj(
                                i ->
                                    "child.%s %s %s"
                                        .formatted(
                                            columns.get(i).before(),
                                            terms.operators().get(i),
                                            value.apply(i)))
                            .collect(joining(" and ")))
                    .fill());
      }
    }
    return moved;
  }

  /** The plan now has to find the rows at their spare values, and write those columns too. */
  private static void adopt(PlannedRows planned, PlannedRows draft) {
    var columns = draft.totals().updated();
    if (!columns.isEmpty()) {
      planned.edit(
          "update %s plan set changed = plan.changed | parked.changed, touched = coalesce(plan.touched, plan.changed), %s from %s parked where plan.id = parked.id"
              .formatted(
                  planned.table(),
                  Sql.list(
                      columns,
                      column -> "%s = parked.%s".formatted(column.after(), column.before())),
                  draft.table()));
    }
  }
}
