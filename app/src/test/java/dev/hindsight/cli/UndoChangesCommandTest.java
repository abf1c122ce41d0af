package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code undo} with {@code --column}, {@code --only} and {@code --when}. */
@ExtendWith(Installed.class)
class UndoChangesCommandTest {
  private static final String CUSTOMERS = "table customer order by id";

  @Test
  void twoOfFourPhonesComeBackAndNothingElseIsTouched(TestDatabase db) {
    db.execute(
        "create table customer (id integer primary key, phone text, credit integer)",
        "insert into customer select n, '555-010' || n, 0 from generate_series(1, 4) n");
    Run.ok(db, "enable", "customer");
    var from = db.value("select clock_timestamp()");
    db.execute("update customer set phone = '555-0199' where id = 1");
    for (int id = 1; id <= 4; id++) {
      db.execute("update customer set phone = '', credit = credit + 10 where id = " + id);
    }
    db.execute(
        "update customer set phone = '555-0177' where id = 3", "delete from customer where id = 4");
    var retyped = db.value("select xmin from customer where id = 3");

    assertThat(Run.ok(db, "undo", "--from", from, "--where", "phone = ''").out())
        .contains("also undoes 1 change that did not meet it", "--when, --column or --only");
    var undo =
        Run.ok(
            db,
            "undo",
            "--from",
            from,
            "--column",
            "phone",
            "--when",
            "new.phone = ''",
            "--on-conflict",
            "skip",
            "--apply");

    assertThat(undo.out()).contains("public.customer: 2 updated", "2 rows in conflict, skipped");
    assertThat(db.rows(CUSTOMERS))
        .containsExactly("1|555-0199|10", "2|555-0102|10", "3|555-0177|10");
    assertThat(db.value("select xmin from customer where id = 3")).isEqualTo(retyped);
    assertThat(db.value("select command from cdc.undos"))
        .contains("--column phone --when 'new.phone = '\\'''\\'''");
    Run.ok(db, "redo", "--apply");
    assertThat(db.rows(CUSTOMERS)).containsExactly("1||10", "2||10", "3|555-0177|10");
  }

  @Test
  void optionsAreTakenAsPeopleTypeThem(TestDatabase db) {
    db.execute(
        "create table customer (id integer primary key, a integer, \"B, c\" integer, d integer)",
        "insert into customer values (1, 1, 1, 1)");
    Run.ok(db, "enable", "customer");
    db.execute("update customer set a = 2, \"B, c\" = 2, d = 2");
    var xid = db.value("select xmin from customer");

    Run.of(db.url(), "undo", "--xid", xid, "--when", "new.a ==")
        .assertFailed(1, "Correct the condition in --when");
    Run.of(db.url(), "undo", "--xid", xid, "--column", "a", "--only", "delete")
        .assertFailed(2, "some columns of deletes");
    Run.ok(db, "undo", "--xid", xid, "--column", "A, \"B, c\",", "--only", "Update", "--apply");
    assertThat(db.rows(CUSTOMERS)).containsExactly("1|1|1|2");
  }
}
