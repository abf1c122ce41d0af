/**
 * Puts back committed changes, in one transaction. Its stages are the packages {@code select},
 * {@code plan} and {@code apply}; docs/internals.md follows one undo through them.
 *
 * <p>The comments there use these words:
 *
 * <ul>
 *   <li>A <em>cell</em> is one column of one row. Whether the row exists counts as one more cell.
 *   <li>An <em>image</em> is a row's values before a change, or after it.
 *   <li>A change is <em>selected</em> if the request names its transaction, and <em>picked</em> if
 *       it is to be undone. A condition on rows or a filter on changes can leave selected changes
 *       unpicked.
 *   <li>A row's <em>identity</em> is its key or, without one, all its captured values.
 *   <li>A row's {@code leaf} and {@code place} are its {@code tableoid} and {@code ctid}.
 *   <li>A string called {@code rows} is an SQL condition that chooses rows of a temporary table.
 * </ul>
 */
@Internal(
    except = {
      WayPast.class,
      ChangeFilter.class,
      ConflictException.class,
      OnConflict.class,
      Outcome.class,
      Plan.class,
      Request.class,
      Selection.class
    })
@NullMarked
package dev.hindsight.undo;

import dev.hindsight.Internal;
import org.jspecify.annotations.NullMarked;
