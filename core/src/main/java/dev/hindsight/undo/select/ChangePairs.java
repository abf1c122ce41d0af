package dev.hindsight.undo.select;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes the queries that make {@link RowImages} from rows of a change table. */
record ChangePairs(LiveTable source, List<LiveColumn> ignored) {
  /**
   * A row for each change, without an id. The two images of an update, or of a change of key, share
   * a seqval.
   *
   * @param before the images from before, or null if there are none
   * @param after those from after; one of the two has to be given
   * @param picked the condition on the {@code lsn} that a change is picked
   */
  String query(
      @Nullable String before, @Nullable String after, String updatedCells, String picked) {
    var mask = source.mask();
    var uncertain = source.columns(LiveColumn::isUncertain);
    return Template.of(
            """
            select case when {isPicked} then 0 end as pick,
                   case when had and {mayBeUnknown} then changed & {unknownCells} end::bit({width}) as unknown, null::bit({width}) as touched, null::bigint as mark, *
            from (
              select coalesce(b."__$start_lsn", a."__$start_lsn") as lsn, coalesce(b."__$seqval", a."__$seqval") as seqval,
                     b."__$operation" is not null as had, a."__$operation" is not null as has,
                     case when a."__$operation" = 4 then {updatedCells}
                          when a."__$operation" + b."__$operation" = 3 then {differing}
                          else {allCells} end::bit({width}) as changed,
                     {images}
              from {before} b
              {joinKind} join {after} a
                on {hasPairs} and a."__$start_lsn" = b."__$start_lsn" and a."__$seqval" = b."__$seqval"
            ) changes
            """)
        .with("isPicked", picked)
        .with("mayBeUnknown", !uncertain.isEmpty())
        .with("unknownCells", mask.where(uncertain, LiveColumn::lacksOldValue))
        .with("width", mask.width())
        .with("updatedCells", updatedCells)
        .with(
            "differing",
            mask.where(tracked(), column -> stored(column, "a") + " <> " + stored(column, "b")))
        .with("allCells", mask.everything())
        .with(
            "images",
            Sql.list(
                source.columns(),
                column ->
                    "%s as %s, %s as %s"
                        .formatted(
                            column.fromHistory("b"),
                            column.before(),
                            column.fromHistory("a"),
                            column.after())))
        .with("before", requireNonNullElse(before, after))
        .with("after", requireNonNullElse(after, before))
        .with("joinKind", after == null ? "left" : before == null ? "right" : "full")
        .with("hasPairs", before != null && after != null)
        .fill();
  }

  private List<LiveColumn> tracked() {
    return source.columns(column -> column.isLogged() && !ignored.contains(column));
  }

  /** The cells that an update changed, given its image from after as {@code a}. */
  String updatedCells() {
    return "(%s & %s)".formatted(maskedCells(), source.mask().of(tracked()));
  }

  /** A column's predecessor counts as that column. */
  private String maskedCells() {
    var mask = source.mask();
    var bits = mask.fromUpdateMask("a.\"__$update_mask\"");
    var heirs = source.columns(column -> column.predecessor() != null);
    return heirs.isEmpty()
        ? bits
        : "(%s | %s)"
            .formatted(
                bits,
                mask.where(
                    heirs,
                    column ->
                        "get_bit(%s, %s) = 1"
                            .formatted(bits, requireNonNull(column.predecessor()).bit())));
  }

  /** All that is stored of a value, in whichever type the column had. */
  private static String stored(LiveColumn column, String row) {
    return "row(%s)::text"
        .formatted(
            column.predecessor() != null
                ? column.fromHistory(row)
                : Sql.list(column.versions(), version -> row + "." + version));
  }
}
