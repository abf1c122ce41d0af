package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Hindsight;
import dev.hindsight.history.AppliedUndo;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.undo.Request;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Installed.class)
class JournalCommandTest {
  @Test
  void aConditionThatCallsAFunctionIsNotKept(TestDatabase db) {
    db.execute(
        "create table person (id integer primary key)",
        "create function tk(integer) returns text return 'x'");
    Run.ok(db, "enable", "person");
    var start = db.value("select clock_timestamp()");
    db.execute("insert into person values (1)");

    Run.ok(db, "undo", "person", "--from", start, "--where", "tk(id)<>'SEC4'", "--apply");

    assertThat(db.value("select command from cdc.undos")).endsWith("--where ...");
    var plain = "(person.id in (1, 2) or not (id = 3)) and (id > 2 * (0.5 + id))";
    assertThat(List.of(plain, "\"tk\" (id) = 'a'", "tk/**/(id) = 'a'", "(id).TK = 'a'", "s.in(id)"))
        .filteredOn(
            where ->
                !db.rows(
                        "select cdc_internal.without_secrets(?)", "--where " + Request.quote(where))
                    .contains("--where ..."))
        .containsExactly(plain);
  }

  private static String newest(Client client) {
    return client.rows("select summary, is_partial from cdc.undos order by undo_id desc").get(0);
  }

  private static String commit(TestDatabase db, String statements) {
    db.execute("begin", statements);
    var xid = db.value("select pg_current_xact_id()");
    db.execute("commit");
    return xid;
  }

  @Test
  void anEntrySaysWhatItDidAndWhatItLeft(TestDatabase db) {
    db.execute(
        "create table item (id integer primary key, price integer); create table note (body text)",
        "insert into item select generate_series(1, 10), 5");
    Run.ok(db, "enable", "item", "note");
    var xid = commit(db, "update item set price = 0; insert into note values ('a')");

    Run.ok(db, "undo", "--xid", xid, "--apply");
    assertThat(newest(db))
        .isEqualTo(
            "Undid transaction %s (public.item: 10 updated; public.note: 1 deleted).|f"
                .formatted(xid));
    db.execute("update item set price = 7 where id > 1");
    Run.ok(db, "redo", "--on-conflict", "skip", "--apply");
    assertThat(Run.ok(db, "journal").out())
        .contains(
            "Took back #1 (public.item: 1 updated; public.note: 1 inserted). Partial: skipped 9 of 11 rows for conflicts.");
    try (var hindsight = Hindsight.open(db.url())) {
      var first = hindsight.journal(5).get(1);
      assertThat(first.isReversedInPart()).isTrue();
      assertThat(first.tables()).contains(new AppliedUndo.Table("public.item", 0, 10, 0));
    }
    Run.ok(
        db,
        "undo",
        "item",
        "--xid",
        xid,
        "--where",
        "id = 2",
        "--on-conflict",
        "overwrite",
        "--apply");
    assertThat(newest(db))
        .endsWith(
            "(public.item: 1 updated). Overwrote later changes to 1 row. Partial: took only the rows that met a condition; left changes to other tables.|t");
    assertThat(Run.ok(db, "journal", "--format", "jsonl").out()).contains("\"is_partial\":true");

    // As version 1 stored them.
    db.execute(
        "update cdc_internal.undos set counts = null, limits = null, structure = null, transaction_count = null, dependent_count = null");
    Run.ok(db, "run", "--once");
    assertThat(db.rows("select summary, is_partial is null from cdc.undos order by undo_id"))
        .containsExactly(
            "Undid transaction %s (public.item: 10 updated; public.note: 1 deleted).|f"
                .formatted(xid),
            "Took back #1 (public.item: 1 updated; public.note: 1 inserted). It may have skipped conflicts.|t",
            "Undid transaction %s (public.item: 1 updated). Partial: took only the rows that met a condition. It may have left changes to other tables.|f"
                .formatted(xid));
  }

