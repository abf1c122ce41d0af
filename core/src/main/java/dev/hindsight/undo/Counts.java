package dev.hindsight.undo;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Session;
import java.util.List;

/**
 * What history has counted for some transactions, which spares reading their rows for it.
 *
 * @param table has an {@code lsn} and an {@code instance} for each readable table of each
 */
record Counts(Session session, Scratch.Table table) {
  /** A change of key counts as a delete and an insert. */
  record Kinds(long inserts, long updates, long deletes) {}

  static Counts of(Scratch scratch, Commits commits) {
    return new Counts(
        scratch.session,
        scratch.createAnalyzed(
            """
            select start_lsn as lsn, key as instance,
                   (value -> 'inserts')::bigint as inserts, (value -> 'updates')::bigint as updates, (value -> 'deletes')::bigint as deletes
            from cdc.transactions, jsonb_each(changes)
            where\s"""
                + commits.contains("start_lsn")));
  }

  Kinds of(Instance instance) {
    return session.one(
        "select sum(inserts), sum(updates), sum(deletes) from "
            + table
            + " where instance = ?::text",
        row -> new Kinds(row.getLong(1), row.getLong(2), row.getLong(3)),
        instance.name());
  }

  /** A query for the transactions that changed it. */
  String transactions(Instance instance) {
    return "select lsn from %s where instance = %s"
        .formatted(table, session.literal(instance.name()));
  }

  /**
   * The names of the instances that were changed by the transactions whose LSN meets the condition.
   */
  List<String> instances(String condition) {
    return session.listPlain(
        "select distinct instance from %s where %s".formatted(table, condition),
        row -> row.getString(1));
  }
}
