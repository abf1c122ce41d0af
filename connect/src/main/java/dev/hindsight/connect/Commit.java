package dev.hindsight.connect;

import static java.util.stream.Collectors.toMap;

import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The source transaction of a change.
 *
 * @param micros since 1970
 * @param xid null if it is from before a restore
 */
record Commit(Lsn lsn, long micros, @Nullable Long xid) {
  /** Looks each up once. Joining them to the change rows costs several times the scan of those. */
  static Map<Lsn, Commit> of(Session session, List<Change> changes) {
    var places =
        changes.stream().map(Change::lsn).distinct().map(Lsn::bytes).toArray(byte[][]::new);
    return session
        .list(
            """
            select start_lsn, (extract(epoch from commit_time) * 1000000)::bigint, xid::text::bigint
            from cdc_internal.commits
            where start_lsn = any(?)
            """,
            row ->
                new Commit(Lsn.of(row.getBytes(1)), row.getLong(2), row.getObject(3, Long.class)),
            (Object) places)
        .stream()
        .collect(toMap(Commit::lsn, commit -> commit));
  }
}
