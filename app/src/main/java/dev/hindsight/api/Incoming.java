package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpStatus;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.eclipse.jetty.util.UrlEncoded;
import org.jspecify.annotations.Nullable;

/** Reads what a request says, and refuses one of which it would have to leave something out. */
final class Incoming {
  static final int LARGEST_BODY = 256 * 1024;

  /** A client that is still sending may miss the answer, so this much more is read and dropped. */
  private static final long MOST_SKIPPED = 16L << 20;

  private static final Pattern BASIC = Pattern.compile("(?i)basic +(\\S+) *");
  private static final Pattern JSON =
      Pattern.compile("(?i)application/json\\s*(;\\s*charset=\"?utf-8\"?\\s*)?");

  private Incoming() {}

  static Credentials credentials(Context request) {
    var header = BASIC.matcher(Objects.requireNonNullElse(request.header("Authorization"), ""));
    var parts = (header.matches() ? decode(header.group(1)) : "").split(":", 2);
    if (parts.length < 2) {
      throw new HindsightException(
          "28000",
          "the request has no role and password",
          "Send those of your database role, with Basic authentication.");
    }
    return new Credentials(parts[0], parts[1]);
  }

  private static String decode(String base64) {
    try {
      return new String(Base64.getDecoder().decode(base64), UTF_8);
    } catch (IllegalArgumentException e) {
      return "";
    }
  }

  static Fields fields(Context request, Operation operation) {
    if (operation.method().equals(HandlerType.GET)) {
      if (body(request).length > 0) {
        throw Problem.invalid("a GET takes no body", "Put its parameters in the address.");
      }
      var fields = parameters(request, operation.names());
      for (var part : request.pathParamMap().entrySet()) {
        fields = fields.with(part.getKey(), part.getValue());
      }
      return fields;
    }
    var body = body(request);
    parameters(request, List.of());
    // No form can send this type, and a script of another site needs a leave that is never given.
    if (!JSON.matcher(Objects.requireNonNullElse(request.header("Content-Type"), "")).matches()) {
      throw new Problem(
          HttpStatus.UNSUPPORTED_MEDIA_TYPE,
          Problem.UNSUPPORTED,
          "the body is not declared to be JSON in UTF-8",
          "Send the header Content-Type: application/json.");
    }
    return Fields.of("", Json.read("the body", body)).only("field", operation.names());
  }

  /** The framework's own reader drops a parameter that it cannot decode. */
  static Fields parameters(Context request, List<String> names) {
    var query = Objects.requireNonNullElse(request.queryString(), "");
    var found = new LinkedHashMap<String, List<String>>();
    try {
      UrlEncoded.decodeUtf8To(
          query,
          0,
          query.length(),
          (name, value) -> found.computeIfAbsent(name, each -> new ArrayList<>()).add(value));
    } catch (IllegalArgumentException e) {
      throw Problem.invalid(
          "the parameters of the address cannot be decoded",
          "Percent-encode them as UTF-8, as curl --get --data-urlencode does.");
    }
    var values = new LinkedHashMap<String, @Nullable Object>();
    found.forEach((name, all) -> values.put(name, all.size() == 1 ? all.get(0) : all));
    return Fields.of("", values).only("parameter", names);
  }

  private static byte[] body(Context request) {
    try {
      var stream = request.req().getInputStream();
      var body = stream.readNBytes(LARGEST_BODY + 1);
      if (body.length <= LARGEST_BODY) {
        return body;
      }
      var unused = stream.skip(MOST_SKIPPED);
    } catch (IOException e) {
      throw Problem.invalid("the body broke off", "Send the request again.");
    }
    throw new Problem(
        HttpStatus.CONTENT_TOO_LARGE,
        SqlState.LIMIT_EXCEEDED,
        "the body is larger than %s KiB".formatted(LARGEST_BODY / 1024),
        "Select by a window and filters, in place of a long list.");
  }
}
