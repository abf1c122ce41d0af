package dev.hindsight.console;

import io.javalin.config.RoutesConfig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Objects;

/** The files that pages load. All come from the class path. */
final class Assets {
  private static final String CHART = "/META-INF/resources/webjars/uplot/1.6.30/dist/";

  private Assets() {}

  static void addTo(RoutesConfig routes) {
    add(routes, "console.css", "text/css");
    add(routes, "console.js", "text/javascript");
    add(routes, "undo.js", "text/javascript");
    add(routes, "chart.js", "text/javascript");
    add(routes, "icon.svg", "image/svg+xml");
    add(routes, CHART + "uPlot.min.css", "text/css");
    add(routes, CHART + "uPlot.iife.min.js", "text/javascript");
  }

  private static void add(RoutesConfig routes, String resource, String type) {
    byte[] content;
    try (var file = Objects.requireNonNull(Assets.class.getResourceAsStream(resource), resource)) {
      content = file.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    var version = "\"" + Integer.toHexString(Arrays.hashCode(content)) + "\"";
    routes.get(
        "/assets/" + resource.substring(resource.lastIndexOf('/') + 1),
        request ->
            request
                .header("Cache-Control", "no-cache")
                .header("ETag", version)
                .contentType(type + "; charset=utf-8")
                .result(content));
  }
}
