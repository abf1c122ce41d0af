package dev.hindsight.console;

import java.util.List;

/**
 * What is captured, and for how long it is kept.
 *
 * @param candidates the first tables that are not captured, as they are written in SQL
 * @param retentionMinutes 0 if there is no cleanup job, or the role may not see it
 * @param done what has just been changed
 */
public record SettingsPage(
    boolean isOwner,
    Inventory inventory,
    List<String> candidates,
    long retentionMinutes,
    List<String> done,
    List<String> warnings)
    implements Page {

  static Page load(Visit visit) {
    return after(visit, List.of());
  }

  static Page after(Visit visit, List<String> done) {
    var session = visit.session;
    boolean isOwner = session.test("select cdc_internal.is_owner(current_user)");
    return new SettingsPage(
        isOwner,
        Inventory.of(session),
        !isOwner
            ? List.of()
            : session.list(
                """
                select pg_catalog.format('%I.%I', nspname, relname)
                from pg_catalog.pg_class
                join pg_catalog.pg_namespace on pg_namespace.oid = relnamespace
                where relkind in ('r', 'p') and not relispartition and relpersistence = 'p'
                  and nspname !~ '^(pg_.*|information_schema|cdc|cdc_internal|sys)$'
                  and pg_class.oid <> all(array(select source::oid from cdc_internal.visible_instances where source is not null))
                order by 1
                limit 1000
                """,
                row -> row.getString(1)),
        isOwner ? Settings.retention(session) : 0,
        done,
        List.copyOf(visit.warnings));
  }

  @Override
  public String template() {
    return "settings";
  }
}
