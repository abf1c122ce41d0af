package dev.hindsight.database;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.util.PSQLWarning;

/** One connection, in autocommit, whose failures are {@link HindsightException}s. */
public final class Session implements AutoCloseable {
  /** Work that may fail as JDBC does. */
  public interface Work<S, T> {
    T apply(S subject) throws SQLException;
  }

  private final Connection connection;
  private final AtomicLong call = new AtomicLong();
  private long calls;
  private Consumer<String> warnings = warning -> {};
  private Wording wording = Wording.PLAIN;

  /** What each transaction has to set for itself. */
  private Overrides overrides = Overrides.NONE;

  public Session(Connection connection) {
    this.connection = connection;
  }

  /**
   * Leaves nothing behind for the next user of a pool's connection or a pooler's backend.
   *
   * @param loginName the application's name, or null if the connection is borrowed from a pool
   */
  Session overrideSettings(@Nullable String loginName) {
    try {
      return jdbc(
          connection -> {
            var found = Overrides.of(this, loginName);
            if (loginName != null && found.isDirect()) {
              found.applyToSession(connection);
            } else {
              overrides = found;
            }
            return this;
          });
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /**
   * The id of its backend, or 0 if a pooler shares that with others. A pooler makes up the id that
   * it gives at login, and so does a proxy that gives each client a backend of its own. Only the
   * proxy starts that backend with the application's name: a pooler applies it as if by SET.
   */
  public int ownBackend(@Nullable String loginName) {
    return one(
        """
        select case when pg_catalog.pg_backend_pid() = ? or source = 'client' and setting = ?::text
                    then pg_catalog.pg_backend_pid() end
        from pg_catalog.pg_settings
        where name = 'application_name'
        """,
        row -> row.getInt(1),
        driver(PGConnection::getBackendPID),
        loginName);
  }

  /** Until the transaction ends, no lock is awaited for longer, unless the user has set a limit. */
  public void limitLockWaits(String limit) {
    execute(
        "select pg_catalog.set_config('lock_timeout', ?, true) where pg_catalog.current_setting('lock_timeout') = '0'",
        limit);
  }

  Session worded(Wording own) {
    wording = own;
    return this;
  }

  /** Passes on the server's warnings, each with its hint. Mere notices are dropped. */
  public Session onWarning(Consumer<String> listener) {
    warnings = listener;
    return this;
  }

  /** Tells whoever hears the server's warnings. */
  public void warn(String warning) {
    warnings.accept(warning);
  }

  public <T> List<T> list(String sql, Work<ResultSet, T> mapper, @Nullable Object... arguments) {
    return run(sql, arguments, statement -> map(statement.getResultSet(), mapper));
  }

  /** Maps the first row of a query that always has one. */
  public <T> T one(String sql, Work<ResultSet, T> mapper, @Nullable Object... arguments) {
    return list(sql, mapper, arguments).get(0);
  }

  /** The first value, unless it is NULL or there is no row. */
  public Optional<String> text(String sql, @Nullable Object... arguments) {
    return list(sql, row -> Optional.ofNullable(row.getString(1)), arguments).stream()
        .findFirst()
        .flatMap(value -> value);
  }

  /** Whether the first value is true. */
  public boolean test(String sql, @Nullable Object... arguments) {
    return one(sql, row -> row.getBoolean(1), arguments);
  }

  public void execute(String sql, @Nullable Object... arguments) {
    run(sql, arguments, Statement::getUpdateCount);
  }

  /** Runs statements in which a question mark or a brace is just SQL. */
  public void script(String sql) {
    overridden(
        connection -> {
          try (var statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            boolean hasRows = statement.execute(sql);
            report(statement);
            return hasRows;
          }
        });
  }

  /** The first value of a query in which a question mark or a brace is just SQL. */
  public long number(String sql) {
    return listPlain(sql, row -> row.getLong(1)).get(0);
  }

  /** Runs one such statement, and returns how many rows it wrote. */
  public long update(String sql) {
    return overridden(
        connection -> {
          try (var statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            long count = statement.executeLargeUpdate(sql);
            report(statement);
            return count;
          }
        });
  }

  /** The text as an SQL string, for statements that take no parameters. */
  public String literal(String text) {
    return driver(connection -> "'" + connection.escapeLiteral(text) + "'");
  }

  /** Maps the rows of a query in which a question mark or a brace is just SQL. */
  public <T> List<T> listPlain(String sql, Work<ResultSet, T> mapper) {
    return overridden(
        connection -> {
          try (var statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            return map(statement.executeQuery(sql), mapper);
          }
        });
  }

  /** Reads such a query through a cursor, so many rows at a time. It needs a transaction. */
  public <T> T stream(String sql, int fetchSize, Work<ResultSet, T> reader) {
    return jdbc(
        connection -> {
          try (var statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.setFetchSize(fetchSize);
            return reader.apply(statement.executeQuery(sql));
          }
        });
  }

  private static <T> List<T> map(ResultSet rows, Work<ResultSet, T> mapper) throws SQLException {
    var list = new ArrayList<T>();
    while (rows.next()) {
      list.add(mapper.apply(rows));
    }
    return list;
  }

  /** Commits the work, or rolls it back if it throws. Within a transaction, it joins that one. */
  public <T> T inTransaction(Supplier<T> work) {
    return jdbc(
        connection -> {
          if (!connection.getAutoCommit()) {
            return work.get();
          }
          connection.setAutoCommit(false);
          T result;
          try {
            overrides.applyToTransaction(connection);
            result = work.get();
            connection.commit();
          } catch (SQLException | RuntimeException | Error e) {
            abandonTransaction(e);
            throw e;
          }
          connection.setAutoCommit(true);
          return result;
        });
  }

  /** As {@link #inTransaction}, for work without a result. */
  public void transaction(Runnable work) {
    inTransaction(
        () -> {
          work.run();
          return true;
        });
  }

  /** Starts a transaction that outlasts a call. All work joins it, until it is ended. */
  public void begin() {
    jdbc(
        connection -> {
          connection.setAutoCommit(false);
          overrides.applyToTransaction(connection);
          return true;
        });
  }

  /** Ends what {@link #begin} started, if that is still open. */
  public void end(boolean commits) {
    jdbc(
        connection -> {
          if (commits) {
            connection.commit();
          } else if (connection.isClosed() || connection.getAutoCommit()) {
            return false;
          } else {
            connection.rollback();
          }
          connection.setAutoCommit(true);
          return true;
        });
  }

  private void abandonTransaction(Throwable cause) {
    try {
      connection.rollback();
      connection.setAutoCommit(true);
    } catch (SQLException e) {
      cause.addSuppressed(e);
    }
  }

  public <T> T jdbc(Work<Connection, T> work) {
    long outer = call.getPlain();
    call.setOpaque(++calls);
    try {
      return work.apply(connection);
    } catch (SQLException e) {
      throw HindsightException.from(e);
    } finally {
      call.setOpaque(outer);
    }
  }

  /** A number for the call that is under way, or 0 if none is. Any thread may ask. */
  public long currentCall() {
    return call.getOpaque();
  }

  /** Any thread may ask. */
  public boolean isClosed() {
    try {
      return connection.isClosed();
    } catch (SQLException e) {
      throw HindsightException.from(e);
    }
  }

  /** Closes the socket without a word, which works also where nothing can be sent. */
  public void abort() {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      throw HindsightException.from(e);
    }
  }

  /**
   * Ends its work from another thread. A server would otherwise finish its statement, and hold its
   * locks, before it missed the connection.
   */
  public void abandon() {
    try {
      connection.unwrap(PGConnection.class).cancelQuery();
    } catch (SQLException e) {
      // The connection is gone already, which is all that is wanted.
    }
    abort();
  }

  /** Reaches the driver's own interface, for COPY and replication. */
  public <T> T driver(Work<PGConnection, T> work) {
    return jdbc(connection -> work.apply(connection.unwrap(PGConnection.class)));
  }

  /** Cuts the connection, also while another thread waits on it. */
  @Override
  public void close() {
    if (currentCall() != 0) {
      abort();
    }
    try {
      connection.close();
    } catch (SQLException e) {
      throw HindsightException.from(e);
    }
  }

  private <T> T run(String sql, @Nullable Object[] arguments, Work<PreparedStatement, T> reader) {
    return overridden(
        connection -> {
          try (var statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < arguments.length; i++) {
              statement.setObject(i + 1, arguments[i]);
            }
            statement.execute();
            report(statement);
            return reader.apply(statement);
          }
        });
  }

  /** Gives a statement a transaction to hold the overrides, unless it refuses to run in one. */
  private <T> T overridden(Work<Connection, T> statement) {
    if (overrides.settings().isEmpty() || !jdbc(Connection::getAutoCommit)) {
      return jdbc(statement);
    }
    try {
      return inTransaction(() -> jdbc(statement));
    } catch (HindsightException e) {
      if (!e.is(SqlState.IN_TRANSACTION)) {
        throw e;
      }
      return jdbc(connection -> overrides.applyAround(connection, statement));
    }
  }

  private void report(Statement statement) throws SQLException {
    for (var next = statement.getWarnings(); next != null; next = next.getNextWarning()) {
      var notice = next instanceof PSQLWarning warning ? warning.getServerErrorMessage() : null;
      if (notice != null && String.valueOf(notice.getSQLState()).startsWith("01")) {
        var text = notice.getMessage() + (notice.getHint() == null ? "" : ". " + notice.getHint());
        warnings.accept(wording.of(Advice.ofCode(text, notice.getConstraint())));
      }
    }
  }
}
