package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Random writes, migrations and erasures between rounds. -Dseed and -Drounds vary them. */
@ExtendWith(Postgres.class)
class MigrationsPropertyTest {
  private static final long SEED = Long.getLong("seed", 7);
  private static final List<String> TYPES =
      List.of("integer", "bigint", "numeric(9,0)", "numeric", "text", "varchar(20)");

  private final Random random = new Random(SEED);
  private final List<String> columns = new ArrayList<>(List.of("a"));
  private final List<String> steps = new ArrayList<>();

  /** Each write gives its row a stamp of its own. These are the ones that history must have. */
  private final Set<String> stamps = new HashSet<>();

  private final Set<String> forgotten = new HashSet<>();
  private final List<String> written = new ArrayList<>();

  @TempDir Path folder;

  @Test
  @Timeout(1800)
  void everyModeEqualsTheSourceAndHistoryHasEachVersion(TestDatabase db) {
    var setup =
        new Setup(
            db, folder, "create table item (id integer primary key, stamp integer, a integer)");
    setup.syncAll();
    for (int round = Integer.getInteger("rounds", 4); round > 0; round--) {
      for (int step = random.nextInt(25); step >= 0; step--) {
        switch (random.nextInt(12)) {
          case 0, 1 -> migrate(db);
          case 2 -> forget(setup);
          default -> write(db);
        }
      }
      steps.add("sync");
      setup.syncAll();
      setup.sides.forEach(side -> check(db, side));
    }
  }

  private void write(TestDatabase db) {
    int id = random.nextInt(8);
    if (random.nextInt(4) == 0) {
      run(db, "delete from item where id = " + id);
      return;
    }
    var stamp = id + "|" + written.size();
    stamps.add(stamp);
    run(
        db,
        "insert into item (id, stamp, %1$s) values (%2$s, %3$s, '%4$s') on conflict (id) do update set stamp = %3$s, %1$s = '%4$s'"
            .formatted(any(columns), id, written.size(), random.nextInt(99)));
    written.add(stamp);
  }

  private void migrate(TestDatabase db) {
    var column = any(columns);
    var type = any(TYPES);
    var name = any(List.of("a", "b", "c", "d"));
    var alter = "alter table item ";
    if (!columns.contains(name)) {
      boolean isNew = random.nextBoolean();
      run(
          db,
          isNew
              ? alter + "add %s %s %s".formatted(name, type, any(List.of("", "default '5'")))
              : alter + "rename %s to %s".formatted(column, name));
      columns.add(name);
      columns.removeIf(one -> !isNew && one.equals(column));
    } else if (columns.size() > 1 && random.nextInt(3) == 0) {
      run(db, alter + "drop " + column);
      columns.remove(column);
    } else {
      var values = any(List.of(column, "length(%s::text)".formatted(column)));
      run(
          db,
          alter
              + "alter %1$s drop default, alter %1$s type %2$s using %3$s::%2$s"
                  .formatted(column, type, values));
    }
  }

  /** The row's present version stays, so only the others must be gone. */
  private void forget(Setup setup) {
    int id = random.nextInt(8);
    var present = setup.source.rows("select id, stamp from item where id = " + id);
    written.stream()
        .filter(stamp -> stamp.startsWith(id + "|") && !present.contains(stamp))
        .forEach(forgotten::add);
    stamps.removeIf(stamp -> stamp.startsWith(id + "|"));
    steps.add("forget " + id);
    setup.forget("item", "id = " + id);
  }

  private void check(TestDatabase db, Setup.Side side) {
    var select = "select id, stamp, %s from ".formatted(String.join(", ", columns));
    var story = "seed %s in %s:%n%s".formatted(SEED, side.url(), String.join(";\n", steps));
    for (var current :
        List.of(
            "mirror.item",
            "soft.item where _deleted_at is null",
            "history.item where _valid_to is null")) {
      assertThat(side.rows(select + current + " order by id"))
          .as("%s with %s", current, story)
          .isEqualTo(db.rows(select + "item order by id"));
    }
    assertThat(side.rows("select id, stamp from history.item")).as(story).containsAll(stamps);
    assertThat(
            side.rows("select id, stamp from history.item union select id, stamp from soft.item"))
        .as(story)
        .noneMatch(forgotten::contains);
    assertThat(
            side.rows(
                """
                select id
                from (select *, lead(_valid_from) over (partition by id order by _valid_from) as next_from
                      from history.item) periods
                where _valid_to <= _valid_from or next_from < coalesce(_valid_to, 'infinity')
                """))
        .as(story)
        .isEmpty();
  }

  private void run(TestDatabase db, String sql) {
    steps.add(sql);
    db.execute(sql);
  }

  private String any(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
