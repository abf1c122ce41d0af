package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.Database;
import dev.hindsight.history.CommitTimes;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.openqa.selenium.By;

/** An address, or a time that is copied from a page, means the same in every browser. */
@Tag("slow")
@ExtendWith(Postgres.class)
class SharedLinksTest {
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

  /**
   * The name changes each hour of the night in which Berlin's clocks go back: to "one" at 01:30
   * there, to "two" at 02:30, to "three" at the second 02:30, and to "four" at 03:30.
   */
  private static Site night(TestDatabase db) {
    var site = new Site(db, Site.ITEM, "insert into item values (1, 'none')");
    db.execute("call sys.sp_cdc_change_job('cleanup', retention => 52000000)");
    var commits =
        List.of("one", "two", "three", "four").stream()
            .map(name -> site.commit("update item set name = '%s'".formatted(name)))
            .map(lsn -> lsn.replace("0x", "\"\\\\x") + "\"")
            .toList();
    try (var session = Database.of(db.url()).open()) {
      CommitTimes.backdate(
          session,
          """
          select start_lsn, timestamptz '2025-10-25 22:30:00.25Z' + width_bucket(start_lsn, '{%s}'::bytea[]) * interval '1 hour'
                              + row_number() over (order by start_lsn) * interval '1 microsecond' as commit_time
          from cdc.lsn_time_mapping
          """
              .formatted(String.join(",", commits)));
    }
    return site;
  }

  private static String name() {
    return browser.find("#rows td:nth-child(2)").getText();
  }

  private static int listed() {
    return browser.find("#list").findElements(By.cssSelector("tbody [name=lsn]")).size();
  }

  @Test
  void aTypedTimeIsTheSameInstantInAnotherZoneAndLater(TestDatabase db) {
    var site = night(db);
    var role = db.createRole("superuser");
    browser.moveTo("Europe/Berlin");
    browser.signIn(site, role, "/as-of?table=item");

    browser.enter("[name=at]", "2025-10-26 01:45");
    assertThat(name()).isEqualTo("one");
    var asOf = browser.link(site);
    browser.open(site, "/transactions");
    browser.enter("[name=from]", "2025-10-26 01:45");
    browser.enter("[name=to]", "2025-10-26 03:15");
    assertThat(listed()).isEqualTo(2);
    var window = browser.link(site);
    browser.open(site, "/undo");
    browser.find("form:has([name=rewind]) [name=table]").click();
    browser.enter("[name=rewind]", "2025-10-26 01:45");
    var rewind = browser.link(site);
    site.commit("update item set name = 'five'");
    browser.open(site, "/as-of?table=item&at=57m+ago");
    assertThat(name()).isEqualTo("four");
    var relative = browser.link(site);

    browser.moveTo("America/New_York");
    browser.signIn(site, role, asOf);
    assertThat(browser.find("footer").getText()).contains("America/New_York");
    assertThat(browser.find(".title").getText()).contains("2025-10-25 19:45:00-04");
    assertThat(name()).isEqualTo("one");
    browser.open(site, window);
    assertThat(listed()).isEqualTo(2);
    browser.open(site, rewind);
    assertThat(browser.find("main ins").getText()).isEqualTo("one");
    site.skipped = Duration.ofMinutes(20);
    browser.open(site, relative);
    assertThat(browser.link(site)).isEqualTo(relative).doesNotContain("ago");
    assertThat(name()).isEqualTo("four");
  }

  @Test
  void aShownTimeIsThatCommitAlsoInTheHourThatHappensTwice(TestDatabase db) {
    var site = night(db);
    var role = db.createRole("superuser");
    browser.moveTo("Europe/Berlin");
    browser.signIn(site, role, "/row?table=item&key=1");
    var times =
        browser.findElements(By.cssSelector(".timeline time")).stream()
            .map(time -> time.getText())
            .toList();
    assertThat(times.get(1)).matches("2025-10-26 02:30:00\\.25\\d{4}\\+01");
    assertThat(times.get(2)).matches("2025-10-26 02:30:00\\.25\\d{4}\\+02");
    browser.open(site, "/");
    var start = browser.find("tr:has([href^='/as-of']) time").getText();

    browser.open(site, "/as-of?table=item");
    browser.enter("[name=at]", "2025-10-26 02:45");
    assertThat(browser.find("main").getText()).contains("happens twice", "02:45+02:00");

    for (var zone : List.of("Europe/Berlin", "Asia/Kathmandu")) {
      browser.moveTo(zone);
      browser.signIn(site, role, "/as-of?table=item");
      var names =
          times.stream()
              .map(
                  time -> {
                    browser.enter("[name=at]", time);
                    return name();
                  });
      assertThat(names).as(zone).containsExactly("four", "three", "two", "one");
      browser.enter("[name=at]", start);
      assertThat(name()).isEqualTo("none");
    }
  }
}
