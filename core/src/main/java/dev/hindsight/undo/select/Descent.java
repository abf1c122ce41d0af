package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.CapturedTable;
import dev.hindsight.undo.schema.KeyExpression;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Finds the rows that descend from some roots, a generation at a time. Roots and descendants are
 * the <em>members</em>.
 *
 * <p>A row is a child of a member if it referred to a value while that member held it. Time
 * matters, since a value can pass to another's row: order 7 is deleted, and the next order of
 * another tenant is number 7 again. History says what the changed rows held and when. The other
 * rows have held all along what the table has now.
 */
final class Descent {
  private static final int ANALYZED_GENERATIONS = 8;

  private static final String SPAN =
      "\"__$life\" as life, \"__$since\" as since, \"__$until\" as until, \"__$is_fleeting\" as is_fleeting, ";

  /**
   * The temporary tables for one foreign key.
   *
   * @param holders the values of the parent's versions
   * @param referrers those of the child's
   * @param held those of the members among the parent's rows, each with its {@code generation}
   */
  private record Step(
      FamilyTree.Link link,
      KeyExpression terms,
      Workspace.Table holders,
      Workspace.Table referrers,
      Workspace.Table held) {}

  private final Workspace workspace;
  private final Map<CapturedTable, RowVersions> versions;
  private final Map<CapturedTable, Workspace.Table> members = new LinkedHashMap<>();
  private final List<Step> steps;
  private final Set<Step> grown = new LinkedHashSet<>();

  /** Takes the versions of each root, and of each table at either end of a link. */
  Descent(
      Workspace workspace, Map<CapturedTable, RowVersions> versions, List<FamilyTree.Link> links) {
    this.workspace = workspace;
    this.versions = versions;
    for (var table : versions.keySet()) {
      members.put(table, workspace.create("select 0::bigint as life, 0 as generation where false"));
      workspace.session.script("create unique index on %s (life)".formatted(members(table)));
    }
    steps = links.stream().map(this::step).toList();
    steps.forEach(this::index);
  }

  private Step step(FamilyTree.Link link) {
    var parent = link.key().parent();
    // A key that refers to one partition says nothing of equal values in the others.
    var terms =
        parent
            .terms()
            .within(
                workspace
                    .session
                    .text("select cdc_internal.bounds_of(?::oid)", parent.oid())
                    .orElseThrow());
    var holders = workspace.createAnalyzed(terms.query(SPAN, versions(link.parent()).all()));
    return new Step(
        link,
        terms,
        holders,
        workspace.createAnalyzed(
            link.key().child().terms().query(SPAN, versions(link.child()).all())),
        workspace.create(
            "select 0 as generation, since, until, %s from %s where false"
                .formatted(terms.names(), holders)));
  }

  private RowVersions versions(CapturedTable table) {
    return Objects.requireNonNull(versions.get(table));
  }

  /** Holds the {@code life} and the {@code generation} of each member that has changed. */
  Workspace.Table members(CapturedTable table) {
    return Objects.requireNonNull(members.get(table));
  }

  /** Takes a query for lives. */
  void addRoots(CapturedTable table, String lives) {
    admit(table, lives, 0);
  }

  /** Adds the rows that meet the condition and have not changed. */
  void addUnchangedRoots(CapturedTable table, String condition) {
    var rows = versions(table);
    // A line break ends any comment.
    var meeting = "(select * from %s where (%s\n)) roots".formatted(rows.present(), condition);
    from(table).forEach(step -> holdUnchanged(step, step.terms().query("", meeting), 0));
  }

  void descend() {
    for (int generation = 0; !grown.isEmpty(); generation++) {
      var due = List.copyOf(grown);
      grown.clear();
      for (var step : due) {
        // Down a long chain, statistics are gathered ever more seldom.
        if (generation < ANALYZED_GENERATIONS || Integer.bitCount(generation) == 1) {
          workspace.session.script("analyze " + step.held());
        }
        descend(step, generation);
      }
    }
    members.values().forEach(table -> workspace.session.script("analyze " + table));
    steps.forEach(step -> workspace.session.script("analyze " + step.held()));
  }

