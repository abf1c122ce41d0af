package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.undo.schema.LiveColumn;
import dev.hindsight.undo.workspace.Template;
import org.jspecify.annotations.Nullable;

/**
 * What history has of a column that is gone, between two commits.
 *
 * @param stored its name in the change table, quoted
 */
record FormerValues(Session session, Instance instance, String stored, Lsn first, Lsn last) {
  /** The literal name of the type in which a column is stored, or null if that is the given one. */
  static @Nullable String conversion(Session session, int instance, int ordinal, String from) {
    var type =
        session
            .text(
                "select stored_type from cdc_internal.column_versions(?) where ordinal = ?",
                instance,
                ordinal)
            .orElseThrow();
    return type.equals(from) ? null : session.literal(type);
  }

  /** Whether there is a value in any change that meets the condition. */
  boolean exist(String condition) {
    return session.test("select exists (%s and %s)".formatted(query(), condition));
  }

  private String query() {
    return Template.of(
            """
            select {value} from {changes} where "__$start_lsn" between {first} and {last} and {value} is not null
            """)
        .with("changes", instance.changeTable())
        .with("first", first.literal())
        .with("last", last.literal())
        .with("value", stored)
        .fill();
  }

  /**
   * Whether all mean the same in a column whose type history keeps as text, so that no conversion
   * has tried them. Such a type may round them, or give their parts to other attributes.
   *
   * @param composite the name of their own type, if that had attributes
   */
  boolean keepMeaning(LiveColumn heir, @Nullable String composite) {
    return !session.test(
        Template.of(
                """
                select exists (
                  select from cdc_internal.visible_instances, pg_catalog.unnest(fields) field
                  where instance_id = {instance} and field.attnum is not null and field.source_name = {name}
                    and case when stored_type = 'text' and {type} <> 'text' then exists (
                      select from (select distinct concat({value}) collate "C" from ({values}) former offset 0) spelled(value)
                      where cardinality(layouts) > 0 and type_name <> {composite} or cdc_internal.convert_exactly(value, {type}) is null) end)
                """)
            .with("instance", String.valueOf(instance.id()))
            .with("name", session.literal(heir.name()))
            .with("type", session.literal(heir.bareType()))
            .with("value", stored)
            .with("values", query())
            .with("composite", composite == null ? "null" : session.literal(composite))
            .fill());
  }

  /** Whether all survive such a conversion unchanged. */
  boolean fit(@Nullable String conversion) {
    return conversion == null
        || !exist("cdc_internal.convert_exactly(%s, %s) is null".formatted(stored, conversion));
  }
}
