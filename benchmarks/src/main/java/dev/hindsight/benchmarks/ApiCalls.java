package dev.hindsight.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Times the main calls of the HTTP API, on the history of {@link ConsoleBenchmark}. */
final class ApiCalls {
  private static final String ROW = "%-44s  %8s  %8s%n";
  private static final String PLANNED = "\"apply\":{";

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final Map<String, List<Double>> millis = new LinkedHashMap<>();
  private final String site;
  private final String authorization;
  private final int samples;

  ApiCalls(String site, String role, String password, int samples) {
    this.site = site;
    this.samples = samples;
    authorization =
        "Basic " + Base64.getEncoder().encodeToString((role + ":" + password).getBytes(UTF_8));
  }

  /** Takes the LSNs of the large transaction and of a recent small one. */
  void time(String mass, String recent, int large) throws IOException, InterruptedException {
    var changes = "/transactions/%s/changes".formatted(mass);
    var middle = encode("[{\"column\": \"id\", \"value\": %s}]".formatted(large / 2));
    get("Transactions, newest", "/transactions", recent);
    get("Transactions of a rare actor", "/transactions?actor=script", mass);
    get("Large transaction, first 50 changes", changes, "spoiled");
    get("Large transaction, first 1,000 changes", changes + "?limit=1000", "spoiled");
    get("Large transaction, one row by key", changes + "?table=events&where=" + middle, "spoiled");
    get("A row's history, by key", "/history?table=events&key=" + encode("{\"id\": 1}"), "amount");
    get("A row's history, by filter", "/history/search?table=events&where=" + middle, "spoiled");
    get("Table as of ten transactions ago", "/as-of?table=events&at=" + recent, "spoiled");
    for (int i = 0; i < samples; i++) {
      undoAndRedo(recent);
    }
    get("Journal", "/journal", "redo");

    System.out.printf("%n" + ROW, "API, in ms", "median", "slowest");
    millis.forEach(
        (title, all) -> {
          var times = all.stream().mapToDouble(Double::doubleValue).toArray();
          System.out.printf(
              ROW,
              title,
              Report.number(Report.median(times)),
              Report.number(Arrays.stream(times).max().orElseThrow()));
        });
  }

  private void undoAndRedo(String lsn) throws IOException, InterruptedException {
    var undo = "{\"lsns\": [\"%s\"]}".formatted(lsn);
    var apply = applyOf(post("Undo preview, small transaction", "/undo/preview", undo, PLANNED));
    var done = post("Undo apply", "/undo/apply", apply, "public.events");
    post("Undo apply, sent again", "/undo/apply", apply, done);
    var redo = done.substring(0, done.indexOf(',')) + "}";
    apply = applyOf(post("Redo preview", "/redo/preview", redo, PLANNED));
    post("Redo apply", "/redo/apply", apply, "public.events");
  }

  /** It is a preview's last field. */
  private static String applyOf(String preview) {
    return preview.substring(preview.indexOf(PLANNED) + PLANNED.length() - 1, preview.length() - 1);
  }

  private void get(String title, String address, String expected)
      throws IOException, InterruptedException {
    for (int i = 0; i < samples; i++) {
      send(title, to(address), expected);
    }
  }

  private String post(String title, String address, String body, String expected)
      throws IOException, InterruptedException {
    return send(
        title,
        to(address)
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(body)),
        expected);
  }

  private HttpRequest.Builder to(String address) {
    return HttpRequest.newBuilder(URI.create(site + "/api/v1" + address))
        .header("Authorization", authorization);
  }

  /** Fails unless the answer holds the text. */
  private String send(String title, HttpRequest.Builder request, String expected)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    var answer = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
    millis.computeIfAbsent(title, each -> new ArrayList<>()).add((System.nanoTime() - start) / 1e6);
    if (answer.statusCode() != 200 || !answer.body().contains(expected)) {
      throw new BenchmarkException(
          "%s gave status %s and lacks '%s':%n%s"
              .formatted(answer.uri(), answer.statusCode(), expected, answer.body()));
    }
    return answer.body();
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8);
  }
}
