package dev.hindsight.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.fixture.Cdc;
import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Installed.class)
class ActivityTest {
  /** Small transactions in two tables, of three actors and then of many, with a few large ones. */
  private static final String WORK =
      """
      do $$ begin
        for n in 1..700 loop
          perform cdc.set_context('Actor ' || case when n > 450 then n else floor(random() ^ 8 * 3) end);
          insert into item (name) select 'x' from generate_series(1, case when random() < 0.01 then 40 else 1 end);
          if random() < 0.05 then
            insert into other select generate_series(1, 15);
            delete from other;
            update item set name = 'y' where id = 1;
          end if;
          commit;
        end loop;
      end $$
      """;

  @Test
  void aSearchReadsOnlyThePeriodsThatItNeeds(TestDatabase db) {
    Cdc.captureItem(
        db,
        "create table item (id serial primary key, name text)",
        "create table other (id integer)");
    db.execute(WORK);
    Cdc.catchUp(db);
    db.execute(
        """
        update cdc_internal.transactions set commit_time = now() - age * interval '10 seconds'
        from (select start_lsn as lsn, row_number() over (order by start_lsn desc) as age from cdc_internal.transactions) ages
        where start_lsn = lsn
        """,
        "select cdc_internal.summarize_activity()",
        "begin",
        "set local enable_seqscan = off");
    var read =
        "select seq_tup_read + idx_tup_fetch from pg_stat_xact_all_tables where relid = 'cdc_internal.activity'::regclass";
    long before = Long.parseLong(db.value(read));

    assertThat(db.rows("select xid from cdc.log(max_count => 20, wait => false)")).hasSize(20);
    assertThat(Long.parseLong(db.value(read)) - before).isBetween(20L, 350L);
  }

  @Test
  void theSummaryChangesNoResultAndShowsOnlyWhatMayBeRead(TestDatabase db) {
    Cdc.captureItem(
        db,
        "create table item (id serial primary key, name text)",
        "create table other (id integer)");
    db.execute(
        Cdc.enable("other"), "grant select on item to public", "select setseed(0.1)", WORK, WORK);
    Cdc.catchUp(db);
    var hour = Instant.now().truncatedTo(ChronoUnit.HOURS);
    db.execute("set test.hour = '%s'".formatted(hour));
    // Seconds that are crowded and seconds that are not, some with a commit exactly on the hour.
    db.execute(
        """
        update cdc_internal.transactions
        set commit_time = current_setting('test.hour')::timestamptz - greatest(age - 700, 0) * interval '7.5 seconds'
        from (select start_lsn as lsn, row_number() over (order by start_lsn desc) as age from cdc_internal.transactions) ages
        where start_lsn = lsn
        """);
    var end = hour.plus(Duration.ofMinutes(1));
    try (var owner = Database.of(db.url()).open();
        var reader = Database.of(db.url(db.createRole(""))).open()) {
      assertThat(owner.test("select cdc_internal.summarize_activity()")).isFalse();
      db.execute(
          "select cdc.set_context('Actor 2'); insert into item (name) select 'late' from generate_series(1, 50)");
      Cdc.catchUp(db);
      // It joins a minute and an hour that have been summarized.
      db.execute(
          "update cdc_internal.transactions set commit_time = least(commit_time, current_setting('test.hour')::timestamptz)");
      var summarized = List.of(results(owner, end), results(reader, end));
      var all =
          Activity.between(
              reader,
              Instance.all(owner),
              end.minus(Duration.ofDays(1)),
              end.plus(Duration.ofDays(1)));
      assertThat(all.steps().stream().mapToLong(step -> step.inserts() + step.deletes()).sum())
          .isEqualTo(Long.parseLong(db.value("select count(*) from item")));
      assertThat(
              reader.number(
                  "select count(distinct instance_id) from cdc_internal.visible_activity"))
          .isOne();

      owner.test("select cdc_internal.summarize_activity()");
      assertThat(List.of(results(owner, end), results(reader, end))).isEqualTo(summarized);
      db.execute("delete from cdc_internal.activity; delete from cdc_internal.activity_mark");
      assertThat(List.of(results(owner, end), results(reader, end))).isEqualTo(summarized);

      // Cleanup takes a part of an hour, of a minute and of a second.
      owner.test("select cdc_internal.summarize_activity()");
      for (int kept : List.of(1003, 650)) {
        db.execute(
            "delete from cdc_internal.transactions where start_lsn <= (select start_lsn from cdc.transactions offset %s limit 1)"
                .formatted(kept));
        for (var span : List.of(Duration.ofHours(2), Duration.ofDays(6))) {
          assertThat(
                  Activity.between(owner, Instance.all(owner), end.minus(span), end)
                      .steps()
                      .stream()
                      .mapToLong(step -> step.inserts() + step.updates() + step.deletes())
                      .sum())
              .isEqualTo(owner.number("select sum(row_count) from cdc.transactions"));
        }
      }
      db.execute(
          "delete from cdc_internal.transactions where commit_time < current_setting('test.hour')::timestamptz");
      owner.test("select cdc_internal.summarize_activity()");
      assertThat(
              db.value(
                  "select count(distinct period) <= 2 from cdc_internal.activity where grain = 1"))
          .isEqualTo("t");
    }
  }

  private static List<Object> results(Session session, Instant end) {
    var results = new ArrayList<Object>();
    var instances = Instance.readable(session);
    for (var span : List.of(Duration.ofMinutes(2), Duration.ofHours(2), Duration.ofDays(6))) {
      var steps = Activity.between(session, instances, end.minus(span), end).steps();
      assertThat(steps).isNotEmpty();
      steps.forEach(
          step ->
              results.add(
                  List.of(
                      step.place(),
                      step.inserts(),
                      step.updates(),
                      step.deletes(),
                      step.largest())));
    }
    var earlier = new Moment.At(end.minus(Duration.ofMinutes(20)));
    var last = instances.subList(instances.size() - 1, instances.size());
    for (var log :
        List.of(
            new Log(instances, null, null, null, null, 900),
            new Log(instances, null, null, null, 32L, 50),
            new Log(instances, null, null, "actor 600", null, 30),
            new Log(instances, earlier, null, "ACTOR 2", null, 30),
            new Log(last, null, earlier, null, 2L, 5))) {
      var entries = log.entries(session);
      assertThat(entries).isNotEmpty();
      results.addAll(entries);
    }
    return results;
  }
}