  @Test
  @Tag("slow")
  void anEntryNamesAndCountsOnlyWhatItsReaderMayRead(TestDatabase db) {
    db.execute(
        "create table item (id integer primary key); create table salary (id integer primary key, pay integer)",
        "grant select on item to public");
    Run.ok(db, "enable", "item", "salary");
    var reader = db.connect(db.createRole(""));
    var xid = commit(db, "insert into item values (1); insert into salary values (1, 1), (2, 2)");
    db.execute("update salary set pay = 9");

    Run.ok(db, "undo", "--xid", xid, "--on-conflict", "skip", "--apply");
    Run.ok(db, "run", "--once");
    assertThat(newest(db)).contains("skipped 2 of 3 rows");
    assertThat(newest(reader)).endsWith("(public.item: 1 deleted). Partial: skipped conflicts.|t");

    Run.ok(
        db,
        "undo",
        "--xid",
        commit(db, "insert into item values (2); drop table salary"),
        "--apply");
    assertThat(newest(db)).contains("brought back table public.salary");
    Run.ok(db, "disable", "salary", "--apply");
    assertThat(newest(reader))
        .endsWith("(public.item: 1 deleted; a table that is no longer captured).|f");
  }

  @Test
  @Tag("slow")
  void aRedoWithoutANumberFinishesOneThatWasPartial(TestDatabase db) {
    db.execute(
        "create table item (id integer primary key, price integer)",
        "insert into item select generate_series(1, 10), 5");
    Run.ok(db, "enable", "item");
    Run.ok(db, "undo", "--xid", commit(db, "insert into item values (11)"), "--apply");
    Run.ok(db, "undo", "--xid", commit(db, "update item set price = 0"), "--apply");
    db.execute("update item set price = 7 where id > 1");

    Run.ok(db, "redo", "--on-conflict", "skip", "--apply");
    assertThat(Run.ok(db, "journal").out()).contains("#3 (1 of 10 rows)");
    db.execute("update item set price = 5 where id > 1");
    Run.ok(db, "redo", "--on-conflict", "overwrite", "--apply");

    assertThat(db.value("select count(*) || ' ' || max(price) from item")).isEqualTo("10 0");
    assertThat(
            db.rows("select reversed_by, reversed_part is null from cdc.undos where undo_id = 2"))
        .containsExactly("4|t");
  }

  @Test
  @Tag("slow")
  void entriesOutlastADisabledTableForItsRetention(TestDatabase db) {
    db.execute(
        "create table item (id integer primary key); create table note (body text)",
        "grant select on item to public");
    Run.ok(db, "enable", "item", "note");
    var reader = db.connect(db.createRole(""));
    var shared = commit(db, "insert into item values (1); insert into note values ('a')");
    Run.ok(db, "undo", "--xid", shared, "--apply");
    var own = commit(db, "insert into note values ('private')");
    Run.ok(db, "undo", "note", "--xid", own, "--where", "body = 'private'", "--apply");
    Run.ok(db, "run", "--once");

    Run.ok(db, "disable", "note", "--apply");
    assertThat(newest(db)).contains("public.note: 1 deleted, no longer captured");
    assertThat(db.rows("select command from cdc.undos").toString()).doesNotContain("private");
    assertThat(reader.rows("select undo_id from cdc.undos")).containsExactly("1");
    Run.of(db.url(), "redo", "2").assertFailed(1, "its tables have been disabled");
    var redo = Run.ok(db, "redo", "--apply");
    assertThat(redo.out() + redo.err()).contains("has been disabled since");
    assertThat(db.rows("table item")).containsExactly("1");

    Run.ok(db, "run", "--once");
    Run.ok(db, "disable", "item", "--apply");
    Run.ok(db, "enable", "item");
    var cleanup = "call sys.sp_cdc_cleanup_change_table('public_item', sys.fn_cdc_get_max_lsn())";
    db.execute("insert into item values (2)");
    Run.ok(db, "run", "--once");
    db.execute(cleanup);
    assertThat(db.rows("select undo_id from cdc.undos order by 1")).containsExactly("1", "2", "3");
    db.execute("update cdc_internal.undos set kept_until = now() where undo_id < 3", cleanup);
    assertThat(db.rows("select undo_id from cdc_internal.undos")).containsExactly("3");
  }
}
