package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.TestDatabase;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.StringJoiner;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A client of a test's own API. It holds every answer to the OpenAPI description. */
record Program(String site, String role, String password) {
  static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  record Answer(int status, JsonNode body) {
    JsonNode ok() {
      assertThat(status).as("%s", body).isEqualTo(200);
      return body;
    }

    JsonNode refused(int wanted, String sqlState, String words) {
      assertThat(status + " " + body.path("sqlstate").asString())
          .as("%s", body)
          .isEqualTo(wanted + " " + sqlState);
      assertThat(body.get("detail").asString() + ". " + body.get("hint").asString())
          .contains(words);
      return body;
    }
  }

  Program(String site, String role) {
    this(site, role, TestDatabase.ROLE_PASSWORD);
  }

  /** JSON that is written with single quotes. */
  static String json(String text, Object... values) {
    return text.replace('\'', '"').formatted(values);
  }

  /** One field of each item. */
  static List<String> each(Iterable<JsonNode> items, String pointer) {
    var values = new ArrayList<String>();
    for (var item : items) {
      var value = item.requiredAt(pointer);
      values.add(value.isNull() ? null : value.asString());
    }
    return values;
  }

  /** Takes names and values in turn. */
  Answer get(String path, String... parameters) {
    var query = new StringJoiner("&", "?", "").setEmptyValue("");
    for (int i = 0; i < parameters.length; i += 2) {
      query.add(parameters[i] + "=" + URLEncoder.encode(parameters[i + 1], UTF_8));
    }
    return send(to(path + query));
  }

  /** The items of all pages, which are asked for two at a time. */
  List<JsonNode> all(String path, String... parameters) {
    var items = new ArrayList<JsonNode>();
    var place = List.<String>of();
    do {
      var asked = new ArrayList<>(List.of("limit", "2"));
      asked.addAll(List.of(parameters));
      asked.addAll(place);
      var page = get(path, asked.toArray(String[]::new)).ok();
      assertThat(page.get("items").size()).isLessThanOrEqualTo(2);
      page.get("items").forEach(items::add);
      place = page.get("next").isNull() ? null : List.of("cursor", page.get("next").asString());
    } while (place != null);
    return items;
  }

  Answer post(String path, Object body) {
    var answer = send(posting(path, body));
    if (answer.status() == 200) {
      Description.checkRequest(path, JsonMapper.shared().readTree(body.toString()));
    }
    return answer;
  }

  JsonNode preview(String action, String body, Object... values) {
    return post("/" + action + "/preview", json(body, values)).ok();
  }

  /** Previews, and applies that plan. */
  JsonNode apply(String action, String body, Object... values) {
    return post("/" + action + "/apply", preview(action, body, values).get("apply")).ok();
  }

  HttpRequest.Builder posting(String path, Object body) {
    return to(path)
        .header("Content-Type", "application/json")
        .POST(HttpRequest.BodyPublishers.ofString(body.toString()));
  }

  HttpRequest.Builder to(String address) {
    var pair = Base64.getEncoder().encodeToString((role + ":" + password).getBytes(UTF_8));
    return HttpRequest.newBuilder(URI.create(site + Api.ROOT + address))
        .header("Authorization", "Basic " + pair);
  }

  static Answer send(HttpRequest.Builder builder) {
    var request = builder.build();
    var answer = HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    var body = JsonMapper.shared().readTree(answer.body());
    Description.checkAnswer(
        request.method(),
        request.uri().getPath().substring(Api.ROOT.length()),
        answer.statusCode(),
        answer.headers().firstValue("Content-Type").orElseThrow(),
        body);
    assertThat(answer.headers().firstValue("Cache-Control")).hasValue("no-store");
    assertThat(answer.headers().firstValue("WWW-Authenticate").isPresent())
        .isEqualTo(answer.statusCode() == 401);
    return new Answer(answer.statusCode(), body);
  }
}
