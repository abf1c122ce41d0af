package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Postgres.class)
class WholePlanTest {
  private static final String ROWS = "<bdi class=\"value\">(id=\\d+)";

  /** The address of the preview's first link to the whole plan. */
  private static String whole(Visitor visitor, Query preview) {
    return Visitor.matches(visitor.page(preview), "href=\"(/undo/plan[^\"]*plan=\\w+)")
        .get(0)
        .replace("&amp;", "&");
  }

  private static List<String> ids(int first, int last) {
    return IntStream.rangeClosed(first, last).mapToObj(id -> "id=" + id).toList();
  }

  @Test
  void everyRowConflictAndTransactionCanBeReadFilteredAndDownloaded(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "create table tag (id integer primary key)",
            "insert into item select n, 'item ' || n, n from generate_series(1, 130) n");
    db.execute("call sys.sp_cdc_enable_table('public', 'tag')");
    var start = site.commit("insert into tag values (0)");
    for (int i = 0; i < 65; i++) {
      db.execute(
          "select cdc.set_context('actor %s.'); update item set price = 0 where id %% 65 = %1$s"
              .formatted(i));
    }
    var end = site.commit("insert into tag select generate_series(131, 160)");
    site.commit("update item set price = -1 where id <= 60");
    var visitor = site.visitor("superuser");
    var preview = Query.to("/undo").with("from", start).with("to", end).with("mode", "overwrite");
    var plan = whole(visitor, preview);

    assertThat(visitor.collect(plan, ROWS)).isEqualTo(ids(1, 160));
    assertThat(visitor.collect(plan + "&action=delete", ROWS)).isEqualTo(ids(131, 160));
    assertThat(visitor.collect(plan + "&in=public.item&text=ID%3D12", ROWS))
        .hasSize(11)
        .startsWith("id=12", "id=120");
    assertThat(visitor.collect(plan + "&part=conflicts", "<code>(id=\\d+)")).isEqualTo(ids(1, 60));
    assertThat(visitor.page(plan + "&part=conflicts&text=id%3D60")).contains("1 to 1 of 1", "xid ");
    assertThat(visitor.collect(plan + "&part=transactions", "href=\"/transaction\\?lsn=(\\w+)"))
        .hasSize(66)
        .doesNotHaveDuplicates();
    assertThat(visitor.page(plan + "&part=transactions&text=actor+7.")).contains("1 to 1 of 1");

    var download = plan.replace("/plan?", "/plan/download?") + "&format=copy";
    assertThat(visitor.page(download).lines())
        .hasSize(161)
        .startsWith("table,row,action,column,now,restored")
        .contains("public.item,id=130,update,price,0,130", "public.tag,id=131,delete,id,131,");
    assertThat(visitor.page(download + "&part=conflicts").lines()).hasSize(61);
    assertThat(visitor.page(download + "&part=transactions").lines()).hasSize(67);
    for (var part : List.of("rows", "conflicts", "transactions")) {
      assertThat(visitor.page(download.replace("=copy", "=xlsx&part=" + part))).startsWith("PK");
    }
  }

  @Test
  void valuesThatDifferOnlyPastTheCutAreShownWhereTheyDo(TestDatabase db) {
    var site =
        new Site(db, Site.ITEM, "insert into item values (1, repeat('x', 500) || 'early', 1)");
    var lsn = site.commit("update item set name = repeat('x', 500) || 'late'");

    assertThat(site.visitor("superuser").page("/undo?lsn=" + lsn)).contains("xxearly<", "xxlate<");
  }

  @Test
  void anotherPlanIsNotPassedOffAsThePreviewedOne(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var start = site.commit("insert into item values (1, 'a', 1)");
    site.commit("insert into item values (2, 'b', 2)");
    var visitor = site.visitor("superuser");
    var rewind = whole(visitor, Query.to("/undo").with("rewind", start).with("table", "item"));
    var window = whole(visitor, Query.to("/undo").with("from", start));

    site.commit("insert into item values (3, 'c', 3)");

    assertThat(visitor.page(rewind)).contains("The rows have changed since the preview", "id=3");
    assertThat(visitor.get(rewind.replace("/plan?", "/plan/download?format=csv&")).statusCode())
        .isEqualTo(409);
    assertThat(visitor.page(window)).doesNotContain("The rows have changed", "id=3");
  }
}
