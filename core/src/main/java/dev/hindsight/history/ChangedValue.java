package dev.hindsight.history;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One cell of one change, whose values may be too long to read at once.
 *
 * @param number the change's place in its transaction
 */
public record ChangedValue(Instance instance, Lsn lsn, long number, Column column) {
  /**
   * The same stretch of the value before and after, in characters.
   *
   * @param kind insert, update or delete
   * @param start how many come before it
   * @param common how many the whole values have in common at their start
   * @param length of the longer value
   */
  public record Excerpt(
      String kind,
      @Nullable String before,
      @Nullable String after,
      int start,
      int common,
      int length) {}

  /** The stretch that starts a little before the first difference. */
  public Optional<Excerpt> nearDifference(Session session, int size) {
    return read(session, "greatest(common - %s, 0)".formatted(size / 5), size);
  }

  /** Empty if history does not have the change. */
  public Optional<Excerpt> from(Session session, int start, int size) {
    return read(session, Integer.toString(start), size);
  }

  private Optional<Excerpt> read(Session session, String start, int size) {
    return session
        .listPlain(
            """
            select kind, pg_catalog.substr(old, start + 1, %1$s), pg_catalog.substr(new, start + 1, %1$s), start, common,
                   greatest(pg_catalog.length(old), pg_catalog.length(new))
            from (select case min("__$operation") when 1 then 'delete' when 2 then 'insert' else 'update' end as kind,
                         min(%2$s) filter (where "__$operation" in (1, 3)) as old,
                         min(%2$s) filter (where "__$operation" in (2, 4)) as new
                  from %3$s change
                  where "__$start_lsn" = %4$s and "__$seqval" = pg_catalog.decode('%5$020x', 'hex')
                  having count(*) > 0) images,
                 cdc_internal.first_difference(old, new) common,
                 lateral (select %6$s) stretch(start)
            """
                .formatted(
                    size,
                    column.text("change"),
                    instance.changeTable(),
                    lsn.literal(),
                    number,
                    start),
            row ->
                new Excerpt(
                    row.getString(1),
                    row.getString(2),
                    row.getString(3),
                    row.getInt(4),
                    row.getInt(5),
                    row.getInt(6)))
        .stream()
        .findFirst();
  }
}
