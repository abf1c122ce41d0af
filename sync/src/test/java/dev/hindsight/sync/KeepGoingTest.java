package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.database.Advice;
import dev.hindsight.database.Database;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Tables that fail, are left out, or have lost their source. */
@Tag("slow")
@ExtendWith(Postgres.class)
class KeepGoingTest {
  private static final Sync.Listener DEAF = new Sync.Listener() {};

  @TempDir Path folder;

  private static String table(String name) {
    return "create table %1$s (id integer primary key, n numeric(6,2)); insert into %1$s values (1, 1)"
        .formatted(name);
  }

  private static Sync.Options options(String schema, boolean keepsGoing, String... excluded) {
    return new Sync.Options(
        List.of(), null, schema, false, List.of(excluded), keepsGoing, Typing.OPEN);
  }

  private static Sync.Result keepGoing(Setup.Side side, String... excluded) {
    return side.sync(options("", true, excluded), DEAF).once();
  }

  private static List<String> failed(Sync.Result result) {
    return result.failures().stream().map(Sync.Failure::table).toList();
  }

  @Test
  void failingTablesStayAtTheirPositionsAndCatchUpLater(TestDatabase db) {
    var setup = new Setup(db, folder, table("a"), table("b"), table("c"), table("d"));
    setup.sides.forEach(Setup.Side::sync);
    setup.postgres.execute("create view seen as select n from public.c");
    db.execute(
        "update a set n = 2; update b set n = 'NaN'; update d set n = 'NaN'",
        "insert into c values (2, 2)",
        "alter table c drop n");

    var duck = keepGoing(setup.duck);
    assertThat(failed(duck)).containsExactlyInAnyOrder("public.b", "public.d");
    assertThat(
            setup.duck.rows(
                "select table_name from hindsight_sync.tables where source_position = '%s'"
                    .formatted(duck.position())))
        .containsExactlyInAnyOrder("a", "c");
    assertThat(setup.duck.rows("select a.n, b.n from public.a, public.b"))
        .containsExactly("2.00|1.00");
    assertThat(
            db.rows(
                "select capture_instance from cdc.consumers where consumer like '%%duckdb%%' and last_lsn < %s"
                    .formatted(duck.position().lsn().literal())))
        .containsExactlyInAnyOrder("public_b", "public_d");
    assertThat(failed(keepGoing(setup.postgres))).containsExactly("public.c");
    assertThat(setup.postgres.rows("select n from public.d")).containsExactly("NaN");

    db.execute("update b set n = 3; delete from d");
    setup.postgres.execute("drop view seen");
    for (var side : setup.sides) {
      assertThat(keepGoing(side).failures()).isEmpty();
      assertThat(side.rows("select n, (select count(*) from public.c) from public.b"))
          .containsExactly("3.00|2");
    }
  }

  @Test
  void aPostponedTableStopsNoOther(TestDatabase db) {
    var side = new Setup(db, folder, table("a"), table("b")).duck;
    side.sync();
    var reader = db.connect();
    reader.execute("begin", "table cdc.public_a_ct");
    db.execute("alter table a add note text", "update a set note = 'x'; update b set n = 2");

    assertThat(failed(keepGoing(side))).containsExactly("public.a");
    assertThat(side.rows("select n from public.b")).containsExactly("2.00");
    reader.execute("commit");
    assertThat(keepGoing(side).failures()).isEmpty();
    assertThat(side.rows("select note from public.a")).containsExactly("x");
  }

  @Test
  void aFollowerOutlastsATableThatFailsItsFirstLoad(TestDatabase db) {
    var side = new Setup(db, folder, table("a"), table("b"), "update a set n = 'NaN'").duck;
    var rounds = new ArrayList<List<String>>();
    assertThatThrownBy(
            () ->
                side.sync(options("", true), DEAF)
                    .follow(
                        Duration.ofMillis(100),
                        result -> {
                          rounds.add(failed(result));
                          if (result.failures().isEmpty()) {
                            throw new CancellationException();
                          }
                          db.execute("update a set n = 5");
                        }))
        .isInstanceOf(CancellationException.class);
    assertThat(rounds.get(0)).containsExactly("public.a");
    assertThat(side.rows("select a.n, b.n from public.a, public.b")).containsExactly("5.00|1.00");
  }

