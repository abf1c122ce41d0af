package dev.hindsight.benchmarks;

import static java.util.stream.Collectors.joining;

import dev.hindsight.database.Session;
import java.util.List;
import java.util.stream.IntStream;

/** Checks a view that has the columns of {@code cdc.<instance>_ct}. */
record ChangeTable(String view) {
  void verify(Session session, Backlog backlog) {
    verifyCounts(session, backlog);
    verifyMasks(session);
    verifyLatestImages(session);
  }

  /** Compares operations, masks, values and their order. Each contender makes up its own LSNs. */
  void requireSameAs(ChangeTable other, Session session) {
    digest(session)
        .requireEqual(
            other.digest(session), view + " and " + other.view + " hold different changes");
  }

  private static String columnList(Session session) {
    return String.join(", ", SourceTable.columns(session));
  }

  private Digest digest(Session session) {
    return Digest.of(
        session,
        """
        select row_number() over (order by "__$start_lsn", "__$seqval", "__$operation"),
               "__$operation", "__$update_mask", %s
        from %s
        """
            .formatted(columnList(session), view));
  }

  private void verifyCounts(Session session, Backlog backlog) {
    var expected =
        List.of(backlog.deletes(), backlog.inserts(), backlog.updates(), backlog.updates());
    var actual =
        session.one(
            """
            select count(*) filter (where "__$operation" = 1),
                   count(*) filter (where "__$operation" = 2),
                   count(*) filter (where "__$operation" = 3),
                   count(*) filter (where "__$operation" = 4)
            from %s
            """
                .formatted(view),
            row -> List.of(row.getLong(1), row.getLong(2), row.getLong(3), row.getLong(4)));
    if (!actual.equals(expected)) {
      throw new BenchmarkException(
          "%s holds %s rows of operations 1 to 4, not %s".formatted(view, actual, expected));
    }
  }

  private void verifyMasks(Session session) {
    var columns = SourceTable.columns(session);
    var bit = "(first_value(%1$s) over change is distinct from last_value(%1$s) over change)::int";
    var changedBits =
        IntStream.range(0, columns.size())
            .mapToObj(i -> bit.formatted(columns.get(i)) + " * " + (1 << i))
            .collect(joining(" + "));
    long wrong =
        session.one(
            """
            with masks as (
              select "__$update_mask" as actual,
                     case when "__$operation" in (1, 2) then %d else %s end as expected
              from %s
              window change as (partition by "__$start_lsn", "__$seqval")
            )
            select count(*)
            from masks
            where actual is distinct from substr(int4send(expected), %d)
            """
                .formatted(
                    (1 << columns.size()) - 1, changedBits, view, 5 - (columns.size() + 7) / 8),
            row -> row.getLong(1));
    if (wrong > 0) {
      throw new BenchmarkException("%s holds %d wrong update masks".formatted(view, wrong));
    }
  }

  private void verifyLatestImages(Session session) {
    var replayed =
        """
        with latest as (
          select distinct on (id) *
          from %s
          order by id, "__$start_lsn" desc, "__$seqval" desc, "__$operation" desc
        )
        select %s
        from latest
        where "__$operation" <> 1
        """
            .formatted(view, columnList(session));
    Digest.of(session, replayed)
        .requireEqual(Digest.ofOrders(session), "replaying " + view + " does not give the source");
  }
}
