package dev.hindsight.api;

import dev.hindsight.database.Remedy;
import dev.hindsight.database.Wording;
import org.jspecify.annotations.Nullable;

/** Completes each remedy with the field or the address that takes it, or else with a command. */
final class ApiWording implements Wording {
  static final Wording INSTANCE = new ApiWording();

  private ApiWording() {}

  @Override
  public String ending(Remedy remedy, @Nullable String table) {
    return switch (remedy) {
      case SET_UP, INSTALL -> byOperator("install");
      case UNINSTALL -> byOperator("uninstall");
      case ENABLE_TABLE, CHOOSE_KEY -> byOperator("enable");
      case RUN_JOBS, CONNECT_DIRECTLY -> byOperator("run");
      case RESUME -> byOperator("resume");
      case SKIP_AHEAD -> byOperator("pause --now") + " Then they resume.";
      case SEE_CHECKUP -> byOperator("doctor");
      case RELOAD_TARGET, KEEP_AS_TEXT, CHOOSE_DECIMAL, CHOOSE_TARGET_SCHEMA -> byOperator("sync");
      case SEE_STATUS -> ". See also GET /health.";
      case LIST_TRANSACTIONS -> ". See also GET %s/transactions.".formatted(Api.ROOT);
      case READ_CHANGES -> " with GET %s/transactions/{lsn}/changes.".formatted(Api.ROOT);
      case READ_AS_OF -> ", which GET %s/as-of returns.".formatted(Api.ROOT);
      case IGNORE_TABLE -> " with \"ignore\".";
      case FILTER_ROWS -> " with \"where\".";
      case TAKE_CHILDREN -> " with \"with_children\".";
      case CORRECT_FILTER -> inFilters("where");
      case CORRECT_CHANGE_FILTER -> inFilters("when");
      case SUPPLY_VALUE -> ", with a value or null in \"set\", or its name in \"set_default\".";
      case CORRECT_VALUE -> " in \"set\": give a value of the column's type.";
    };
  }

  private static String inFilters(String field) {
    return " in \"%s\": name a column of each table, and give a value of its type."
        .formatted(field);
  }

  private static String byOperator(String command) {
    return ". The API cannot do that; an operator can, with \"hindsight %s\".".formatted(command);
  }
}
