package dev.hindsight.console;

import dev.hindsight.catalog.Ownership;
import dev.hindsight.catalog.Retention;
import dev.hindsight.database.Session;
import java.util.List;
import java.util.stream.Collectors;

/** Changes how long history is kept: that of the database, of a schema's rule, or of a table. */
final class RetentionActions {
  private enum Unit {
    MINUTES(1),
    HOURS(60),
    DAYS(24 * 60);

    final long minutes;

    Unit(long minutes) {
      this.minutes = minutes;
    }
  }

  private RetentionActions() {}

  static long ofDatabase(Session session) {
    return session.number("select max(retention) from cdc.cdc_jobs where job_type = 'cleanup'");
  }

  static PageModel confirm(Visit visit) {
    Ownership.require(visit.session);
    var form = visit.query;
    String effect;
    boolean isShorter;
    if (isOfDatabase(form)) {
      long current = ofDatabase(visit.session);
      effect = "It is kept for %s now.".formatted(Words.period(60 * current));
      isShorter = minutes(form) < current;
    } else {
      var changes = Retention.rehearse(visit.session, () -> give(visit));
      effect = describe(changes);
      isShorter = changes.stream().anyMatch(Retention.Change::isShorter);
    }
    return new ConfirmPage(
        "Keep %s %s?".formatted(subject(form), period(form)),
        effect
            + (isShorter
                ? " Cleanup will discard older changes for good, as soon as no consumer waits for them."
                : " More history takes more disk space. What is gone already does not come back."),
        List.of(),
        "Change retention",
        isShorter,
        form.carry("/settings/retention", "table", "schema", "usual", "amount", "unit"));
  }

  static PageModel retain(Visit visit) {
    var form = visit.query;
    if (isOfDatabase(form)) {
      visit.session.execute("call sys.sp_cdc_change_job('cleanup', retention => ?)", minutes(form));
    } else {
      give(visit);
    }
    return SettingsPage.after(
        visit, List.of(Words.sentence("%s is kept %s".formatted(subject(form), period(form)))));
  }

  private static List<Retention.Change> give(Visit visit) {
    var form = visit.query;
    var retention = new Retention(form.has("usual") ? null : minutes(form) + " minutes");
    return form.has("table")
        ? retention.giveToTable(visit.session, form.text("table"), List.of())
        : retention.giveToSchema(visit.session, form.text("schema"), List.of());
  }

  private static String describe(List<Retention.Change> changes) {
    return changes.isEmpty()
        ? "It applies to tables that come later, unless they get a retention of their own."
        : changes.stream()
            .map(
                each ->
                    "%s goes from %s to %s.".formatted(each.table(), each.former(), each.wanted()))
            .collect(Collectors.joining(" "));
  }

  private static boolean isOfDatabase(Query form) {
    return !form.has("table") && !form.has("schema");
  }

  private static String subject(Query form) {
    if (isOfDatabase(form)) {
      return "history";
    }
    return "the history of "
        + (form.has("table") ? form.text("table") : "schema " + form.text("schema"));
  }

  private static String period(Query form) {
    return form.has("usual") && !isOfDatabase(form)
        ? "as long as that of other tables"
        : "for " + Words.period(60 * minutes(form));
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
