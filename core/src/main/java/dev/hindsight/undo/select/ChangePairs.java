package dev.hindsight.undo.select;

import static java.util.Objects.requireNonNull;

import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.LiveTable;
import dev.hindsight.undo.workspace.Sql;
import dev.hindsight.undo.workspace.Template;
import java.util.List;
import java.util.function.Function;

/** Writes the queries that make {@link RowImages} from rows of a change table. */
record ChangePairs(LiveTable source, List<LiveColumn> ignored) {
  /**
   * A row for each change, without an id. The two images of an update, or of a change of key, share
   * a seqval. Only a full join is sure not to be run as a loop over all pairs. A batch of cleanup
   * can end between the images of an update, which then has no row.
   *
   * @param before a relation with the images from before
   * @param after one with those from after
   * @param picked the condition on the {@code lsn} that a change is picked
   */
  String joined(String before, String after, String updatedCells, String picked) {
    var mask = source.mask();
    return completed(
        Template.of(
                """
                select coalesce(b."__$start_lsn", a."__$start_lsn") as lsn, coalesce(b."__$seqval", a."__$seqval") as seqval,
                       b."__$operation" is not null as had, a."__$operation" is not null as has,
                       case when a."__$operation" = 4 then {updatedCells}
                            when a."__$operation" + b."__$operation" = 3 then {differing}
                            else {allCells} end::bit({width}) as changed,
                       {images}
                from {before} b
                full join {after} a on a."__$start_lsn" = b."__$start_lsn" and a."__$seqval" = b."__$seqval"
                where (b."__$operation" is not distinct from 3) = (a."__$operation" is not distinct from 4)
                """)
            .with("width", mask.width())
            .with("updatedCells", updatedCells)
            .with(
                "differing",
                mask.where(tracked(), column -> stored(column, "a") + " <> " + stored(column, "b")))
            .with("allCells", mask.everything())
            .with(
                "images",
                images(column -> column.fromHistory("b"), column -> column.fromHistory("a")))
            .with("before", before)
            .with("after", after)
            .fill(),
        picked);
  }

  /** The same for a relation that has only inserts, or only deletes. */
  String alone(String rows, boolean areInserts, String picked) {
    Function<LiveColumn, String> own = column -> column.fromHistory("image");
    Function<LiveColumn, String> none = column -> "null::" + column.type() + column.collation();
    return completed(
        Template.of(
                """
                select image."__$start_lsn" as lsn, image."__$seqval" as seqval, not {areInserts} as had, {areInserts} as has,
                       {allCells}::bit({width}) as changed, {images}
                from {rows} image
                """)
            .with("areInserts", areInserts)
            .with("allCells", source.mask().everything())
            .with("width", source.mask().width())
            .with("images", areInserts ? images(none, own) : images(own, none))
            .with("rows", rows)
            .fill(),
        picked);
  }

  private String images(Function<LiveColumn, String> before, Function<LiveColumn, String> after) {
    return Sql.list(
        source.columns(),
        column ->
            "%s as %s, %s as %s"
                .formatted(
                    before.apply(column), column.before(), after.apply(column), column.after()));
  }

  private String completed(String changes, String picked) {
    var uncertain = source.columns(LiveColumn::isUncertain);
    return Template.of(
            """
            select case when {isPicked} then 0 end as pick,
                   case when had and {mayBeUnknown} then changed & {unknownCells} end::bit({width}) as unknown, null::bit({width}) as touched, null::bigint as mark, *
            from ({changes}) changes
            """)
        .with("isPicked", picked)
        .with("mayBeUnknown", !uncertain.isEmpty())
        .with("unknownCells", source.mask().where(uncertain, LiveColumn::lacksOldValue))
        .with("width", source.mask().width())
        .with("changes", changes)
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
