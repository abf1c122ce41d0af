package dev.hindsight.cli;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.testing.TestDatabase;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Installed.class)
class FollowingTest {
  private static final String SWAP =
      "alter table item rename a to c; alter table item rename b to a; alter table item rename c to b";

  /** {@code changes --follow}, on a thread of this process. */
  private static final class Follower implements AutoCloseable {
    final StringWriter out = new StringWriter();
    final StringWriter err = new StringWriter();
    final FutureTask<Integer> status;
    final Thread thread;

    Follower(TestDatabase db, String options) {
      var arguments = ("changes --follow " + options).split(" ", -1);
      status = new FutureTask<>(() -> Main.run(Run.terminal(db.url(), out, err), arguments));
      thread = new Thread(status);
      thread.start();
      db.closeLater(this);
    }

    void await(String text) throws InterruptedException {
      for (int i = 0; i < 6000 && !status.isDone() && !out.toString().contains(text); i++) {
        Thread.sleep(10);
      }
      assertThat(out.toString()).as(err.toString()).contains(text);
    }

    @Override
    public void close() throws InterruptedException {
      thread.interrupt();
      thread.join();
    }
  }

  @BeforeEach
  void capture(TestDatabase db) {
    db.execute(
        "create table item (id integer primary key, a text, b text)",
        "create table \"Line\" (id integer primary key, \"table\" text, lsn integer)");
    Run.ok(db, "enable", "item", "\"Line\"");
  }

  private static void startJob(TestDatabase db) {
    var unused = db.closeLater(Hindsight.open(db.url())).startCapture();
  }

  private static Run changes(TestDatabase db, String options) {
    return Run.of(db.url(), ("changes --format jsonl " + options).split(" ", -1));
  }

  private static List<String> ids(String printed) {
    return Pattern.compile("\"id\":(\\d+)")
        .matcher(printed)
        .results()
        .map(id -> id.group(1))
        .toList();
  }

  @Test
  void jsonAndTheTableFollowTheColumns(TestDatabase db) throws Exception {
    startJob(db);
    db.execute("insert into item values (1, 'first', 'second')");
    var json = new Follower(db, "item --format jsonl");
    var table = new Follower(db, "item");
    json.await("\"id\":1,\"a\":\"first\",\"b\":\"second\"}");
    table.await("second");

    db.execute("alter table item add n integer", "insert into item (id, n) values (2, 77)");
    json.await("\"id\":2,\"a\":null,\"b\":null,\"n\":77}");
    db.execute(SWAP, "insert into item (id, a, b) values (3, 'new a', 'new b')");
    json.await("\"id\":3,\"b\":\"new b\",\"a\":\"new a\",");
    db.execute(
        "alter table item alter n type text; alter table item rename to article",
        "insert into article (id, n) values (4, 'words')");
    json.await("\"n\":\"words\"");
    table.await("words");
    assertThat(table.out.toString()).containsPattern("(?s)id +b +a +n\n.* 3 +new b +new a");
    assertThat(ids(json.out.toString())).containsExactly("1", "2", "3", "4");
  }

  @Test
  void csvStopsAtNewColumnsAndSaysWhereToGoOn(TestDatabase db) throws Exception {
    startJob(db);
    db.execute("insert into item values (1, 'first', 'second')");
    var csv = new Follower(db, "item --format csv");
    csv.await("1,first,second");

    db.execute("insert into item values (2); " + SWAP);
    assertThat(csv.status.get(60, SECONDS)).isOne();
    assertThat(csv.out.toString().lines()).hasSize(2);
    assertThat(csv.err.toString()).contains("are now (id, b, a), and CSV cannot");
    var advice = csv.err.toString().replaceFirst("(?s).*(--from \\w+).*", "$1");
    assertThat(ids(changes(db, "item " + advice).out())).containsExactly("2");
  }

