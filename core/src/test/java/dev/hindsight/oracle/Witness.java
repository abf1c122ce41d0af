package dev.hindsight.oracle;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.postgresql.replication.PGReplicationStream;

/**
 * Asks PostgreSQL what happened, through a {@code test_decoding} slot of its own. So the model sees
 * what foreign keys, triggers and undos wrote, in order, without reading Hindsight's history and
 * without adding anything to the tables.
 */
final class Witness {
  /** A partition is named for its table, then an underscore and a number. */
  private static final Pattern LINE =
      Pattern.compile("table public\\.([a-z]+)[_\\d]*: (INSERT|UPDATE|DELETE): (.*)");

  /** Of one table, with all its partitions. */
  private static final Pattern TRUNCATE =
      Pattern.compile("table public\\.([a-z]+)[^:]*: TRUNCATE: .*");

  private static final Pattern VALUE = Pattern.compile("(\\w+)\\[[^]]+]:(?:'([^']*)'|(\\S+))");

  /**
   * A row event. Its images are by column name, may leave out NULLs, and are null if absent. A
   * TRUNCATE has neither.
   */
  record Event(
      long position,
      long xid,
      String table,
      Map<String, String> before,
      Map<String, String> after) {}

  private static final String SLOT = "witness";

  private final TestDatabase db;
  private final Session replication;

  /** Asking through SQL instead would decode the log from an old point again at every call. */
  private final PGReplicationStream stream;

  Witness(TestDatabase db) {
    this.db = db;
    db.execute("select pg_create_logical_replication_slot('%s', 'test_decoding')".formatted(SLOT));
    replication =
        db.closeLater(
            Database.of(db.url())
                .openAsIs(
                    Map.of(
                        "replication", "database",
                        "preferQueryMode", "simple",
                        "options", "-c wal_sender_timeout=0")));
    stream =
        replication.driver(
            driver ->
                driver
                    .getReplicationAPI()
                    .replicationStream()
                    .logical()
                    .withSlotName(SLOT)
                    .start());
  }

  /** Every event so far lies before this, and no later one does. */
  long position() {
    return Long.parseLong(db.value("select pg_current_wal_insert_lsn() - '0/0'"));
  }

  /** The events that were committed since the last call. */
  List<Event> events() {
    db.execute("select pg_logical_emit_message(true, '%s', '')".formatted(SLOT));
    var events = new ArrayList<Event>();
    long xid = 0;
    for (var line = next(); !line.contains("prefix: " + SLOT); line = next()) {
      if (line.startsWith("BEGIN ")) {
        xid = Long.parseLong(line.substring("BEGIN ".length()));
      } else if (line.startsWith("table public.")) {
        events.add(event(stream.getLastReceiveLSN().asLong(), xid, line));
      }
    }
    return events;
  }

  private String next() {
    return UTF_8.decode(replication.driver(driver -> stream.read())).toString();
  }

  private static Event event(long position, long xid, String line) {
    var truncate = TRUNCATE.matcher(line);
    if (truncate.matches()) {
      return new Event(position, xid, truncate.group(1), null, null);
    }
    var found = LINE.matcher(line);
    if (!found.matches()) {
      throw new IllegalStateException("cannot read " + line);
    }
    var images = found.group(3).split("new-tuple:", -1);
    return new Event(
        position,
        xid,
        found.group(1),
        found.group(2).equals("INSERT") ? null : values(images[0]),
        found.group(2).equals("DELETE") ? null : values(images[images.length - 1]));
  }

  private static Map<String, String> values(String image) {
    var values = new LinkedHashMap<String, String>();
    VALUE
        .matcher(image)
        .results()
        .forEach(each -> values.put(each.group(1), each.group(each.group(2) == null ? 3 : 2)));
    return values;
  }

  /** What the tables hold now. */
  List<Row> rows(List<Table> tables) {
    var rows = new ArrayList<Row>();
    for (var table : tables) {
      var ids = table.ids();
      for (var line :
          db.rows("select %s from %s".formatted(String.join(", ", ids.keySet()), table))) {
        var texts = Arrays.asList(line.split("\\|", -1)).iterator();
        var values = new LinkedHashMap<String, String>();
        ids.values().forEach(id -> values.put(id, texts.next()));
        rows.add(new Row(table, values));
      }
    }
    return rows;
  }
}
