package dev.hindsight.cli;

import static java.util.stream.Collectors.joining;

import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Outcome;
import dev.hindsight.undo.Plan;
import dev.hindsight.undo.Request;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.StringJoiner;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

/** Prints what an undo would do, or has done. */
record PlanPrinter(Terminal terminal, Format format, OnConflict mode) {
  private static final int LONGEST_LINE = 160;

  void previewed(Plan plan, boolean namesDatabase) {
    if (format != Format.TABLE) {
      json(new Outcome(null, plan, List.of(), List.of()));
      warn(plan);
      return;
    }
    overreach(plan, "writes", "to insert", "to update", "to delete");
    if (!plan.isEmpty() || plan.conflictCount() > 0) {
      terminal.say(
          "This undoes changes of %s:".formatted(count(plan.transactionCount(), "transaction")));
      plan.transactions().forEach(each -> terminal.say("  " + describe(each)));
      more(plan.transactionCount() - plan.transactions().size());
      section("To bring back:", steps(plan, "create"));
      section("To drop again, into the recycle bin:", steps(plan, "drop"));
      plan.tables().forEach(this::table);
      conflicts(plan);
      section("Triggers that will fire:", plan.triggers());
      section("Migrations since, which stay:", plan.ddl());
      terminal.say("");
    }
    warn(plan);
    if (!plan.missingGrants().isEmpty()) {
      return;
    }
    if (plan.isBlocked()) {
      new AdvicePrinter(terminal).print(plan, namesDatabase);
    } else if (plan.isEmpty()) {
      nothing(plan);
    } else {
      terminal.say(
          "Nothing has been changed. To apply this plan and no other%s:"
              .formatted(namesDatabase ? ", add your --db to" : ""));
      terminal.say("  hindsight %s --plan %s --apply".formatted(plan.command(), plan.hash()));
    }
  }

  void applied(Outcome outcome, boolean namesDatabase) {
    var plan = outcome.plan();
    warn(plan);
    if (format != Format.TABLE) {
      json(outcome);
      return;
    }
    overreach(plan, "wrote", "inserted", "updated", "deleted");
    for (var step : plan.structure()) {
      terminal.say((step.action().equals("drop") ? "Dropped " : "Brought back ") + step.object());
    }
    plan.tables()
        .forEach(table -> terminal.say(summarize(table, "inserted", "updated", "deleted")));
    conflicts(plan);
    section(
        "Triggers wrote their own values to:",
        outcome.rewritten().stream()
            .map(
                each ->
                    "%s%s in %s"
                        .formatted(
                            each.table(),
                            each.column() == null ? "" : "." + each.column(),
                            count(each.rows(), "row")))
            .toList());
    if (outcome.undoId() == null) {
      nothing(plan);
    } else {
      terminal.say(
          "Done, as #%s. To take it back%s%s: hindsight redo %1$s%s --apply"
              .formatted(
                  outcome.undoId(),
                  outcome.lostColumns().isEmpty() ? "" : ", with SQL for each VALUE",
                  namesDatabase ? ", add your --db to" : "",
                  outcome.lostColumns().stream()
                      .map(column -> " --set " + Request.quote(column + "=VALUE"))
                      .collect(joining())));
    }
  }

  private void overreach(Plan plan, String verb, String... actions) {
    if (plan.overreach().isEmpty()) {
      return;
    }
    terminal.say(
        "The cascade also %s %s beyond the tables and conditions that you gave:"
            .formatted(verb, count(plan.overreachCount(), "row")));
    for (var each : plan.overreach()) {
      terminal.say(
          shorten(
              "  %s (%s%s)"
                  .formatted(
                      summarize(
                          each.table(),
                          List.of(each.inserts(), each.updates(), each.deletes()),
                          actions),
                      String.join("; ", each.rows()),
                      each.rowCount() > each.rows().size() ? "; ..." : "")));
    }
    terminal.say("");
  }

  private static List<String> steps(Plan plan, String action) {
    return plan.structure().stream()
        .filter(step -> step.action().equals(action))
        .map(
            step ->
                step.object()
                    + (step.parts().isEmpty() ? "" : ", with " + String.join(", ", step.parts())))
        .toList();
  }

