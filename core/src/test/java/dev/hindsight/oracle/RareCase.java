package dev.hindsight.oracle;

import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Selection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Histories for the conflicts that chance hardly ever brings about. */
enum RareCase {
  SWEPT(Family.SWEEPS, "swept") {
    @Override
    List<Ask> stage(Application application) {
      var mistake = application.transact("insert into post (id) values (50), (51)");
      application.transact("insert into remark (id, post) values (50, 50)");
      return undo(mistake, null, OnConflict.ABORT, OnConflict.OVERWRITE, OnConflict.SKIP);
    }
  },
  SKIPPED_PART(Family.TOTALS, "skipped part") {
    @Override
    List<Ask> stage(Application application) {
      application.transact(
          "insert into cart (id) values (50), (51)",
          "insert into line (id, cart, amount) values (50, 50, 3)");
      var mistake = application.transact("delete from cart where id = 50");
      application.transact("insert into line (id, cart, amount) values (50, 51, 4)");
      return undo(mistake, null, OnConflict.ABORT, OnConflict.SKIP);
    }
  },
  OTHER_PARTS(Family.TOTALS, "other parts") {
    @Override
    List<Ask> stage(Application application) {
      application.transact(
          "insert into cart (id) values (50)",
          "insert into line (id, cart, amount) values (50, 50, 3)");
      var mistake = application.transact("update cart set note = 'x' where id = 50");
      application.transact("delete from cart where id = 50");
      return undo(mistake, null, OnConflict.OVERWRITE, OnConflict.CASCADE);
    }
  },
  HALF_A_MOVE(Family.PARTITIONS, "half a move") {
    @Override
    List<Ask> stage(Application application) {
      application.transact("insert into event (id, zone) values (50, 1)");
      return undo(
          application.transact("update event set zone = 3 where id = 50"),
          new Ask.Condition("zone = 1", row -> row.number(Table.ZONE) == 1),
          OnConflict.ABORT,
          OnConflict.OVERWRITE,
          OnConflict.SKIP);
    }
  },
  NO_PARTITION(Family.PARTITIONS, "no partition") {
    @Override
    List<Ask> stage(Application application) {
      application.transact("insert into event (id, zone) values (50, 3), (51, 1)");
      var mistake = application.transact("delete from event where zone = 3 or id = 51");
      application.detachPartition(application.history.schema.table("event"), 3);
      return undo(mistake, null, OnConflict.ABORT, OnConflict.OVERWRITE, OnConflict.SKIP);
    }
  },
  PARTITION_LEFT(Family.PARTITIONS, "partition left") {
    @Override
    List<Ask> stage(Application application) {
      application.transact("insert into event (id, zone) values (50, 3), (51, 1), (52, 3)");
      var mistake =
          application.transact(
              "update event set note = 'x'", "update event set zone = 1 where id = 52");
      application.detachPartition(application.history.schema.table("event"), 3);
      return undo(mistake, null, OnConflict.ABORT, OnConflict.OVERWRITE, OnConflict.SKIP);
    }
  };

  final Family family;

  /** The model's reason for the conflict. */
  final String reason;

  RareCase(Family family, String reason) {
    this.family = family;
    this.reason = reason;
  }

  /** Makes the history, and returns the requests to check in turn. */
  abstract List<Ask> stage(Application application);

  private static List<Ask> undo(Commit commit, Ask.Condition where, OnConflict... modes) {
    var ask =
        new Ask(
            "undo",
            new Selection.Transactions(List.of(commit.xid()), List.of()),
            Set.of(commit.number()),
            List.of(),
            where,
            List.of(),
            Set.of(),
            Map.of(),
            OnConflict.ABORT);
    return Stream.of(modes).map(ask::in).toList();
  }
}
