/**
 * Puts back committed changes: selects them, folds them into a plan, and applies that in one
 * transaction.
 */
@NullMarked
package dev.hindsight.undo;

import org.jspecify.annotations.NullMarked;
