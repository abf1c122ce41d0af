package dev.hindsight.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.feed.Amounts;
import dev.hindsight.feed.SourceTable;
import dev.hindsight.history.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The columns that are sent of a table, and where each is in the rows that are read.
 *
 * @param key indexes into the fields; empty if there is none
 */
record SentColumns(SourceTable source, List<SentColumn> fields, List<Integer> key) {
  private static final Pattern CAST =
      Pattern.compile(
          "::(?<schema>(?:\"(?:[^\"]|\"\")+\"|\\w+)\\.)?(?<name>\\w+)(?:\\([^)]*\\))?(?: collate .*)?");

  /** A column, with a version for each type that it has had, newest first. */
  record SentColumn(String name, List<Version> versions) {}

  /**
   * @param stored quoted for SQL
   * @param index its place in a row
   */
  record Version(String stored, String type, int index) {}

  /** With the key that the table had at this commit. */
  static SentColumns forChanges(Session session, Instance instance, Lsn commit) {
    return read(session, instance, commit, true);
  }

  /** With one version for each field, so that a field's index is also its place in a row. */
  static SentColumns forSnapshot(Session session, Instance instance) {
    return read(session, instance, Lsn.HIGHEST, false);
  }

  private static SentColumns read(
      Session session, Instance instance, Lsn commit, boolean isHistory) {
    var keyOrdinals = Column.keyAt(session, instance, commit);
    var all = Column.of(session, instance);
    // A dropped table has no known column left, and its last changes are still to be sent.
    boolean isDropped = all.stream().noneMatch(Column::isKnown);
    var fields = new ArrayList<SentColumn>();
    var ordinals = new ArrayList<Integer>();
    int index = 0;
    for (var column : all) {
      if (column.isKnown()
          || (isHistory && (isDropped || keyOrdinals.contains(column.ordinal())))) {
        var versions = new ArrayList<Version>();
        for (int i = 0; i < (isHistory ? column.versions().size() : 1); i++) {
          var type =
              i == 0 && column.storedType().equals("text")
                  ? typeBehindText(session, column)
                  : withScale(session, column.versionTypes().get(i));
          versions.add(new Version(column.versions().get(i), type, index++));
        }
        fields.add(new SentColumn(column.name(), versions));
        ordinals.add(column.ordinal());
      }
    }
    var key = keyOrdinals.stream().map(ordinals::indexOf).toList();
    return new SentColumns(source(session, instance), fields, key.contains(-1) ? List.of() : key);
  }

  /** An enum or a composite may have the name of an extension's type, but is no base type. */
  private static String typeBehindText(Session session, Column column) {
    var cast = CAST.matcher(column.sourceCast());
    return cast.matches()
            && ValueType.isKeptAsText(cast.group("name"))
            && session.test(
                """
                select exists (select from pg_catalog.pg_type where typname = ? and typtype = 'b'
                                 and pg_catalog.format('%s.', (pg_catalog.pg_identify_object('pg_type'::regclass, oid, 0)).schema)
                                   = coalesce(?, 'pg_catalog.'))
                """,
                cast.group("name"), cast.group("schema"))
        ? cast.group("name")
        : "text";
  }

  /** Money is given a precision and scale where its locale has more than two decimals. */
  private static String withScale(Session session, String storedType) {
    int scale = storedType.equals("money") ? Amounts.scale(session) : 0;
    return scale > 2 ? "money(19," + scale + ")" : storedType;
  }

  private static SourceTable source(Session session, Instance instance) {
    return SourceTable.of(session, instance).orElseThrow(() -> Failures.disabled(instance));
  }

  /** The table's topic, less the prefix. A digest keeps apart the names that Kafka cannot hold. */
  static String topic(Session session, Instance instance) {
    var source = source(session, instance);
    return topicPart(source.name().schema()) + "." + topicPart(source.name().name());
  }

  private static String topicPart(String name) {
    var legal = name.replaceAll("[^\\w-]", "_");
    return legal.equals(name)
        ? name
        : legal + "-" + UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).toString().substring(0, 8);
  }

  /** The text of money depends on a locale, so it is read as a number. */
  String selectList() {
    return fields.stream()
        .flatMap(field -> field.versions().stream())
        .map(
            version ->
                version.stored()
                    + (ValueType.nameOf(version.type()).equals("money") ? "::numeric" : ""))
        .collect(joining(", "));
  }

  /** An order of the relation "present" in which only equal rows tie. */
  String order() {
    return key.isEmpty()
        ? "row(present.*)::text collate \"C\""
        : key.stream()
            .map(part -> "present." + fields.get(part).versions().get(0).stored())
            .collect(joining(", "));
  }

  /** A migration can change rows before it gives them the key that its commit ends with. */
  boolean hasKeyIn(@Nullable List<@Nullable String> row) {
    if (row == null) {
      return false;
    }
    for (int part : key) {
      if (!hasValue(fields.get(part), row)) {
        return false;
      }
    }
    return !key.isEmpty();
  }

  private static boolean hasValue(SentColumn field, List<@Nullable String> row) {
    for (var version : field.versions()) {
      if (row.get(version.index()) != null) {
        return true;
      }
    }
    return false;
  }

  /** For each field, the newest version that holds its values in both rows exactly. */
  List<Version> versionsFor(
      @Nullable List<@Nullable String> row, @Nullable List<@Nullable String> other) {
    var chosen = new ArrayList<Version>(fields.size());
    for (var field : fields) {
      var versions = field.versions();
      int i = 0;
      while (i < versions.size() - 1
          && !(holds(field, versions.get(i), row) && holds(field, versions.get(i), other))) {
        i++;
      }
      chosen.add(versions.get(i));
    }
    return chosen;
  }

  private static boolean holds(
      SentColumn field, Version version, @Nullable List<@Nullable String> row) {
    return row == null || row.get(version.index()) != null || !hasValue(field, row);
  }
}
