package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.TestDatabase;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Restores one tenant by command, and types what a blocked command advises. */
@ExtendWith(Installed.class)
class AdviceTest {
  private static final String EVERYTHING =
      "select orders::text, lines::text, notes::text from orders left join lines on order_id = orders.id left join notes on line_id = lines.id %s order by 1, 2, 3";

  private static void captureShop(TestDatabase db, String... more) {
    db.execute(
        "create table orders (id integer primary key, tenant_id integer, status text, updated_at integer)",
        "create table lines (id integer primary key, order_id integer not null references orders on delete cascade, amount integer)",
        "create table notes (id integer primary key, line_id integer not null references lines, body text)",
        "insert into orders values (1, 1, 'new'), (2, 1, 'new'), (3, 2, 'new')",
        "insert into lines values (10, 1, 5), (20, 2, 5), (30, 3, 5)",
        "insert into notes values (100, 10, 'a'), (200, 20, 'b'), (300, 30, 'c')");
    db.execute(more);
    Run.ok(db, "enable", "--schema", "public");
  }

  private static List<String> rowsOf(TestDatabase db, int tenant) {
    return db.rows(EVERYTHING.formatted("where tenant_id = " + tenant));
  }

  private static String commit(TestDatabase db, String... statements) {
    db.execute("begin");
    db.execute(statements);
    var xid = db.value("select pg_current_xact_id()");
    db.execute("commit");
    return xid;
  }

  private static List<String> commands(Run run) {
    return run.lines().stream()
        .map(String::strip)
        .filter(line -> line.startsWith("hindsight "))
        .toList();
  }

  private static Run type(TestDatabase db, String command) throws IOException {
    var words = command.replaceFirst("hindsight ", "");
    var shell = new ProcessBuilder("bash", "-c", "printf '%s\\0' " + words).start();
    return Run.ok(db, new String(shell.getInputStream().readAllBytes(), UTF_8).split("\0", 0));
  }

  /** Types the advice, and then the command that its preview ends with. */
  private static void follow(TestDatabase db, String advice) throws IOException {
    var run = type(db, advice);
    assertThat((advice.endsWith("--apply") ? run : type(db, commands(run).get(0))).out())
        .contains("Done, as #");
  }

  /** Follows one piece, and gives what each of them adds to the options. */
  private static List<String> followAdvice(TestDatabase db, int place, String... arguments)
      throws IOException {
    var blocked = Run.of(db.url(), arguments);
    assertThat(blocked.status()).as(blocked.err()).isEqualTo(ReversingCommand.CONFLICTS);
    var options = new ArrayList<String>();
    for (var advice : commands(blocked)) {
      options.add(advice.replaceFirst(".*?(--with-children|--on-conflict|--ignore)", "$1"));
      if (!advice.endsWith("--apply")) {
        type(db, advice);
      }
    }
    follow(db, commands(blocked).get(place));
    return options;
  }

  @Test
  void oneRewindRestoresOneTenantAndNoRowOfAnother(TestDatabase db) {
    captureShop(db);
    var own = rowsOf(db, 1);
    var before = db.value("select clock_timestamp()");
    db.execute(
        "update notes set body = 'edited'",
        "delete from notes where id = 200",
        "delete from orders where id = 2",
        "insert into orders values (4, 1, 'new'), (5, 2, 'new')",
        "insert into lines values (11, 1, 1), (40, 4, 1), (50, 5, 1)",
        "insert into notes values (400, 40, 'd'), (500, 50, 'e')");
    var versions =
        "select orders.xmin, lines.xmin, notes.xmin from orders join lines on order_id = orders.id join notes on line_id = lines.id where tenant_id = 2 order by notes.id";
    var others = List.of(rowsOf(db, 2), db.rows(versions));

    Run.ok(
        db,
        "rewind",
        "orders",
        "--where",
        "tenant_id = 1",
        "--with-children",
        "--to",
        before,
        "--apply");
    assertThat(rowsOf(db, 1)).isEqualTo(own);
    assertThat(List.of(rowsOf(db, 2), db.rows(versions))).isEqualTo(others);
    assertThat(db.value("select count(*) from cdc.undos")).isEqualTo("1");
  }

