package dev.hindsight.undo.select;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.schema.CapturedTable;
import java.util.List;
import java.util.function.Predicate;

/**
 * The tables that a request names, one by one or by their schemas.
 *
 * @param schemas as the catalog spells them
 */
public record NamedTables(List<Instance> instances, List<String> schemas) {
  public static NamedTables of(Session session, Request request) {
    return new NamedTables(
        Instance.of(session, request.tables()),
        request.breadth().schemas().stream().map(typed -> schema(session, typed)).toList());
  }

  /** A schema that has been dropped is still known by the history of its tables. */
  private static String schema(Session session, String typed) {
    var name =
        session
            .text(
                """
                select coalesce(
                  cdc_internal.match_name(?, array(
                    select nspname::text from pg_catalog.pg_namespace union select source_schema::text from cdc_internal.visible_instances)),
                  cdc_internal.require_schema(?)::text)
                """,
                typed,
                typed)
            .orElseThrow();
    if (!session.test(
        "select exists (select from cdc_internal.visible_instances where source_schema::text = ?)",
        name)) {
      throw new HindsightException(
          SqlState.TABLE_NOT_CAPTURED,
          "schema %s has no captured table whose history your role may read".formatted(name),
          "cdc.change_tables lists the captured tables that you may read.",
          Remedy.SEE_STATUS);
    }
    return name;
  }

  /** Whether the request is for this table. One that names none is for all. */
  public boolean include(CapturedTable table) {
    return (instances.isEmpty() && schemas.isEmpty())
        || instances.contains(table.instance())
        || schemas.contains(table.schema());
  }

  /** Fails if a schema has a captured table that would be passed over without a word. */
  void requireReadable(Session session, Predicate<String> isIgnored) {
    for (var schema : schemas) {
      for (var table : Unrecorded.in(session, schema)) {
        if (table.isCaptured() && !isIgnored.test(table.name())) {
          throw table.refusal("is in schema " + schema);
        }
      }
    }
  }

  boolean isSpelledOut(CapturedTable table) {
    return instances.contains(table.instance());
  }
}
