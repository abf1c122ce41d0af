package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** An HTTP client that keeps cookies, follows redirects and waits for tasks, as a browser does. */
final class Visitor {
  final CookieManager cookies = new CookieManager();
  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .cookieHandler(cookies)
          .followRedirects(HttpClient.Redirect.NORMAL)
          .build();
  private final String site;
  String role = "";
  String csrf = "";

  Visitor(String site) {
    this.site = site;
  }

  HttpResponse<String> signIn(String as, String password) {
    role = as;
    var answer =
        post(
            Query.to("/sign-in")
                .with("csrf", field(page("/sign-in"), "csrf"))
                .with("role", as)
                .with("password", password)
                .with("zone", "Asia/Tokyo"));
    csrf = field(answer.body(), "csrf");
    return answer;
  }

  /** A page that must be there. */
  String page(Object address) {
    var answer = get(address);
    assertThat(answer.statusCode()).as(answer.body()).isEqualTo(200);
    return answer.body();
  }

  /** A file that must be there. */
  byte[] bytes(Object address) {
    var request = HttpRequest.newBuilder(URI.create(site + address)).build();
    var answer = http.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray()).join();
    assertThat(answer.statusCode()).isIn(200, 202);
    return answer.statusCode() == 202
        ? bytes(answer.uri().toString().replace(site, ""))
        : answer.body();
  }

  HttpResponse<String> get(Object address) {
    return finish(start(address));
  }

  /** The first answer, which may be that the page is still being worked out. */
  HttpResponse<String> start(Object address) {
    return send(HttpRequest.newBuilder(URI.create(site + address)));
  }

  HttpResponse<String> submit(Query form) {
    return post(form.with("csrf", csrf));
  }

  HttpResponse<String> post(Query form, String... headers) {
    return finish(send(form, headers));
  }

  HttpResponse<String> send(Query form, String... headers) {
    var request =
        HttpRequest.newBuilder(URI.create(site + form.path()))
            .header("Content-Type", "application/x-www-form-urlencoded")
            .POST(
                HttpRequest.BodyPublishers.ofString(
                    form.toString().replaceFirst("^[^?]*\\??", "")));
    return send(headers.length == 0 ? request : request.headers(headers));
  }

  /** The form that applies the preview at this address. */
  Query confirmation(Object address) {
    return Query.to("/undo").with("ticket", field(page(address), "ticket")).with("csrf", csrf);
  }

  private HttpResponse<String> finish(HttpResponse<String> answer) {
    return answer.statusCode() == 202 ? finish(send(HttpRequest.newBuilder(answer.uri()))) : answer;
  }

  private HttpResponse<String> send(HttpRequest.Builder request) {
    return http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join();
  }

  /** The first group of each match on the page and on those that follow it. */
  List<String> collect(Object address, String pattern) {
    var page = page(address);
    var found = new ArrayList<>(matches(page, pattern));
    for (var next : matches(page, "rel=\"next\" href=\"([^\"]*)")) {
      found.addAll(collect(next.replace("&amp;", "&"), pattern));
    }
    return found;
  }

  static String field(String page, String name) {
    return matches(page, "name=\"" + name + "\" value=\"([^\"]*)").stream()
        .findFirst()
        .orElseThrow(() -> new AssertionError("no " + name + " in " + page));
  }

  static List<String> matches(String page, String pattern) {
    return Pattern.compile(pattern).matcher(page).results().map(match -> match.group(1)).toList();
  }
}
