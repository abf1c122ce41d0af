package dev.hindsight.undo;

import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.inBackground;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.undo.Undos.apply;
import static dev.hindsight.undo.Undos.assertFails;
import static dev.hindsight.undo.Undos.captureAll;
import static dev.hindsight.undo.Undos.commit;
import static dev.hindsight.undo.Undos.contents;
import static dev.hindsight.undo.Undos.redo;
import static dev.hindsight.undo.Undos.undo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What triggers do to an undo's rows and to others is seen, whatever their code looks like. */
@ExtendWith(Installed.class)
class TriggerEffectsTest {

  static String trigger(String name, String events, String body) {
    return """
        create function %1$s() returns trigger language plpgsql as $body$ begin %3$s; return coalesce(new, old); end $body$;
        create trigger %1$s %2$s for each row execute function %1$s()
        """
        .formatted(name, events, body);
  }

  private static final String PURGE =
      trigger(
          "purge",
          "after delete on post",
          "execute format('delete from %I where post = $1', 'com' || 'ment') using old.id");

  @ParameterizedTest
  @CsvSource({"primary key, true", "'', true", "primary key, false", "'', false"})
  void aLaterRowThatATriggerWouldRemoveIsAConflict(
      String key, boolean isCaptured, TestDatabase db) {
    prepare(
        db,
        "create table post (id integer primary key)",
        "create table comment (id integer %s, post integer)".formatted(key),
        PURGE,
        enable("post"));
    if (isCaptured) {
      db.execute(enable("comment"));
    }
    var mistake =
        Request.of(
            commit(
                db,
                "savepoint inner_part",
                "insert into post select generate_series(1, 9)",
                "insert into comment values (1, 1)"));
    db.execute("insert into comment values (2, 4), (3, 7)");

    assertFails(db, mistake, "HS401", "row id=2", "of public.comment", "a trigger would remove it");
    assertFails(db, mistake.onConflict(OnConflict.OVERWRITE), "HS401");
    assertThat(apply(db, mistake.onConflict(OnConflict.SKIP)).plan().conflicts())
        .extracting(Plan.Conflict::row)
        .containsExactly("id=4", "id=7");
    assertThat(db.rows("select id from post union all select post from comment order by 1"))
        .containsExactly("4", "4", "7", "7");
    apply(db, isCaptured ? mistake.onConflict(OnConflict.CASCADE) : mistake.ignoring("comment"));
    assertThat(contents(db)).isEmpty();
  }

  @Test
  void soAreRowsThatTheRoleCannotSee(TestDatabase db) {
    prepare(
        db,
        "create table post (id integer primary key)",
        "create table comment (post integer)",
        PURGE,
        "alter function purge security definer",
        enable("post"));
    var role = db.createRole("");
    db.execute("grant all on post to " + role);
    var mistake = Request.of(commit(db, "insert into post values (1)"));
    db.execute("insert into comment values (1)");
    assertThatThrownBy(
            () ->
                Undos.with(
                    db,
                    db.url(role),
                    undo -> undo.apply(mistake.onConflict(OnConflict.SKIP), null)))
        .isInstanceOf(ConflictException.class)
        .hasMessageContaining("public.comment");
    assertThat(db.rows("table comment")).containsExactly("1");
  }