  @Test
  void uncapturedTablesAreNamedUnlessTheyAreExcluded(TestDatabase db) {
    var side = new Setup(db, folder, table("a"), table("b")).postgres;
    db.execute(table("late"), table("\"Scratch\""), "create schema other", table("other.far"));
    var warnings = new ArrayList<String>();
    var listener =
        new Sync.Listener() {
          @Override
          public void warning(Advice warning) {
            warnings.add(warning.text());
          }
        };

    var result = side.sync(options("", false, " B ", "scratch"), listener).once();

    assertThat(result.outcomes()).extracting(Sync.Outcome::table).containsExactly("public.a");
    assertThat(warnings).singleElement().asString().contains(": public.late. ");
    assertThatThrownBy(() -> keepGoing(side, "bb")).hasMessageContaining("no table bb");
  }

  @Test
  void aCopyWhoseSourceIsGoneIsAFailureUntilItIsExcludedOrDropped(TestDatabase db) {
    var side = new Setup(db, folder, table("a"), table("b"), table("c")).duck;
    side.sync();
    db.execute(
        "drop table a", "call sys.sp_cdc_disable_table('public', 'b', 'all')", "delete from c");

    var result = side.sync(options("", false), DEAF).once();
    assertThat(failed(result)).containsExactlyInAnyOrder("public.a", "public.b");
    assertThat(result.outcomes()).extracting(Sync.Outcome::table).containsExactly("public.c");
    assertThat(keepGoing(side, "a", "public.B").failures()).isEmpty();

    side.execute("drop table public.a; drop table public.b");
    assertThat(keepGoing(side).failures()).isEmpty();
    assertThat(db.rows("select capture_instance from cdc.consumers")).doesNotContain("public_a");
  }

  @Test
  void aCopyFollowsItsNameToTheTableThatTookIt(TestDatabase db) {
    var setup = new Setup(db, folder, table("item"), table("kept"));
    setup.duck.sync();
    setup.postgres.sync(Mode.HISTORY, "past", false);
    db.execute(
        table("fresh"),
        "alter table item rename to item_old; alter table fresh rename to item",
        "alter table kept rename to renamed",
        "update item set n = 2; update renamed set n = 3");

    assertThat(keepGoing(setup.duck).failures())
        .singleElement()
        .satisfies(one -> assertThat(one.cause()).hasMessageContaining("item is not captured now"));
    assertThat(failed(setup.postgres.sync(options("past", false), DEAF).once()))
        .containsExactly("past.item");

    db.execute("call sys.sp_cdc_enable_table('public', 'item', capture_instance => 'second')");
    for (int round = 0; round < 2; round++) {
      assertThat(keepGoing(setup.duck).failures()).isEmpty();
      assertThat(setup.postgres.sync(options("past", false), DEAF).once().failures()).isEmpty();
    }
    assertThat(
            setup.duck.rows(
                "select item.n, item_old.n, kept.n from public.item, public.item_old, public.kept"))
        .containsExactly("2.00|1.00|3.00");
    assertThat(setup.postgres.rows("select n, _valid_to is null from past.item order by n"))
        .containsExactly("1.00|f", "2.00|t");
  }

  @Test
  void aCopyFollowsItsNameToATableThatHasACopyAlready(TestDatabase db) {
    var setup = new Setup(db, folder, table("item"), table("fresh"), "update fresh set n = 2");
    Runnable sync =
        () -> {
          assertThat(keepGoing(setup.duck).failures()).isEmpty();
          assertThat(setup.postgres.sync(options("own", false), DEAF).once().failures()).isEmpty();
        };
    sync.run();
    db.execute("alter table item rename to item_old; alter table fresh rename to item");
    sync.run();
    db.execute("update item set n = 3");
    sync.run();
    var read = "select item.n, fresh.n, item_old.n from %1$s.item, %1$s.fresh, %1$s.item_old";
    assertThat(setup.duck.rows(read.formatted("public"))).containsExactly("3.00|3.00|1.00");
    assertThat(setup.postgres.rows(read.formatted("own"))).containsExactly("3.00|3.00|1.00");

    db.execute(
        "alter table item rename to fresh; alter table item_old rename to item",
        "update item set n = 4");
    sync.run();
    assertThat(setup.duck.rows(read.formatted("public"))).containsExactly("4.00|3.00|4.00");
    assertThat(setup.postgres.rows(read.formatted("own"))).containsExactly("4.00|3.00|4.00");
  }

