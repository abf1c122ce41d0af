package dev.hindsight.benchmarks;

/** How many source rows change, and how many of them in each transaction. */
record Workload(int changes, int transactionRows) {
  String description() {
    return "%s changes in %s-row transactions"
        .formatted(Report.number(changes), Report.number(transactionRows));
  }
}
