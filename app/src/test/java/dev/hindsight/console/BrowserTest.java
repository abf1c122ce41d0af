package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.interactions.Actions;

@ExtendWith(Postgres.class)
class BrowserTest {
  private static final String CONTENTS =
      "select md5(string_agg(item::text, '' order by id)) from item";

  private static Browser browser;

  @BeforeAll
  static void openBrowser() {
    browser = new Browser();
  }

  @AfterAll
  static void closeBrowser() {
    if (browser != null) {
      browser.quit();
    }
  }

  @Test
  void aMassUpdateIsFoundOnTheChartUndoneAndRedone(TestDatabase db) {
    var site =
        new Site(
            db,
            Site.ITEM,
            "insert into item select n, 'item ' || n, n from generate_series(1, 500) n");
    db.execute("update item set name = 'early' where id = 1");
    var mistake = site.commit("update item set price = 0");
    site.commit("update item set price = 77 where id = 7");
    // An hour of history, with the mistake in the middle.
    db.execute(
        """
        update cdc_internal.transactions
        set commit_time = commit_time - case when start_lsn < '\\%1$s' then interval '1 hour' else interval '30 min' end
        where start_lsn <= '\\%1$s';
        delete from cdc_internal.activity; delete from cdc_internal.activity_mark
        """
            .formatted(mistake.substring(1)));
    var spoiled = db.value(CONTENTS);
    browser.signIn(site, db.createRole("superuser"), "/");

    assertThat(browser.find("#peaks tbody").getText()).contains("500 updated");
    new Actions(browser).moveToElement(browser.find(".u-over"), -300, 0).click().perform();
    assertThat(browser.find("#list").getText()).contains("No transaction matches");
    browser.open(site, "/");
    new Actions(browser)
        .moveToElement(browser.find(".u-over"), -60, 0)
        .clickAndHold()
        .moveByOffset(60, 0)
        .moveByOffset(60, 0)
        .release()
        .perform();
    assertThat(browser.find("#list tbody").findElements(By.tagName("tr")))
        .singleElement()
        .satisfies(row -> assertThat(row.getText()).contains("500 updated"));
    browser.findElement(By.tagName("body")).sendKeys("j");
    browser.switchTo().activeElement().sendKeys(Keys.ENTER);
    assertThat(browser.find("#diff tr:has([href$='key=3']) td.changed del").getText())
        .isEqualTo("3");
    assertThat(browser.find("#diff tr:has([href$='key=3']) td.changed ins").getText())
        .isEqualTo("0");

    browser.find("#undo").click();
    assertThat(browser.find("#conflicts").getText()).contains("1 row in conflict");
    assertThat(browser.getPageSource()).doesNotContain("ticket");
    browser.find("[name=mode][value=skip]").click();
    assertThat(browser.find("#apply button").getText()).isEqualTo("Undo 499 rows");
    assertThat(db.value(CONTENTS)).isEqualTo(spoiled);
    confirm();
    assertThat(db.rows("select id, price from item where price <> id"))
        .singleElement()
        .asString()
        .matches("7\\D+77");

    browser.findElement(By.tagName("body")).sendKeys("gj");
    browser.findElement(By.linkText("Redo…")).click();
    confirm();
    assertThat(db.value(CONTENTS)).isEqualTo(spoiled);
    assertThat(browser.complaints()).isEmpty();
  }

  @Test
  void aRoleOutsideTheGateSeesNothing(TestDatabase db) {
    var gate = db.createRole("");
    var outsider = db.createRole("");
    var site =
        new Site(
            db,
            Site.ITEM,
            "create table salary (id integer primary key, note text)",
            "grant select on salary to public");
    db.execute(
        "call sys.sp_cdc_enable_table('public', 'salary', role_name => '%s')".formatted(gate));
    var lsn =
        site.commit(
            "select cdc.set_context('secret actor'); insert into salary values (1, 'secret value')");
    db.execute("alter table salary add secret_column text");
    site.catchUp();

    browser.signIn(site, outsider, "/");
    assertThat(browser.find(".empty").getText()).contains("no history that your role may read");
    for (var page :
        List.of(
            "/",
            "/transactions",
            "/transaction?lsn=" + lsn,
            "/migrations",
            "/journal",
            "/settings",
            "/as-of",
            "/undo",
            "/undo?lsn=" + lsn,
            "/row?table=salary&key=1",
            "/as-of?table=salary&at=now")) {
      browser.open(site, page);
      assertThat(browser.getPageSource())
          .as(page)
          .doesNotContain("secret", "public_salary", "ticket");
    }

    db.execute("grant %s to %s".formatted(gate, outsider));
    browser.open(site, "/transaction?lsn=" + lsn);
    assertThat(browser.find("main").getText()).contains("secret actor", "secret value");
    browser.complaints();
  }

  @Test
  void markupInValuesAndNamesIsShownAndNotRun(TestDatabase db) {
    var script = "<script>window.ran = 1</script><img src=x onerror=window.ran=1>";
    var column = "\"><img src=x onerror=window.ran=1>";
    var site =
        new Site(
            db,
            "create table item (id text primary key, \"%s\" text)"
                .formatted(column.replace("\"", "\"\"")));
    var lsn =
        site.commit(
            "select cdc.set_context('%s'); insert into item values ('%1$s', '%1$s')"
                .formatted(script));
    browser.signIn(site, db.createRole("superuser"), "/transaction?lsn=" + lsn);
    var timeline = browser.find("#diff a").getDomAttribute("href");

    for (var page :
        List.of(
            "/transaction?lsn=" + lsn, timeline, "/as-of?table=item&at=now", "/undo?lsn=" + lsn)) {
      browser.open(site, page);
      assertThat(browser.find("main").getText()).as(page).contains(script, column);
      assertThat(
              browser.executeScript(
                  "return [window.ran, document.querySelector('main img')].filter(Boolean).length"))
          .isEqualTo(0L);
    }
    assertThat(browser.complaints()).isEmpty();
  }

  private static void confirm() {
    browser.find("#apply [type=checkbox]").click();
    browser.find("#apply button").click();
    assertThat(browser.find("#applied").getText()).contains("is done", "499 updated");
  }
}
