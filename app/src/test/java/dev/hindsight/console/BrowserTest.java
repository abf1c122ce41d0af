package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.Programs;
import dev.hindsight.testing.TestDatabase;
import java.io.File;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;

@ExtendWith(Postgres.class)
class BrowserTest {
  private static final String CONTENTS =
      "select md5(string_agg(item::text, '' order by id)) from item";

  private static ChromeDriver browser;

  @BeforeAll
  static void openBrowser() {
    // With both programs named, Selenium neither looks for nor downloads any.
    var driver =
        new ChromeDriverService.Builder()
            .usingDriverExecutable(new File(Programs.find("chromedriver")));
    var options =
        new ChromeOptions()
            .setBinary(Programs.find("chromium"))
            .addArguments(
                "--headless=new",
                "--no-sandbox",
                "--disable-gpu",
                "--disable-dev-shm-usage",
                "--window-size=1280,900");
    browser = new ChromeDriver(driver.build(), options);
    browser.manage().timeouts().implicitlyWait(Duration.ofSeconds(60));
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
    signIn(site, db.createRole("superuser"), "/");

    assertThat(find("#peaks tbody").getText()).contains("500 updated");
    new Actions(browser).moveToElement(find(".u-over"), -300, 0).click().perform();
    assertThat(find("#list").getText()).contains("No transaction matches");
    open(site, "/");
    new Actions(browser)
        .moveToElement(find(".u-over"), -60, 0)
        .clickAndHold()
        .moveByOffset(60, 0)
        .moveByOffset(60, 0)
        .release()
        .perform();
    assertThat(find("#list tbody").findElements(By.tagName("tr")))
        .singleElement()
        .satisfies(row -> assertThat(row.getText()).contains("500 updated"));
    browser.findElement(By.tagName("body")).sendKeys("j");
    browser.switchTo().activeElement().sendKeys(Keys.ENTER);
    assertThat(find("#diff tr:has([href$='key=3']) td.changed del").getText()).isEqualTo("3");
    assertThat(find("#diff tr:has([href$='key=3']) td.changed ins").getText()).isEqualTo("0");

    find("#undo").click();
    assertThat(find("#conflicts").getText()).contains("1 row in conflict");
    assertThat(browser.getPageSource()).doesNotContain("ticket");
    find("[name=mode][value=skip]").click();
    assertThat(find("#apply button").getText()).isEqualTo("Undo 499 rows");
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
    assertThat(complaints()).isEmpty();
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

    signIn(site, outsider, "/");
    assertThat(find(".empty").getText()).contains("no history that your role may read");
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
      open(site, page);
      assertThat(browser.getPageSource())
          .as(page)
          .doesNotContain("secret", "public_salary", "ticket");
    }

    db.execute("grant %s to %s".formatted(gate, outsider));
    open(site, "/transaction?lsn=" + lsn);
    assertThat(find("main").getText()).contains("secret actor", "secret value");
    complaints();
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
    signIn(site, db.createRole("superuser"), "/transaction?lsn=" + lsn);
    var timeline = find("#diff a").getDomAttribute("href");

    for (var page :
        List.of(
            "/transaction?lsn=" + lsn, timeline, "/as-of?table=item&at=now", "/undo?lsn=" + lsn)) {
      open(site, page);
      assertThat(find("main").getText()).as(page).contains(script, column);
      assertThat(
              browser.executeScript(
                  "return [window.ran, document.querySelector('main img')].filter(Boolean).length"))
          .isEqualTo(0L);
    }
    assertThat(complaints()).isEmpty();
  }

  private static void signIn(Site site, String role, String page) {
    browser.get(site.url() + page);
    find("[name=role]").sendKeys(role);
    find("[name=password]").sendKeys(TestDatabase.ROLE_PASSWORD, Keys.ENTER);
    find("body:has(.top):not(:has(#stage))");
  }

  private static void open(Site site, String page) {
    browser.get(site.url() + page);
    find("body:not(:has(#stage))");
  }

  private static void confirm() {
    find("#apply [type=checkbox]").click();
    find("#apply button").click();
    assertThat(find("#applied").getText()).contains("is done", "499 updated");
  }

  /** What scripts and the content security policy have reported since the last call. */
  private static List<String> complaints() {
    return browser.manage().logs().get(LogType.BROWSER).getAll().stream()
        .map(LogEntry::getMessage)
        .toList();
  }

  private static WebElement find(String selector) {
    return browser.findElement(By.cssSelector(selector));
  }
}
