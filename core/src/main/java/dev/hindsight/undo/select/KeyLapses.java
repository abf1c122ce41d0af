package dev.hindsight.undo.select;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.schema.Place;
import dev.hindsight.undo.workspace.Sql;
import java.util.List;

/**
 * Allows for changes that were made between dropping a key and adding it again.
 *
 * <p>Say a second row 1 was inserted meanwhile, and then a row 1 was deleted. The key does not say
 * which of the two that was, but the other values do.
 */
final class KeyLapses {
  private KeyLapses() {}

  /**
   * Returns the columns that it takes beside the key to follow these rows; usually none. If there
   * are any, even a row that changed once may find its key taken, so all are marked as touched.
   */
  static List<LiveColumn> allowFor(LoadedChanges changes, Lsn since) {
    var source = changes.source;
    if (source.isKeyless()) {
      return List.of();
    }
    var lapses =
        changes.workspace.session.list(
            "select * from cdc_internal.key_lapses(?, ?)",
            row ->
                "%s and not %s"
                    .formatted(
                        Place.of(row.getBytes("last_place")).isAtOrAfter("lsn", "seqval"),
                        Place.of(row.getBytes("after_place")).isAtOrAfter("lsn", "seqval")),
            source.instance().id(),
            since.bytes());
    if (lapses.isEmpty()) {
      return List.of();
    }
    var inLapse =
        "select from %s where (%s)".formatted(changes.table(), String.join(" or ", lapses));
    if (!changes.workspace.exists(inLapse)) {
      return List.of();
    }
    if (changes.workspace.exists(
        "%s and (had and pg_catalog.num_nulls(%s) > 0 or has and pg_catalog.num_nulls(%s) > 0)"
            .formatted(
                inLapse,
                Sql.list(source.identity(), LiveColumn::before),
                Sql.list(source.identity(), LiveColumn::after)))) {
      throw refusal(changes, "some of them had NULL in it");
    }
    var broken = source.columns(column -> column.isBroken() && !column.isGenerated());
    if (!broken.isEmpty()) {
      throw refusal(
          changes, "history lacks their values in " + Sql.list(broken, LiveColumn::quoted));
    }
    changes.edit("update %s set touched = changed".formatted(changes.table()));
    return source.columns(column -> column.isLogged() && !column.isGenerated());
  }

  private static HindsightException refusal(LoadedChanges changes, String cause) {
    return new HindsightException(
        SqlState.BREAK,
        "cannot tell apart the rows of %s that changed while its key was dropped: %s"
            .formatted(changes.source.name(), cause),
        "The changes can still be read. To undo, select only later ones, or leave the table out.",
        Remedy.IGNORE_TABLE);
  }
}
