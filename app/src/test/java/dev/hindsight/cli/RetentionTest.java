package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.Hindsight;
import dev.hindsight.testing.ManagedService;
import dev.hindsight.testing.TestDatabase;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Installed.class)
class RetentionTest {
  private static final String KEPT =
      "select source_table, retention, set_for from cdc.retentions order by 1";

  private static String commit(TestDatabase db, String statements) {
    db.execute("begin", statements);
    var xid = db.value("select pg_current_xact_id()");
    db.execute("commit");
    return xid;
  }

  private static void assertRefused(TestDatabase db, String words, String... arguments) {
    var run = Run.of(db.url(), arguments);
    assertThat(run.err()).contains(words);
    assertThat(run.status()).isOne();
  }

  /**
   * Moves all that has happened back in time, to within one hour, and cleans up after a new commit.
   */
  private static void pass(TestDatabase db, String time) {
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.awaitCapture();
      db.execute(
          """
          update cdc_internal.transactions
          set commit_time = commit_time - interval '%s'
                            - case when commit_time > now() - interval '1 hour' then now() - date_bin('1 hour', now(), 'epoch') + '30 min' else '0' end;
          truncate cdc_internal.activity, cdc_internal.activity_mark, cdc_internal.latecomers;
          select cdc_internal.summarize_activity()
          """
              .formatted(time));
      hindsight.awaitCapture();
    }
    db.execute("call sys.sp_MScdc_cleanup_job()");
    assertThat(db.rows("select error_message from sys.dm_cdc_errors")).isEmpty();
    assertThat(db.notices()).noneMatch(notice -> notice.contains("cannot delete"));
  }

  @Test
  void oneTableKeepsAYearWithWhoDidItAndNoAnswerIsPartial(TestDatabase db) {
    db.execute(
        "create table payment (id integer primary key, amount integer); create table visit (id integer primary key)",
        "create table line (id integer primary key, payment integer references payment on delete cascade)",
        "insert into payment values (9, 9); insert into line values (9, 9)");
    Run.ok(db, "enable", "visit", "line");
    Run.ok(db, "enable", "payment", "--retention", "365D", "--record-users");
    Run.ok(db, "run", "--once");
    var start = db.value("select sys.fn_cdc_get_max_lsn()");
    var own = commit(db, "select cdc.set_context('alice'); insert into payment values (1, 5)");
    var other = commit(db, "select cdc.set_context('bob'); insert into visit values (1)");
    Run.ok(db, "undo", "--xid", other, "--apply");
    var both = commit(db, "insert into payment values (2, 6); insert into visit values (2)");
    var cascading = commit(db, "delete from payment where id = 9");
    db.execute("alter table payment add note text", "insert into visit values (3)");
    Run.ok(db, "run", "--once");
    var position = db.value("select start_lsn from cdc.transactions where xid = ?::xid8", other);
    pass(db, "100 days");

    assertThat(db.rows("table cdc.public_visit_ct")).isEmpty();
    assertThat(db.rows("select xid from cdc.transactions order by start_lsn"))
        .containsExactly(own, both, cascading);
    assertThat(db.rows("table cdc.undos")).isEmpty();
    assertThat(Run.ok(db, "history", "payment", "--key", "id=1").out())
        .contains("alice (claimed), postgres");
    var log = Run.ok(db, "log", "--from", "200d ago");
    assertThat(log.out())
        .contains("alice")
        .containsPattern("postgres.*add note")
        .doesNotContain("bob");
    assertThat(log.err()).contains("transactions are missing", "public.visit");
    assertThat(Run.ok(db, "log", "visit").lines()).hasSize(2);
    assertThat(Run.ok(db, "log", "payment", "--from", "200d ago").err()).doesNotContain("missing");
    assertThat(
            db.rows(
                "select from cdc.log(after => now() - interval '200 days', min_rows => 1, wait => false)"))
        .hasSize(3);
    db.execute("select from cdc.log(after => now() - interval '200 days', wait => false)");
    assertThat(db.notices()).anyMatch(notice -> notice.contains("transactions are missing"));
    db.rows("select cdc_internal.require_position(id, ?) from cdc_internal.epochs", position);

    var time = db.value("select commit_time from cdc.transactions where xid = ?::xid8", own);
    assertThat(Run.ok(db, "as-of", "payment", "--at", time, "--format", "csv").lines())
        .containsExactlyInAnyOrder("id,amount,note", "1,5,", "9,9,");
    assertRefused(db, "starts later", "as-of", "visit", "--at", time);
    assertRefused(db, "past retention", "undo", "--xid", other);
    assertRefused(db, "public.visit starts later", "undo", "--xid", both);
    assertRefused(
        db,
        "public.visit starts later",
        "undo",
        "--from",
        start,
        "--to",
        position,
        "--ignore",
        "line");
    assertRefused(db, "public.line starts later", "undo", "payment", "--xid", cascading);
    var soon = db.value("select ?::timestamptz + '1 microsecond'", time);
    assertRefused(db, "starts later", "undo", "--from", time, "--to", soon);
    assertRefused(db, "starts later", "undo", "visit", "--from", time, "--to", soon);
    Run.ok(db, "undo", "--xid", own);
    Run.ok(db, "undo", "--from", start, "--ignore", "visit", "--ignore", "line", "--apply");
    assertThat(db.rows("select id from payment")).containsExactly("9");

    pass(db, "300 days");
    assertThat(db.rows("select from cdc.transactions where xid = ?::xid8", own)).isEmpty();
    assertThat(db.rows("select from cdc.public_payment_ct")).hasSize(3);
    assertThat(db.rows("table cdc.undos")).hasSize(1);
  }

  @Test
  @Tag("slow")
  void aShorterRetentionWaitsForConsumersAndEachTransactionIsSweptOnce(TestDatabase db) {
    db.execute(
        "create table item (id integer primary key); create table visit (id integer primary key)");
    Run.ok(db, "enable", "item");
    Run.ok(db, "enable", "visit", "--retention", "1h");
    db.execute(
        "call cdc.create_consumer('reader', 'public_visit')",
        "call sys.sp_cdc_change_job('cleanup', threshold => 7)");
    for (int id = 1; id <= 40; id++) {
      db.execute("insert into %s values (%s)".formatted(id % 2 == 0 ? "item" : "visit", id));
    }
    pass(db, "5 hours");
    assertThat(db.rows("table cdc.public_visit_ct")).hasSize(20);

    db.execute("call cdc.acknowledge('reader', sys.fn_cdc_get_max_lsn())");
    pass(db, "5 hours");
    assertThat(db.rows("table cdc.public_visit_ct")).isEmpty();
    assertThat(db.rows("select distinct jsonb_object_keys(changes) from cdc.transactions"))
        .containsExactly("public_item");
    assertThat(db.rows("select distinct instance_id from cdc_internal.activity where grain = 1"))
        .containsExactly("1");
    assertThat(db.rows("table cdc.public_item_ct")).hasSize(20);
    assertThat(db.rows("table cdc_internal.due_sweeps")).isEmpty();
    assertThat(Run.ok(db, "status").out()).containsPattern("public.item .* 3 days +about \\d+ kB");

    var start = db.value("select sys.fn_cdc_get_min_lsn('public_item')");
    assertRefused(db, "public.visit starts later", "undo", "--from", start);
    assertRefused(db, "public.visit starts later", "rewind", "--schema", "public", "--to", start);
    Run.ok(db, "disable", "visit", "--apply");
    assertRefused(db, "no longer captured", "undo", "--from", start);
    Run.ok(db, "undo", "item", "--from", start, "--apply");
    assertThat(db.rows("table item")).isEmpty();
  }

  @Test
  @Tag("slow")
  void theCommitsAroundAJumpOfTheClockStayAndAMomentThereIsStillInDoubt(TestDatabase db) {
    db.execute("create table item (id integer primary key); create table visit (id integer)");
    Run.ok(db, "enable", "item", "--retention", "1y");
    Run.ok(db, "enable", "visit");
    for (int id = 1; id <= 8; id++) {
      db.execute("select cdc.set_context('bob'); insert into visit values (%s)".formatted(id));
    }
    Run.ok(db, "run", "--once");
    // A commit every ten minutes, and after the fourth the clock goes back by 35.
    db.execute(
        """
        update cdc_internal.transactions set commit_time = now() - interval '11 days';
        update cdc_internal.transactions
        set commit_time = now() - interval '10 days' + make_interval(mins => 10 * step - case when step > 4 then 35 else 0 end)
        from (select lsn, (select count(*) from cdc.public_visit_ct where "__$start_lsn" <= lsn)::integer as step
              from cdc_internal.commits commits(lsn)) steps
        where lsn = start_lsn and step > 0;
        insert into cdc_internal.clock_jumps
        select "__$start_lsn", now() - interval '10 days' + '40 min', now() - interval '10 days' + '15 min'
        from cdc.public_visit_ct where id = 5
        """);
    var moment = db.value("select after + '12 min' from cdc_internal.clock_jumps");
    pass(db, "0");

    assertThat(db.rows("select id from cdc.public_visit_ct")).containsExactly("8");
    assertThat(db.rows("select from cdc.transactions where actor is null")).hasSize(7);
    assertRefused(db, "clock jumped", "as-of", "item", "--at", moment);
  }

  @Test
  @Tag("slow")
  void shorteningIsPreviewedAndSettingsSurviveDisabling(TestDatabase db) {
    db.execute("create table a (id integer primary key); create table b (id integer primary key)");
    for (var typed : List.of("365", "6m", "0d", "-1d", "101y")) {
      Run.of(db.url(), "enable", "a", "--retention=" + typed).assertFailed(2, "--retention");
    }
    Run.ok(db, "enable", "a", "--retention", "1 year");
    assertThat(Run.ok(db, "enable", "a", "b", "--retention", "12h").out())
        .contains(
            "Would keep the history of public.a for 12 hours in place of 366 days", "--apply");
    assertThat(db.rows(KEPT)).containsExactly("public.a|366 days|table", "public.b|12:00:00|table");
    Run.ok(db, "enable", "a", "--retention", "default", "--apply");
    db.execute("call sys.sp_cdc_change_job('cleanup', retention => 30 * 24 * 60)");

    Run.ok(db, "disable", "a", "b", "--apply");
    assertThat(Run.ok(db, "enable", "a", "b").out()).contains("public.b for 12 hours, as before");
    var kept = List.of("public.a|30 days|database", "public.b|12:00:00|table");
    assertThat(db.rows(KEPT)).isEqualTo(kept);
    db.execute(
        "call sys.sp_cdc_disable_db()",
        "call sys.sp_cdc_enable_db()",
        "call sys.sp_cdc_enable_table('public', 'a')",
        "call sys.sp_cdc_enable_table('public', 'b')");
    assertThat(db.rows(KEPT)).isEqualTo(kept);

    var stranger = db.connect(db.createRole(""));
    assertThatThrownBy(() -> stranger.execute("call cdc.set_retention('public', 'a', '1 hour')"))
        .hasMessageStartingWith("42501");
    assertThat(stranger.rows(KEPT)).isEmpty();
    assertThatThrownBy(() -> db.execute("call cdc.set_retention('public', 'a', '30')"))
        .hasMessageStartingWith("22994");
    Run.ok(db, "uninstall", "--apply");
  }

  @Test
  @Tag("slow")
  void aRulesRetentionReachesNewTablesAndOutlastsTheRule(TestDatabase db) {
    db.execute("create table a (id integer primary key); create table b (id integer primary key)");
    Run.ok(db, "enable", "a", "--retention", "365d");
    assertThat(Run.ok(db, "enable", "--schema", "public", "--retention", "2w").out())
        .containsOnlyOnce("New tables")
        .contains("Retention: 14 days");
    db.execute(
        "create table c (id integer primary key)",
        "call sys.sp_cdc_enable_table('public', 'a', 'second')",
        "alter table b rename to bb");
    assertThat(Run.ok(db, "status").out()).contains("Retention: 14 days");
    assertThat(Run.ok(db, "enable", "--schema", "public", "--retention", "1d").out())
        .contains("Would keep the history of public.c");
    try (var hindsight = Hindsight.open(db.url())) {
      hindsight.setSchemaRetention("Public", Duration.ofDays(7));
      hindsight.setRetention("c", Duration.ofDays(1));
      hindsight.setRetention("c", null);
      hindsight.disableSchema("public", true);
      assertThatThrownBy(() -> hindsight.setSchemaRetention("public", Duration.ofDays(1)))
          .hasMessageContaining("no rule");
    }

    assertThat(db.rows(KEPT))
        .containsExactly(
            "public.a|365 days|table",
            "public.a|365 days|table",
            "public.bb|7 days|schema",
            "public.c|7 days|schema");
  }

  @Test
  @Tag("slow")
  void aSpanInSqlHasToSpellOutItsUnit(TestDatabase db) {
    db.execute("create table a (id integer primary key)");
    Run.ok(db, "enable", "--schema", "public");
    for (var call : List.of("set_retention('public', 'a', ", "set_schema_retention('public', ")) {
      for (var typed : List.of("365", " 4320 ", "6m", "12 M", "1y 6m", "", "0 days", "-1 day")) {
        assertThatThrownBy(() -> db.execute("call cdc.%s'%s')".formatted(call, typed)))
            .as(typed)
            .hasMessageStartingWith("22994");
      }
    }
    Map.of(
            "'1Y'", "366 days",
            "'365d'", "365 days",
            "'6 months'", "186 days",
            "'P6M'", "186 days",
            "'90 min'", "01:30:00",
            "'12:00'", "12:00:00",
            "interval '2 days'", "2 days",
            "null", "3 days")
        .forEach(
            (typed, kept) -> {
              db.execute("call cdc.set_retention('public', 'a', %s)".formatted(typed));
              assertThat(db.value("select retention from cdc.retentions")).isEqualTo(kept);
            });
  }

  @Test
  @Tag("slow")
  void aPreviewLeavesTheRuleAloneAndTheRuleReachesTablesThatComeCaptured(TestDatabase db) {
    db.execute(
        "create table a (id integer primary key); create schema staging",
        "create table staging.moved (id integer primary key)");
    Run.ok(db, "enable", "staging.moved");
    Run.ok(db, "enable", "--schema", "public", "--retention", "365d");
    for (var typed : List.of("1d", "default")) {
      assertThat(Run.ok(db, "enable", "--schema", "public", "--retention", typed).out())
          .contains("Would keep", "Retention: 365 days");
    }
    db.execute(
        "create table b (id integer primary key)", "alter table staging.moved set schema public");
    var kept =
        List.of(
            "public.a|365 days|schema", "public.b|365 days|schema", "public.moved|365 days|schema");
    assertThat(db.rows(KEPT)).isEqualTo(kept);

    Run.ok(db, "disable", "--schema", "public", "--apply");
    Run.ok(db, "enable", "a");
    Run.ok(db, "enable", "--schema", "public");
    assertThat(db.rows(KEPT)).isEqualTo(kept);
    Run.ok(db, "enable", "--schema", "public", "--retention", "default", "--apply");
    assertThat(db.rows("select distinct set_for from cdc.retentions")).containsExactly("database");
  }

  @Test
  @Tag("slow")
  void aRetentionSurvivesSwapsAndDetaching(TestDatabase db) {
    db.execute(
        "create table a (id integer primary key); create table b (id integer primary key)",
        "create table events (day integer primary key) partition by list (day)",
        "create table events_1 partition of events for values in (1)");
    Run.ok(db, "enable", "a", "events", "--retention", "365d");
    db.execute("alter table a rename to a_old; create table a (id integer primary key)");
    assertThat(Run.ok(db, "enable", "a").out()).contains("public.a for 365 days, as before");

    Run.ok(db, "enable", "--schema", "public");
    db.execute(
        "create table b_new (id integer primary key); create table a_new (id integer primary key)",
        "call cdc.set_retention('public', 'b_new', '30 days')",
        "alter table b rename to b_old; alter table b_new rename to b",
        "alter table a rename to a_older; alter table a_new rename to a",
        "alter table events detach partition events_1");
    assertThat(db.rows("select distinct source_table, retention from cdc.retentions"))
        .contains(
            "public.a|365 days",
            "public.a_older|365 days",
            "public.b|30 days",
            "public.events_1|365 days")
        .doesNotContain("public.b|3 days");
  }

  @Test
  @Tag("slow")
  void aShelvedRetentionDoesNotOutliveALaterTableOfItsName(TestDatabase db) {
    db.execute("create table a (id integer primary key); create table b (id integer primary key)");
    Run.ok(db, "enable", "a", "--retention", "1h");
    Run.ok(db, "enable", "b");
    Run.ok(db, "disable", "a", "--apply");
    db.execute("drop table a; alter table b rename to a");
    Run.ok(db, "disable", "a", "--apply");
    Run.ok(db, "enable", "a");
    assertThat(db.rows(KEPT)).containsExactly("public.a|3 days|database");
  }

  @Test
  @Tag("slow")
  void anInstallerThatIsNoSuperuserKeepsEachTableForItsTime(TestDatabase db) throws Exception {
    Run.ok(db, "uninstall", "--apply");
    var service = new ManagedService(db);
    var administrator = db.connect(service.administrator());
    var application = db.connect(service.application());
    application.execute("create table payment (id integer primary key)");
    administrator.execute("grant %s to current_user".formatted(service.application()));
    assertThat(Run.of(service.url(), "enable", "--schema", "public", "--retention", "1h").status())
        .isZero();
    administrator.execute("call cdc.set_retention('public', 'payment', '1 year')");
    application.execute(
        "create table visit (id integer primary key)",
        "select cdc.set_context('alice'); insert into payment values (1)",
        "select cdc.set_context('bob'); insert into visit values (1)");
    for (var call :
        List.of(
            "set_retention('public', 'payment', '1h')", "set_schema_retention('public', '1h')")) {
      assertThatThrownBy(() -> application.execute("call cdc." + call))
          .hasMessageStartingWith("42501");
    }
    pass(db, "100 days");
    administrator.execute("call sys.sp_MScdc_cleanup_job()");

    assertThat(application.rows("select actor from cdc.transactions where actor is not null"))
        .containsExactly("alice");
    assertThat(application.rows("table cdc.public_visit_ct")).isEmpty();
    assertThat(Run.of(service.url(), "status").out()).contains("366 days", "1 hour");
    var removal = Run.of(service.url(), "uninstall", "--apply");
    assertThat(removal.status()).as(removal.err()).isZero();
  }
}