  @Test
  void aNamedTableIsNotUpToDateWhileOnlyItsFormerCopyIs(TestDatabase db) {
    var side = new Setup(db, folder, table("item"), table("fresh"), "update fresh set n = 2").duck;
    side.sync();
    db.execute(
        "call sys.sp_cdc_disable_table('public', 'item', 'all')",
        "drop table item; alter table fresh rename to item");

    assertThatThrownBy(side.sync(new Sync.Options(List.of("item"), null, "", false), DEAF)::once)
        .hasMessageContaining("public.item was filled from another capture instance");
    side.sync(new Sync.Options(List.of("item"), null, "", true), DEAF).once();
    assertThat(side.rows("select n from public.item")).containsExactly("2.00");
  }

  @Test
  void underARuleTheCopyOfASwappedInTableFailsOnlyIfItIsAskedFor(TestDatabase db) {
    var side = new Setup(db, folder, "call cdc.enable_schema('public')").postgres;
    db.execute(table("item"), table("fresh"), "update fresh set n = 2");
    side.sync();
    db.execute("drop table item; alter table fresh rename to item");

    var named = side.sync(new Sync.Options(List.of("item"), null, "", false), DEAF).once();
    assertThat(named.failures()).isEmpty();
    assertThat(side.rows("select n from public.item")).containsExactly("2.00");
    assertThat(failed(keepGoing(side))).containsExactly("public.fresh");
  }

  @Test
  void aCopyFailsIfItsNameLeadsToRowsThatSyncCannotRead(TestDatabase db) {
    var side = new Setup(db, folder, table("a"), table("b"), table("c"), table("hidden")).duck;
    var reader = db.createRole("");
    db.execute("grant select on a, b, c to " + reader);
    var sync =
        new Sync(
            Database.of(db.url(reader)),
            Target.parse(side.url(), Map.of()),
            options("", false),
            DEAF);
    assertThat(sync.once().outcomes()).hasSize(3);
    db.execute(
        "alter table a rename to a_old; alter table hidden rename to a",
        "alter table b rename to b_old; create view b as table a",
        "alter table c rename to c_new; create view c as table c_new; update c set n = 2");

    assertThat(failed(sync.once())).containsExactly("public.a", "public.b");
    assertThat(side.rows("select n from public.c")).containsExactly("2.00");
  }

  @Test
  void indexesInDuckDbSurviveMigrations(TestDatabase db) {
    var side =
        new Setup(
                db,
                folder,
                "create table item (id integer primary key, lower text, b text, gone integer)",
                "insert into item values (1, 'X', 'y', 1)")
            .duck;
    side.sync();
    side.execute(
        """
        create unique index "by (name)" on public.item (id, (lower("lower") || 'lower'));
        create index plain on public.item (b);
        create index doomed on public.item (gone, b);
        comment on index public.plain is 'it''s mine';
        create view public.seen as select id from public.item
        """);
    db.execute(
        "alter table item add note text, drop gone, alter id type bigint",
        "alter table item rename lower to t; alter table item rename b to lower",
        "alter table item rename t to b",
        "update item set note = 'n'");
    side.sync();
    db.execute("insert into item values (2, 'Z')");
    side.sync();

    assertThat(
            side.rows("select sql, comment from duckdb_indexes() order by index_name").stream()
                .map(sql -> sql.replace("\"", "")))
        .containsExactly(
            "CREATE UNIQUE INDEX by (name) ON public.item(id, ((lower(b) || 'lower')));|null",
            "CREATE INDEX plain ON public.item(lower);|it's mine");
    assertThat(
            side.rows(
                "select id, b, lower, note from public.item natural join public.seen order by id"))
        .containsExactly("1|X|y|n", "2|Z|null|null");
  }
}
