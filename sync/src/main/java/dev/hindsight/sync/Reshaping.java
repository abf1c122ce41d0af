package dev.hindsight.sync;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.catalog.Table;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives a target table the columns that it is to have. It comes before any row is written, as
 * DuckDB cannot alter a table whose rows the transaction has changed.
 */
final class Reshaping {
  /** A table that was made by anyone else lacks this comment, even under the same name. */
  private static final String SEAL = "When hindsight sync wrote the row";

  private final Warehouse warehouse;
  private final Replica replica;
  private final String table;
  private final List<TargetColumn> former = new ArrayList<>();
  private final Set<String> names = new HashSet<>();
  private @Nullable Indexes lifted;
  private boolean needsReload;
  private boolean needsKey;

  Reshaping(Warehouse warehouse, Replica replica) {
    this.warehouse = warehouse;
    this.replica = replica;
    table = warehouse.qualified(replica.table());
    var clash = TargetColumn.clash(withStamps(warehouse, replica), warehouse::fold);
    if (clash.isPresent()) {
      throw new HindsightException(
          SqlState.INVALID_PARAMETER,
          "two columns would be named %s in the target".formatted(clash.get()),
          "Rename the column in the source, or enable the table without it.");
    }
  }

  static boolean isOurs(Warehouse warehouse, Table table) {
    return SEAL.equals(warehouse.columnsOf(table).get(Mode.SYNCED_AT));
  }

  /** The source's columns, then sync's own. */
  static List<TargetColumn> withStamps(Warehouse warehouse, Replica replica) {
    var all = new ArrayList<>(replica.fields());
    replica.mode().stamps().forEach(name -> all.add(stamp(warehouse, name)));
    return all;
  }

  static TargetColumn stamp(Warehouse warehouse, String name) {
    return TargetColumn.own(name, warehouse.typeFor("timestamp with time zone", Typing.USUAL));
  }

  /** Whether {@link #alter} left values that changes alone would not put right. */
  boolean needsReload() {
    return needsReload;
  }

  /** The columns in which {@link #alter} left the values of an earlier type. */
  List<TargetColumn> setAside() {
    return former.stream().filter(old -> successor(old).isPresent()).toList();
  }

  /** The columns that {@link #alter} kept although the source has lost them. */
  List<TargetColumn> dropped() {
    return former.stream().filter(old -> successor(old).isEmpty()).toList();
  }

  void create() {
    warehouse.createSchema(replica.table().schema());
    run(
        "create table %s (%s)",
        CommonSql.list(withStamps(warehouse, replica), TargetColumn::definition));
    run("comment on column %s.%s is '%s'", Mode.SYNCED_AT, SEAL);
    warehouse.prepareKey(replica);
    needsKey = true;
  }

  /**
   * Columns are matched by ordinal, so one that was dropped and added again starts empty.
   *
   * @param inexact the columns in which unread changes have values that do not fit the new type
   */
  void alter(Replica before, Set<Integer> inexact) {
    warehouse.columnsOf(replica.table()).keySet().forEach(name -> names.add(warehouse.fold(name)));
    needsKey =
        !before.keyOrdinals().equals(replica.keyOrdinals())
            || before.key().stream()
                .anyMatch(old -> !successor(old).orElseThrow().type().equals(old.type()));
    if (needsKey) {
      warehouse.dropKey(before);
    }
    var kept = new ArrayList<TargetColumn>();
    for (var old : before.fields()) {
      var next = successor(old);
      if (next.isPresent() && retype(old, next.get().type(), inexact.contains(old.ordinal()))) {
        kept.add(old);
      } else if (next.isEmpty() && replica.mode() != Mode.HISTORY) {
        indexes().dropColumn(old.name());
        run("alter table %s drop column %s", old.quoted());
        names.remove(warehouse.fold(old.name()));
      } else {
        former.add(old);
      }
    }
    // In two passes, since columns can trade names.
    var renamed =
        kept.stream()
            .filter(old -> !successor(old).orElseThrow().name().equals(old.name()))
            .toList();
    renamed.forEach(old -> rename(old.name(), "__$moving" + old.ordinal()));
    for (var field : replica.fields()) {
      var old = kept.stream().filter(one -> one.ordinal() == field.ordinal()).findFirst();
      if (old.isEmpty()) {
        vacate(field.name());
        run("alter table %s add column %s", field.definition());
        names.add(warehouse.fold(field.name()));
      } else if (renamed.contains(old.get())) {
        vacate(field.name());
        rename("__$moving" + field.ordinal(), field.name());
      }
    }
  }

  /** Comes after the rows, which until then may not fit the key. */
  void finish() {
    if (needsKey) {
      warehouse.addKey(replica);
    }
    if (lifted != null) {
      lifted.restore();
    }
  }

  /** Lifts them, unless that has been done. */
  private Indexes indexes() {
    if (lifted == null) {
      lifted = warehouse.liftIndexes(replica.table());
    }
    return lifted;
  }

  private Optional<TargetColumn> successor(TargetColumn old) {
    return replica.fields().stream().filter(field -> field.ordinal() == old.ordinal()).findFirst();
  }

  /** False if past values do not fit the type, and have to stay in a column of their own. */
  private boolean retype(TargetColumn old, String type, boolean isInexact) {
    if (old.type().equals(type)) {
      return true;
    }
    boolean converts = !isInexact && warehouse.converts(replica.table(), old, type);
    needsReload |= !converts || !family(old.type()).equals(family(type));
    if (!converts && replica.mode().keepsPast()) {
      return false;
    }
    indexes();
    warehouse.retype(
        replica.table(),
        new TargetColumn(old.ordinal(), old.name(), type, old.keyPlace()),
        converts ? warehouse.converted(old, type) : "null::" + type);
    return true;
  }

  /** Within a family, the target converts values as the source does. */
  private static String family(String type) {
    return type.replaceAll("\\(.*\\)", "").replace("character varying", "text");
  }

  /** A former column that holds the name becomes name_old1, or the next that is free. */
  private void vacate(String name) {
    var taken = new HashSet<>(names);
    if (!taken.contains(warehouse.fold(name))) {
      return;
    }
    replica.fields().forEach(field -> taken.add(warehouse.fold(field.name())));
    // PostgreSQL cuts names at 63 bytes.
    var stem = name;
    while (stem.getBytes(UTF_8).length > 55) {
      stem = stem.substring(0, stem.offsetByCodePoints(stem.length(), -1));
    }
    int number = 1;
    while (taken.contains(warehouse.fold(stem + "_old" + number))) {
      number++;
    }
    var free = stem + "_old" + number;
    rename(name, free);
    former.replaceAll(
        old -> warehouse.fold(old.name()).equals(warehouse.fold(name)) ? old.named(free) : old);
  }

  private void rename(String from, String to) {
    indexes().renameColumn(from, to);
    run("alter table %s rename column %s to %s", CommonSql.name(from), CommonSql.name(to));
    names.remove(warehouse.fold(from));
    names.add(warehouse.fold(to));
  }

  /** The template's first blank is the table. */
  private void run(String template, String... parts) {
    var all = new ArrayList<Object>(List.of(table));
    all.addAll(List.of(parts));
    warehouse.session().script(template.formatted(all.toArray()));
  }
}
