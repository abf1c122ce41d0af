package dev.hindsight.benchmarks;

import static dev.hindsight.benchmarks.Report.decimal;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Races the net changes function against queries written by hand for this one change table. */
record NetChanges(History history, List<String> commits, long seed) {
  private static final String ROW = "%-28s  %14s  %14s  %6s%n";

  private static final String CHANGES =
      """
      with changes as not materialized (
        select "__$start_lsn" as lsn, "__$seqval" as seqval, "__$operation" as operation,
               get_byte("__$update_mask", 0) as mask, id, account, amount, note, updated_at
        from cdc.public_events_ct
        where "__$start_lsn" between '%1$s' and '%2$s' and "__$operation" <> 3
      )
      select lsn, case when operation = 1 then 1 when first = 2 then 2 else 4 end, MASK,
             id, account, amount, note, updated_at
      from (FOLDED) folded
      where is_last and not (first = 2 and operation = 1)
      """;

  /** Ways to find each key's last change, its first operation and all its masks. */
  private static final List<String> FOLDS =
      List.of(
          """
          select *, first_value(operation) over key as first, lead(operation) over key is null as is_last,
                 bit_or(mask) over key as masks
          from changes
          window key as (partition by id order by lsn, seqval, operation rows unbounded preceding)
          """,
          """
          select *, last_value(operation) over key as first, row_number() over key = 1 as is_last,
                 bit_or(mask) over key as masks
          from changes
          window key as (partition by id order by lsn desc, seqval desc, operation desc
                         rows between unbounded preceding and unbounded following)
          """,
          """
          select *, true as is_last
          from (select distinct on (id) * from changes order by id, lsn desc, seqval desc, operation desc) last
          join (select id, (array_agg(operation order by lsn, seqval, operation))[1] as first, bit_or(mask) as masks
                from changes group by id) keys using (id)
          """);

  void print() {
    System.out.printf("%nNet changes in the large history, median in ms%n");
    System.out.printf(ROW, "Change rows and filter", "best by hand", "function", "ratio");
    for (int rows : List.of(1_000, 100_000)) {
      int window = Math.min(rows / History.ROWS_PER_TRANSACTION, commits.size());
      int samples = rows == 1_000 ? 200 : 9;
      race(window, samples, "all", "null::bytea");
      race(
          window,
          samples,
          "all with mask",
          "case when operation <> 1 and first <> 2 then set_byte('x', 0, masks) end");
    }
  }

  private void race(int window, int samples, String filter, String mask) {
    var queries = new String[1 + FOLDS.size()];
    queries[0] =
        "select * from cdc.fn_cdc_get_net_changes_public_events('%1$s', '%2$s', '" + filter + "')";
    for (int i = 1; i < queries.length; i++) {
      queries[i] = CHANGES.replace("MASK", mask).replace("FOLDED", FOLDS.get(i - 1));
    }
    var session = history.session();
    var random = new SplittableRandom(seed);
    var millis = new double[queries.length][samples];
    for (int sample = 0; sample < samples; sample++) {
      int first = random.nextInt(commits.size() - window + 1);
      Object[] bounds = {commits.get(first), commits.get(first + window - 1)};
      // This also reads the window into memory, so that the first in the race does not pay for it.
      var expected = Digest.of(session, queries[0].formatted(bounds));
      for (int turn = 0; turn < queries.length; turn++) {
        int next = (sample + turn) % queries.length;
        var sql = queries[next].formatted(bounds);
        long start = System.nanoTime();
        session.listPlain(sql, row -> true);
        millis[next][sample] = (System.nanoTime() - start) / 1e6;
        if (sample == 0) {
          expected.requireEqual(Digest.of(session, sql), "net changes differ from those by hand");
        }
      }
    }
    double function = Report.median(millis[0]);
    double byHand = Arrays.stream(millis).skip(1).mapToDouble(Report::median).min().orElseThrow();
    System.out.printf(
        ROW,
        Report.number(window * History.ROWS_PER_TRANSACTION) + ", " + filter,
        decimal(byHand),
        decimal(function),
        decimal(function / byHand));
  }
}
