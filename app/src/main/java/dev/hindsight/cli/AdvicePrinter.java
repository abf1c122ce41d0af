package dev.hindsight.cli;

import dev.hindsight.undo.Plan;
import dev.hindsight.undo.WayPast;

/** Prints the ways past a blocked plan, each as a whole command. */
record AdvicePrinter(Terminal terminal) {
  void print(Plan plan, boolean namesDatabase) {
    terminal.say("Nothing has been changed, and the conflicts block this plan.");
    if (plan.conflictsWithUndos()) {
      terminal.say("An earlier undo is the cause, so this may be undone already.");
    }
    if (plan.advice().isEmpty()) {
      terminal.say("No option gets past them and leaves anything to undo.");
      return;
    }
    terminal.say("");
    terminal.say("To get past them%s:".formatted(namesDatabase ? ", add your --db to one of" : ""));
    for (var advice : plan.advice()) {
      terminal.say("  %s%s:".formatted(advice.effect(), caution(advice)));
      terminal.say(
          "    hindsight %s%s"
              .formatted(
                  advice.command(),
                  advice.certainty() == WayPast.Certainty.NEEDS_APPLY ? " --apply" : ""));
    }
  }

  private static String caution(WayPast advice) {
    return switch (advice.certainty()) {
      case PREVIEWED -> "";
      case UNTRIED -> " (too large to try here; its preview shows whether it works)";
      case NEEDS_APPLY -> " (only triggers show these conflicts, so no preview has them)";
    };
  }
}
