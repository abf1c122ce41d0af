package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.javalin.http.Context;
import io.javalin.http.Cookie;
import io.javalin.http.ForbiddenResponse;
import io.javalin.http.HandlerType;
import io.javalin.http.SameSite;
import java.net.URI;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps other sites from using a visitor's browser against the console.
 *
 * @param publicUrl under which a proxy offers the console, if one does
 */
record Guard(@Nullable URI publicUrl) {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)localhost|127(\\.\\d{1,3}){3}|\\[::1]");
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
          + " form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

  static boolean isLoopback(String host) {
    return LOOPBACK.matcher(host).matches();
  }

  static String newToken() {
    var bytes = new byte[32];
    RANDOM.nextBytes(bytes);
    return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
  }

  /** Comes before every request but the API's. */
  void check(Context request) {
    checkHost(request);
    if (request.method().equals(HandlerType.POST) && hasForeignOrigin(request)) {
      throw new ForbiddenResponse("This form was sent by another site.");
    }
  }

  /**
   * Comes before every request of the API. A browser that has once been given a password sends it
   * along whichever site asks, so here no other site may ask anything, not even for a link.
   */
  void checkCall(Context request) {
    checkHost(request);
    var site = Objects.requireNonNullElse(request.header("Sec-Fetch-Site"), "none");
    if (hasForeignOrigin(request) || !(site.equals("none") || site.equals("same-origin"))) {
      throw new ForbiddenResponse(
          "This request was sent by a page of another site. Call the API from that site's server.");
    }
  }

  /** A foreign name that resolves to this machine stops here. */
  private void checkHost(Context request) {
    request
        .header("Content-Security-Policy", POLICY)
        .header("X-Content-Type-Options", "nosniff")
        .header("Referrer-Policy", "same-origin")
        .header("Cross-Origin-Resource-Policy", "same-origin")
        .header("Cache-Control", "no-store");
    var host = Objects.requireNonNullElse(request.host(), "");
    var name = host.replaceFirst(":\\d+$", "");
    if (!isLoopback(name) && (publicUrl == null || !name.equalsIgnoreCase(publicUrl.getHost()))) {
      throw new ForbiddenResponse(
          "Hindsight does not answer to this host name. Use localhost, or start it with --console-url.");
    }
  }

  /** Whether it comes from this machine, and no proxy is known or seen to have passed it on. */
  boolean isLocal(Context request) {
    return publicUrl == null
        && request.req().getRemoteAddr().matches("127(\\.\\d+){3}|\\[?(::1|(0:){7}1)]?")
        && request.headerMap().keySet().stream()
            .noneMatch(name -> name.matches("(?i)(x-)?forwarded.*|via|x-real-ip"));
  }

  private boolean hasForeignOrigin(Context request) {
    var origin = request.header("Origin");
    return origin != null
        && !origin.equalsIgnoreCase("http://" + request.host())
        && !origin.equalsIgnoreCase(publicOrigin());
  }

  private String publicOrigin() {
    return publicUrl == null
        ? "none"
        : (publicUrl.getScheme() + "://" + publicUrl.getAuthority())
            .replaceFirst("^(https:.*):443$|^(http:.*):80$", "$1$2");
  }

  /** Whether the form came from a page that held this token. */
  static boolean carries(Context request, String token) {
    return MessageDigest.isEqual(
        token.getBytes(UTF_8),
        Objects.requireNonNullElse(request.formParam("csrf"), "").getBytes(UTF_8));
  }

  /** Browsers share cookies between the ports of a host, so two consoles need two names. */
  private static String cookieName(Context request, String purpose) {
    return "hindsight-%s-%s".formatted(purpose, request.req().getLocalPort());
  }

  static @Nullable String cookie(Context request, String purpose) {
    return request.cookie(cookieName(request, purpose));
  }

  /** Sets a cookie for as long as the browser runs, or with nothing removes it. */
  void setCookie(Context request, String purpose, String value) {
    request.cookie(
        new Cookie(
            cookieName(request, purpose),
            value,
            "/",
            value.isEmpty() ? 0 : -1,
            publicOrigin().startsWith("https:"),
            true,
            null,
            SameSite.LAX));
  }
}