  @Test
  void soIsOneThatCommitsWhileTheUndoWrites(TestDatabase db) {
    captureAll(
        db,
        "create table post (id integer primary key)",
        "create table comment (id integer primary key, post integer)",
        PURGE,
        trigger("linger", "before delete on post", "perform pg_advisory_xact_lock(1)"),
        "alter database " + db.name() + " set lock_timeout = '1min'");
    var mistake = Request.of(commit(db, "insert into post values (1)"));
    db.execute("select pg_advisory_lock(1)");
    var undo = inBackground(() -> apply(db, mistake));
    db.await(
        "exists (select from pg_stat_activity where datname = current_database() and wait_event = 'advisory')");
    db.execute("insert into comment values (1, 1)", "select pg_advisory_unlock(1)");

    assertThatThrownBy(undo::join).hasCauseInstanceOf(ConflictException.class);
    assertThat(db.rows("table comment")).containsExactly("1|1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"primary key", ""})
  void aRestoredRowIsAsItWasButForItsStamps(String key, TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer %s, pw text, created_at timestamptz, updated_at timestamptz)"
            .formatted(key),
        trigger("born", "before insert on item", "new.created_at := now(); new.pw := md5(new.pw)"),
        trigger("stamp", "before insert or update on item", "new.updated_at := now()"),
        "insert into item values (1, 'one'), (2, 'two')");
    var rows = "select id, pw, created_at from item order by 1";
    var before = db.rows(rows);

    var outcome = undo(db, commit(db, "delete from item"));

    assertThat(db.rows(rows)).isEqualTo(before);
    assertThat(db.rows("select updated_at > created_at from item")).containsOnly("t");
    assertThat(outcome.rewritten())
        .containsExactly(new Outcome.Rewrite("public.item", "updated_at", 2));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          text        | 'a'          | 'b'          | if new.v is distinct from old.v then new.v := md5(new.v); end if
          text        | 'a'          | 'b'          | new.v := md5(new.v)
          text        | 'a'          | 'b'          | if new.v is distinct from old.v then new.v := md5(concat(random(), new.v)); end if
          text        | 'A'          | 'b'          | new.v := lower(new.v)
          text        | null         | 'b'          | new.v := coalesce(new.v, 'none')
          integer     | -5           | 7            | new.v := greatest(new.v, 0)
          jsonb       | '[null]'     | '[1]'        | new.v := jsonb_build_array(new.v)
          timestamptz | '2020-01-01' | '2021-01-01' | new.v := coalesce(old.v, now())
          """)
  void aValueThatATriggerWillNotLetBackIsAConflict(
      String type, String old, String bad, String body, TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, v %s, n integer)".formatted(type),
        "insert into item values (1, %s), (2, %1$s)".formatted(old));
    var update = Request.of(commit(db, "update item set v = %s where id = 1".formatted(bad)));
    var delete = Request.of(commit(db, "delete from item where id = 2"));
    db.execute(trigger("change", "before insert or update on item", body));

    assertFails(
        db,
        update.onConflict(OnConflict.OVERWRITE),
        "HS401",
        "id=1",
        "does not let v have its old value");
    assertFails(db, delete, "HS401", "id=2", "does not let v have its old value");
    assertThat(apply(db, delete.onConflict(OnConflict.SKIP)).undoId()).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          timestamptz | before | new.v := now()
          timestamp   | before | if new is distinct from old then new.v := clock_timestamp(); end if
          integer     | before | new.v := coalesce(old.v, 0) + 1
          integer     | before | new.v := coalesce(new.v, 0) + 1
          uuid        | before | new.v := gen_random_uuid()
          text        | before | new.v := pg_backend_pid()
          timestamptz | after  | if pg_trigger_depth() = 1 then update item set v = now() where id = new.id; end if
          uuid        | after  | if pg_trigger_depth() = 1 and new is distinct from old then update item set v = gen_random_uuid() where id = new.id; end if
          """)
  void aColumnThatEveryUpdateSetsKeepsTheTriggersValue(
      String type, String timing, String body, TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, name text, v %s)".formatted(type),
        "insert into item values (1, 'one')",
        trigger("stamp", timing + " update on item", body),
        "update item set name = 'good'");
    var outcome = undo(db, commit(db, "update item set name = 'bad'"));
    assertThat(db.rows("select name, v is not null from item")).containsExactly("good|t");
    assertThat(outcome.rewritten()).containsExactly(new Outcome.Rewrite("public.item", "v", 1));
  }

  @Test
  void aTotalDoesNotComeBackWithALineWhoseInsertIsUndoneToo(TestDatabase db) {
    captureAll(
        db,
        "create table tot (g integer primary key, s integer); insert into tot values (1, 0), (2, 0)",
        "create table line (id integer primary key, g integer references tot, v integer)",
        trigger("add_up", "after insert or update or delete on line", STEPWISE));
    var insert = commit(db, "insert into line values (1, 1, 4)");
    db.execute("update line set g = 2");
    var removal = commit(db, "delete from line", "delete from tot where g = 2");

    apply(db, Request.of(Undos.both(insert, removal)).onConflict(OnConflict.SKIP));
    assertThat(db.rows("table line")).isEmpty();
    assertThat(db.rows("select distinct s from tot")).containsExactly("0");
  }

  @Test
  void stampsThatAnUndoLeftInIgnoredColumnsAreNoConflict(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, a integer, b integer, version integer)",
        "insert into item values (1, 1, 1, 1)",
        trigger("bump", "before update on item", "new.version := old.version + 1"));
    var first = commit(db, "update item set a = 2");
    apply(db, Request.of(commit(db, "update item set b = 2")).ignoring("version"));
    undo(db, first);
    assertThat(db.rows("table item")).containsExactly("1|1|1|5");
  }

  @Test
  void aSaltedHashThatAnAfterTriggerWritesIsNoStamp(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, name text, pw text)",
        "insert into item values (1, 'one', 'good')",
        trigger(
            "salt",
            "after update on item",
            "if pg_trigger_depth() = 1 and new.pw <> old.pw then update item set pw = md5(random() || pw) where id = new.id; end if"));
    var mistake = Request.of(commit(db, "update item set name = 'bad', pw = 'bad'"));
    assertFails(db, mistake, "HS401", "does not let pw have its old value");
  }

  private static final String STEPWISE =
      "execute format('update %I set s = s - $1 where g = $2', 'tot') using old.v, old.g; update tot set s = s + new.v where g = new.g";
  private static final String AFRESH =
      "update tot set s = (select coalesce(sum(v), 0) from item where g = tot.g)";

  private static void captureTotals(TestDatabase db, String key, String body) {
    captureAll(
        db,
        "create table tot (g integer %s, s integer check (s >= 0), note text)".formatted(key),
        "create table item (id integer primary key, g integer, v integer, name text)",
        trigger("add_up", "after insert or update or delete on item", body),
        "insert into tot values (1, 0), (2, 0); insert into item values (1, 1, 10), (2, 2, 20)");
  }

  @Test
  void aTotalThatTheMistakeLeftAloneCountsLaterRows(TestDatabase db) {
    aTotalEndsEqualToWhatItCountsInEveryMode(
        "update item set name = 'x'", "insert into item values (3, 1, 5)", db);
  }

  @Tag("heavy")
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          update item set v = v + 2                | insert into item values (3, 1, 5)
          update item set v = v + 2                | update item set v = 99 where id = 2
          update item set v = 12 where id = 1      | update item set v = 10 where id = 1; insert into item values (3, 1, 5)
          insert into item values (3, 1, 5)        | delete from item where id = 3; insert into item values (4, 1, 7)
          insert into item values (3, 1, 5), (4, 2, 6) | update item set name = 'x' where id = 4
          delete from item                         | insert into item values (2, 1, 1)
          """)
  void aTotalEndsEqualToWhatItCountsInEveryMode(String mistaken, String later, TestDatabase db) {
    for (var key : List.of("primary key", "")) {
      for (var body : List.of(STEPWISE, AFRESH)) {
        captureTotals(db, key, body);
        var mistake = Request.of(commit(db, mistaken));
        db.execute(later);
        for (var mode : List.of(OnConflict.SKIP, OnConflict.OVERWRITE, OnConflict.CASCADE)) {
          var outcome = apply(db, mistake.onConflict(mode));
          assertThat(db.rows("select g, s from tot order by 1"))
              .as("%s, %s, %s", mode, key, body)
              .isEqualTo(
                  db.rows(
                      "select g, (select coalesce(sum(v), 0) from item where g = tot.g) from tot order by 1"));
          if (outcome.undoId() != null) {
            redo(db);
          }
        }
        db.execute("call sys.sp_cdc_disable_db()", "drop table tot, item; drop function add_up");
      }
    }
  }

  @Test
  void soDoesOneWhoseRowsAreOnlyPartlyPicked(TestDatabase db) {
    captureTotals(db, "primary key", STEPWISE);
    var mistake = commit(db, "update item set v = v + 1", "update tot set note = 'bad'");
    apply(db, Request.of(mistake).where("g = 1 or g is null"));
    assertThat(db.rows("table tot order by 1")).containsExactly("1|10|null", "2|21|bad");
  }

  @Test
  void aMaximumThatALaterRowBearsOnIsNotPutBackBlindly(TestDatabase db) {
    captureTotals(
        db, "primary key", "update tot set s = (select max(v) from item where g = tot.g)");
    var mistake = Request.of(commit(db, "update item set v = 50 where id = 1"));
    db.execute("insert into item values (3, 1, 30)");

    assertFails(db, mistake, "HS401", "row g=1 of public.tot");
    apply(db, mistake.onConflict(OnConflict.OVERWRITE));
    assertThat(db.rows("select s from tot order by g")).containsExactly("30", "20");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "update of v | new.salt = random(); new.v = md5(concat(new.salt, new.v))",
        "update      | new.v = case when new.v is null then old.v else md5(concat(random(), new.v)) end",
        "update      | new.v = case when old is null then 'draft' when new.v <> old.v then 'review' else old.v end"
      })
  void whatATriggerMakesOfAWrittenValueIsNoStamp(String event, String body, TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, salt text, v text)",
        "insert into item values (1, 's', 'good')",
        trigger("mangle", "before insert or %s on item".formatted(event), body));
    assertFails(db, Request.of(commit(db, "delete from item")), "HS401", "a trigger does not let");
  }

  @Test
  void aRowThatATriggerDoesNotStampGetsItsOldValue(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, seen date)",
        "insert into item select n, '2020-01-01' from generate_series(1, 6) n",
        trigger(
            "stamp",
            "before insert or update on item",
            "if tg_op = 'INSERT' or new.id < 6 then new.seen = now(); end if"));
    undo(db, commit(db, "delete from item"));
    assertThat(db.rows("select id from item where seen = '2020-01-01'")).containsExactly("6");
  }

  @Test
  void aTableThatATriggerWouldTruncateIsAConflict(TestDatabase db) {
    prepare(
        db,
        "create table post (id integer primary key); create table cache as select 1 as n",
        trigger("flush", "after delete on post", "truncate cache"),
        enable("post"));
    var mistake = Request.of(commit(db, "insert into post values (1)"));
    assertFails(db, mistake, "HS401", "public.cache", "TRUNCATE");
    apply(db, mistake.ignoring("cache"));
    assertThat(db.rows("table post union all table cache")).isEmpty();
  }

  @Test
  void otherRowsThatATriggerUpdatesInThePlansTableAreReported(TestDatabase db) {
    captureAll(
        db,
        "create table item (id integer primary key, is_main boolean); insert into item values (1, true)",
        trigger(
            "demote",
            "before update on item",
            "update item set is_main = false where new.is_main and id <> new.id"));
    var mistake = commit(db, "update item set is_main = false");
    db.execute("insert into item values (2, true)");
    assertThat(undo(db, mistake).rewritten())
        .containsExactly(new Outcome.Rewrite("public.item", null, 1));
  }

  @Test
  void aCommentInATriggerMeansNothing(TestDatabase db) {
    captureTotals(db, "primary key", "-- update tot set s = 0, note = 'x'\n null");
    var mistake = commit(db, "update item set v = 0", "update tot set s = 7, note = 'bad'");
    db.execute("update item set v = 1 where id = 1");
    apply(db, Request.of(mistake).onConflict(OnConflict.SKIP));
    assertThat(db.rows("table tot order by 1")).containsExactly("1|0|null", "2|0|null");
  }

  @Test
  void withoutTheServersCountersItRefuses(TestDatabase db) {
    captureTotals(db, "primary key", STEPWISE);
    db.execute("alter database " + db.name() + " set track_counts = off");
    assertFails(db, Request.of(commit(db, "delete from item")), "HS402", "track_counts");
  }
}
