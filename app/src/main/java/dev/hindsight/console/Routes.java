package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import java.time.Duration;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Says which page is at which address. */
record Routes(Entrance entrance, Screen screen) {
  /** A page that takes longer is answered with its progress. */
  private static final Duration PATIENCE = Duration.ofMillis(200);

  private static final Duration POLL = Duration.ofMillis(500);

  void addTo(RoutesConfig routes) {
    page(routes, "/", OverviewPage::load);
    page(routes, "/transactions", TransactionsPage::load);
    page(routes, TransactionsPage.UNDO_ALL, TransactionsPage::undoFromOldest);
    page(routes, "/transaction", TransactionPage::load);
    page(routes, "/row", RowPage::load);
    page(routes, "/value", ValuePage::load);
    page(routes, "/as-of", AsOfPage::load);
    page(routes, "/migrations", MigrationsPage::load);
    page(routes, "/undo", PreviewPage::load);
    page(routes, PlanPage.PATH, PlanPage::load);
    page(routes, "/search", SearchPage::load);
    page(routes, "/bin", BinPage::load);
    page(routes, "/as-of/download", Downloads::asOf);
    page(routes, "/transaction/download", Downloads::transaction);
    page(routes, PlanPage.PATH + "/download", Downloads::plan);
    page(routes, "/journal", JournalPage::load);
    page(routes, "/settings", SettingsPage::load);
    page(routes, "/settings/disable", SettingsActions::confirmDisabling);
    page(routes, "/settings/retention", RetentionActions::confirm);
    page(routes, "/settings/end-rule", RuleActions::confirmEnding);
    action(routes, "/settings/enable", SettingsActions::enable);
    action(routes, "/settings/disable", SettingsActions::disable);
    action(routes, "/settings/retention", RetentionActions::retain);
    action(routes, "/settings/rule", RuleActions::set);
    action(routes, "/settings/end-rule", RuleActions::end);
    routes.post(
        "/undo/options",
        request ->
            entrance.admit(
                request,
                person -> new Redirect(UndoForm.address(Screen.form(request))).send(request)));
    routes.post("/undo", request -> entrance.admit(request, person -> apply(request, person)));
    routes.get(
        "/tasks/{id}", request -> task(request, (person, task) -> show(request, person, task)));
    routes.get(
        "/tasks/{id}/stage", request -> task(request, (person, task) -> stage(request, task)));
    routes.post(
        "/tasks/{id}/cancel",
        request ->
            task(
                request,
                (person, task) -> {
                  task.cancel();
                  follow(request, task);
                }));
    routes.get(
        "/*",
        request ->
            entrance.admit(
                request,
                person ->
                    screen.show(
                        request,
                        person,
                        ProblemPage.missing("There is no page here.", "Check the address."))));
    routes.exception(
        HindsightException.class,
        (failure, request) ->
            entrance.admit(
                request, person -> screen.show(request, person, ProblemPage.of(failure))));
  }

  private void page(RoutesConfig routes, String path, Function<Visit, PageModel> work) {
    routes.get(
        path,
        request ->
            entrance.admit(
                request,
                person ->
                    show(
                        request,
                        person,
                        person.tasks.page(Screen.query(request), Instants.pinning(work)))));
  }

  private void action(RoutesConfig routes, String path, Function<Visit, PageModel> work) {
    routes.post(
        path,
        request ->
            entrance.admit(
                request,
                person ->
                    follow(
                        request, person.tasks.act(Guard.newToken(), Screen.form(request), work))));
  }

  /** The ticket says what is applied, so nothing but a previewed plan can be applied. */
  private void apply(Context request, Person person) {
    var ticket = Screen.form(request).text("ticket");
    var preview = person.preview(ticket);
    if (preview == null) {
      throw Query.invalid("that preview has expired", "Nothing was changed. Preview it again.");
    }
    var shown = UndoForm.address(Screen.form(request));
    follow(
        request, person.tasks.act(ticket, preview.address(), visit -> preview.apply(visit, shown)));
  }

  private static void follow(Context request, Task task) {
    request.redirect("/tasks/" + task.id(), HttpStatus.SEE_OTHER);
  }

  private void task(Context request, BiConsumer<Person, Task> handler) {
    entrance.admit(
        request,
        person -> {
          var task = person.tasks.find(request.pathParam("id"));
          if (task == null) {
            screen.show(
                request,
                person,
                ProblemPage.missing(
                    "This session has no such task.",
                    "The journal lists the undos that were applied."));
          } else {
            handler.accept(person, task);
          }
        });
  }

  private void show(Context request, Person person, Task task) {
    var page = task.await(PATIENCE);
    boolean isFirst = page != null && person.tasks.shown(task);
    if (page instanceof Reply reply) {
      // A file is sent once, so after a double click the second request has it made again.
      (isFirst || task.isAction() ? reply : new Redirect(task.query)).send(request);
      return;
    }
    screen.show(
        request, person, task.query, page == null ? new WaitingPage(task) : page, task.notices());
  }

  private static void stage(Context request, Task task) {
    boolean isDone = task.await(POLL) != null || task.hasNewFindings();
    request
        .status(isDone ? HttpStatus.OK : HttpStatus.ACCEPTED)
        .contentType("text/plain; charset=utf-8")
        .result("%s… %s s".formatted(task.stage(), task.seconds()).getBytes(UTF_8));
  }
}
