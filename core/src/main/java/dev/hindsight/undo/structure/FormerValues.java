package dev.hindsight.undo.structure;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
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
    return session.test(
        Template.of(
                """
                select exists (select from {changes} where "__$start_lsn" between {first} and {last}
                                 and {value} is not null and {condition})
                """)
            .with("changes", instance.changeTable())
            .with("first", first.literal())
            .with("last", last.literal())
            .with("value", stored)
            .with("condition", condition)
            .fill());
  }

  /** Whether all survive such a conversion unchanged. */
  boolean fit(@Nullable String conversion) {
    return conversion == null
        || !exist("cdc_internal.convert_exactly(%s, %s) is null".formatted(stored, conversion));
  }
}