  @Test
  void severalTablesComeInTheOrderOfTheirChanges(TestDatabase db) throws Exception {
    db.execute(
        "insert into \"Line\" values (1); insert into item values (2); insert into \"Line\" values (3, 'x', 5)");
    var follower = new Follower(db, "item \"Line\" ITEM --format jsonl");
    follower.await("\"id\":3");
    db.execute("insert into item values (4)");
    follower.await("\"id\":4");

    assertThat(ids(follower.out.toString())).containsExactly("1", "2", "3", "4");
    assertThat(follower.out.toString()).startsWith("{\"__$table\":\"public.\\\"Line\\\"\",");
    follower.close();
    assertThat(Run.ok(db, "changes", "item", "\"Line\"", "--where", "id = 3").lines().get(2))
        .containsPattern("public.\"Line\" +insert +\\{\"id\":3,\"table\":\"x\",\"lsn\":5}");
    assertThat(ids(changes(db, "item \"Line\" --net").out())).hasSize(4);
    Run.of(db.url(), "changes", "item", "\"Line\"", "--format", "csv").assertFailed(2, "jsonl");
    changes(db, "item \"Line\" --instance x").assertFailed(2, "one table");
  }

  @Test
  void aConsumerGoesOnWhereItStopped(TestDatabase db) {
    var options = "item \"Line\" --consumer search --from now";
    db.execute("insert into item values (1)");
    assertThat(changes(db, options).out()).isEmpty();
    db.execute("insert into item values (2)", "insert into \"Line\" values (3)");

    assertThat(changes(db, options + " --where nothing").status()).isOne();
    assertThat(ids(changes(db, options).out())).containsExactly("2", "3");
    var again = changes(db, options);
    assertThat(again.out()).isEmpty();
    assertThat(again.err()).contains("goes on from its stored position");
    assertThat(Run.ok(db, "changes", "item", "--consumer", "Search", "--format", "json").out())
        .isEqualTo("[]\n");
    assertThat(Run.ok(db, "status").lines().stream().filter(line -> line.startsWith("search")))
        .singleElement()
        .asString()
        .contains("public_Line", "public_item");
  }

  @Test
  void afterABreakAConsumerGoesOnFromTheLsnOfItsLoad(TestDatabase db) {
    assertThat(changes(db, "item --consumer search").status()).isZero();
    db.execute(
        "insert into item values (1)",
        "alter table item add n integer default 1",
        "insert into item values (2)");

    var stopped = changes(db, "item --consumer search");
    assertThat(ids(stopped.out())).containsExactly("1");
    assertThat(stopped.err()).contains("has reached a break", "--consumer search --from LSN");
    assertThat(stopped.status()).isOne();

    var load = Run.ok(db, "as-of", "item", "--at", "now", "--format", "jsonl");
    db.execute("insert into item values (3)");
    assertThat(ids(load.out())).containsExactly("1", "2");
    var lsn = load.err().replaceFirst("(?s).*As of LSN (0x\\w{20})\n", "$1");
    assertThat(ids(changes(db, "item --consumer search --from " + lsn).out())).containsExactly("3");
    assertThat(changes(db, "item --consumer search --from " + lsn).out()).isEmpty();
  }

  @Test
  void twoFollowersUnderOneNamePrintEachChangeOnce(TestDatabase db) throws Exception {
    startJob(db);
    var followers =
        List.of(
            new Follower(db, "item \"Line\" --consumer search --format jsonl"),
            new Follower(db, "\"Line\" item --consumer search --format jsonl"));
    var expected = new ArrayList<String>();
    db.await("exists (table cdc.consumers)");
    for (int id = 0; id < 40; id++) {
      db.execute(
          "insert into %s values (%s)".formatted(id % 2 == 0 ? "item" : "\"Line\"", id),
          "select cdc.wait_for_capture()");
      expected.add(String.valueOf(id));
    }

    db.await(
        "bool_and(last_lsn >= (select start_lsn from cdc.transactions order by 1 desc limit 1)) from cdc.consumers");
    assertThat(followers)
        .allSatisfy(each -> assertThat(each.status).as(each.err.toString()).isNotDone());
    assertThat(followers.stream().flatMap(each -> ids(each.out.toString()).stream()))
        .containsExactlyInAnyOrderElementsOf(expected);
  }
}
