package dev.hindsight.undo.report;

import dev.hindsight.database.Session;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.plan.Draft;
import dev.hindsight.undo.workspace.Template;
import java.util.List;

/** The transactions that a draft undoes, in whole or in part, newest first. */
record TransactionListing(Session session, Draft draft) implements Listing<Plan.Transaction> {
  @Override
  public long count(Choice choice) {
    return choice.text().isEmpty()
        ? draft.transactions().rows()
        : session.number("select count(*) from (%s) chosen".formatted(chosen(choice)));
  }

  @Override
  public List<Plan.Transaction> page(Choice choice, long skipped, int size) {
    var slice = " offset %s limit %s".formatted(skipped, size);
    // Unless their words choose them, only those of the page are put into words.
    return read(
        choice.text().isEmpty()
            ? described(
                "select lsn from %s order by 1 desc".formatted(draft.transactions()) + slice)
            : chosen(choice) + slice);
  }

  @Override
  public String query(Choice choice) {
    return "select lsn, committed, xid, who, what from (%s) chosen".formatted(chosen(choice));
  }

  /** Any transactions, by their LSNs in hex. */
  List<Plan.Transaction> at(List<String> lsns) {
    return lsns.isEmpty()
        ? List.of()
        : read(
            described(
                "select distinct decode(pg_catalog.unnest('{%s}'::text[]), 'hex')"
                    .formatted(String.join(",", lsns))));
  }

  private String chosen(Choice choice) {
    return "select * from (%s) described where %s"
        .formatted(
            described("select lsn from " + draft.transactions()),
            choice.isIn(session, "lsn", "committed", "xid", "who", "what"));
  }

  /** The offset makes each transaction a lookup, where a join would read them all. */
  private static String described(String lsns) {
    return Template.of(
            """
            with wanted(start_lsn) as materialized ({lsns}), events as materialized (
              select start_lsn, pg_catalog.array_agg(text order by place) as texts
              from (select start_lsn, text, min(place) as place from cdc_internal.events join wanted using (start_lsn) group by 1, 2) events
              group by 1
            )
            select '0x' || encode(start_lsn, 'hex') as lsn, commit_time as committed, xid::text::bigint, who,
                   cdc_internal.summarize(coalesce(changes, '{}'), coalesce(texts, '{}')) as what,
                   start_lsn in (select start_lsn from cdc_internal.reversals where action <> 'redo') as is_undo
            from wanted
            left join events using (start_lsn)
            cross join lateral (
              select commits.commit_time, coalesce(known.xid, commits.xid) as xid, changes,
                     cdc_internal.who(actor, db_user, db_roles, application_name) as who
              from cdc_internal.commits
              left join (select * from cdc.transactions where start_lsn = wanted.start_lsn offset 0) known on true
              where commits.start_lsn = wanted.start_lsn
              offset 0
            ) found
            order by start_lsn desc
            """)
        .with("lsns", lsns)
        .fill();
  }

  private List<Plan.Transaction> read(String query) {
    return session.listPlain(
        query,
        row ->
            new Plan.Transaction(
                row.getString("lsn"),
                row.getString("committed"),
                row.getLong("xid"),
                row.getString("who"),
                row.getString("what"),
                row.getBoolean("is_undo")));
  }
}
