package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.CopyStream;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Session;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Objects;
import java.util.function.LongSupplier;

/**
 * Streams the rows of queries with the same columns, under one header. The server writes every
 * value, so none passes through a Java number or date.
 */
final class RowPrinter {
  private static final int FETCH_SIZE = 500;

  private final Session session;
  private final Terminal terminal;
  private final Format format;
  private final TextTable table;
  private boolean hasHeader;

  RowPrinter(Session session, Terminal terminal, Format format) {
    this.session = session;
    this.terminal = terminal;
    this.format = format;
    table = new TextTable(terminal);
  }

  /** Runs the query in a read-only transaction and returns the number of rows. */
  long print(String query) {
    return switch (format) {
      case TABLE -> reading(() -> session.stream(query, FETCH_SIZE, this::printTable));
      case JSON, JSONL ->
          printObjects(
              "select pg_catalog.to_json(\"__$row\") from (%s) \"__$row\"".formatted(query));
      case CSV -> reading(() -> printCsv(query));
    };
  }

  /** The same in a JSON format, for a query whose one column is the object to print. */
  long printObjects(String query) {
    return reading(() -> session.stream(query, FETCH_SIZE, this::printJson));
  }

  private long reading(LongSupplier work) {
    long count =
        session.inTransaction(
            () -> {
              session.script(
                  "set transaction read only; set local jit = off;"
                      + OutputSettings.EXACT.forTransaction());
              return work.getAsLong();
            });
    hasHeader = true;
    terminal.flush();
    return count;
  }

  private long printTable(ResultSet rows) throws SQLException {
    var metadata = rows.getMetaData();
    if (!hasHeader) {
      var header = new ArrayList<String>();
      for (int i = 1; i <= metadata.getColumnCount(); i++) {
        header.add(metadata.getColumnLabel(i));
      }
      table.addHeader(header);
    }
    long count = 0;
    for (; rows.next(); count++) {
      var row = new ArrayList<String>();
      for (int i = 1; i <= metadata.getColumnCount(); i++) {
        row.add(Objects.requireNonNullElse(rows.getString(i), "(null)"));
      }
      table.add(row);
    }
    table.flush();
    return count;
  }

  private long printJson(ResultSet rows) throws SQLException {
    long count = 0;
    for (; rows.next(); count++) {
      // A json column keeps its line breaks, which can only be white space.
      var object = rows.getString(1).replace('\n', ' ').replace('\r', ' ');
      terminal.write(
          format == Format.JSONL ? object + "\n" : (count == 0 ? "[\n" : ",\n") + object);
    }
    if (format == Format.JSON) {
      terminal.write(count == 0 ? "[]\n" : "\n]\n");
    }
    return count;
  }

  private long printCsv(String query) {
    return CopyStream.read(
        session,
        query,
        "format csv, header " + !hasHeader,
        row -> terminal.write(new String(row, UTF_8)));
  }
}
