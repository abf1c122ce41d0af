package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.openqa.selenium.By;

@Tag("slow")
@ExtendWith(Postgres.class)
class PhoneTest {
  /** What lies off the screen, and the selects that are too narrow for their choice. */
  private static final String FAULTS =
      """
      document.querySelectorAll("details").forEach(each => each.open = true);
      const width = document.documentElement.clientWidth;
      const pen = document.createElement("canvas").getContext("2d");
      const isClipped = select => {
        pen.font = getComputedStyle(select).font;
        return pen.measureText(select.selectedOptions[0].text).width + 30 > select.clientWidth;
      };
      return [...document.querySelectorAll(".top *, main *:not(#chart *)")]
        .filter(each => each.checkVisibility())
        .filter(each => each.getBoundingClientRect().right > width + 1 || each.matches("select") && isClipped(each))
        .map(each => each.outerHTML.slice(0, 100));
      """;

  @Test
  void everyPageFitsAPhone(TestDatabase db) {
    var site =
        new Site(
            db,
            "create table item (id integer primary key, name text, price integer, a_rather_long_column_name text)",
            "create table customer_delivery_addresses (id integer primary key)",
            "create table gone (id integer primary key)",
            "create table spare (id integer primary key)",
            "insert into item select n, 'item', n, repeat('long text ', 40) from generate_series(1, 20) n");
    db.execute(
        "call sys.sp_cdc_enable_table('public', 'customer_delivery_addresses')",
        "call sys.sp_cdc_enable_table('public', 'gone')",
        "call cdc.create_consumer('warehouse', 'public_item')",
        "insert into gone values (1)",
        "drop table gone",
        "alter table item add note double precision default random()");
    var undone = site.commit("insert into customer_delivery_addresses values (1)");
    var lsn =
        site.commit(
            "select cdc.set_context('pricing-script'); update item set price = 0, a_rather_long_column_name = repeat('x', 300)");
    site.commit("update item set price = 7 where id = 7");
    var visitor = site.visitor("superuser");
    visitor.post(visitor.confirmation("/undo?lsn=" + undone));
    var browser = new Browser();
    db.closeLater(browser::quit);
    browser.narrowTo(360);
    browser.signIn(site, visitor.role, "/transaction?lsn=" + lsn);

    var pages = new ArrayList<>(List.of(browser.find("a.whole").getDomAttribute("href")));
    browser.findElements(By.cssSelector(".top nav a")).stream()
        .map(link -> link.getDomAttribute("href"))
        .forEach(pages::add);
    assertThat(pages).contains("/", "/journal", "/settings");
    pages.addAll(
        List.of(
            "/transaction?col=a_rather_long_column_name&op=not_null&val=&lsn=" + lsn,
            "/row?table=item&key=7",
            "/as-of?table=item&at=now",
            "/as-of?table=item&at=now&whole=on",
            "/as-of?table=customer_delivery_addresses",
            "/undo?table=item&lsn=" + lsn,
            "/undo?mode=skip&lsn=" + lsn,
            "/undo?edit=window&table=item&only=update",
            "/undo/plan?mode=skip&lsn=" + lsn,
            "/undo/plan?part=conflicts&lsn=" + lsn,
            "/undo/plan?part=transactions&lsn=" + lsn,
            "/search?q=7",
            "/settings/disable?table=public_item",
            "/nowhere"));
    SoftAssertions.assertSoftly(
        softly -> {
          for (var page : pages) {
            browser.open(site, page);
            softly.assertThat((List<?>) browser.executeScript(FAULTS)).as(page).isEmpty();
          }
        });

    browser.open(site, "/transactions?actor=pricing-script");
    assertThat(browser.find("#list tbody tr").getSize().getHeight()).isLessThan(150);
  }
}
