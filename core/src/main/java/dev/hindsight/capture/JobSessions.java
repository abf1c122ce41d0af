package dev.hindsight.capture;

import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Remedy;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens a job's connections, with settings that do not depend on the role or the database. */
final class JobSessions {
  private static final Logger LOG = LoggerFactory.getLogger(JobSessions.class);

  /**
   * The walsender writes text as these and the output settings say, and COPY reads it back the same
   * way. Text stays in the database's own encoding, as some bytes have no form in UTF-8. A commit
   * has to be durable before the slot is confirmed, and must not wait for a standby. The server has
   * to notice a job that has vanished.
   */
  private static final String PIN =
      """
      select set_config(name, value, false)
      from (values
        ('search_path', 'pg_catalog, pg_temp'), ('lc_monetary', 'C'), ('xmloption', 'content'), ('array_nulls', 'on'),
        ('client_encoding', current_setting('server_encoding')),
        ('quote_all_identifiers', 'off'), ('synchronous_commit', 'local'), ('jit', 'off'),
        ('default_transaction_isolation', 'read committed'), ('default_transaction_read_only', 'off'),
        ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
        ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
        ('wal_sender_timeout', coalesce(nullif(current_setting('wal_sender_timeout'), '0'), '60s')),
        ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3')
      ) pinned(name, value)
      where current_setting(name, true) is not null;
      """;

  /**
   * A transaction that outgrows this goes to a file and back, with system calls for each row. The
   * default suits a small server, so a larger one gets more, unless somebody has chosen a value.
   */
  private static final String DECODING_MEMORY =
      """
      select set_config(name, greatest(setting::bigint, least(quarter_kb, 524288))::text, false)
      from pg_settings, (select pg_size_bytes(current_setting('shared_buffers')) / 4096) buffers(quarter_kb)
      where name = 'logical_decoding_work_mem' and source = 'default'
      """;

  private static final String PATIENCE =
      "select setting::bigint from pg_settings where name = 'wal_sender_timeout'";

  private static final Duration FIRST_ANSWER = Duration.ofSeconds(30);

  private JobSessions() {}

  static Session ordinary(Database database, String name) {
    return open(database, name, Map.of("prepareThreshold", "2"), "");
  }

  static Session replication(Database database) {
    return open(
        database,
        "hindsight",
        Map.of("replication", "database", "preferQueryMode", "simple"),
        DECODING_MEMORY);
  }

  private static Session open(
      Database database, String name, Map<String, String> properties, String furtherSettings) {
    var all = new HashMap<>(properties);
    all.put("ApplicationName", name);
    all.put("allowEncodingChanges", "true");
    var session = database.openAsIs(all).onWarning(LOG::warn);
    try {
      int pid = ownBackend(session, name);
      // Nothing may be set on a pooler's shared backends.
      if (pid == 0) {
        throw new HindsightException(
            SqlState.POOLED,
            "capture needs a direct connection to PostgreSQL, and %s is a pooler"
                .formatted(database),
            "Run the jobs with the server's own host and port.",
            Remedy.CONNECT_DIRECTLY);
      }
      var watchdog = new Watchdog(database, session, pid);
      watchdog.start();
      session.script(OutputSettings.CANONICAL.forSession() + PIN + furtherSettings);
      watchdog.allow(Duration.ofMillis(session.number(PATIENCE)));
      return session;
    } catch (RuntimeException e) {
      session.close();
      throw e;
    }
  }

  /**
   * The backend's id, or 0 if it is shared. No watchdog can cover this call, so it has a timeout.
   */
  private static int ownBackend(Session session, String name) {
    return session.jdbc(
        connection -> {
          int usual = connection.getNetworkTimeout();
          connection.setNetworkTimeout(Runnable::run, (int) FIRST_ANSWER.toMillis());
          int pid = session.ownBackend(name);
          connection.setNetworkTimeout(Runnable::run, usual);
          return pid;
        });
  }
}
