package dev.hindsight.console;

import dev.hindsight.catalog.Enabling;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Ownership;
import dev.hindsight.catalog.Rules;
import dev.hindsight.catalog.SchemaRule;
import java.util.ArrayList;
import java.util.List;

/** Makes, changes and ends the rules of schemas. */
final class RuleActions {
  private RuleActions() {}

  /** A field that is as the form showed it, blank or not, leaves that part of a rule alone. */
  static PageModel set(Visit visit) {
    var form = visit.query;
    if (!form.has("schema")) {
      throw Query.invalid("no schema was named", "Write its name as in SQL.");
    }
    var rule =
        new SchemaRule(
            form.text("schema"),
            isEdited(form, "skip") ? form.given("skip") : null,
            isEdited(form, "exclude") ? form.given("exclude") : null,
            isEdited(form, "users") ? Boolean.valueOf(form.has("users")) : null);
    visit.progress.accept("Waiting for the tables' writers");
    var enabled = new ArrayList<Instance>();
    var done = new ArrayList<String>();
    var listener =
        new Enabling.Listener() {
          @Override
          public void enabled(Instance instance) {
            enabled.add(instance);
          }

          @Override
          public void skipped(String reason) {
            visit.warnings.add(reason + "; skipped");
          }

          @Override
          public void ruled(String description) {
            done.add("Enabled %s. %s".formatted(Words.count(enabled.size(), "table"), description));
          }
        };
    visit.hindsight.enable(List.of(), List.of(rule), List.of(), false, listener);
    return SettingsPage.after(visit, done);
  }

  private static boolean isEdited(Query form, String name) {
    return !form.text(name).equals(form.text("shown-" + name));
  }

  static PageModel confirmEnding(Visit visit) {
    Ownership.require(visit.session);
    var schema = visit.query.text("schema");
    return new ConfirmPage(
        "End the rule for schema %s?".formatted(schema),
        "Tables that come later will not be captured. Its %s stay captured, with their history."
            .formatted(
                Words.count(
                    Rules.instances(visit.session, schema).stream()
                        .map(Instance::source)
                        .distinct()
                        .count(),
                    "present table")),
        List.of(),
        "End the rule",
        false,
        visit.query.carry("/settings/end-rule", "schema"));
  }

  static PageModel end(Visit visit) {
    var schema = visit.query.text("schema");
    visit.hindsight.disableSchema(schema, true);
    return SettingsPage.after(
        visit, List.of("New tables in schema %s are no longer captured.".formatted(schema)));
  }
}