  private void descend(Step step, int generation) {
    var child = step.link().child();
    var parents = "select * from %s where generation = %s".formatted(step.held(), generation);
    admit(
        child,
        "select life from %s child where %s".formatted(step.referrers(), refers(step, parents)),
        generation + 1);
    var terms = step.link().key().child().terms();
    for (var next : from(child)) {
      var places = IntStream.range(0, next.terms().expressions().size()).boxed().toList();
      var rows =
          terms.query(
              Sql.list(places, i -> next.terms().expressions().get(i) + " as key" + i) + ", ",
              "(select * from %s where %s) present"
                  .formatted(versions(child).present(), next.terms().predicate()));
      holdUnchanged(
          next,
          "select %s from (%s) child where %s and pg_catalog.num_nulls(%s) < 1"
              .formatted(
                  Sql.list(places, i -> "key%s as v%1$s".formatted(i)),
                  rows,
                  terms.in("child", parents + " and since < until"),
                  Sql.list(places, i -> "key" + i)),
          generation + 1);
    }
  }

  /**
   * The condition that a {@code child} version referred to one of the parents. Foreign keys hold
   * only between transactions, so that is when it counts. A fleeting row was never seen then, and
   * goes with whatever parent its transaction knew.
   */
  private static String refers(Step step, String parents) {
    return """
        exists (select from (%s) parent where %s and
                  (greatest(child.since, parent.since) < least(child.until, parent.until)
                   or child.is_fleeting and child.since between parent.since and parent.until))
        """
        .formatted(parents, step.terms().equal("child", "parent"));
  }

  private void admit(CapturedTable table, String lives, int generation) {
    var known = members(table);
    var from = from(table);
    var statement =
        new StringBuilder(
            Template.of(
                    """
                    with admitted as (
                      insert into {members}
                      select life, {generation} from ({lives}) found(life)
                      on conflict do nothing
                      returning life)
                    """)
                .with("members", known)
                .with("generation", generation)
                .with("lives", lives)
                .fill());
    for (int i = 0; i < from.size(); i++) {
      var step = from.get(i);
      statement.append(
          ", held%s as (insert into %s select %s, since, until, %s from %s join admitted using (life))"
              .formatted(i, step.held(), generation, step.terms().names(), step.holders()));
    }
    if (workspace.session.number(statement + " select count(*) from admitted") > 0) {
      grown.addAll(from);
    }
  }

  /** A unique value that history shows in some row has not been an unchanged row's all along. */
  private void holdUnchanged(Step step, String values, int generation) {
    var terms = step.terms();
    long added =
        workspace.session.update(
            Template.of(
                    """
                    insert into {held} select {generation}, {always}, {forever}, {names} from ({values}) found
                    where not {hasChanged} and {isNeeded}
                    on conflict do nothing
                    """)
                .with("held", step.held())
                .with("generation", generation)
                .with("always", RowVersions.ALWAYS)
                .with("forever", RowVersions.FOREVER)
                .with("names", terms.names())
                .with("values", values)
                .with("hasChanged", terms.in("found", lasting(step.holders())))
                .with(
                    "isNeeded",
                    from(step.link().child()).isEmpty()
                        ? terms.in("found", "table " + step.referrers())
                        : "true")
                .fill());
    if (added > 0) {
      grown.add(step);
    }
  }

  private static String lasting(Workspace.Table values) {
    return "select * from %s where since < until".formatted(values);
  }

  private List<Step> from(CapturedTable parent) {
    return steps.stream().filter(step -> step.link().parent().equals(parent)).toList();
  }

  /** No statistics foresee how the tables grow, so each look-up has an index. */
  private void index(Step step) {
    workspace.session.script(
        Template.of(
                """
                create index on {holders} (life); create index on {holders} ({names}); create index on {referrers} ({names});
                create index on {held} (generation); create index on {held} ({names});
                create unique index on {held} ({names}) where since = {always} and until = {forever}
                """)
            .with("holders", step.holders())
            .with("referrers", step.referrers())
            .with("held", step.held())
            .with("names", step.terms().names())
            .with("always", RowVersions.ALWAYS)
            .with("forever", RowVersions.FOREVER)
            .fill());
  }

  /** A query for the lives that by this foreign key had a member for a parent, and another row. */
  String strays(FamilyTree.Link link) {
    var same =
        steps.stream()
            .filter(step -> step.link().key().equals(link.key()))
            .filter(step -> step.link().child().equals(link.child()))
            .toList();
    return Template.of(
            "select life from ({versions}) child where {belongs} intersect select life from ({versions}) child where not {belongs}")
        .with("versions", lasting(same.get(0).referrers()))
        .with("belongs", refers(same.get(0), Sql.union(same, step -> "table " + step.held())))
        .fill();
  }
}
