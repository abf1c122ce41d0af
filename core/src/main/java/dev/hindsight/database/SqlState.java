package dev.hindsight.database;

import java.util.regex.Pattern;

/** The SQLSTATEs that Java raises or branches on. docs/sql.md lists Hindsight's own. */
public final class SqlState {
  public static final String UNABLE_TO_CONNECT = "08001";
  public static final String CONNECTION_FAILURE = "08006";
  public static final String OTHER_AUTHENTICATION = "08004";
  public static final String PROTOCOL_VIOLATION = "08P01";
  public static final String INVALID_PARAMETER = "22023";
  public static final String IN_TRANSACTION = "25001";
  public static final String READ_ONLY = "25006";
  public static final String WRONG_PASSWORD = "28P01";
  public static final String INSUFFICIENT_PRIVILEGE = "42501";
  public static final String UNDEFINED_FUNCTION = "42883";
  public static final String UNDEFINED_TABLE = "42P01";
  public static final String LIMIT_EXCEEDED = "54000";
  public static final String NOT_READY = "55000";
  public static final String OBJECT_IN_USE = "55006";
  public static final String LOCK_NOT_AVAILABLE = "55P03";
  public static final String CANCELED = "57014";
  public static final String IO_ERROR = "58030";

  public static final String NOT_INSTALLED = "HS001";
  public static final String OTHER_VERSION = "HS002";
  public static final String PAUSED = "HS006";
  public static final String POOLED = "HS007";
  public static final String DATABASE_NOT_ENABLED = "22901";
  public static final String NO_SUCH_TABLE = "22931";
  public static final String TABLE_NOT_CAPTURED = "22985";
  public static final String NOT_CAPTURABLE = "HS201";
  public static final String JOB_STOPPED = "HS302";
  public static final String BREAK = "HS108";
  public static final String AMBIGUOUS_MOMENT = "HS109";
  public static final String RANGE_TOO_LOW = "HS101";
  public static final String CONFLICT = "HS401";
  public static final String NOT_UNDOABLE = "HS402";
  public static final String PLAN_CHANGED = "HS403";
  public static final String FALLEN_BEHIND = "HS501";
  public static final String FOREIGN_POSITION = "HS502";
  public static final String UNCERTAIN_ROWS = "HS601";

  private static final Pattern CONTENTION = Pattern.compile("40...|55006|55P03");

  /** 08P01 and 08004 are in the class of connections, but mean a bug and a wrong setting. */
  private static final Pattern OUTAGE =
      Pattern.compile("(?!08P01|08004)(08|53|57|58)...|25P03|25006");

  private SqlState() {}

  /** Whether another session was in the way: with a lock, a deadlock or a conflicting write. */
  public static boolean isContention(String sqlState) {
    return CONTENTION.matcher(sqlState).matches();
  }

  /**
   * Whether the same work may succeed later, so that a long-running process should try again. That
   * is so after contention, a lost connection, a shutdown, a full disk or another lack of
   * resources, and on a standby, which may yet be promoted.
   */
  public static boolean isTransient(String sqlState) {
    return isContention(sqlState) || OUTAGE.matcher(sqlState).matches();
  }
}
