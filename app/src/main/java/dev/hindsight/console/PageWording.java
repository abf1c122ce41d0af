package dev.hindsight.console;

import dev.hindsight.database.Remedy;
import dev.hindsight.database.Wording;
import org.jspecify.annotations.Nullable;

/** Completes each remedy with the page or the control that takes it, or else with a command. */
public final class PageWording implements Wording {
  public static final Wording INSTANCE = new PageWording();

  private PageWording() {}

  @Override
  public String ending(Remedy remedy, @Nullable String table) {
    return switch (remedy) {
      case SET_UP, INSTALL -> inTerminal("install");
      case UNINSTALL -> inTerminal("uninstall --apply");
      case RUN_JOBS, CONNECT_DIRECTLY -> inTerminal("run");
      case RESUME -> inTerminal("resume");
      case SKIP_AHEAD -> inTerminal("pause --now --apply && hindsight resume");
      case SEE_CHECKUP -> inTerminal("doctor");
      case RELOAD_TARGET -> inTerminal("sync --reload");
      case KEEP_AS_TEXT -> inTerminal("sync --types text");
      case CHOOSE_DECIMAL -> inTerminal("sync --decimal");
      case CHOOSE_TARGET_SCHEMA -> inTerminal("sync --target-schema");
      case CHOOSE_KEY -> inTerminal("enable TABLE --key INDEX");
      case ENABLE_TABLE -> " under Settings.";
      case SEE_STATUS -> ". See also the Overview.";
      case LIST_TRANSACTIONS -> ". See also Transactions.";
      case READ_CHANGES -> " under Transactions.";
      case READ_AS_OF -> ", under “As of”.";
      case IGNORE_TABLE -> " under “Neither compare nor write”.";
      case TAKE_CHILDREN -> ", under “More options”.";
      case FILTER_ROWS -> " with a filter.";
      case CORRECT_FILTER, CORRECT_CHANGE_FILTER, CORRECT_VALUE ->
          ": give a value of the column's type, without quotes.";
      case SUPPLY_VALUE ->
          ", under “Where history lacks an old value”: a value, or nothing for the column's default.";
    };
  }

  private static String inTerminal(String command) {
    return ", with \"hindsight %s\" in a terminal.".formatted(command);
  }
}
