package dev.hindsight.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.zip.CRC32C;

/** The SQL that this release installs. */
final class Scripts {
  /** Applied once each, in order. Their number is the schema version. */
  static final List<String> MIGRATIONS =
      List.of(read("migrations/001_history.sql"), read("migrations/002_exactness.sql"));

  /** Applied again whenever any of them changes. A file needs only the views of those before it. */
  private static final List<String> ROUTINE_FILES =
      List.of(
          "base/errors",
          "base/names",
          "base/server",
          "base/lsn",
          "base/clock",
          "base/rights",
          "base/types",
          "base/money",
          "base/source_tables",
          "bin/reading",
          "bin/limit",
          "bin/saved_rows",
          "bin/saving",
          "bin/storing",
          "bin/truncate",
          "ddl/source_protection",
          "ddl/keys",
          "ddl/shapes",
          "ddl/after_restore",
          "capture/segments",
          "capture/bulk_loads",
          "capture/change_tables",
          "read/query_functions",
          "read/metadata",
          "ddl/partition_bounds",
          "read/breaks",
          "read/columns",
          "read/crossings",
          "capture/actors",
          "ddl/sightings",
          "ddl/warnings",
          "ddl/partitions",
          "ddl/shape_changes",
          "ddl/statement_text",
          "ddl/casts",
          "ddl/fills",
          "ddl/history",
          "ddl/notes",
          "ddl/follow",
          "ddl/unseen",
          "capture/postponed_tables",
          "read/activity",
          "read/arguments",
          "read/transactions",
          "read/log",
          "capture/replicated_commits",
          "read/as_of_partitions",
          "read/as_of",
          "read/as_of_functions",
          "read/partition_moves",
          "read/row_path",
          "read/row_history",
          "bin/common_pieces",
          "bin/pieces",
          "bin/running_pieces",
          "bin/prerequisites",
          "bin/definitions",
          "bin/returns",
          "bin/running_statement",
          "bin/drop_targets",
          "bin/drops",
          "bin/dropped_columns",
          "bin/column_returns",
          "bin/generations",
          "undo/children",
          "undo/journal_words",
          "undo/journal",
          "undo/live_tables",
          "undo/receipts",
          "undo/triggers",
          "admin/retention",
          "admin/thinning",
          "read/consumers",
          "capture/bell",
          "read/consumer_waiting",
          "read/row_links",
          "admin/forget_unknowns",
          "admin/forget_trace",
          "admin/forget_copies",
          "admin/forget",
          "admin/enable_db",
          "capture/gaps",
          "admin/enable_table",
          "admin/choose_key",
          "admin/enable_schema",
          "admin/disable",
          "rules/coverage",
          "rules/letting_go",
          "rules/succession",
          "rules/arrivals",
          "rules/attempts",
          "rules/managing",
          "admin/jobs",
          "capture/progress",
          "capture/waiting",
          "capture/scan",
          "admin/segment_expiry",
          "admin/cleanup",
          "sqlserver/monitoring",
          "admin/backups",
          "capture/unstorable_values",
          "capture/lock_waits",
          "admin/ownership",
          "admin/wal_limit",
          "admin/checkup",
          "sqlserver/builtins",
          "sqlserver/help",
          "sqlserver/masks",
          "sqlserver/wrappers",
          "admin/uninstall",
          "capture/publications",
          "base/routine_settings",
          "base/grants",
          "ddl/event_triggers");

  /** The build writes it. A jar's manifest would not survive being merged into a user's jar. */
  static final String RELEASE = read("release.txt").strip();

  private Scripts() {}

  private static String read(String name) {
    try (var in = Objects.requireNonNull(Scripts.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Read only on demand, as most commands have no need of them. */
  static List<String> routines() {
    return ROUTINE_FILES.stream().map(name -> read("routines/" + name + ".sql")).toList();
  }

  static String routinesChecksum() {
    var checksum = new CRC32C();
    routines().forEach(script -> checksum.update(script.getBytes(UTF_8)));
    return Long.toHexString(checksum.getValue());
  }
}
