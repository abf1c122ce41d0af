package dev.hindsight.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.CookieManager;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Signs in to a console and times its pages. */
final class ConsoleClient {
  /**
   * Milliseconds until the first answer, which may only show progress, until the first that has the
   * expected text, and until the page is complete.
   */
  record Timing(double answer, double found, double complete) {}

  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .cookieHandler(new CookieManager())
          .build();
  private final String site;

  ConsoleClient(String site, String role, String password)
      throws IOException, InterruptedException {
    this.site = site;
    var token = get("/sign-in").body().replaceFirst("(?s).*name=\"csrf\" value=\"([^\"]*).*", "$1");
    var form =
        "csrf=%s&role=%s&password=%s".formatted(token, role, URLEncoder.encode(password, UTF_8));
    var answer =
        http.send(
            HttpRequest.newBuilder(URI.create(site + "/sign-in"))
                .header("Content-Type", "application/x-www-form-urlencoded")
                .POST(HttpRequest.BodyPublishers.ofString(form))
                .build(),
            HttpResponse.BodyHandlers.ofString());
    if (answer.statusCode() != 303) {
      throw new BenchmarkException("the console refused the sign-in");
    }
  }

  /** Fails unless the finished page holds the text. */
  Timing time(String address, String expected) throws IOException, InterruptedException {
    long start = System.nanoTime();
    var answer = get(address);
    long answered = System.nanoTime();
    long found = answered;
    var current = address;
    while (answer.statusCode() == 202 || answer.statusCode() == 303) {
      boolean wasFound = answer.body().contains(expected);
      current = answer.headers().firstValue("Location").orElse(current);
      answer = get(current);
      found = wasFound ? found : System.nanoTime();
    }
    long completed = System.nanoTime();
    if (answer.statusCode() != 200 || !answer.body().contains(expected)) {
      throw new BenchmarkException(
          "%s gave status %s and lacks '%s':%n%s"
              .formatted(address, answer.statusCode(), expected, answer.body()));
    }
    return new Timing((answered - start) / 1e6, (found - start) / 1e6, (completed - start) / 1e6);
  }

  private HttpResponse<String> get(String address) throws IOException, InterruptedException {
    return http.send(
        HttpRequest.newBuilder(URI.create(site + address)).build(),
        HttpResponse.BodyHandlers.ofString());
  }
}
