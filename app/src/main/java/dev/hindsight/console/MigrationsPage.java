package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.history.Migration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statements that altered captured tables, newest first.
 *
 * @param older the next page, if there is one
 */
public record MigrationsPage(
    List<Instance> instances, String chosen, List<Migration> migrations, @Nullable Query older)
    implements PageModel {

  static PageModel load(Visit visit) {
    var query = visit.query;
    var chosen = query.has("table") ? visit.named() : visit.instances();
    var before = query.has("before") ? visit.lsn(query.text("before")) : Lsn.HIGHEST;
    var found = Migration.before(visit.session, chosen, before, SIZE + 1);
    return new MigrationsPage(
        visit.instances(),
        visit.chosen(),
        found.stream().limit(SIZE).toList(),
        found.size() > SIZE ? query.with("before", found.get(SIZE - 1).lsn()) : null);
  }

  @Override
  public String template() {
    return "migrations";
  }
}
