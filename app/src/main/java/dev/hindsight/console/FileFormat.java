package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.CopyStream;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Session;
import dev.hindsight.sync.Spreadsheet;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The kinds of file in which rows can be downloaded. */
enum FileFormat {
  XLSX("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),

  /** For a spreadsheet: what that would run or alter is marked as text, by an apostrophe. */
  CSV("csv", "text/csv; charset=utf-8"),

  /** For programs: as COPY writes and reads it. */
  COPY("csv", "text/csv; charset=utf-8");

  /** A formula, though not a negative number; a leading zero; more digits than a cell keeps. */
  private static final String AT_RISK =
      "^(?!-[0-9]+([.][0-9]+)?$)([[:space:]]*[-=+@]|[\\t\\r])|^-?0[0-9]+([.][0-9]*)?$|^-?[.]?([0-9][.]?){16,}$";

  /** Without it, a spreadsheet takes the file to be in the system's code page. */
  private static final String BYTE_ORDER_MARK = "\ufeff";

  final String extension;
  final String contentType;

  FileFormat(String extension, String contentType) {
    this.extension = extension;
    this.contentType = contentType;
  }

  /** Streams the query's rows, under a header. It leaves the transaction read only. */
  void write(Session session, String query, OutputStream out) {
    session.transaction(
        () -> {
          if (this == XLSX) {
            Spreadsheet.write(session, query, out);
            return;
          }
          session.script(
              "set transaction read only; set local jit = off;"
                  + OutputSettings.EXACT.forTransaction());
          if (this == COPY) {
            CopyStream.read(session, query, "format csv, header", out::write);
          } else {
            writeMarked(session, query, out);
          }
        });
  }

  private static void writeMarked(Session session, String query, OutputStream out) {
    var names = namesIn(session, query);
    var places = IntStream.range(0, names.size()).mapToObj(i -> "v" + i).toList();
    var options = "format csv, force_quote *";
    CopyStream.read(
        session,
        marking(session, names.stream().map(session::literal).toList()),
        options,
        header -> {
          out.write(BYTE_ORDER_MARK.getBytes(UTF_8));
          out.write(header);
        });
    CopyStream.read(
        session,
        "%s from (%s) result(%s)"
            .formatted(marking(session, places), query, String.join(", ", places)),
        options,
        out::write);
  }

  private static String marking(Session session, List<String> values) {
    var pattern = session.literal(AT_RISK);
    return values.stream()
        .map(value -> "%s::text collate \"C\"".formatted(value))
        .map(text -> "case when %s ~ %s then '''' || %1$s else %1$s end".formatted(text, pattern))
        .collect(Collectors.joining(", ", "select ", ""));
  }

  private static List<String> namesIn(Session session, String query) {
    return session.stream(
        "select * from (%s) result limit 0".formatted(query),
        0,
        rows -> {
          var names = new ArrayList<String>();
          for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
            names.add(rows.getMetaData().getColumnLabel(i));
          }
          return names;
        });
  }
}
