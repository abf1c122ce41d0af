package dev.hindsight.sync;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributeView;

/**
 * A file of rows, which appears whole or not at all. Each method returns the number of rows.
 *
 * @param file where any link that the user named leads
 */
public record Export(Path file) {
  /** Writes a file's content to a new path. */
  public interface Content {
    long writeTo(Path draft) throws IOException;
  }

  /** Fails if the path can be no file. It writes nothing. */
  public static Export to(Path path) {
    var file = path.toAbsolutePath();
    boolean exists = Files.exists(file);
    if (exists ? !Files.isRegularFile(file) : !Files.isDirectory(file.resolveSibling("."))) {
      throw new HindsightException(
          SqlState.IO_ERROR,
          "cannot write %s: %s"
              .formatted(path, exists ? "it is not a regular file" : "there is no such directory"),
          "Name a file in a directory that exists.");
    }
    try {
      return new Export(exists ? file.toRealPath() : file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** An earlier file stays until the new one is complete, and passes its permissions on. */
  public long write(Content content) {
    var scratch = ScratchDirectory.beside(file);
    // Ctrl-C must not leave rows behind in a hidden directory.
    var tidy = new Thread(scratch::close);
    Runtime.getRuntime().addShutdownHook(tidy);
    try (scratch) {
      var draft = scratch.file("draft");
      long rows = content.writeTo(draft);
      var earlier = Files.getFileAttributeView(file, PosixFileAttributeView.class);
      if (earlier != null && Files.exists(file)) {
        Files.setPosixFilePermissions(draft, earlier.readAttributes().permissions());
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      Runtime.getRuntime().removeShutdownHook(tidy);
      return rows;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Writes the query's rows in their order, in the types that a DuckDB target would have. */
  public long parquet(Session session, String query, Typing typing) {
    return write(draft -> session.inTransaction(() -> parquet(session, query, typing, draft)));
  }

  private static long parquet(Session session, String query, Typing typing, Path draft) {
    var columns = ResultColumn.of(session, query);
    var fields =
        columns.stream()
            .map(one -> TargetColumn.own(one.name(), DuckTypes.of(one.type(), typing)))
            .toList();
    var exact = ResultColumn.exactly(session, query, columns, typing.style() != Typing.Style.TEXT);
    try (var duck = DuckWarehouse.open(draft.resolveSibling("rows.duckdb"))) {
      var clash = TargetColumn.clash(fields, duck::fold);
      if (clash.isPresent()) {
        throw new HindsightException(
            SqlState.INVALID_PARAMETER,
            "in Parquet, column %s differs from another only in letter case".formatted(clash.get()),
            "Write CSV, JSON Lines or xlsx instead.");
      }
      var table = "exported";
      duck.session()
          .script(
              "create temporary table %s (%s)"
                  .formatted(table, CommonSql.list(fields, TargetColumn::definition)));
      long rows = duck.load(session, exact, table, fields, count -> {});
      fields.forEach(field -> requirePortable(duck.session(), table, field));
      // Row groups can be limited by size only if order is waived, and one thread keeps it anyway.
      duck.session().script("set threads = 1; set preserve_insertion_order = false");
      duck.session()
          .script(
              "copy %s to %s (format parquet, row_group_size_bytes '64MB')"
                  .formatted(table, DuckWarehouse.literal(draft)));
      return rows;
    } catch (HindsightException e) {
      if (!e.is(DuckLoad.UNFIT_VALUE)) {
        throw e;
      }
      var problem = "in Parquet, " + e.problem();
      throw e.hint() != null
          ? e.withProblem(problem)
          : new HindsightException(e.sqlState(), problem, "CSV and JSON Lines hold any value.", e);
    }
  }

  /** DuckDB writes these as numbers that other readers refuse, or take for another time. */
  private static void requirePortable(Session duck, String table, TargetColumn field) {
    var isForeign =
        switch (DuckTypes.elementOf(field.type())) {
          case "DATE", "TIMESTAMP", "TIMESTAMPTZ" -> "isinf(v)";
          case "TIME" -> "v = time '24:00'";
          default -> null;
        };
    if (isForeign == null) {
      return;
    }
    var values =
        DuckTypes.isList(field.type()) ? "unnest(%s)".formatted(field.quoted()) : field.quoted();
    var found =
        duck.listPlain(
            "select v::text from (select %s from %s) every(v) where %s limit 1"
                .formatted(values, table, isForeign),
            row -> row.getString(1));
    if (!found.isEmpty()) {
      throw new HindsightException(
          DuckLoad.UNFIT_VALUE,
          "column %s cannot hold the value %s".formatted(field.name(), found.get(0)),
          null);
    }
  }

  /** Writes the query's rows as a spreadsheet. */
  public long xlsx(Session session, String query) {
    return write(
        draft -> {
          try (var out = Files.newOutputStream(draft)) {
            return session.inTransaction(() -> Spreadsheet.write(session, query, out));
          }
        });
  }
}
