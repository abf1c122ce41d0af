package dev.hindsight.cli;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Changes;
import dev.hindsight.history.Window;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Prints one window of changes after another, each with the columns that its table has by then. */
final class ChangePrinter {
  private final Session session;
  private final Output output;
  private final boolean hasSeveral;
  private final boolean isNet;
  private final @Nullable String where;
  private Output.Printer rows;

  /** Those in the header, once it is printed. */
  private @Nullable List<String> columns;

  ChangePrinter(
      Session session, Output output, boolean hasSeveral, boolean isNet, @Nullable String where) {
    this.session = session;
    this.output = output;
    this.hasSeveral = hasSeveral;
    this.isNet = isNet;
    this.where = where;
    rows = hasSeveral && !output.isForPeople() ? output.objectsOn(session) : output.on(session);
  }

  /** It needs a transaction, and returns the number of rows. */
  long print(Map<Instance, Window> windows) {
    var parts = new LinkedHashMap<Changes, Window>();
    windows.forEach(
        (instance, window) -> parts.put(Changes.locked(session, instance, isNet, where), window));
    var query =
        hasSeveral ? Changes.merged(session, parts, output.isForPeople()) : queryOfOne(parts);
    long count = rows.print(query);
    windows.forEach((instance, window) -> window.warnOfLosses(session, instance));
    return count;
  }

  private String queryOfOne(Map<Changes, Window> parts) {
    var part = parts.entrySet().iterator().next();
    var changes = part.getKey();
    var window = part.getValue();
    if (columns != null && !columns.equals(changes.columns())) {
      startOver(changes, window);
    }
    columns = changes.columns();
    return output.isForPeople() ? changes.readable(window) : changes.exact(window);
  }

  /** A table for people gets a new header. In CSV, that would pass for a row. */
  private void startOver(Changes changes, Window window) {
    if (output.kind() == Output.OutputFormat.CSV) {
      throw new HindsightException(
          SqlState.NOT_READY,
          "the columns of %s are now (%s), and CSV cannot change its header"
              .formatted(changes.instance().source(), String.join(", ", changes.columns())),
          "Start a new file with --from %s, or use --format jsonl, which follows the columns."
              .formatted(window.first().previous()));
    }
    if (output.isForPeople()) {
      output.terminal().say("");
    }
    rows = output.on(session);
  }
}