  @Test
  @Tag("slow")
  void childrenAreOfferedFirstAndACascadeSaysFirstHowFarItReaches(TestDatabase db)
      throws IOException {
    captureShop(db);
    var own = rowsOf(db, 1);
    var before = db.value("select clock_timestamp()");
    commit(
        db,
        "insert into orders values (4, 1, 'new'), (5, 2, 'new')",
        "insert into lines values (40, 4, 1), (50, 5, 1)");
    var others = rowsOf(db, 2);
    var rewind = List.of("rewind", "orders", "--where", "tenant_id = 1", "--to", before);

    var cascade = Stream.concat(rewind.stream(), Stream.of("--on-conflict", "cascade"));
    assertThat(Run.ok(db, cascade.toArray(String[]::new)).lines())
        .startsWith(
            "The cascade also writes 3 rows beyond the tables and conditions that you gave:",
            "  public.orders: 1 to delete (id=5)",
            "  public.lines: 2 to delete (id=40; id=50)");
    assertThat(followAdvice(db, 0, rewind.toArray(String[]::new)))
        .containsExactly("--with-children", "--on-conflict cascade");
    assertThat(rowsOf(db, 1)).isEqualTo(own);
    assertThat(rowsOf(db, 2)).isEqualTo(others);
  }

  @Test
  @Tag("slow")
  void theOptionThatARefusalNamesGetsPastIt(TestDatabase db) {
    captureShop(
        db, "create schema other", "create table other.tag (order_id integer references orders)");
    var mistake = commit(db, "update orders set status = 'void'", "update lines set amount = 0");
    Run.ok(db, "enable", "other.tag");
    var rewind = "rewind --schema PUBLIC --where tenant_id=1 --before-xid " + mistake;

    Run.of(db.url(), "rewind", "--before-xid", mistake).assertFailed(2, "TABLE", "--schema");
    Run.of(db.url(), rewind.split(" ")).assertFailed(1, "public.lines", "with --with-children");
    Run.of(db.url(), (rewind + " --with-children").split(" "))
        .assertFailed(1, "other.tag starts later", "with --ignore");
    Run.ok(db, (rewind + " --with-children --ignore other.tag --apply").split(" "));
    assertThat(
            db.rows(
                "select status, amount from orders join lines on order_id = orders.id order by lines.id"))
        .containsExactly("new|5", "new|5", "void|0");
  }

  @Test
  @Tag("slow")
  void aModeThatWouldFailIsNotOffered(TestDatabase db) throws IOException {
    captureShop(db, "create table secret (id integer primary key, token text not null)");
    Run.ok(db, "disable", "secret", "--apply");
    Run.ok(db, "enable", "secret", "--exclude-columns", "token");
    db.execute("insert into secret values (1, 's')");
    var mistake = commit(db, "insert into lines values (11, 1, 1), (12, 1, 1)");
    commit(db, "insert into notes values (110, 11, 'x')", "delete from secret");

    assertThat(followAdvice(db, 0, "undo", "--xid", mistake, "--on-conflict", "overwrite"))
        .containsExactly("--on-conflict skip");
    assertThat(db.rows("select id from lines where order_id = 1 order by 1"))
        .containsExactly("10", "11");

    var stuck = Run.of(db.url(), "undo", "--xid", mistake, "--where", "id = 11", "--apply");
    assertThat(commands(stuck)).isEmpty();
    assertThat(stuck.out()).contains("No option gets past them");
  }

  @Test
  @Tag("slow")
  void aStampIsLeftOutAndARedoIsAdvisedLikeAnUndo(TestDatabase db) throws IOException {
    captureShop(db);
    var mistake = commit(db, "update orders set status = 'void', updated_at = 1");
    db.execute("update orders set updated_at = 2 where id = 1");

    assertThat(followAdvice(db, 0, "undo", "--xid", mistake))
        .containsExactly(
            "--ignore public.orders.updated_at",
            "--on-conflict skip",
            "--on-conflict overwrite",
            "--on-conflict cascade");
    db.execute("update orders set status = 'paid' where id = 2");
    assertThat(followAdvice(db, 0, "redo", "1", "orders", "--where", "tenant_id = 1"))
        .startsWith("--on-conflict skip");
    assertThat(db.rows("select status from orders order by id"))
        .containsExactly("void", "paid", "new");
  }

  @Test
  @Tag("slow")
  void whatOnlyTriggersShowIsAdvisedSoThatItApplies(TestDatabase db) throws IOException {
    captureShop(
        db,
        "create table remark (id integer primary key, order_id integer)",
        "create function sweep() returns trigger language plpgsql as 'begin delete from remark where order_id = old.id; return null; end'",
        "create trigger sweep after delete on orders for each row execute function sweep()");
    for (int place = 0; place < 3; place++) {
      int id = 10 * (place + 1);
      var mistake = commit(db, "insert into orders values (%s), (%1$s + 1)".formatted(id));
      db.execute("insert into remark values (%s, %1$s)".formatted(id));

      assertThat(followAdvice(db, place, "undo", "--xid", mistake, "--apply"))
          .containsExactly(
              "--ignore public.remark", "--on-conflict skip", "--on-conflict cascade --apply");
    }
    assertThat(db.rows("select id from orders where id > 3")).containsExactly("20");
    assertThat(db.rows("table remark")).containsExactly("20|20");
  }
}
