package dev.hindsight.console;

import dev.hindsight.catalog.Enabling;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Ownership;
import dev.hindsight.catalog.Retention;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.List;

/** Enables and disables tables, and changes retention. What discards history is confirmed first. */
final class SettingsActions {
  private enum Unit {
    MINUTES(1),
    HOURS(60),
    DAYS(24 * 60);

    final long minutes;

    Unit(long minutes) {
      this.minutes = minutes;
    }
  }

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
    return new ConfirmPage(
        "Stop capturing %s?".formatted(instance.source()),
        "This discards %s of history for good, so none of its changes can be undone. The table itself keeps its rows."
            .formatted(instance.size(visit.session)),
        List.copyOf(visit.warnings),
        "Discard its history",
        true,
        visit.query.carry("/settings/disable", "table"));
  }

  static PageModel disable(Visit visit) {
    var instance = disposable(visit);
    visit.progress.accept("Waiting for the table's readers and writers");
    instance.disable(visit.session);
    return SettingsPage.after(visit, List.of("Stopped capturing %s.".formatted(instance.source())));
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

  static long retention(Session session) {
    return session.number("select max(retention) from cdc.cdc_jobs where job_type = 'cleanup'");
  }

  static PageModel confirmRetention(Visit visit) {
    Ownership.require(visit.session);
    long minutes = minutes(visit.query);
    long current = retention(visit.session);
    return new ConfirmPage(
        "Keep history for %s?".formatted(Words.period(60 * minutes)),
        "It is kept for %s now. ".formatted(Words.period(60 * current))
            + (minutes < current
                ? "Cleanup will discard older changes for good, as soon as no consumer waits for them."
                : "More history takes more disk space. What is gone already does not come back."),
        List.of(),
        "Change retention",
        minutes < current,
        visit.query.carry("/settings/retention", "amount", "unit"));
  }

  static PageModel retain(Visit visit) {
    long minutes = minutes(visit.query);
    visit.session.execute("call sys.sp_cdc_change_job('cleanup', retention => ?)", minutes);
    return SettingsPage.after(
        visit, List.of("History is kept for %s.".formatted(Words.period(60 * minutes))));
  }

  private static long minutes(Query form) {
    long amount = form.number("amount", 0);
    long unit = Query.choice(Unit.class, form.text("unit")).minutes;
    if (amount < 1 || amount > Retention.MOST_MINUTES / unit) {
      throw Query.invalid("that retention is out of range", "Give from one minute to 100 years.");
    }
    return amount * unit;
  }
}
