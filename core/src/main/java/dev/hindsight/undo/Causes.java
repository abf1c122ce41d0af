package dev.hindsight.undo;

import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Looks in history for the transactions that put a value into a table, or took it out. */
final class Causes {
  private final Scope scope;
  private final Commits commits;
  private final Set<String> wholeTables = new HashSet<>();

  Causes(Scope scope, Commits commits, List<Picks.Loaded> loaded) {
    this.scope = scope;
    this.commits = commits;
    loaded.stream()
        .filter(Picks.Loaded::isWhole)
        .forEach(table -> wholeTables.add(table.table().name()));
  }

  Optional<String> of(Reference.End end, int sign) {
    var queries =
        scope.at(end).stream()
            .flatMap(table -> of(scope.source(table), end.terms(), sign).stream())
            .toList();
    return queries.isEmpty() ? Optional.empty() : Optional.of(Sql.union(queries, query -> query));
  }

  /**
   * A query for the {@code lsn} and the values of each transaction that is not undone and that left
   * more rows with those values, or with -1 fewer, unless later ones took that back.
   */
  Optional<String> of(Source source, Terms terms, int sign) {
    var columns = source.named(terms.columns());
    if (!columns.stream().allMatch(Column::isLogged)) {
      return Optional.empty();
    }
    var lsn = "\"__$start_lsn\"";
    var images =
        "(select %s, \"__$operation\", %s from %s change where %s and not %s) images"
            .formatted(
                lsn,
                Sql.list(
                    columns, column -> column.fromHistory("change") + " as " + column.quoted()),
                source.instance().changeTable(),
                commits.upTo(lsn, commits.now()),
                wholeTables.contains(source.name()) ? commits.contains(lsn) : commits.depends(lsn));
    return Optional.of(
        """
        select lsn, %1$s
        from (
          select *, min(balance) over (partition by %1$s order by lsn desc) as lowest
          from (
            select lsn, %1$s, sum(weight) as gain, sum(sum(weight)) over (partition by %1$s order by lsn) as balance
            from (%2$s) weights
            group by lsn, %1$s
          ) balances
        ) lasting
        where gain > 0 and lowest > balance - gain
        """
            .formatted(
                terms.names(),
                terms.query(
                    "%s as lsn, case when \"__$operation\" in (2, 4) then %s else %s end as weight, "
                        .formatted(lsn, sign, -sign),
                    images)));
  }
}
