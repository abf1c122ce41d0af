package dev.hindsight.sync;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.regex.Pattern;
import org.dhatim.fastexcel.RichText;
import org.dhatim.fastexcel.Workbook;
import org.dhatim.fastexcel.Worksheet;

/** Streams rows into an xlsx sheet. Text is written as text, so it is never a formula. */
public final class Spreadsheet {
  private static final int ROWS_IN_MEMORY = 500;
  private static final int LONGEST_TEXT = 32_767;

  /** What XML cannot hold, and an underscore that would be taken for the start of its escape. */
  private static final Pattern UNWRITABLE =
      Pattern.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ufffe\\uffff]|_(?=x\\p{XDigit}{4})");

  private final Worksheet sheet;
  private final List<ResultColumn> columns;

  private Spreadsheet(Worksheet sheet, List<ResultColumn> columns) {
    this.sheet = sheet;
    this.columns = columns;
  }

  /** Returns the number of rows. It needs a transaction, which it makes read only. */
  public static long write(Session session, String query, OutputStream file) {
    var columns = ResultColumn.of(session, query);
    return session.stream(
        ResultColumn.exactly(session, query, columns, false),
        ROWS_IN_MEMORY,
        rows -> {
          try {
            var out = new BufferedOutputStream(file);
            var book = new Workbook(out, "Hindsight", null);
            long count = new Spreadsheet(book.newWorksheet("Rows"), columns).fill(rows);
            book.finish();
            out.flush();
            return count;
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  private long fill(ResultSet rows) throws SQLException, IOException {
    sheet.freezePane(0, 1);
    for (int i = 0; i < columns.size(); i++) {
      var column = columns.get(i);
      text(0, i, column.name());
      sheet.style(0, i).bold().set();
      // Widths are written before the rows, and a date that does not fit shows as ####.
      sheet.width(
          i, Math.max(column.name().length() + 2, column.type().startsWith("timestamp") ? 28 : 18));
    }
    int row = 0;
    while (rows.next()) {
      if (++row == Worksheet.MAX_ROWS) {
        throw tooMuch("a sheet cannot hold more than 1,048,575 rows");
      }
      for (int i = 0; i < columns.size(); i++) {
        var value = rows.getString(i + 1);
        if (value != null) {
          cell(row, i, value);
        }
      }
      if (row % ROWS_IN_MEMORY == 0) {
        sheet.flush();
      }
    }
    return row;
  }

  private void cell(int row, int column, String value) {
    var type = columns.get(column).type();
    if (type.equals("boolean")) {
      sheet.value(row, column, value.equals("t"));
      return;
    }
    NumberCell.of(type, value)
        .ifPresentOrElse(
            number -> {
              sheet.value(row, column, number.value());
              if (!number.format().isEmpty()) {
                sheet.style(row, column).format(number.format()).set();
              }
            },
            () ->
                text(
                    row,
                    column,
                    type.equals("timestamp with time zone") && !value.endsWith("infinity")
                        ? value + " UTC"
                        : value));
  }

  /** Shared strings would all stay in memory, so each is written in place. */
  private void text(int row, int column, String value) {
    if (value.length() > LONGEST_TEXT) {
      throw tooMuch(
          "a cell cannot hold more than 32,767 characters, and column %s has more in row %s"
              .formatted(columns.get(column).name(), row));
    }
    var escaped =
        UNWRITABLE
            .matcher(value)
            .replaceAll(found -> "_x%04X_".formatted((int) found.group().charAt(0)));
    if (escaped.equals(escaped.strip())) {
      sheet.inlineString(row, column, escaped);
    } else {
      // Only a run is marked as keeping the white space at its ends.
      sheet.inlineString(row, column, RichText.builder().run(escaped).end().build());
    }
  }

  private static HindsightException tooMuch(String problem) {
    return new HindsightException(
        SqlState.LIMIT_EXCEEDED,
        "in xlsx, " + problem,
        "Write CSV or Parquet, or choose other rows.",
        Remedy.FILTER_ROWS);
  }
}
