package dev.hindsight.console;

import dev.hindsight.testing.Programs;
import dev.hindsight.testing.TestDatabase;
import java.io.File;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;

/** A headless Chromium that knows its way round the console. */
final class Browser extends ChromeDriver {
  private static final String READY = "body:has(footer):not(:has(#stage)):not([data-left])";

  /** With both programs named, Selenium neither looks for nor downloads any. */
  Browser() {
    super(
        new ChromeDriverService.Builder()
            .usingDriverExecutable(new File(Programs.find("chromedriver")))
            .build(),
        new ChromeOptions()
            .setBinary(Programs.find("chromium"))
            .addArguments(
                "--headless=new",
                "--no-sandbox",
                "--disable-gpu",
                "--disable-dev-shm-usage",
                "--window-size=1280,900"));
    manage().timeouts().implicitlyWait(Duration.ofSeconds(60));
  }

  /** As someone new, who goes on to that page. */
  void signIn(Site site, String role, String page) {
    manage().deleteAllCookies();
    get(site.url() + page);
    find("[name=role]").sendKeys(role);
    find("[name=password]").sendKeys(TestDatabase.ROLE_PASSWORD, Keys.ENTER);
    find(READY);
  }

  void open(Site site, String page) {
    get(site.url() + page);
    find(READY);
  }

  /** Replaces a field's text, sends its form, and waits for the answer. */
  void enter(String selector, String text) {
    executeScript("document.body.dataset.left = true");
    find(selector).clear();
    find(selector).sendKeys(text, Keys.ENTER);
    find(READY);
  }

  /** The address of the page, as a colleague would be sent it. */
  String link(Site site) {
    return getCurrentUrl().substring(site.url().length());
  }

  void moveTo(String zone) {
    executeCdpCommand("Emulation.setTimezoneOverride", Map.of("timezoneId", zone));
  }

  /** A width of 0 gives the window's own again. */
  void narrowTo(int width) {
    executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 0, "deviceScaleFactor", 0, "mobile", false));
  }

  /** What scripts and the content security policy have reported since the last call. */
  List<String> complaints() {
    return manage().logs().get(LogType.BROWSER).getAll().stream()
        .map(LogEntry::getMessage)
        .toList();
  }

  /** Waits for the element. */
  WebElement find(String selector) {
    return findElement(By.cssSelector(selector));
  }
}
