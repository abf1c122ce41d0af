package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipFile;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Element;

@ExtendWith(Postgres.class)
class ExportTest {
  @TempDir Path folder;

  @Test
  void parquetHoldsEachValueExactlyAndInOrder(TestDatabase db) {
    db.execute(ValuesTest.TABLE, ValuesTest.ROWS.formatted(0));
    db.execute(
        "update item set tm = null where id = 1;"
            + "update item set day = null, ts = null, tz = null where id = 2");
    var file = folder.resolve("it's.parquet");
    var read = "read_parquet(%s)".formatted(DuckWarehouse.literal(file));
    try (var session = Database.of(db.url()).open();
        var duck = Setup.duckDb()) {
      assertThat(
              Export.to(file).parquet(session, "select * from item order by id", Typing.ORIGINAL))
          .isEqualTo(4);
      assertThat(Setup.rowsOf(duck, "select %s from %s".formatted(ValuesTest.AS_TEXT, read)))
          .isEqualTo(
              ValuesTest.IN_DUCKDB.stream()
                  .map(row -> row.replaceAll("24:00:00|-?infinity", "null"))
                  .toList());
      assertThat(
              Setup.rowsOf(duck, "select distinct typeof(id), typeof(d), typeof(tz) from " + read))
          .containsExactly("INTEGER|DECIMAL(38,2)|TIMESTAMP WITH TIME ZONE");

      Export.to(file)
          .parquet(
              session, "select n, repeat('x', 100) from generate_series(0, 399999) n", Typing.OPEN);
      assertThat(Setup.rowsOf(duck, "select count(*) from " + read + " where n = file_row_number"))
          .containsExactly("400000");
    }
  }

  @Test
  void aSpreadsheetHasTypedCellsWhereTheyAreExactAndElseText(TestDatabase db) throws Exception {
    var file = folder.resolve("rows.xlsx");
    try (var session = Database.of(db.url()).open()) {
      Export.to(file)
          .xlsx(
              session,
              """
              select '=1+1' as "=A1", '', null, ' x ', e'\\x01_x0041_\\r\\n', true, 1.50, 123456789012345::bigint,
                     9007199254740993::bigint, 'NaN'::numeric, 0.1::float8, 'Infinity'::float8, date '2024-02-29',
                     date '1899-01-01', timestamptz '2024-01-01 13:00+01', timestamp '9000-01-01 00:00:00.000001'
              """);
    }
    assertThat(cells(file))
        .startsWith("A1 inlineStr =A1")
        .endsWith(
            "A2 inlineStr =1+1",
            "B2 inlineStr ",
            "D2 inlineStr  x  preserve",
            "E2 inlineStr _x0001__x005F_x0041_\r\n preserve",
            "F2 b 1",
            "G2 n 1.50",
            "H2 n 123456789012345",
            "I2 inlineStr 9007199254740993",
            "J2 inlineStr NaN",
            "K2 n 0.1",
            "L2 inlineStr Infinity",
            "M2 n 45351.0",
            "N2 inlineStr 1899-01-01",
            "O2 n 45292.5",
            "P2 inlineStr 9000-01-01 00:00:00.000001");
  }

  /** Each cell's place, type and content, and how it treats white space. */
  private static List<String> cells(Path file) throws Exception {
    try (var zip = new ZipFile(file.toFile())) {
      var sheet =
          DocumentBuilderFactory.newInstance()
              .newDocumentBuilder()
              .parse(zip.getInputStream(zip.getEntry("xl/worksheets/sheet1.xml")));
      assertThat(sheet.getElementsByTagName("f").getLength()).isZero();
      var found = sheet.getElementsByTagName("c");
      var cells = new ArrayList<String>();
      for (int i = 0; i < found.getLength(); i++) {
        var cell = (Element) found.item(i);
        var text = (Element) cell.getElementsByTagName("t").item(0);
        var space = text == null ? "" : text.getAttribute("xml:space");
        cells.add(
            String.join(" ", cell.getAttribute("r"), cell.getAttribute("t"), cell.getTextContent())
                + (space.isEmpty() ? "" : " " + space));
      }
      return cells;
    }
  }

  @Test
  void aValueThatDoesNotFitLeavesTheEarlierFile(TestDatabase db) throws Exception {
    var file = Files.writeString(folder.resolve("rows"), "earlier");
    var ownerOnly = PosixFilePermissions.fromString("rw-------");
    Files.setPosixFilePermissions(file, ownerOnly);
    try (var session = Database.of(db.url()).open()) {
      var export = Export.to(file);
      assertThatThrownBy(
              () -> export.parquet(session, "select 'NaN'::numeric(5,2) as price", Typing.OPEN))
          .hasMessageContainingAll("price", "NaN", "CSV");
      assertThatThrownBy(() -> export.xlsx(session, "select repeat('x', 32768) as body"))
          .hasMessageContainingAll("body", "32,767");
      assertThatThrownBy(() -> export.parquet(session, "select 1 as \"A\", 2 as a", Typing.OPEN))
          .hasMessageContainingAll("letter case", "CSV");
      assertThat(file).hasContent("earlier");
      assertThat(folder.toFile().list()).containsExactly("rows");

      export.xlsx(session, "select 1 as n from generate_series(1, 1001)");
      assertThat(cells(file)).hasSize(1002).endsWith("A1002 n 1");
      assertThat(Files.getPosixFilePermissions(file)).isEqualTo(ownerOnly);
    }
  }
}
