package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.history.RowHistory;
import dev.hindsight.history.TextSearch;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rows that have or had a text, by table.
 *
 * @param found a page for each table that has any; null until there is something to look for
 * @param warnings why rows may be missing
 */
public record SearchPage(
    List<Instance> instances,
    String chosen,
    @Nullable List<TextSearch.Page> found,
    List<String> warnings)
    implements PageModel {
  /** How many rows of each table are listed when several are searched. */
  private static final int ROWS_OF_EACH = 10;

  static PageModel load(Visit visit) {
    var query = visit.query;
    var chosen = query.has("table") ? visit.named() : visit.instances();
    if (!query.has("q")) {
      return new SearchPage(visit.instances(), visit.chosen(), null, List.of());
    }
    var text = new TextSearch.Text(query.text("q"), query.has("whole"));
    var after = chosen.size() == 1 && query.has("after") ? query.text("after") : null;
    var found = new ArrayList<TextSearch.Page>();
    var warnings = new ArrayList<String>();
    int number = 0;
    for (var instance : TextSearch.smallestFirst(visit.session, chosen)) {
      visit.progress.accept(
          "Searching %s, table %s of %s".formatted(instance.source(), ++number, chosen.size()));
      try {
        var page =
            new TextSearch(visit.session, instance, text)
                .page(after, chosen.size() == 1 ? SIZE : ROWS_OF_EACH);
        if (!page.hits().isEmpty()) {
          found.add(page);
          visit.showMeanwhile(
              new SearchPage(visit.instances(), visit.chosen(), List.copyOf(found), List.of()));
        }
        new RowHistory(visit.session, instance)
            .breaks().stream()
                .findFirst()
                .map(
                    cause ->
                        "rows of %s may have changed unseen: %s"
                            .formatted(instance.source(), cause))
                .ifPresent(warnings::add);
      } catch (HindsightException e) {
        if (chosen.size() == 1 || visit.session.isClosed() || e.is(SqlState.CANCELED)) {
          throw e;
        }
        warnings.add("%s could not be searched: %s".formatted(instance.source(), e.problem()));
      }
    }
    return new SearchPage(visit.instances(), visit.chosen(), found, warnings);
  }

  /** The row's timeline or, if it has no key, its last change. Null if there is neither. */
  public static @Nullable Query address(Instance instance, TextSearch.Hit hit) {
    var row = hit.row();
    if (!row.key().isEmpty()) {
      return Query.to("/row")
          .with("table", instance.name())
          .withAll("key", List.copyOf(row.key().values()));
    }
    return row.changes().isEmpty()
        ? null
        : Query.to("/transaction")
            .with("lsn", row.changes().get(0).lsn())
            .with("table", instance.name());
  }

  @Override
  public String template() {
    return "search";
  }
}
