package dev.hindsight.catalog;

import static java.util.Objects.requireNonNull;

import dev.hindsight.database.Session;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Lists and ends the rules of schemas. {@link Enabling} makes them. */
public final class Rules {
  private static final String DESCRIBED =
      "select *, cdc_internal.retention_words(cdc_internal.rule_retention(source_schema)) as kept_for from cdc.schema_rules";

  private Rules() {}

  /** Empty for a role that is neither an owner nor the job's. */
  public static List<SchemaRule> all(Session session) {
    Installation.require(session);
    return session.list(
        "select * from cdc.schema_rules order by 1",
        row ->
            new SchemaRule(
                row.getString("source_schema"),
                strings(row, "excluded_tables"),
                strings(row, "excluded_columns"),
                row.getBoolean("records_users")));
  }

  /** A sentence for each rule, and one for each table that a rule covers and does not capture. */
  public static List<String> notices(Session session) {
    var notices = new ArrayList<>(session.list(DESCRIBED + " order by 1", Rules::describe));
    notices.addAll(uncaptured(session));
    return notices;
  }

  /** For each table that a rule covers and does not capture, why not and what to do. */
  public static List<String> uncaptured(Session session) {
    return session.list(
        "select pg_catalog.format('%s is not captured: %s. %s', source_table, reason, fix) from cdc.uncaptured_tables",
        row -> row.getString(1));
  }

  /** The schema's rule in a sentence. Fails if it has none. */
  public static String describe(Session session, String schema) {
    return session.one(
        DESCRIBED + " where source_schema = (select cdc_internal.require_rule(?))",
        Rules::describe,
        schema);
  }

  private static String describe(ResultSet rule) throws SQLException {
    return "New tables in schema %s are captured too%s%s%s%s%s."
        .formatted(
            rule.getString("source_schema"),
            rule.getBoolean("records_users") ? ", with their users" : "",
            rule.getString("kept_for") == null ? "" : ". Retention: " + rule.getString("kept_for"),
            listed(rule, "excluded_tables", "Excluded tables"),
            listed(rule, "excluded_columns", "Excluded columns"),
            listed(rule, "disabled_tables", "Disabled tables"));
  }

  private static String listed(ResultSet rule, String column, String title) throws SQLException {
    var names = strings(rule, column);
    return names.isEmpty() ? "" : ". %s: %s".formatted(title, String.join(", ", names));
  }

  private static List<String> strings(ResultSet row, String column) throws SQLException {
    return List.of((String[]) requireNonNull(row.getArray(column)).getArray());
  }

  /** The instances that ending the schema's rule would discard. Fails if it has no rule. */
  public static List<Instance> instances(Session session, String schema) {
    return Instance.query(
        session, "cdc_internal.require_rule(?) ruled, cdc_internal.instances_in(ruled)", schema);
  }

  /** Unless the tables are kept, it also disables them, which discards their history. */
  public static void end(Session session, String schema, boolean keepsTables) {
    Installation.require(session);
    session.execute("call cdc.disable_schema(?, ?)", schema, keepsTables);
  }
}