  private void json(Outcome outcome) {
    if (format != Format.CSV) {
      var mapper =
          JsonMapper.builder().propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE).build();
      terminal.write(mapper.writeValueAsString(outcome) + "\n");
      terminal.flush();
    }
  }

  private void warn(Plan plan) {
    plan.warnings().forEach(terminal::warn);
  }

  private void nothing(Plan plan) {
    if (plan.conflictCount() > 0) {
      terminal.say("Nothing is left to undo.");
    } else if (plan.transactionCount() > 0) {
      terminal.say("Nothing to undo: the selected changes cancel out, or are ignored.");
    } else {
      section("Migrations are not undone:", plan.ddl());
      terminal.say(
          "Nothing to undo: no captured change is selected. \"hindsight log\" lists them.");
    }
  }

  private void table(Plan.Table table) {
    terminal.say("");
    terminal.say(summarize(table, "to insert", "to update", "to delete"));
    var rows = new TextTable(terminal);
    rows.addHeader(List.of("action", "row", "column", "now", "restored"));
    for (var sample : table.samples()) {
      var lead = List.of(sample.action(), sample.row());
      for (var cell : sample.cells()) {
        rows.add(
            List.of(
                lead.get(0),
                lead.get(1),
                cell.column(),
                sample.action().equals("insert")
                    ? ""
                    : Objects.requireNonNullElse(cell.now(), "(null)"),
                sample.action().equals("delete")
                    ? ""
                    : Objects.requireNonNullElse(cell.restored(), "(null)")));
        lead = List.of("", "");
      }
    }
    rows.flush();
    more(table.inserts() + table.updates() + table.deletes() - table.samples().size());
    if (!table.crossed().isEmpty()) {
      terminal.say(
          "Through the selected updates, %s entered and %s left the --where condition: %s%s"
              .formatted(
                  count(table.entered(), "row"),
                  table.left(),
                  String.join("; ", table.crossed()),
                  Math.max(table.entered(), table.left()) > table.crossed().size() ? "; ..." : ""));
    }
    if (table.unmatched() > 0) {
      terminal.say(
          "--where picks whole rows, so this also undoes %s that did not meet it. To pick changes, use --when, --column or --only."
              .formatted(count(table.unmatched(), "change")));
    }
  }

  private static String summarize(Plan.Table table, String... actions) {
    return summarize(
        table.name(), List.of(table.inserts(), table.updates(), table.deletes()), actions);
  }

  private static String summarize(String table, List<Long> counts, String... actions) {
    var parts = new StringJoiner(", ", table + ": ", "");
    for (int i = 0; i < actions.length; i++) {
      if (counts.get(i) > 0) {
        parts.add(String.format(Locale.ROOT, "%,d %s", counts.get(i), actions[i]));
      }
    }
    return parts.toString();
  }

  private void conflicts(Plan plan) {
    if (plan.conflictCount() == 0) {
      return;
    }
    terminal.say("");
    terminal.say(
        "%s in conflict%s:"
            .formatted(
                count(plan.conflictCount(), "row"),
                plan.isBlocked() ? "" : mode == OnConflict.SKIP ? ", skipped" : ", overwritten"));
    for (var conflict : plan.conflicts()) {
      terminal.say("  %s, %s: %s".formatted(conflict.table(), conflict.row(), conflict.reason()));
      conflict.causes().forEach(cause -> terminal.say("    by " + describe(cause)));
    }
    more(plan.conflictCount() - plan.conflicts().size());
  }

  private void section(String title, List<String> lines) {
    if (!lines.isEmpty()) {
      terminal.say("");
      terminal.say(title);
      lines.forEach(line -> terminal.say("  " + shorten(line)));
    }
  }

  private void more(long count) {
    if (count > 0) {
      terminal.say(String.format(Locale.ROOT, "  and %,d more", count));
    }
  }

  private static String describe(Plan.Transaction each) {
    return shorten(
        "xid %s at %s%s (%s)"
            .formatted(
                each.xid(),
                each.committed(),
                each.who().isEmpty() ? "" : ", " + each.who(),
                each.what()));
  }

  private static String shorten(String line) {
    return line.length() > LONGEST_LINE ? line.substring(0, LONGEST_LINE) + "..." : line;
  }

  private static String count(long number, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
  }
}
