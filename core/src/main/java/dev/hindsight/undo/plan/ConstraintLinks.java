package dev.hindsight.undo.plan;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.undo.schema.ForeignKey;
import dev.hindsight.undo.schema.KeyExpression;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.select.HistorySince;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Says beforehand whom the {@link Constraints} will blame once a transaction is undone, where that
 * does not depend on what else is.
 *
 * <p>Say a row gave up a unique value, and another took it. If neither has changed in a constrained
 * column since, and no third row has had the value, then undoing the first always calls for the
 * second. The same goes for a parent and its children. Anything more tangled is left to a plan.
 */
final class ConstraintLinks {
  private final Workspace workspace;
  private final Draft draft;

  /** Has a transaction's {@code lsn} with each {@code cause}, or with null if it takes a plan. */
  private final Workspace.Table links;

  /** The draft has to be one whose constraints have been checked. */
  ConstraintLinks(Workspace workspace, Draft draft, List<HistorySince> tables) {
    this.workspace = workspace;
    this.draft = draft;
    links = workspace.create("select ''::bytea as lsn, ''::bytea as cause where false");
    tables.forEach(this::add);
    workspace.session.script("create index on %s (lsn); analyze %1$s".formatted(links));
  }

  /** The causes for the transactions whose {@code lsn} meets the condition; none if in doubt. */
  List<Lsn> causes(String isNew) {
    return workspace.session.listPlain(
        "select distinct cause from %s where %s and not exists (select from %1$s where %2$s and cause is null)"
            .formatted(links, isNew),
        row -> Lsn.of(row.getBytes(1)));
  }

  private void add(HistorySince table) {
    var changes = table.changes();
    var source = changes.source;
    var columns = source.tiedColumns();
    boolean isKnown =
        !hasBreaks(source)
            && columns.stream()
                .allMatch(
                    column ->
                        column.isReliable()
                            && !column.isUncertain()
                            && !column.isGenerated()
                            && !changes.ignored.contains(column));
    insert(
        Template.of(
                """
                select lsn, null::bytea
                from (select lsn, count(*) over (partition by chain) as count from {chained} chained where had <> has or {isConstrained}) counted
                where count > {most}
                """)
            .with("chained", table.chained())
            .with("isConstrained", changes.touches(isKnown ? columns : source.columns()))
            .with("most", isKnown ? 1 : 0)
            .fill());
    if (!isKnown) {
      return;
    }
    var causes = draft.causes();
    for (var unique : source.uniques()) {
      var terms = unique.terms();
      if (unique.isExclusion()) {
        insert("select lsn, null::bytea from (%s) own".formatted(bothSides(table, terms)));
      } else {
        doubt(table, terms, () -> causes.turns(source, terms), 2);
        link(terms, before(table, terms), () -> causes.ofHolder(source, terms));
      }
    }
    for (var reference : source.outgoing()) {
      var terms = reference.child().terms();
      if (reference.parent().isVisible()) {
        doubt(table, terms, () -> causes.turns(reference.parent()), 1);
        link(terms, before(table, terms), reference.parent(), causes::ofMissingParent);
      }
    }
    for (var reference : source.incoming()) {
      var terms = reference.parent().terms();
      if (reference.child().isVisible()) {
        doubt(table, terms, () -> causes.turns(reference.parent()), 1);
        var rows = reference.carries() ? "not had" : "has";
        var vacated = values(table, terms, LiveColumn::after, rows);
        link(terms, vacated, reference.child(), causes::ofChildren);
      }
    }
  }

  /** After a break, history no longer says which rows the table has. */
  private boolean hasBreaks(LiveTable source) {
    return workspace.session.test(
        "select exists (select from cdc.breaks where capture_instance = ?::text and kind <> 'start' and start_lsn >= ?)",
        source.instance().name(),
        draft.commits().first().bytes());
  }

  /** Leaves to a plan the changes to values that have been taken or given up more often. */
  private void doubt(
      HistorySince table, KeyExpression terms, Supplier<Optional<String>> turns, int most) {
    var own = bothSides(table, terms);
    if (workspace.exists(own)) {
      turns
          .get()
          .map(
              query ->
                  "select %s from (%s) turns group by %1$s having count(*) > %3$s"
                      .formatted(terms.names(), query, most))
          .ifPresent(
              contested ->
                  insert(
                      "select lsn, null::bytea from (%s) own where %s"
                          .formatted(own, terms.in("own", contested))));
    }
  }

  private void link(
      KeyExpression terms,
      String own,
      ForeignKey.End end,
      Function<ForeignKey.End, Optional<String>> causes) {
    if (draft.scope().at(end).stream().map(draft.scope()::source).anyMatch(this::hasBreaks)) {
      insert("select lsn, null::bytea from (%s) own".formatted(own));
    } else {
      link(terms, own, () -> causes.apply(end));
    }
  }

  private void link(KeyExpression terms, String own, Supplier<Optional<String>> causes) {
    if (workspace.exists(own)) {
      causes
          .get()
          .ifPresent(
              query ->
                  insert(
                      "select own.lsn, cause.lsn as cause from (%s) own join (%s) cause on %s"
                          .formatted(own, query, terms.equal("own", "cause"))));
    }
  }

  private static String bothSides(HistorySince table, KeyExpression terms) {
    return before(table, terms) + " union all " + values(table, terms, LiveColumn::after, "has");
  }

  private static String before(HistorySince table, KeyExpression terms) {
    return values(table, terms, LiveColumn::before, "had");
  }

  /** A query for the {@code lsn} and the values on one side of the changes to those terms. */
  private static String values(
      HistorySince table, KeyExpression terms, Function<LiveColumn, String> side, String rows) {
    var changes = table.changes();
    var columns = changes.source.named(terms.columns());
    var images = changes.images(columns, side, rows + " and " + changes.touches(columns));
    return "select lsn, %s from (%s) terms join %s using (id)"
        .formatted(terms.names(), terms.query("\"__$id\" as id, ", images), changes.table());
  }

  private void insert(String query) {
    workspace.session.script(
        "insert into %s select distinct * from (%s) found".formatted(links, query));
  }
}
