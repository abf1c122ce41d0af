package dev.hindsight.sync;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.util.List;

/**
 * A capture instance that a sync could read.
 *
 * @param isStarted whether capture has reached its enabling
 */
record Source(Instance instance, Table name, boolean isDropped, boolean isStarted) {
  /** The instances of the tables, or with none of all tables, oldest first. */
  static List<Source> of(Session session, List<String> tables) {
    var instances = tables.isEmpty() ? Instance.all(session) : Instance.of(session, tables);
    if (instances.isEmpty()) {
      throw new HindsightException(
          SqlState.NOT_READY,
          "no table that you may read is captured",
          "Run \"hindsight enable TABLE\" first.");
    }
    return instances.stream()
        .flatMap(
            instance ->
                session
                    .list(
                        """
                        select source_schema, source_name, source is null, start_lsn is not null
                        from cdc_internal.visible_instances
                        where instance_id = ?
                        """,
                        row ->
                            new Source(
                                instance,
                                new Table(row.getString(1), row.getString(2)),
                                row.getBoolean(3),
                                row.getBoolean(4)),
                        instance.id())
                    .stream())
        .toList();
  }
}
