package dev.hindsight.undo.select;

import dev.hindsight.undo.schema.Action;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.schema.Mask;
import dev.hindsight.undo.schema.StalePlan;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import dev.hindsight.undo.workspace.Workspace;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A table's selected changes, as queries on its history and, on demand, as a copy.
 *
 * <p>Cleanup or an erasure can take changes away between two reads. So they are counted first, and
 * a copy or a write that comes to another number is a {@link StalePlan}.
 */
public final class SelectedChanges {
  private static final String LSN = "\"__$start_lsn\"";

  private static final String COUNTS =
      "count(*) filter (where not has), count(*) filter (where not had), count(*)";

  /** What one pass over their images from after, and those of deletes, tells. */
  private record Survey(RowImages.Totals totals, long keys) {}

  private final Workspace workspace;
  private final LiveTable source;
  private final ChangePairs pairs;
  private final String isSelected;
  private final String picked;

  /** A sequence numbers rows in a third of the time that a window function takes. */
  private final String ids;

  /** A change of key counts twice, as its two images are stored as a delete and an insert. */
  private final Map<Action, Long> counts;

  private final boolean changesKeys;

  /** The cells that an update changed. What is learned of them spares decoding each mask. */
  private String updatedCells;

  private @Nullable Survey survey;

  private Workspace.@Nullable Table copy;

  /** Picks those whose {@code lsn} meets the condition. */
  SelectedChanges(Workspace workspace, ChangePairs pairs, Commits commits, String picked) {
    this.workspace = workspace;
    this.pairs = pairs;
    this.picked = picked;
    source = pairs.source();
    ids = workspace.newName();
    updatedCells = pairs.updatedCells();
    // What an erasure leaves in history was never done to the table.
    isSelected =
        commits.containsWithoutJoin(LSN).orElseGet(() -> commits.contains(LSN))
            + " and "
            + Sql.all(source.erasures(), erasure -> LSN + " <> " + erasure.literal());
    counts = startsWithUpdate() && !source.isKeyless() ? survey().totals().rows() : countImages();
    changesKeys =
        count(Action.INSERT) > 0
            && count(Action.DELETE) > 0
            && workspace.summarize(
                "select exists (select from %s images group by %s, \"__$seqval\" having count(*) > 1)"
                    .formatted(rows("1, 2"), LSN),
                row -> row.getBoolean(1));
  }

  /** The updates of one statement mostly have the same mask, so the first one's is remembered. */
  private boolean startsWithUpdate() {
    var known =
        workspace.summarize(
            Template.of(
                    """
                    select min(encode(a."__$update_mask", 'hex')), min({cells}::text)
                    from {first} a
                    where a."__$operation" = 4
                    """)
                .with("cells", updatedCells)
                .with("first", rows("1, 2, 4", " limit 1"))
                .fill(),
            row ->
                row.getString(1) == null
                    ? Optional.<String>empty()
                    : Optional.of(
                        "(case when a.\"__$update_mask\" = decode('%s', 'hex') then B'%s' else %s end)"
                            .formatted(row.getString(1), row.getString(2), updatedCells)));
    updatedCells = known.orElse(updatedCells);
    return known.isPresent();
  }

  /** The index alone has all that this needs. */
  private Map<Action, Long> countImages() {
    return workspace.summarize(
        "select %s from (select \"__$operation\" <> 2 as had, \"__$operation\" <> 1 as has from %s images) changes"
            .formatted(COUNTS, rows("1, 2, 4")),
        SelectedChanges::readCounts);
  }

  private static Map<Action, Long> readCounts(ResultSet row) throws SQLException {
    long deletes = row.getLong(1);
    long inserts = row.getLong(2);
    return Map.of(
        Action.INSERT,
        deletes,
        Action.DELETE,
        inserts,
        Action.UPDATE,
        row.getLong(3) - deletes - inserts);
  }

  private Survey survey() {
    if (survey == null) {
      survey =
          workspace.summarize(
              """
              select %s, (bit_or(changed) filter (where had and has))::text, (bit_and(changed) filter (where had and has))::text,
                     count(distinct key)
              from (select had, has, changed, %s as key from %s offset 0) changes
              """
                  .formatted(COUNTS, sortKey(), outline()),
              row ->
                  new Survey(
                      new RowImages.Totals(
                          readCounts(row),
                          Mask.among(source.columns(), row.getString(4)),
                          Mask.among(source.columns(), row.getString(5))),
                      row.getLong(6)));
    }
    return survey;
  }

  long count() {
    return new RowImages.Totals(counts, List.of(), List.of()).all();
  }

  private long count(Action action) {
    return counts.getOrDefault(action, 0L);
  }

  /** Whether that is what the undo does about each of them. */
  boolean allAre(Action action) {
    return count(action) == count();
  }

  /** The condition that a row of the change table is one of theirs. */
  String isSelected() {
    return isSelected;
  }

  private String rows(String operations) {
    return rows(operations, "");
  }

  private String rows(String operations, String limit) {
    return "(select * from %s where %s and \"__$operation\" in (%s)%s)"
        .formatted(source.instance().changeTable(), isSelected, operations, limit);
  }

