package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.history.AsOf;
import dev.hindsight.history.AsOfPager;
import dev.hindsight.history.Column;
import dev.hindsight.history.Moment;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A table as it was at a moment. Without a table that may be read, it has nothing but the list. */
public record AsOfPage(
    List<Instance> instances,
    @Nullable Instance instance,
    List<Column> columns,
    @Nullable Moment moment,
    @Nullable Instant time,
    AsOfPager.@Nullable Page rows)
    implements PageModel {

  static PageModel load(Visit visit) {
    var query = visit.query;
    var instance =
        query.has("table")
            ? visit.instance(query.text("table"))
            : visit.instances().stream().findFirst().orElse(null);
    if (instance == null) {
      return new AsOfPage(visit.instances(), null, List.of(), null, null, null);
    }
    if (!query.has("at")) {
      return new AsOfPage(
          visit.instances(), instance, Column.of(visit.session, instance), null, null, null);
    }
    var moment = visit.pastMoment("at");
    boolean isWhole = query.has("whole");
    visit.progress.accept("Working back to that moment");
    var table =
        new AsOf(visit.session, visit.person.database, instance, visit.hindsight::catchUp, null);
    var rows =
        AsOfPager.page(
            table,
            moment,
            query.filters(),
            query.all("after"),
            isWhole ? 1 : SIZE,
            (isWhole ? ValuePage.PART : LONGEST) + 1);
    return new AsOfPage(
        visit.instances(), instance, rows.columns(), moment, visit.timeOf(moment), rows);
  }

  /** The page that has only the row at this place in the list, with its values uncut. */
  public Query whole(Query query, int place) {
    return query
        .withAll("after", Objects.requireNonNull(rows).starts().get(place))
        .with("whole", "on");
  }

  @Override
  public String template() {
    return "asof";
  }
}
