/** Reads captured changes. */
@Internal(
    except = {
      AppliedUndo.class,
      Doubt.class,
      DoubtException.class,
      Erasure.Extent.class,
      Erasure.Size.class,
      ForgetRequest.class,
      Log.Counts.class,
      Log.Entry.class,
      LogFilter.class,
      Moment.class,
      RowHistory.Cell.class,
      RowHistory.Change.class,
      RowSearch.Page.class,
      RowSearch.Row.class
    })
@NullMarked
package dev.hindsight.history;

import dev.hindsight.Internal;
import org.jspecify.annotations.NullMarked;
