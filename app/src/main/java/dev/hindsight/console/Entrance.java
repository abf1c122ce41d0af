package dev.hindsight.console;

import dev.hindsight.catalog.Instance;
import dev.hindsight.database.HindsightException;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpStatus;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Signs people in and out. */
record Entrance(People people, Guard guard, Screen screen) {
  private static final String SESSION = "session";
  private static final String FORM = "form";

  void addTo(RoutesConfig routes) {
    routes.get("/sign-in", request -> ask(request, request.queryParam("next"), "", null));
    routes.post("/sign-in", this::signIn);
    routes.post(
        "/sign-out",
        request ->
            admit(
                request,
                person -> {
                  people.signOut(Guard.cookie(request, SESSION));
                  guard.setCookie(request, SESSION, "");
                  request.redirect("/sign-in", HttpStatus.SEE_OTHER);
                }));
  }

  /**
   * Goes on only for someone who is signed in and, with a form, has sent it from their own page.
   */
  void admit(Context request, Consumer<Person> handler) {
    var person = people.find(Guard.cookie(request, SESSION));
    boolean isForm = request.method().equals(HandlerType.POST);
    if (person == null) {
      var next = isForm ? "/" : Screen.query(request).toString();
      request.redirect(Query.to("/sign-in").with("next", next).toString(), HttpStatus.SEE_OTHER);
    } else if (isForm && !Guard.carries(request, person.csrf)) {
      screen.show(
          request,
          person,
          new ProblemPage(
              403,
              "The form has expired",
              "It did not come from a page of this session, so nothing was done.",
              "Open that page again.",
              null));
    } else {
      handler.accept(person);
    }
  }

  /**
   * Names are for this machine, and for someone who is signed in those that their role may know.
   */
  Metrics.Audience audience(Context request) {
    if (guard.isLocal(request)) {
      return Metrics.Audience.TRUSTED;
    }
    var person = people.find(Guard.cookie(request, SESSION));
    if (person == null) {
      return Metrics.Audience.STRANGER;
    }
    return figures -> {
      if (figures.isEmpty()) {
        return figures;
      }
      try (var session = person.database.open()) {
        var known = Instance.all(session).stream().map(Instance::name).collect(Collectors.toSet());
        return figures.stream().filter(figure -> known.contains(figure.instance())).toList();
      }
    };
  }

  private void ask(
      Context request, @Nullable String next, String role, @Nullable HindsightException failure) {
    var token = Guard.cookie(request, FORM);
    if (token == null || token.isEmpty()) {
      token = Guard.newToken();
      guard.setCookie(request, FORM, token);
    }
    screen.show(request, null, new SignInPage(token, local(next), role, failure));
  }

  private void signIn(Context request) {
    var form = Screen.form(request);
    try {
      var token = Guard.cookie(request, FORM);
      if (token == null || token.isEmpty() || !Guard.carries(request, token)) {
        throw Query.invalid("The form has expired", "Allow cookies, and try again.");
      }
      var password = form.all("password").stream().findFirst().orElse("");
      var session = people.signIn(form.text("role"), password, form.text("zone"));
      people.signOut(Guard.cookie(request, SESSION));
      guard.setCookie(request, SESSION, session);
      request.redirect(local(form.text("next")), HttpStatus.SEE_OTHER);
    } catch (HindsightException e) {
      ask(request, form.text("next"), form.text("role"), e);
    }
  }

  /** Only an address of the console's own is followed. */
  private static String local(@Nullable String next) {
    return next != null && next.matches("/([a-z][\\w/-]*)?(\\?[\\w%&=+.*-]*)?") ? next : "/";
  }
}
