package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The field "plan" of an apply, which is also its receipt's key.
 *
 * @param hash the plan's
 * @param request a digest of what was previewed, so that no other request gets its receipt
 * @param preview tells this one from others: after a redo, the same plan is rightly applied again
 */
record PlanName(String hash, String request, String preview) {
  private static final Pattern TEXT =
      Pattern.compile("(\\p{XDigit}{12})-(\\p{XDigit}{32})-(\\p{XDigit}{32})");

  static PlanName issue(String hash, Reversal kind, Fields asked) {
    return new PlanName(hash, digest(kind, asked), hex(UUID.randomUUID()));
  }

  /** Fails unless the body is the one that the preview gave. */
  static PlanName read(Reversal kind, Fields body) {
    var given = body.has("plan") ? body.text("plan") : "";
    var parts = TEXT.matcher(given.toLowerCase(Locale.ROOT));
    var hint =
        "POST to %s%s/preview, and send the \"apply\" of its answer as it is."
            .formatted(Api.ROOT, kind.path());
    if (!parts.matches()) {
      throw body.fault(
          "plan",
          given.isEmpty() ? "is missing" : "is not one that a preview of the API gave",
          hint);
    }
    if (!parts.group(2).equals(digest(kind, body.without("plan")))) {
      throw body.fault("plan", "is from the preview of another request", hint);
    }
    return new PlanName(parts.group(1), parts.group(2), parts.group(3));
  }

  String text() {
    return String.join("-", hash, request, preview);
  }

  /** It guards against mistakes. The role's rights and the plan's hash guard the rows. */
  private static String digest(Reversal kind, Fields asked) {
    var text = kind.path() + Json.write(Json.object("body", sorted(asked.values())));
    return hex(UUID.nameUUIDFromBytes(text.getBytes(UTF_8)));
  }

  /** A client's JSON library may put the fields of an object in any order. */
  private static @Nullable Object sorted(@Nullable Object value) {
    if (value instanceof Map<?, ?> object) {
      var fields = new TreeMap<String, @Nullable Object>();
      object.forEach((name, each) -> fields.put(String.valueOf(name), sorted(each)));
      return fields;
    }
    if (value instanceof List<?> list) {
      var items = new ArrayList<@Nullable Object>();
      list.forEach(each -> items.add(sorted(each)));
      return items;
    }
    return value;
  }

  private static String hex(UUID bits) {
    return bits.toString().replace("-", "");
  }
}
