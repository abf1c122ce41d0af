package dev.hindsight.catalog;

import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.start;
import static dev.hindsight.fixture.Cdc.whole;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.fixture.Cdc;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Random migrations between random writes, with the job stopped and started at random. Each
 * migration succeeds or meets a guard, and each change reads back in the shape that it had.
 */
@Tag("slow")
@ExtendWith(Installed.class)
class MigrationPropertyTest {
  private static final List<String> NAMES =
      List.of("a", "b", "c", "Mixed Case", "d.e", "select", "q\"q", "é".repeat(31));
  private static final List<String> TYPES =
      List.of("integer", "bigint", "text", "varchar(12)", "numeric(12, 1)", "mood", "pair");
  private static final List<String> GUARDED =
      List.of(
          "alter table %s replica identity default",
          "alter table %s add __$x integer",
          "create publication theirs for table %s (id) with (publish_via_partition_root)");

  /** A source column, with its place among the history's columns, which are only ever added to. */
  private record Column(String name, String type, int field) {}

  /** A change row that is due: its operation, and the text of its values by field. */
  private record Expected(int operation, Map<Integer, String> values) {}

  private final List<Column> columns = new ArrayList<>();
  private final List<Expected> expected = new ArrayList<>();
  private TestDatabase db;
  private Random random;
  private String table = "item";
  private int fields = 1;
  private int nextId;
  private boolean hasKey = true;
  private boolean isPartitioned;
  private int oldestPartition;
  private String thirdLabel = "3";

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6})
  void eachChangeReadsBackInItsOwnShape(int seed, TestDatabase database) {
    db = database;
    random = new Random(seed);
    isPartitioned = seed % 2 == 0;
    captureItem(
        db,
        "create type mood as enum ('1', '2', '3'); create type pair as (n integer); create schema attic",
        "create table item (id integer constraint key primary key)"
            + (isPartitioned ? " partition by range (id)" : ""));
    db.execute(
        "create view on_table as select * from cdc.public_item_ct",
        "create view on_function as select * from " + whole("all", "public_item", "all"));
    Cdc.Running job = null;
    int guarded = 0;
    for (int round = 0; round < 45; round++) {
      if (random.nextInt(6) == 0) {
        if (job == null) {
          job = start(db);
        } else {
          job.close();
          job = null;
        }
      }
      if (random.nextInt(8) == 0 && nextId > 0) {
        var guard = pick(GUARDED);
        var target =
            isPartitioned && guard.contains("identity") ? "part" + (nextId - 1) / 5 : table;
        assertThatThrownBy(() -> db.execute(guard.formatted(target)))
            .hasMessageMatching("(?s)(HS20[123]|22975).*");
        guarded++;
      }
      db.execute("begin");
      for (int step = random.nextInt(4); step >= 0; step--) {
        if (random.nextInt(3) == 0) {
          migrate();
        } else {
          write();
        }
      }
      db.execute(
          "savepoint s",
          "alter table " + table + " add undone integer",
          "delete from " + table,
          "rollback to s",
          "commit");
    }
    catchUp(db);

    assertThat(guarded).isPositive();
    assertThat(fields).isGreaterThan(5);
    assertThat(db.rows("select from on_table")).hasSameSizeAs(expected);
    assertThat(db.rows("select from on_function")).isNotEmpty();
    assertHistory();
  }

  private void assertHistory() {
    var names =
        db.rows(
            "select attname from pg_attribute where attrelid = 'cdc.public_item_ct'::regclass and attnum > 5 and attname <> '__$command_id' order by attnum");
    assertThat(names).hasSize(fields);
    columns.forEach(column -> assertThat(names.get(column.field() - 1)).isEqualTo(column.name()));
    var rows =
        db.rows(
            "select __$operation, "
                + names.stream().map(MigrationPropertyTest::quote).collect(joining(", "))
                + " from cdc.public_item_ct");
    for (int i = 0; i < rows.size(); i++) {
      var values = rows.get(i).split("\\|", -1);
      assertThat(values[0]).isEqualTo(String.valueOf(expected.get(i).operation()));
      expected.get(i).values().forEach((field, text) -> assertThat(values[field]).isEqualTo(text));
    }
  }

  private void migrate() {
    var alter = "alter table " + table + " ";
    var free =
        NAMES.stream()
            .filter(name -> columns.stream().noneMatch(column -> column.name().equals(name)))
            .toList();
    int index = columns.isEmpty() ? -1 : random.nextInt(columns.size());
    var type = pick(TYPES);
    int kind = index < 0 ? 0 : random.nextInt(11);
    if (kind <= 2 && !free.isEmpty()) {
      columns.add(new Column(pick(free), type, ++fields));
      db.execute(
          alter
              + "add "
              + quote(columns.get(columns.size() - 1).name())
              + " "
              + type
              + (random.nextBoolean() ? " default " + literal(type) : ""));
    } else if (kind == 3) {
      var name = quote(columns.get(index).name());
      var ids = stored(table, "num_nulls(%s) = 0".formatted(name));
      var before = ids.stream().map(this::row).toList();
      columns.remove(index);
      db.execute(alter + "drop " + name);
      for (int i = 0; i < ids.size(); i++) {
        expected.addAll(List.of(new Expected(3, before.get(i)), new Expected(4, row(ids.get(i)))));
      }
    } else if (kind == 4 && !free.isEmpty()) {
      var old = columns.get(index);
      columns.set(index, new Column(pick(free), old.type(), old.field()));
      db.execute(alter + "rename " + quote(old.name()) + " to " + quote(columns.get(index).name()));
    } else if (kind == 5 || kind == 6) {
      var old = columns.get(index);
      boolean staysInPlace =
          stored(type).equals(stored(old.type()))
              || (old.type().startsWith("varchar") && stored(type).equals("text"));
      columns.set(index, new Column(old.name(), type, staysInPlace ? old.field() : ++fields));
      db.execute(
          alter
              + "alter %s drop default, alter %1$s type %s using %s"
                  .formatted(quote(old.name()), type, literal(type)));
    } else if (kind == 7) {
      db.execute(alter + (hasKey ? "drop constraint key" : "add constraint key primary key (id)"));
      hasKey = !hasKey;
    } else if (kind == 8) {
      db.execute(
          "alter type mood rename value '%s' to '%1$s0'".formatted(thirdLabel),
          "alter type mood add value 'x" + random.nextInt() + "'");
      thirdLabel += "0";
    } else if (kind == 9 && isPartitioned && oldestPartition < (nextId - 1) / 5) {
      var partition = "part" + oldestPartition++;
      if (random.nextBoolean()) {
        stored(partition, "true").forEach(id -> expected.add(new Expected(1, row(id))));
        db.execute("drop table " + partition);
      } else {
        db.execute(alter + "detach partition " + partition);
      }
    } else {
      boolean isHome = table.equals("item");
      db.execute(
          alter
              + (isHome
                  ? "rename to moved; alter table moved set schema attic"
                  : "set schema public; alter table moved rename to item"));
      table = isHome ? "attic.moved" : "item";
    }
  }

  /** The ids of some rows, in the order in which a drop saves them. */
  private List<String> stored(String from, String condition) {
    return db.rows("select id from %s where %s order by tableoid, ctid".formatted(from, condition));
  }

  private void write() {
    var ids = db.rows("select id from " + table + " order by id");
    int kind = ids.isEmpty() ? 0 : random.nextInt(4);
    if (kind <= 1) {
      if (isPartitioned && nextId % 5 == 0) {
        db.execute(
            "create table part%s partition of %s for values from (%s) to (%s)"
                .formatted(nextId / 5, table, nextId + 1, nextId + 6));
      }
      var id = String.valueOf(++nextId);
      db.execute(
          "insert into "
              + table
              + " values ("
              + id
              + columns.stream().map(column -> ", " + literal(column.type())).collect(joining())
              + ")");
      expected.add(new Expected(2, row(id)));
      return;
    }
    var id = pick(ids);
    var before = row(id);
    if (kind == 2 || columns.isEmpty()) {
      db.execute("delete from " + table + " where id = " + id);
      expected.add(new Expected(1, before));
      return;
    }
    var column = pick(columns);
    db.execute(
        "update "
            + table
            + " set "
            + quote(column.name())
            + " = "
            + literal(column.type())
            + " where id = "
            + id);
    if (!row(id).equals(before)) {
      expected.addAll(List.of(new Expected(3, before), new Expected(4, row(id))));
    }
  }

  private Map<Integer, String> row(String id) {
    var list =
        columns.stream().map(column -> ", " + quote(column.name()) + "::text").collect(joining());
    var texts =
        db.value("select id" + list + " from " + table + " where id = " + id).split("\\|", -1);
    var values = new HashMap<>(Map.of(1, id));
    for (int i = 0; i < columns.size(); i++) {
      values.put(columns.get(i).field(), texts[i + 1]);
    }
    return values;
  }

  private String literal(String type) {
    int number = 1 + random.nextInt(type.equals("mood") ? 3 : 1000);
    if (type.equals("mood") && number == 3) {
      return "'" + thirdLabel + "'::mood";
    }
    var text =
        random.nextInt(6) == 0
            ? "null"
            : type.equals("pair") ? "'(" + number + ")'" : "'" + number + "'";
    return text + "::" + type;
  }

  private static String stored(String type) {
    return type.equals("mood") || type.equals("pair") ? "text" : type;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private static String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }
}
