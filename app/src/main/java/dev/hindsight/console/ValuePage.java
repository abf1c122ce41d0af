package dev.hindsight.console;

import dev.hindsight.history.ChangedValue;
import dev.hindsight.history.Column;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All of one cell before and after a change. A huge one comes in parts. */
public record ValuePage(ChangedValue cell, ChangedValue.Excerpt excerpt) implements PageModel {
  /** How many characters of a value one page has. */
  public static final int PART = 500_000;

  static Query address(ChangedValue cell) {
    return Query.to("/value")
        .with("table", cell.instance().name())
        .with("lsn", cell.lsn())
        .with("change", cell.number())
        .with("column", cell.column().name());
  }

  static PageModel load(Visit visit) {
    var query = visit.query;
    var instance = visit.instance(query.text("table"));
    var lsn = visit.lsn(query.text("lsn"));
    int start = (int) Math.min(query.number("start", 0), Integer.MAX_VALUE - PART);
    return Column.of(visit.session, instance).stream()
        .filter(column -> query.all("column").contains(column.name()))
        .map(column -> new ChangedValue(instance, lsn, query.number("change", 0), column))
        .flatMap(
            cell ->
                cell.from(visit.session, start, PART).stream()
                    .<PageModel>map(excerpt -> new ValuePage(cell, excerpt)))
        .findFirst()
        .orElse(ProblemPage.missing("History has no such value.", "It may be past retention."));
  }

  /** Whether there are two values, and they differ. */
  public boolean isChanged() {
    return excerpt.before() != null
        && excerpt.after() != null
        && excerpt.common() < excerpt.length();
  }

  /** One of the two texts in three parts, of which the middle one holds all differences. */
  public List<String> split(String text) {
    if (!isChanged() || excerpt.before() == null || excerpt.after() == null) {
      return List.of(text, "", "");
    }
    int[] one = excerpt.before().codePoints().toArray();
    int[] other = excerpt.after().codePoints().toArray();
    int shorter = Math.min(one.length, other.length);
    int head = Math.min(Math.max(excerpt.common() - excerpt.start(), 0), shorter);
    int tail = 0;
    while (tail < shorter - head && one[one.length - 1 - tail] == other[other.length - 1 - tail]) {
      tail++;
    }
    int from = text.offsetByCodePoints(0, head);
    int to = text.offsetByCodePoints(text.length(), -tail);
    return List.of(text.substring(0, from), text.substring(from, to), text.substring(to));
  }

  public @Nullable Query next() {
    int start = excerpt.start() + PART;
    return start < excerpt.length() ? address(cell).with("start", start) : null;
  }

  @Override
  public String template() {
    return "value";
  }
}
