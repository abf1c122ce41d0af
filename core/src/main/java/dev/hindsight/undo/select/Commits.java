package dev.hindsight.undo.select;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.history.Window;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.util.Collection;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The transactions of one attempt at a plan, as conditions on an LSN.
 *
 * @param chosen holds the range's commits that count, unless all do
 * @param dependent holds the later ones that are undone whole, if there are any
 * @param last the last of either
 * @param now how far history is read
 */
public record Commits(
    CommitRange range,
    Workspace.@Nullable Table chosen,
    Workspace.@Nullable Table dependent,
    Lsn last,
    Lsn now) {

  private static final int MOST_IN_MEMORY = 500_000;

  public static Commits of(
      Workspace workspace, CommitRange range, @Nullable String actor, Set<Lsn> dependents) {
    var chosen = range.only().isEmpty() ? null : table(workspace, range.only());
    var last =
        Collections.max(Stream.concat(dependents.stream(), Stream.of(range.last())).toList());
    var now = Window.lastCaptured(workspace.session);
    if (actor != null) {
      chosen =
          workspace.createAnalyzed(
              Template.of(
                      """
                      select start_lsn as lsn
                      from cdc_internal.log(array(select name from cdc_internal.visible_instances),
                                            sys.fn_cdc_decrement_lsn({first}), {last}, {actor}, null, null)
                      where {isSelected}
                      """)
                  .with("first", range.first().literal())
                  .with("last", range.last().literal())
                  .with("actor", workspace.session.literal(actor))
                  .with(
                      "isSelected",
                      new Commits(range, chosen, null, last, now).selects("start_lsn"))
                  .fill());
    }
    return new Commits(
        range, chosen, dependents.isEmpty() ? null : table(workspace, dependents), last, now);
  }

  private static Workspace.Table table(Workspace workspace, Collection<Lsn> lsns) {
    return workspace.createAnalyzed(
        "select decode(hex, 'hex') as lsn from pg_catalog.unnest('{%s}'::text[]) hex"
            .formatted(Sql.list(lsns, lsn -> HexFormat.of().formatHex(lsn.bytes()))));
  }

  /** Every transaction from the first on, as selected. */
  Commits untilNow() {
    return new Commits(reaching(now), null, null, now, now);
  }

  /** The same transactions, as if the caller had selected the dependent ones too. */
  public Commits selectingDependents(Workspace workspace) {
    var all =
        workspace.createAnalyzed(
            "select start_lsn as lsn from cdc_internal.commits where " + contains("start_lsn"));
    return new Commits(reaching(last), all, null, last, now);
  }

  public Commits withoutDependents() {
    return new Commits(range, chosen, null, range.last(), now);
  }

  private CommitRange reaching(Lsn end) {
    return new CommitRange(range.pinned(), first(), end, List.of(), null);
  }

  public Lsn first() {
    return range.first();
  }

  /** Whether the caller selected it. */
  String selects(String lsn) {
    return "(%s and %s)"
        .formatted(upTo(lsn, range.last()), chosen == null ? "true" : in(lsn, chosen));
  }

  public String depends(String lsn) {
    return dependent == null
        ? "false"
        : "(%s and %s)".formatted(upTo(lsn, last), in(lsn, dependent));
  }

  /** Whether some of its changes may be undone. */
  public String contains(String lsn) {
    return dependent == null
        ? selects(lsn)
        : "(%s and (%s or %s))".formatted(upTo(lsn, last), selects(lsn), depends(lsn));
  }

  /**
   * The same as a lookup in memory, which no wrong estimate can make slow. Empty if the
   * transactions that it has to list are too many for that.
   */
  Optional<String> containsWithoutJoin(String lsn) {
    long listed =
        Stream.of(chosen, dependent)
            .filter(Objects::nonNull)
            .mapToLong(Workspace.Table::rows)
            .sum();
    if (chosen == null && dependent == null) {
      return Optional.of(contains(lsn));
    }
    return listed > MOST_IN_MEMORY
        ? Optional.empty()
        : Optional.of("(%s and %s is true)".formatted(upTo(lsn, last), contains(lsn)));
  }

  /** Whether it is one of the others, from the first selected one until now. */
  String omits(String lsn) {
    return chosen == null && dependent == null
        ? Template.of("({lsn} > {last} and {lsn} <= {now})")
            .with("lsn", lsn)
            .with("last", last.literal())
            .with("now", now.literal())
            .fill()
        : "(%s and not %s)".formatted(upTo(lsn, now), contains(lsn));
  }

  /** The same, from an earlier transaction on. */
  String omitsSince(Lsn start, String lsn) {
    return "(%s between %s and %s and not %s)"
        .formatted(lsn, start.literal(), now.literal(), contains(lsn));
  }

  public String upTo(String lsn, Lsn end) {
    return "%s between %s and %s".formatted(lsn, first().literal(), end.literal());
  }

  private static String in(String lsn, Workspace.Table table) {
    return "%s in (select lsn from %s)".formatted(lsn, table);
  }
}
