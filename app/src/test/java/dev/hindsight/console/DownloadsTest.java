package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
@ExtendWith(Postgres.class)
class DownloadsTest {
  private static final Query AS_OF =
      Query.to("/as-of/download").with("table", "item").with("at", "now");

  @Test
  void textStaysTextInASpreadsheetAndExactForCopy(TestDatabase db, @TempDir Path directory)
      throws IOException {
    var site =
        new Site(
            db,
            "create table item (id bigint primary key, \"=é\" text)",
            """
            insert into item values (-5, '=1+1'), (2, '007'), (3, ''), (4, null), (5, ' @a'), (6, '0.5'),
                                    (1234567890123456789, '-x,"y"')
            """);
    var visitor = site.visitor("superuser");

    assertThat(visitor.page(AS_OF.with("format", "csv")))
        .isEqualTo(
            """
            \ufeff"id","'=é"
            "-5","'=1+1"
            "2","'007"
            "3",""
            "4",
            "5","' @a"
            "6","0.5"
            "'1234567890123456789","'-x,""y""\"
            """);
    assertThat(visitor.page(AS_OF.with("format", "copy")).lines())
        .startsWith("id,=é", "-5,=1+1", "2,007", "3,\"\"", "4,");
    assertThat(sheet(visitor.bytes(AS_OF.with("format", "xlsx")), directory))
        .contains("<t>=1+1</t>", "<t>007</t>", "<t>1234567890123456789</t>", "<v>-5</v>")
        .doesNotContain("<f>");
  }

  private static String sheet(byte[] content, Path directory) throws IOException {
    try (var zip =
        FileSystems.newFileSystem(Files.write(directory.resolve("rows.xlsx"), content))) {
      return Files.readString(zip.getPath("xl/worksheets/sheet1.xml"));
    }
  }

  @Test
  void aFileHasAllRowsThatThePagesFiltersLetPass(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "insert into item select n, repeat('x', 300), n from generate_series(1, 200) n");
    var before = site.commit("delete from item where id = 200");
    var lsn = site.commit("update item set price = 0");
    var visitor = site.visitor("superuser");

    for (var page : List.of("/as-of?table=item&at=" + before, "/transaction?lsn=" + lsn)) {
      var link =
          Visitor.matches(visitor.page(page + "&col=price&op=gt&val=100"), "href=\"([^\"]*=copy)")
              .get(0);
      assertThat(visitor.page(link.replace("&amp;", "&")).lines().skip(1))
          .hasSize(page.startsWith("/as-of") ? 99 : 2 * 99)
          .allMatch(line -> line.contains("x".repeat(300)));
    }
  }

  @Test
  void whatASheetCannotHoldIsRefusedInWords(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item values (1, repeat('x', 40000), 1)");

    var answer = site.visitor("superuser").get(AS_OF.with("format", "xlsx"));

    assertThat(answer.statusCode()).isEqualTo(400);
    assertThat(answer.headers().firstValue("Content-Disposition")).isEmpty();
    assertThat(answer.body()).contains("32,767 characters", "column name", "CSV");
  }

  @Test
  void aTablesNameStaysAFileName(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "create table \"é\"\"; x=\r\n/..\" (id integer)");
    db.execute("call sys.sp_cdc_enable_table('public', 'é\"; x=\r\n/..')");
    site.catchUp();

    var answer =
        site.visitor("superuser")
            .get(AS_OF.with("table", "\"é\"\"; x=\r\n/..\"").with("format", "csv"));

    assertThat(answer.headers().firstValue("Content-Disposition").orElseThrow())
        .matches("attachment; filename=\"[\\w.-]+\\.csv\"; filename\\*=UTF-8''[\\w%.-]+\\.csv");
  }
}
