package dev.hindsight.cli;

import dev.hindsight.database.Remedy;
import dev.hindsight.database.Wording;
import dev.hindsight.undo.Request;
import org.jspecify.annotations.Nullable;

/** Completes each remedy with the command or the option that takes it. */
final class CommandWording implements Wording {
  static final Wording INSTANCE = new CommandWording();

  private CommandWording() {}

  @Override
  public String ending(Remedy remedy, @Nullable String table) {
    return switch (remedy) {
      case SET_UP ->
          " with \"hindsight enable TABLE\" or \"hindsight install\". --db chooses the database.";
      case INSTALL -> ": hindsight install";
      case UNINSTALL -> ": hindsight uninstall --apply";
      case ENABLE_TABLE -> ": hindsight enable " + (table == null ? "TABLE" : Request.quote(table));
      case CHOOSE_KEY -> ": hindsight enable TABLE --key INDEX";
      case RUN_JOBS -> ": hindsight run";
      case CONNECT_DIRECTLY -> ": hindsight run --db URL";
      case RESUME -> ": hindsight resume";
      case SKIP_AHEAD -> ": hindsight pause --now --apply && hindsight resume";
      case SEE_STATUS -> ". See also \"hindsight status\".";
      case SEE_CHECKUP -> ": hindsight doctor";
      case LIST_TRANSACTIONS -> ". See also \"hindsight log\".";
      case READ_CHANGES -> " with \"hindsight changes\".";
      case READ_AS_OF -> ", which \"hindsight as-of\" prints.";
      case IGNORE_TABLE -> " with --ignore.";
      case FILTER_ROWS -> " with --where.";
      case TAKE_CHILDREN -> " with --with-children.";
      case CORRECT_FILTER -> " in --where, which is written as it would follow WHERE in SQL.";
      case CORRECT_CHANGE_FILTER -> " in --when, which is SQL such as \"new.price < old.price\".";
      case SUPPLY_VALUE ->
          ", with --set COLUMN=SQL. That can be NULL, DEFAULT or an expression over the other columns.";
      case RELOAD_TARGET -> ", with --reload.";
      case KEEP_AS_TEXT -> ", with --types text.";
      case CHOOSE_DECIMAL -> ", with --decimal.";
      case CHOOSE_TARGET_SCHEMA -> " with --target-schema.";
      case CORRECT_VALUE ->
          " in --set, which is written as in SQL, with single quotes around text.";
    };
  }
}
