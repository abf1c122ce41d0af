package dev.hindsight.undo;

/** What to do about rows that others have changed since, or that constraints keep out. */
public enum OnConflict {
  /** Change nothing. */
  ABORT,
  /** Leave those rows, and any that need them, as they are. */
  SKIP,
  /** Write over the later changes. Constraints still hold. */
  OVERWRITE,
  /** Also undo the later transactions, each as a whole. */
  CASCADE
}
