package dev.hindsight.cli;

import dev.hindsight.database.Session;
import dev.hindsight.sync.Export;
import dev.hindsight.sync.Typing;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a command's rows go, and in what form.
 *
 * @param export null for standard output
 * @param typing for Parquet
 */
record Output(Terminal terminal, OutputFormat kind, @Nullable Export export, Typing typing) {
  /** Each {@link Format}, and those that only a file can have. */
  enum OutputFormat {
    TABLE,
    JSON,
    JSONL,
    CSV,
    PARQUET,
    XLSX;

    static Optional<OutputFormat> of(Path file) {
      var name = file.toString().strip().toUpperCase(Locale.ROOT).replace(".NDJSON", ".JSONL");
      return Arrays.stream(values()).filter(kind -> name.endsWith("." + kind)).findFirst();
    }
  }

  /** Writes a query's rows, and returns their number. */
  interface Printer {
    long print(String query);
  }

  boolean isForPeople() {
    return kind == OutputFormat.TABLE || kind == OutputFormat.XLSX;
  }

  /** As {@link #on}, for JSON on standard output and queries whose one column is the object. */
  Printer objectsOn(Session session) {
    return new RowPrinter(session, terminal, Format.valueOf(kind.name()))::printObjects;
  }

  /** A file takes only one query. */
  Printer on(Session session) {
    if (export == null) {
      return new RowPrinter(session, terminal, Format.valueOf(kind.name()))::print;
    }
    return query -> {
      long rows;
      try (var progress = new StageReporter(terminal, false)) {
        progress.report("Writing " + export.file());
        rows = write(export, session, query);
      }
      terminal.note(
          String.format(
              Locale.ROOT, "Wrote %,d row%s to %s.", rows, rows == 1 ? "" : "s", export.file()));
      return rows;
    };
  }

  private long write(Export file, Session session, String query) {
    return switch (kind) {
      case PARQUET -> file.parquet(session, query, typing);
      case XLSX -> file.xlsx(session, query);
      case TABLE, JSON, JSONL, CSV ->
          file.write(
              draft -> {
                try (var out = Files.newBufferedWriter(draft)) {
                  var redirected =
                      new Terminal(out, terminal.err(), terminal.environment(), terminal.clock());
                  return new RowPrinter(session, redirected, Format.valueOf(kind.name()))
                      .print(query);
                }
              });
    };
  }
}
