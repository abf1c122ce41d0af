package dev.hindsight.sync;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** What a target table keeps. */
public enum Mode {
  /** The rows that the source has. */
  MIRROR,
  /** Also the last values of deleted rows. */
  SOFT_DELETE,
  /** Every committed version of each row, with its period. */
  HISTORY;

  static final String SYNCED_AT = "_synced_at";
  static final String DELETED_AT = "_deleted_at";
  static final String VALID_FROM = "_valid_from";
  static final String VALID_TO = "_valid_to";

  /** Reads a name in any letter case, with a hyphen, an underscore or a space in it. */
  public static Mode parse(String typed) {
    var letters = typed.replaceAll("[-_\\s]", "");
    return Arrays.stream(values())
        .filter(mode -> mode.name().replace("_", "").equalsIgnoreCase(letters))
        .findFirst()
        .orElseThrow(
            () ->
                new HindsightException(
                    SqlState.INVALID_PARAMETER,
                    "there is no such mode",
                    "Use mirror, soft-delete or history."));
  }

  /** The timestamp columns that a target table has beside the source's. */
  List<String> stamps() {
    return switch (this) {
      case MIRROR -> List.of(SYNCED_AT);
      case SOFT_DELETE -> List.of(DELETED_AT, SYNCED_AT);
      case HISTORY -> List.of(VALID_FROM, VALID_TO, SYNCED_AT);
    };
  }

  boolean keepsPast() {
    return this != MIRROR;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
