package dev.hindsight.undo;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.Condition;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Which of the selected transactions' changes to undo. A change has to pass each part that is
 * given. The others stay, and count as later changes for conflicts.
 *
 * @param columns only these columns of updates, each as {@code [[SCHEMA.]TABLE.]COLUMN}
 * @param only only this kind of change
 * @param when the caller's own SQL condition on {@code old.*} and {@code new.*} of a change. As in
 *     a trigger, an insert's {@code old} and a delete's {@code new} are all NULL.
 */
public record ChangeFilter(List<String> columns, @Nullable Kind only, @Nullable String when) {
  /** Lets every change pass. */
  public static final ChangeFilter NONE = new ChangeFilter(List.of(), null, null);

  /** What a change did to its row. One that gave it another key is an update. */
  public enum Kind {
    INSERT,
    UPDATE,
    DELETE
  }

  public ChangeFilter {
    columns = columns.stream().map(String::strip).distinct().toList();
    when = when == null ? null : Condition.tidy(when.replaceFirst("(?i)^\\s*when\\b\\s*", ""));
    if (when != null && when.isBlank()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "the condition on changes is empty",
          "Leave it out to mean every change.");
    }
    if (!columns.isEmpty() && only != null && only != Kind.UPDATE) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "cannot undo only some columns of %ss".formatted(word(only)),
          "A row comes or goes as a whole. Choose columns for updates alone.");
    }
  }

  /** Whether it lets every change pass. */
  public boolean isEmpty() {
    return columns.isEmpty() && only == null && when == null;
  }

  /** Whether changes of this kind can pass. */
  public boolean admits(Kind kind) {
    return (only == null || only == kind) && (columns.isEmpty() || kind == Kind.UPDATE);
  }

  /** The options that say the same. */
  List<String> words() {
    var words = new ArrayList<String>();
    columns.forEach(column -> words.addAll(List.of("--column", column)));
    if (only != null) {
      words.addAll(List.of("--only", word(only)));
    }
    if (when != null) {
      words.addAll(List.of("--when", when));
    }
    return words;
  }

  private static String word(Kind kind) {
    return kind.name().toLowerCase(Locale.ROOT);
  }
}
