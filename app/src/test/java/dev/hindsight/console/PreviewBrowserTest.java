package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.openqa.selenium.Keys;

/** What the preview shows is what is applied, however the browser came to show it. */
@Tag("slow")
@ExtendWith(Postgres.class)
class PreviewBrowserTest {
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

  /** Opens the preview of a mistake in three rows, of which the third has changed since. */
  private static void preview(TestDatabase db, String options) {
    var site =
        new Site(db, Site.ITEM, "insert into item values (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)");
    var lsn = site.commit("update item set price = 0");
    site.commit("update item set price = 9 where id = 3");
    browser.signIn(site, db.createRole("superuser"), "/undo?lsn=" + lsn + options);
  }

  private static void awaitMode(String mode) {
    browser.find("body:has(footer) [name=mode][value=%s][checked]".formatted(mode));
  }

  private static void choose(String mode) {
    browser.find("[name=mode][value=%s]".formatted(mode)).click();
    awaitMode(mode);
  }

  private static void confirm() {
    browser.find("#apply [type=checkbox]").click();
    browser.find("#apply button").click();
  }

  private static List<String> prices(TestDatabase db) {
    return db.rows("select price from item order by id");
  }

  @Test
  void goingBackShowsTheModeThatIsThenApplied(TestDatabase db) {
    preview(db, "");
    choose("overwrite");
    choose("skip");

    browser.navigate().back();

    awaitMode("overwrite");
    assertThat(browser.find("[name=mode]:checked").getDomAttribute("value")).isEqualTo("overwrite");
    assertThat(browser.find("#mode").getText()).contains("overwrite", "1 row");
    confirm();
    browser.find("#applied");
    assertThat(prices(db)).containsExactly("1", "2", "3");
    assertThat(browser.complaints()).isEmpty();
  }

  @Test
  void aFilterThatWasTypedIsNotRestoredBesideAPlanWithoutIt(TestDatabase db) {
    preview(db, "&table=item&mode=skip");
    browser.find("#options summary").click();
    browser.find("[name=col] [value=id]").click();
    browser.find("[name=val]").sendKeys("1");
    assertThat(browser.find("#apply button").isEnabled()).isFalse();
    assertThat(browser.find("#outdated").isDisplayed()).isTrue();
    browser.enter("[name=val]", "1");
    assertThat(browser.find("#apply button").getText()).isEqualTo("Undo 1 row");

    browser.navigate().back();

    browser.find("body:has(footer):has(#apply):not(:has([name=val][value='1']))");
    assertThat(browser.find("[name=col]").getDomProperty("value")).isEmpty();
    assertThat(browser.find("[name=val]").getDomProperty("value")).isEmpty();
    assertThat(browser.find("#apply button").getText()).isEqualTo("Undo 2 rows");

    browser.navigate().forward();
    browser.find("body:has(footer) [name=val][value='1']");
    confirm();
    browser.find("#applied");
    assertThat(prices(db)).containsExactly("1", "0", "9");
  }

  @Test
  void goingBackOnAListShowsTheFiltersOfItsRows(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var lsn = site.commit("insert into item values (1, 'a', 1)");
    browser.signIn(site, db.createRole("superuser"), "/");
    Map.of(
            "/transactions?actor=ann",
            "actor",
            "/row?table=item&key=1",
            "key",
            "/as-of?table=item&col=name&op=eq&val=a&at=" + lsn,
            "val",
            "/transaction?col=name&op=eq&val=a&lsn=" + lsn,
            "val",
            "/search?q=a",
            "q")
        .forEach(
            (page, name) -> {
              var field = "main [name=%s]".formatted(name);
              browser.open(site, page);
              var shown = browser.find(field).getDomProperty("value");
              browser.enter(field, "2");
              browser.navigate().back();
              var restored = browser.find("%s[value='%s']".formatted(field, shown));
              assertThat(restored.getDomProperty("value")).as(page).isEqualTo(shown);
            });
  }

  @Test
  void optionsThatTheBrowserChangesUnnoticedStopTheUndo(TestDatabase db) {
    preview(db, "&mode=overwrite");

    // A browser that restores a form fires no event.
    browser.executeScript("document.querySelector('[name=mode][value=skip]').checked = true");
    confirm();

    assertThat(browser.find("main:not(:has(#plan, #stage))").getText())
        .contains("The options have changed");
    assertThat(prices(db)).containsExactly("0", "0", "9");
    browser.find("main a[href*='mode=skip']").click();
    awaitMode("skip");
    browser.complaints();
  }

  @Test
  void arrowKeysGoThroughTheModesAndKeepTheFocus(TestDatabase db) {
    preview(db, "");
    var focused = browser.find("[name=mode]:checked");

    for (var mode : List.of("skip", "overwrite", "cascade")) {
      focused.sendKeys(Keys.ARROW_DOWN);
      focused = browser.find("[name=mode][value=%s][checked]:focus".formatted(mode));
    }

    assertThat(browser.find("#mode").getText()).contains("cascade", "2 transactions");
  }

  @Test
  void theRewindFormFiltersTheRowsOfTheTableThatIsTicked(TestDatabase db) {
    var site = new Site(db, Site.ITEM);
    var start = site.commit("insert into item values (1, 'a', 1), (2, 'b', 2)");
    site.commit("update item set price = 0");
    browser.signIn(site, db.createRole("superuser"), "/undo");

    browser.find("#rewind [name=rewind]").sendKeys(start);
    browser.find("#rewind [name=table]").click();
    browser.find("#rewind [name=table][checked]:focus");
    browser.find("#rewind [name=col] [value=name]").click();
    browser.enter("#rewind [name=val]", "b");
    confirm();

    browser.find("#applied");
    assertThat(prices(db)).containsExactly("0", "2");
  }
}
