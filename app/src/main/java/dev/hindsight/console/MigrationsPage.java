package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The statements that altered captured tables, newest first.
 *
 * @param older the next page, if there is one
 */
public record MigrationsPage(
    List<Instance> instances, List<Migration> migrations, @Nullable Query older) implements Page {

  /** What one transaction did to the tables that it names. */
  public record Migration(
      Lsn lsn, @Nullable Instant time, String tables, List<String> statements) {}

  static Page load(Visit visit) {
    var query = visit.query;
    var chosen = query.has("table") ? visit.named() : visit.instances();
    var found =
        visit.session.list(
            """
            select ddl_lsn, max(ddl_time), string_agg(distinct source_table, ', '), array_agg(ddl_command order by place)
            from (select *, row_number() over () as place from cdc.ddl_history) history
            join cdc_internal.visible_instances on change_table = object_id
            where instance_id = any(?) and ddl_lsn < ?
            group by 1
            order by 1 desc
            limit ?
            """,
            row ->
                new Migration(
                    Lsn.of(row.getBytes(1)),
                    Visit.time(row, 2),
                    row.getString(3),
                    Stream.of((String[]) row.getArray(4).getArray()).distinct().toList()),
            chosen.stream().mapToInt(Instance::id).toArray(),
            (query.has("before") ? visit.lsn(query.text("before")) : Lsn.HIGHEST).bytes(),
            SIZE + 1);
    return new MigrationsPage(
        visit.instances(),
        found.stream().limit(SIZE).toList(),
        found.size() > SIZE ? query.with("before", found.get(SIZE - 1).lsn()) : null);
  }

  @Override
  public String template() {
    return "migrations";
  }
}
