package dev.hindsight.console;

import dev.hindsight.catalog.Ownership;
import dev.hindsight.catalog.Rules;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Session;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is captured, and for how long it is kept.
 *
 * @param retentionSources by instance, whether its retention is the table's, schema's or database's
 * @param uncaptured why tables that a rule covers are not captured
 * @param candidates the first tables that are not captured, as they are written in SQL
 * @param retentionMinutes 0 if there is no cleanup job, or the role may not see it
 * @param news what has just been changed
 */
public record SettingsPage(
    boolean isOwner,
    Inventory inventory,
    Map<String, String> retentionSources,
    List<Rule> rules,
    List<String> uncaptured,
    List<String> candidates,
    long retentionMinutes,
    News news)
    implements PageModel {

  /** What an action did, and what the server warned of. */
  public record News(List<String> done, List<String> warnings) {
    static final News NONE = new News(List.of(), List.of());
  }

  /**
   * A schema's rule.
   *
   * @param name the schema's, as it is written in SQL
   * @param retentionMinutes 0 if it has none of its own
   */
  public record Rule(
      String name,
      String excludedTables,
      String excludedColumns,
      boolean recordsUsers,
      String disabledTables,
      long retentionMinutes) {}

  static PageModel load(Visit visit) {
    var session = visit.session;
    boolean isOwner = Ownership.isHeld(session);
    var sources = new HashMap<String, String>();
    session
        .list(
            "select capture_instance, set_for from cdc.retentions",
            row -> Map.entry(row.getString(1), row.getString(2)))
        .forEach(each -> sources.put(each.getKey(), each.getValue()));
    return new SettingsPage(
        isOwner,
        Inventory.of(session),
        sources,
        rules(session),
        Rules.uncaptured(session),
        isOwner ? Table.uncaptured(session, 1000) : List.of(),
        isOwner ? RetentionActions.ofDatabase(session) : 0,
        visit.person.news.getAndSet(News.NONE));
  }

  private static List<Rule> rules(Session session) {
    return session.list(
        """
        select pg_catalog.quote_ident(source_schema), pg_catalog.array_to_string(excluded_tables, ', '),
               pg_catalog.array_to_string(excluded_columns, ', '), records_users,
               pg_catalog.array_to_string(disabled_tables, ', '), (extract(epoch from retention) / 60)::bigint
        from cdc.schema_rules
        order by 1
        """,
        row ->
            new Rule(
                row.getString(1),
                row.getString(2),
                row.getString(3),
                row.getBoolean(4),
                row.getString(5),
                row.getLong(6)));
  }

  /** Goes on to the settings as they are by then, which tell once what was done. */
  static PageModel after(Visit visit, List<String> done) {
    visit.person.news.set(new News(done, List.copyOf(visit.warnings)));
    return new Redirect(Query.to("/settings"));
  }

  /** The rule that the address names, if there is one. */
  public @Nullable Rule rule(String name) {
    return rules.stream().filter(rule -> rule.name().equals(name)).findFirst().orElse(null);
  }

  /** The present retention of the table or schema that the address names, or of the database. */
  public long minutesOf(Query query) {
    return Stream.concat(
            inventory.tables().stream()
                .filter(table -> table.table().equals(query.text("table")))
                .map(table -> table.retentionMinutes()),
            Stream.ofNullable(rule(query.text("schema"))).map(Rule::retentionMinutes))
        .filter(minutes -> minutes > 0)
        .findFirst()
        .orElse(retentionMinutes);
  }

  @Override
  public String template() {
    return "settings";
  }
}
