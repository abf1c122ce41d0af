package dev.hindsight.benchmarks;

import java.util.Locale;

/** The kinds of data on which every feature is timed, at their usual size. */
enum Shape {
  NARROW("4 columns, huge transactions", 1, 5_000, 4, Integer.MAX_VALUE),
  WIDE("100 columns, 100-row transactions", 1, 300, 100, 100),
  LARGE("values of 28 kB, 10-row transactions", 1, 50, 6, 10),
  UUID("random UUID keys, 1-row transactions", 1, 1_000, 8, 1),
  TABLES("many tables, 10-row transactions", 20, 50, 8, 10);

  final String description;
  final int columns;
  final int transactionRows;
  private final int tables;
  private final int rows;

  Shape(String description, int tables, int rows, int columns, int transactionRows) {
    this.description = description;
    this.tables = tables;
    this.rows = rows;
    this.columns = columns;
    this.transactionRows = transactionRows;
  }

  int tables(int percent) {
    return this == TABLES ? Math.max(1, tables * percent / 100) : tables;
  }

  /** In each table, and a multiple of ten. */
  int rows(int percent) {
    return this == TABLES ? rows : 10 * Math.max(1, rows / 10 * percent / 100);
  }

  String word() {
    return name().toLowerCase(Locale.ROOT);
  }
}
