package dev.hindsight.console;

import dev.hindsight.catalog.Enabling;
import dev.hindsight.catalog.Instance;
import java.util.ArrayList;
import java.util.List;

/** Enables and disables tables. Disabling discards history, so it is confirmed first. */
final class SettingsActions {
  private SettingsActions() {}

  static PageModel enable(Visit visit) {
    var form = visit.query;
    if (!form.has("table")) {
      throw Query.invalid("no table was named", "Write its name as in SQL.");
    }
    visit.progress.accept("Waiting for the table's writers");
    var done = new ArrayList<String>();
    var listener =
        new Enabling.Listener() {
          @Override
          public void enabled(Instance instance) {
            done.add("Capturing %s.".formatted(instance.source()));
          }

          @Override
          public void keyed(String description) {
            done.add(description);
          }

          @Override
          public void alreadyEnabled(Instance instance) {
            done.add("Already capturing %s.".formatted(instance.source()));
          }
        };
    visit.hindsight.enable(
        List.of(form.text("table")), List.of(), form.given("exclude"), form.has("users"), listener);
    return SettingsPage.after(visit, done);
  }

  static PageModel confirmDisabling(Visit visit) {
    var instance = disposable(visit);
    instance.warnOfUnread(visit.session);
    var all = Instance.all(visit.session);
    var others =
        all.stream()
            .filter(other -> other.source().equals(instance.source()) && !other.equals(instance))
            .map(Instance::name)
            .toList();
    return new ConfirmPage(
        "Stop capturing %s?".formatted(Words.label(instance, all)),
        "This discards %s of history for good, %s The table itself keeps its rows."
            .formatted(
                instance.size(visit.session),
                others.isEmpty()
                    ? "so none of its changes can be undone."
                    : "and leaves the history of %s as it is."
                        .formatted(String.join(" and ", others))),
        List.copyOf(visit.warnings),
        "Discard its history",
        true,
        visit.query.carry("/settings/disable", "table"));
  }

  static PageModel disable(Visit visit) {
    var instance = disposable(visit);
    visit.progress.accept("Waiting for the table's readers and writers");
    var label = Words.label(instance, Instance.all(visit.session));
    instance.disable(visit.session);
    return SettingsPage.after(visit, List.of("Stopped capturing %s.".formatted(label)));
  }

  private static Instance disposable(Visit visit) {
    var instance =
        Instance.all(visit.session).stream()
            .filter(each -> each.name().equals(visit.query.text("table")))
            .findFirst()
            .orElseThrow(
                () ->
                    Query.invalid(
                        "that table is not captured", "The settings list those that are."));
    instance.requireDisposable(visit.session);
    return instance;
  }
}
