package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import gg.jte.ContentType;
import gg.jte.TemplateEngine;
import gg.jte.output.StringOutput;
import io.javalin.http.Context;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns requests into queries, and pages into HTML in which every value is escaped. */
final class Screen {
  private final TemplateEngine templates = TemplateEngine.createPrecompiled(ContentType.Html);

  static Query query(Context request) {
    return new Query(request.path(), request.queryParamMap());
  }

  static Query form(Context request) {
    return new Query(request.path(), request.formParamMap());
  }

  void show(Context request, @Nullable Person person, PageModel page) {
    show(request, person, query(request), page, Notices.NONE);
  }

  void show(
      Context request, @Nullable Person person, Query asked, PageModel page, Notices notices) {
    var values = new HashMap<String, Object>(Map.of("page", page));
    if (person != null) {
      values.put(
          "frame",
          new Frame(
              person.role,
              person.databaseName,
              person.csrf,
              asked,
              new Words(person.clock.getZone()),
              notices));
    }
    var html = new StringOutput();
    templates.render(page.template() + ".jte", values, html);
    request
        .status(page.httpStatus())
        .contentType("text/html; charset=utf-8")
        .result(html.toString().getBytes(UTF_8));
  }
}
