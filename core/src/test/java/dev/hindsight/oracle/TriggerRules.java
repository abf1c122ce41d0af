package dev.hindsight.oracle;

import dev.hindsight.oracle.Conflict.Kind;
import java.util.ArrayList;
import java.util.List;

/** What triggers mean for an undo. A child table's column is named for its parent table. */
final class TriggerRules {
  private TriggerRules() {}

  static boolean writesElsewhere(Schema schema, Table table) {
    return schema.rules(Total.class).stream().anyMatch(total -> total.part() == table)
        || schema.rules(Sweep.class).stream().anyMatch(sweep -> sweep.parent() == table);
  }

  private static boolean belongs(Row child, Row parent) {
    return child != null && child.get(parent.table().name).equals(parent.get("id"));
  }

  /** The whole's {@code total} ends as the sum of its parts' {@code amount}, whatever is undone. */
  record Total(Table whole, Table part) implements Rule {
    @Override
    public void complete(Draft draft) {
      draft
          .rowsOf(whole)
          .forEach(
              (id, row) ->
                  draft.rows.put(
                      id,
                      row.with(
                          "total",
                          draft.rowsOf(part).values().stream()
                              .filter(each -> belongs(each, row))
                              .mapToLong(each -> each.number("amount"))
                              .sum())));
    }

    /** A whole does not come back with a total that counts other parts than it then has. */
    @Override
    public List<Conflict> check(Draft draft) {
      var conflicts = new ArrayList<Conflict>();
      draft
          .rowsOf(whole)
          .forEach(
              (id, row) -> {
                if (!draft.now.containsKey(id)
                    && draft.skipped.values().stream()
                        .anyMatch(target -> target.table() == part && belongs(target.row(), row))) {
                  conflicts.add(new Conflict(id, "skipped part", Kind.LATE, List.of()));
                } else if (!draft.now.containsKey(id) && draft.goesPartOfTheWay(id, "total")) {
                  conflicts.add(new Conflict(id, "part of the way", Kind.LATE, List.of()));
                } else if (!draft.now.containsKey(id)
                    && !draft.targets.get(id).row().get("total").equals(row.get("total"))) {
                  conflicts.add(new Conflict(id, "other parts", Kind.LATE, List.of()));
                }
              });
      return conflicts;
    }
  }

  /** A trigger changes each new value of the column, so that no old one can be written. */
  record Unwritable(Table table, String column) implements Rule {
    @Override
    public List<Conflict> check(Draft draft) {
      return draft.rowsOf(table).keySet().stream()
          .filter(id -> draft.writes(id, List.of(column)))
          .map(id -> new Conflict(id, "transformed", Kind.LATE, List.of()))
          .toList();
    }
  }

  /** Deleting a parent deletes its children. */
  record Sweep(Table parent, Table child) implements Rule {
    /** Children that the selected transactions wrote may go with it. */
    @Override
    public void complete(Draft draft) {
      for (int gone : deleted(draft)) {
        for (int id : children(draft, gone)) {
          if (draft.isWrittenBySelection(id)
              && !draft.skipped.containsKey(id)
              && !draft.targets.containsKey(id)) {
            draft.rows.remove(id);
          }
        }
      }
    }

    @Override
    public List<Conflict> check(Draft draft) {
      var conflicts = new ArrayList<Conflict>();
      for (int gone : deleted(draft)) {
        for (int id : children(draft, gone)) {
          // A planned child can be written after its parent has gone.
          if (!draft.writes(id, List.of(parent.name))) {
            var causes = draft.causes(change -> change.row() == id && change.touches(parent.name));
            conflicts.add(new Conflict(gone, "swept", Kind.LATE, causes));
          }
        }
      }
      return conflicts;
    }

    private List<Integer> deleted(Draft draft) {
      return draft.targets.keySet().stream()
          .filter(id -> draft.targets.get(id).table() == parent && !draft.rows.containsKey(id))
          .toList();
    }

    private List<Integer> children(Draft draft, int gone) {
      var rows = draft.rowsOf(child);
      return rows.keySet().stream()
          .filter(id -> belongs(rows.get(id), draft.now.get(gone)))
          .toList();
    }
  }
}
