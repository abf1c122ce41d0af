package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("slow")
@ExtendWith(Postgres.class)
class SettingsPageTest {
  private static final String RETENTIONS =
      "select source_table || ' ' || retention || ' ' || set_for from cdc.retentions order by 1";

  private static Query days(int amount) {
    return Query.to("/settings/retention").with("amount", amount).with("unit", "days");
  }

  @Test
  void retentionOutlivesTheOnlyTableAndReloadingShowsWhatHoldsNow(TestDatabase db) {
    var visitor = new Site(db, Site.ITEM).visitor("superuser");

    var answer = visitor.submit(days(30));
    assertThat(answer.body()).contains("History is kept for 30 days.");
    visitor.submit(Query.to("/settings/disable").with("table", "public_item"));
    assertThat(visitor.get(answer.uri().getPath()).body())
        .contains("No table is captured")
        .doesNotContain("History is kept for 30 days.");

    assertThat(visitor.submit(Query.to("/settings/enable").with("table", "item")).body())
        .contains("Changes are kept for 30 days");
    assertThat(db.rows(RETENTIONS)).containsExactly("public.item 30 days database");
  }

  @Test
  void aRuleIsMadeChangedGivenARetentionAndEnded(TestDatabase db) {
    var visitor =
        new Site(
                db,
                Site.ITEM,
                "create schema \"My shop\"",
                "create table \"My shop\".a (id integer, token text)")
            .visitor("superuser");
    var rule = Query.to("/settings/rule").with("schema", "\"My shop\"");
    var stored = "select excluded_tables::text || excluded_columns::text from cdc.schema_rules";

    assertThat(visitor.submit(rule.with("skip", "tmp_*, b").with("exclude", "token")).body())
        .contains("Enabled 1 table.", "tmp_*");
    visitor.submit(rule.with("skip", "").with("exclude", ""));
    assertThat(db.value(stored)).isEqualTo("{tmp_*,b}{token}");
    assertThat(visitor.page(Query.to("/settings").with("rule", "\"My shop\"")))
        .contains("value=\"tmp_*, b\"", "value=\"token\"", "shown-skip");
    visitor.submit(rule.with("shown-skip", "tmp_*, b").with("skip", "").with("exclude", "token"));
    assertThat(db.value(stored)).isEqualTo("{}{token}");

    visitor.submit(days(9).with("schema", "\"My shop\""));
    assertThat(db.rows(RETENTIONS)).contains("\"My shop\".a 9 days schema");

    var end = rule.carry("/settings/end-rule", "schema");
    assertThat(visitor.page(end)).contains("End the rule");
    visitor.submit(end);
    assertThat(db.rows(stored)).isEmpty();
    assertThat(db.rows(RETENTIONS)).hasSize(2);
  }

  @Test
  void aTablesRetentionIsConfirmedFirstAndOnlyByTheOwner(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "grant select on item to public");
    var visitor = site.visitor("superuser");
    var shorter = days(1).with("table", "public.item");

    assertThat(visitor.page(shorter)).contains("from 3 days to 1 day", "cannot be taken back");
    var reader = site.visitor("");
    for (var form :
        List.of(
            shorter,
            days(1).with("schema", "public"),
            Query.to("/settings/rule").with("schema", "public"),
            Query.to("/settings/end-rule").with("schema", "public"))) {
      assertThat(reader.submit(form).statusCode()).as(form.toString()).isEqualTo(403);
    }
    assertThat(db.rows(RETENTIONS)).containsExactly("public.item 3 days database");

    assertThat(visitor.submit(shorter).body()).contains("set for the table");
    assertThat(db.rows(RETENTIONS)).containsExactly("public.item 1 day table");
    visitor.submit(shorter.with("usual", "on"));
    assertThat(db.rows(RETENTIONS)).containsExactly("public.item 3 days database");
  }

  @Test
  void disablingOneOfTwoInstancesSaysWhichGoesAndWhichStays(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    db.execute("call sys.sp_cdc_enable_table('public', 'item', capture_instance => 'second')");
    var visitor = site.visitor("superuser");
    var disable = Query.to("/settings/disable").with("table", "second");

    assertThat(visitor.page(disable))
        .contains("Stop capturing public.item (second)?", "leaves the history of public_item")
        .doesNotContain("none of its changes");
    assertThat(visitor.submit(disable).body()).contains("Stopped capturing public.item (second).");
    assertThat(db.rows("select capture_instance from cdc.change_tables"))
        .containsExactly("public_item");
  }
}
