package dev.hindsight.capture;

import static java.util.stream.Collectors.toUnmodifiableMap;

import dev.hindsight.database.Session;
import java.util.HashMap;
import java.util.Map;

/**
 * The table that takes each instance's new changes. It may be out of date, as a change is read from
 * whichever segment has it.
 *
 * @param later by instance, for those that have more than one segment
 */
record OpenSegments(Map<Integer, String> later) {
  static final OpenSegments FIRST = new OpenSegments(Map.of());

  static OpenSegments read(Session session) {
    return new OpenSegments(
        session
            .list(
                "select * from cdc_internal.open_segments() where segment is not null",
                row -> Map.entry(row.getInt(1), row.getString(2)))
            .stream()
            .collect(toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue)));
  }

  OpenSegments with(Map<Integer, String> others) {
    var all = new HashMap<>(later);
    all.putAll(others);
    return new OpenSegments(all);
  }

  String of(int instance) {
    return later.getOrDefault(instance, "cdc_history.changes_" + instance);
  }
}
