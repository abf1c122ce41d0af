package dev.hindsight.access;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.hindsight.catalog.Installation;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Map;
import org.postgresql.ds.PGSimpleDataSource;

/** A role whose password the server has accepted, with connections that are its alone. */
public class Login implements AutoCloseable {
  /** How many there may be at a time, in the console and again in the API. */
  public static final int MOST = 100;

  /** How many pages, actions or calls one may have at work. */
  public static final int MOST_RUNNING = 4;

  /** The SQLSTATE of a refusal that ends with time, as the server's own of too many connections. */
  public static final String TOO_MANY = "53300";

  private static final Duration IDLE_LIMIT = Duration.ofMinutes(30);
  private static final Duration AGE_LIMIT = Duration.ofHours(12);

  public final String role;
  public final String databaseName;
  public final Database database;
  public final Clock clock;

  private final HikariDataSource pool;
  private final Instant signedIn;
  private volatile Instant seen;

  /**
   * Fails unless the server accepts the password, and Hindsight is installed.
   *
   * @param application the name that its connections give the server
   */
  protected Login(
      Database server,
      String role,
      String password,
      String application,
      String wantedZone,
      Clock utc) {
    this.role = role;
    var own = server.as(role, password);
    String zone;
    try (var session = firstSession(own, role)) {
      Installation.require(session);
      databaseName = session.text("select pg_catalog.current_database()").orElseThrow();
      zone = isKnown(session, wantedZone) ? wantedZone : "UTC";
    }
    clock = utc.withZone(ZoneId.of(zone));
    var settings = new HikariConfig();
    settings.setDataSource(new OwnConnections(own, application));
    settings.setConnectionInitSql("set time zone '" + zone + "'");
    // A piece of work takes up to three at a time.
    settings.setMaximumPoolSize(3 * MOST_RUNNING);
    settings.setMinimumIdle(0);
    settings.setInitializationFailTimeout(-1);
    settings.setIdleTimeout(Duration.ofMinutes(5).toMillis());
    settings.setConnectionTimeout(Duration.ofSeconds(5).toMillis());
    pool = new Pool(settings, role);
    database = own.through(pool);
    signedIn = clock.instant();
    seen = signedIn;
  }

  /** What is wrong with the password is for {@link Passwords} to count and to word. */
  private static Session firstSession(Database own, String role) {
    try {
      return own.open();
    } catch (HindsightException e) {
      throw e.is(SqlState.WRONG_PASSWORD) || e.is(SqlState.OTHER_AUTHENTICATION)
          ? e
          : Admission.refused(role, e);
    }
  }

  private static final class Pool extends HikariDataSource {
    private final String role;

    Pool(HikariConfig settings, String role) {
      super(settings);
      this.role = role;
    }

    @Override
    public Connection getConnection() {
      try {
        return super.getConnection();
      } catch (SQLException e) {
        throw Admission.refused(role, e);
      }
    }
  }

  private static boolean isKnown(Session session, String zone) {
    try {
      return ZoneId.getAvailableZoneIds().contains(zone)
          && session.test("select pg_catalog.set_config('timezone', ?, true) is not null", zone);
    } catch (HindsightException e) {
      if (e.is(SqlState.INVALID_PARAMETER)) {
        return false;
      }
      throw e;
    }
  }

  @SuppressWarnings("serial") // It is never serialized.
  private static final class OwnConnections extends PGSimpleDataSource {
    private final Database database;
    private final String application;

    OwnConnections(Database database, String application) {
      this.database = database;
      this.application = application;
    }

    @Override
    public Connection getConnection() throws SQLException {
      try {
        return database.open(Map.of("ApplicationName", application)).jdbc(own -> own);
      } catch (HindsightException e) {
        throw new SQLException(e.getMessage(), e.sqlState(), e);
      }
    }
  }

  public final void touch() {
    seen = clock.instant();
  }

  public final boolean hasExpired() {
    var now = clock.instant();
    return now.isAfter(seen.plus(IDLE_LIMIT)) || now.isAfter(signedIn.plus(AGE_LIMIT));
  }

  @Override
  public void close() {
    pool.close();
  }
}
