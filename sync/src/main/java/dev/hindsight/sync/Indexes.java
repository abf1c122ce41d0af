package dev.hindsight.sync;

/** The indexes of a target table, while they are out of the way of a change to its columns. */
interface Indexes {
  /** For a target that keeps its indexes up by itself. */
  Indexes UNTOUCHED = new Indexes() {};

  default void renameColumn(String from, String to) {}

  /** The indexes that use the column go with it, as in PostgreSQL. */
  default void dropColumn(String name) {}

  default void restore() {}
}
