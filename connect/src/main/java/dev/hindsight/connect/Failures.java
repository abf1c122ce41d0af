package dev.hindsight.connect;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.util.regex.Pattern;
import org.apache.kafka.connect.errors.ConnectException;

/** Which failures are worth waiting out, and how the others reach the connector's status. */
final class Failures {
  /** Connections, conflicts, resources, shutdowns, locks, and a standby before its promotion. */
  private static final Pattern PASSING =
      Pattern.compile("(?!08P01|08004)(08|40|53|57)...|55P03|25P03|25006|42P13");

  private Failures() {}

  static boolean mayPass(HindsightException failure) {
    return failure.is(SqlState.NOT_READY) || PASSING.matcher(failure.sqlState()).matches();
  }

  /** Leaves out the driver's exception, whose context may quote row values. */
  static ConnectException fatal(HindsightException failure) {
    var offsets =
        failure.is(SqlState.FOREIGN_POSITION) || failure.is(SqlState.FALLEN_BEHIND)
            ? " To start over with a snapshot, stop the connector and reset its offsets."
            : "";
    return new ConnectException(failure.getMessage() + offsets + " (" + failure.sqlState() + ")");
  }
}
