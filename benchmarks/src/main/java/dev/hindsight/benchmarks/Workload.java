package dev.hindsight.benchmarks;

/** How many source rows change, and how many of them in each transaction. */
record Workload(int changes, int transactionRows) {}
