package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.Hindsight;
import dev.hindsight.history.RowHistory;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Installed.class)
class RowSearchTest {
  /** Each row that is found, read in pages of two, with the kinds of its changes, newest first. */
  private static List<String> found(TestDatabase db, String table, String where) {
    var rows = new ArrayList<String>();
    try (var hindsight = Hindsight.open(db.url())) {
      String after = null;
      do {
        var page = hindsight.findRows(table, where, after, 2);
        for (var row : page.rows()) {
          rows.add(
              row.label()
                  + (row.exists() ? " " : " gone ")
                  + row.changes().stream().map(RowHistory.Change::kind).toList()
                  + (row.note() == null ? "" : " " + row.note().split(",|;", -1)[0]));
        }
        after = page.next();
      } while (after != null);
    }
    return rows;
  }

  @Test
  void anyVersionFindsItsRowOnce(TestDatabase db) {
    db.execute(
        "create type tier as enum ('low', 'high')",
        "create table person (id integer primary key, street text, key text, tier tier default 'low')",
        "insert into person values (1, 'Elm'), (2, 'Elm'), (3, 'Oak'), (10, 'Elm'), (20, 'Elm')");
    Run.ok(db, "enable", "person");
    db.execute(
        "update person set street = 'Ash', tier = 'high' where id = 1",
        "delete from person where id in (1, 20)",
        "update person set id = 4 where id = 2",
        "alter table person rename street to road",
        "update person set id = 5 where id = 4",
        "insert into person values (20, 'Fir')",
        "update person set id = 21 where id = 20",
        "grant select on person to public");

    assertThat(found(db, "person", "WHERE person.road = 'Elm'; "))
        .containsExactly(
            "id=1 gone [delete, update]",
            "id=5 [update, update]",
            "id=10 []",
            "id=20 gone [update, insert, delete]");
    assertThat(found(db, "person", "tier > 'low' -- ?"))
        .containsExactly("id=1 gone [delete, update]");

    var role = db.createRole("");
    db.execute("alter role " + role + " set default_transaction_read_only = on");
    var csv = Run.of(db.url(role), "history", "person", "--where", "id = 10", "--format", "csv");
    assertThat(csv.lines())
        .as(csv.err())
        .containsExactly(
            "row,key,state,lsn,committed,xid,who,change,column,old,new", "1,id=10,present,,,,,,,,");
    var json =
        Run.ok(db, "history", "person", "--where", "true", "--limit", "1", "--format", "json");
    assertThat(json.out()).contains("\"state\":\"deleted\"", "\"old\":\"Elm\",\"new\":\"Ash\"");
    assertThat(json.err()).contains("More rows match");
    assertThat(Run.ok(db, "history", "person", "--where", "id = 99").err()).contains("No row");
  }

  @Test
  void rowsWithoutAKeyAreFollowedByTheirValues(TestDatabase db) {
    db.execute(
        "create table note (n integer, body text)", "insert into note values (0, 'a'), (0, 'a')");
    Run.ok(db, "enable", "note");
    db.execute(
        "insert into note values (1, 'a'), (2, 'a'), (3, 'z'), (4, 'twin'), (4, 'twin')",
        "update note set body = 'b' where n = 1",
        "alter table note alter n type bigint, add mood text default 'ok'",
        "update note set body = 'c' where n = 1",
        "delete from note where n = 1",
        "update note set body = 'a' where ctid = (select min(ctid) from note where n = 4)",
        "grant select on note to public");

    assertThat(found(db, "note", "body = 'a'"))
        .containsExactly(
            "n=1, body=c, mood=ok gone [delete, update, update, insert]",
            "n=2, body=a, mood=ok [insert]",
            "n=4, body=a, mood=ok [update] it cannot be followed across a break",
            "n=0, body=a, mood=ok []",
            "n=0, body=a, mood=ok []");
    var asReader = Run.of(db.url(db.createRole("")), "history", "note", "--where", "body = 'b'");
    assertThat(asReader.out()).as(asReader.err()).contains("note", "deleted", "insert");
  }

  @Test
  @Tag("slow")
  void aRowIsFollowedAcrossANewKeyAndFoundByAFormerColumn(TestDatabase db) {
    db.execute("create table person (id integer primary key, email text, zip text)");
    Run.ok(db, "enable", "person");
    db.execute(
        "insert into person values (1, 'a@x', 'N1'), (2, 'b@x', 'N2'), (3, 'c@x', '3')",
        "delete from person where id = 2",
        "alter table person drop constraint person_pkey, add uid serial primary key",
        "update person set zip = '1' where id = 1",
        "alter table person drop email",
        "alter table person add email text",
        "alter table person alter zip type integer using zip::integer",
        "update person set email = 'new@x' where id = 1");

    assertThat(found(db, "person", "email = 'a@x'"))
        .singleElement()
        .asString()
        .startsWith("uid=1 [update, ")
        .endsWith("insert]");
    assertThat(found(db, "person", "email = 'b@x'"))
        .singleElement()
        .asString()
        .contains("id=2", "gone [delete, insert]");
    assertThat(found(db, "person", "zip = 3")).singleElement().asString().startsWith("uid=2 [");
  }

  @Test
  @Tag("slow")
  void aFormerLabelAMoveAndADroppedTableAreFound(TestDatabase db) {
    db.execute(
        "create type mood as enum ('sad', 'ok')",
        "create table t (id integer, region text, mood mood, primary key (id, region)) partition by list (region)",
        "create table eu partition of t for values in ('eu')",
        "create table us partition of t default");
    Run.ok(db, "enable", "t");
    db.execute(
        "insert into t values (1, 'eu', 'sad')",
        "update t set region = 'us'",
        "update t set mood = 'ok'");
    assertThat(found(db, "t", "region = 'eu'"))
        .containsExactly("id=1, region=eu gone [update, insert, delete, insert]");
    db.execute("alter type mood rename value 'sad' to 'blue'");
    assertThat(found(db, "t", "mood = 'ok'")).singleElement().asString().contains("region=us [");
    db.execute("drop table t");
    assertThat(found(db, "t", "mood = 'ok'")).singleElement().asString().contains("gone [delete");
  }

  @Test
  @Tag("slow")
  void aBadConditionIsRefusedAndNoneWrites(TestDatabase db) {
    db.execute(
        "create table t (id integer primary key); insert into t values (1); create sequence s");
    Run.ok(db, "enable", "t");

    Run.of(db.url(), "history", "t", "--where", "nme = 1").assertFailed(1, "nme", "--where");
    Run.of(db.url(), "history", "t", "--where", "id = 'x'").assertFailed(1, "integer", "--where");
    Run.of(db.url(), "history", "t", "--where", " ").assertFailed(1, "empty");
    Run.of(db.url(), "history", "t", "--where", "nextval('s') > 0").assertFailed(1, "read-only");
    assertThat(Run.of(db.url(), "history", "t").err()).contains("either --key");
    Run.of(db.url(db.createRole("")), "history", "t", "--where", "true")
        .assertFailed(1, "may not read");
    try (var hindsight = Hindsight.open(db.url())) {
      for (var cursor : List.of("x", "k78", "k00")) {
        assertThatThrownBy(() -> hindsight.findRows("t", "true", cursor, 1))
            .hasMessageContaining("no place");
      }
    }
  }
}