  /** Their totals, if no two are to the same row and none changes a key. */
  Optional<RowImages.Totals> totalsIfSingle() {
    if (allAre(Action.INSERT) || allAre(Action.DELETE)) {
      return Optional.of(new RowImages.Totals(counts, List.of(), List.of()));
    }
    if (changesKeys || source.isKeyless()) {
      return Optional.empty();
    }
    var totals = survey().totals();
    if (!totals.rows().equals(counts)) {
      throw new StalePlan(source.name());
    }
    if (totals.updated().equals(totals.alwaysUpdated())) {
      updatedCells = source.mask().of(totals.updated());
    }
    return survey().keys() == count() ? Optional.of(totals) : Optional.empty();
  }

  /** Equal for equal keys, and quick to sort. Two keys with one hash only cost a copy. */
  private String sortKey() {
    var key = source.identity();
    var values = Sql.list(key, LiveColumn::after);
    if (key.size() == 1 && key.get(0).collation().isEmpty()) {
      return values;
    }
    return (key.stream().allMatch(LiveColumn::isPlain)
            ? "pg_catalog.hash_record_extended(row(%s), 0)"
            : "row(%s)")
        .formatted(values);
  }

  /**
   * A relation with what one image says of each: all of {@link RowImages} but the values, of which
   * it has the key's, as those from after.
   */
  public String outline() {
    return Template.of(
            """
            (select a."__$start_lsn" as lsn, a."__$seqval" as seqval, a."__$operation" <> 2 as had, a."__$operation" <> 1 as has,
                    case when a."__$operation" = 4 then {updatedCells} else {allCells} end as changed, null::bigint as mark, {key}
             from {rows} a) outline
            """)
        .with("updatedCells", updatedCells)
        .with("allCells", source.mask().everything())
        .with(
            "key",
            Sql.list(
                source.identity(), column -> column.fromHistory("a") + " as " + column.after()))
        .with("rows", rows("1, 2, 4"))
        .fill();
  }

  /** Fails as a copy would if one of these columns has a value that its type no longer takes. */
  void convert(List<LiveColumn> columns) {
    workspace.summarize(
        "select %s from %s a"
            .formatted(
                Sql.list(columns, column -> "count(%s)".formatted(column.fromHistory("a"))),
                rows("1, 2, 3, 4")),
        row -> true);
  }

  private String paired(String limit) {
    if (allAre(Action.DELETE) || allAre(Action.INSERT)) {
      return pairs.alone(rows("1, 2", limit), allAre(Action.DELETE), picked);
    }
    return pairs.joined(rows("1, 3", limit), rows("2, 4", limit), updatedCells, picked);
  }

  /** A relation with all of them, whose {@code id} is null. Nothing should be joined to it. */
  String scan() {
    // The offset keeps the join a full one.
    return "(select null::bigint as id, * from (%s offset 0) pairs) changes".formatted(paired(""));
  }

  /**
   * A query for the first few, whose ids hold only there. A change table comes in order, and to ask
   * for that again would have all of it sorted.
   */
  String first(int count) {
    return "select row_number() over (order by lsn, seqval) as id, * from (%s) pairs order by 1 limit %s"
        .formatted(paired(" limit " + count), count);
  }

  /**
   * A query for some columns of those that have this action. All but inserts are joined with the
   * table.
   *
   * <p>Statistics know nothing of recent changes, and a join with too few rows in mind can take for
   * ever. So the planner is told their number: by rows that never come, and by the limit.
   */
  public String toWrite(Action action, List<String> columns) {
    var query =
        "select %s from (%s) pairs"
            .formatted(
                String.join(", ", columns),
                switch (action) {
                  case INSERT -> pairs.alone(rows("1"), false, picked);
                  case UPDATE -> pairs.joined(rows("3"), rows("4"), updatedCells, picked);
                  case DELETE -> pairs.alone(rows("2"), true, picked);
                });
    if (action == Action.INSERT) {
      return query;
    }
    return Template.of(
            """
            {query}
            union all
            select {nulls} from pg_catalog.generate_series(1, {count}) where (select false)
            limit {count} + 1
            """)
        .with("query", query)
        .with("nulls", Sql.list(columns, column -> "null"))
        .with("count", count(action))
        .fill();
  }

  boolean isCopied() {
    return copy != null;
  }

  /** The temporary table that holds them, which the first call fills. */
  Workspace.Table copy() {
    if (copy == null) {
      var session = workspace.session;
      session.script(
          "create temporary sequence %s minvalue %s cache 10000".formatted(ids, idAfter(0) + 1));
      var table =
          workspace.asCaptured(
              () -> workspace.inStoredOrder(() -> workspace.create(numbered(paired("")))));
      if (!changesKeys && table.rows() != count()) {
        throw new StalePlan(source.name());
      }
      session.script("alter sequence %s owned by %s.id".formatted(ids, table));
      if (table.rows() > 0) {
        RowImages.analyze(workspace, source, table);
      }
      copy = table;
    }
    return copy;
  }

  /** The same query, with the next ids of the copy. */
  String numbered(String pairs) {
    return "select nextval('%s'::regclass) as id, * from (%s) pairs".formatted(ids, pairs);
  }

  /** The highest id once the copy has so many rows. */
  long idAfter(long rows) {
    return source.instance().id() * RowImages.IDS + rows;
  }
}
