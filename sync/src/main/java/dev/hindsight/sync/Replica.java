package dev.hindsight.sync;

import dev.hindsight.catalog.Table;
import dev.hindsight.feed.Position;
import java.util.ArrayList;
import java.util.List;

/**
 * A target table, and what it is a copy of.
 *
 * @param chosenSchema the schema that the user asked for, or empty for the source's
 * @param typing with no part left open
 * @param position the last commit that it reflects
 * @param time that commit's time in ISO style; it never goes back
 */
record Replica(
    Table table,
    String chosenSchema,
    int instanceId,
    Mode mode,
    Typing typing,
    List<TargetColumn> fields,
    Position position,
    String time) {
  List<TargetColumn> key() {
    return TargetColumn.keyOf(fields);
  }

  List<Integer> keyOrdinals() {
    return key().stream().map(TargetColumn::ordinal).toList();
  }

  /** The same with another instance's ordinals, for which only names can say what belongs where. */
  Replica matchedByName(Replica other) {
    var matched = new ArrayList<TargetColumn>();
    for (var field : fields) {
      int ordinal =
          other.fields().stream()
              .filter(namesake -> namesake.name().equals(field.name()))
              .map(TargetColumn::ordinal)
              .findFirst()
              .orElse(-field.ordinal());
      matched.add(new TargetColumn(ordinal, field.name(), field.type(), field.keyPlace()));
    }
    return new Replica(table, chosenSchema, instanceId, mode, typing, matched, position, time);
  }

  /** The same with more columns, none of which is part of the key. */
  Replica with(List<TargetColumn> more) {
    var all = new ArrayList<>(fields);
    more.forEach(field -> all.add(field.atKeyPlace(0)));
    return new Replica(table, chosenSchema, instanceId, mode, typing, all, position, time);
  }

  /** The same with its former columns, and with as much of its earlier key as it still has. */
  Replica withKeyOf(Replica earlier, List<TargetColumn> former) {
    var all = new ArrayList<>(former);
    for (var field : fields) {
      boolean isSetAside = former.stream().anyMatch(old -> old.ordinal() == field.ordinal());
      all.add(
          field.atKeyPlace(isSetAside ? 0 : earlier.keyOrdinals().indexOf(field.ordinal()) + 1));
    }
    return new Replica(table, chosenSchema, instanceId, mode, typing, all, position, time);
  }

  /** Its name for people. */
  String title() {
    return table.schema() + "." + table.name();
  }
}
