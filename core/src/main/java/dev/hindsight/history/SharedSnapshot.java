package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Database;
import dev.hindsight.database.OutputSettings;
import dev.hindsight.database.Session;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads many tables as of one recent commit, and waits for capture once where {@link AsOf} waits
 * for each. It takes a snapshot, and lets capture pass it. A table that has no change between the
 * commit and the snapshot is the same in both, so it is simply read. Any other goes to {@link
 * AsOf}.
 */
public final class SharedSnapshot implements AutoCloseable {
  /** A snapshot holds up vacuum, so an older one is not used for a further table. */
  private static final Duration LIFE = Duration.ofSeconds(10);

  /**
   * A migration since the snapshot has replaced some of the table's rows in the catalog. After a
   * rewrite or a TRUNCATE the snapshot would show the table empty.
   */
  private static final String IS_UNALTERED =
      """
      select exists (
        select
        from pg_catalog.pg_class, cdc_internal.shape_versions(?)
        where oid = ?::oid and oid = pg_catalog.to_regclass(?) and newest = built and newest = adopted
          and relkind = 'r' and not relhassubclass and xmax = '0'
          and not exists (select from pg_catalog.pg_attribute where attrelid = oid and not xmax = '0'))
      """;

  /**
   * An exported snapshot.
   *
   * @param firstUnseen the oldest captured commit that it does not see, if there is one
   * @param last no commit that it sees is later
   */
  private record Taken(
      Session holder, String id, Optional<Lsn> firstUnseen, Lsn last, long nanoTime) {}

  private record Quiet(long oid, String table) {}

  private final Session session;
  private final Database database;
  private final Consumer<Session> catchUp;
  private @Nullable Taken taken;

  /** Takes what {@link AsOf} takes. It connects only when it is first read. */
  public SharedSnapshot(Session session, Database database, Consumer<Session> catchUp) {
    this.session = session;
    this.database = database;
    this.catchUp = catchUp;
  }

  /**
   * Does as {@link AsOf#readUnordered}.
   *
   * @param at a commit that was captured before the first call
   * @param columns the instance's known columns. The reader, which runs in a transaction of the
   *     session, has to check that they still are.
   */
  public void read(Instance instance, Lsn at, List<Column> columns, Consumer<String> reader) {
    var snapshot = current();
    boolean isRead =
        quiet(instance, at, snapshot)
            .map(
                quiet ->
                    session.inTransaction(() -> read(instance, quiet, snapshot, columns, reader)))
            .orElse(false);
    if (!isRead) {
      new AsOf(session, database, instance, catchUp, null)
          .readUnordered(new Moment.Commit(at), reader);
    }
  }

  private boolean read(
      Instance instance,
      Quiet quiet,
      Taken snapshot,
      List<Column> columns,
      Consumer<String> reader) {
    session.script(
        """
        set transaction isolation level repeatable read;
        set transaction snapshot %s;
        set local row_security = off;
        %s
        select from only %s limit 0
        """
            .formatted(
                session.literal(snapshot.id()),
                OutputSettings.EXACT.forTransaction(),
                quiet.table()));
    if (!session.test(IS_UNALTERED, instance.id(), quiet.oid(), quiet.table())) {
      return false;
    }
    reader.accept(
        "select %s from only %s"
            .formatted(
                columns.stream()
                    .map(column -> column.source() + " as " + column.stored())
                    .collect(joining(", ")),
                quiet.table()));
    return true;
  }

  /** The table, if history is whole and empty where the commit and the snapshot can differ. */
  private Optional<Quiet> quiet(Instance instance, Lsn at, Taken snapshot) {
    return session
        .list(
            """
            select source::oid::bigint, source_table
            from cdc_internal.visible_instances, least(sys.fn_cdc_increment_lsn(?), ?::bytea) low
            where instance_id = ? and source is not null and start_lsn <= low
              and cdc_internal.postponed_from(instance_id) is null
              and not exists (select from cdc_internal.obstacles(name, low, null))
              and not exists (select from cdc_internal.all_changes_%s where "__$start_lsn" between low and ?)
            """
                .formatted(instance.id()),
            row -> new Quiet(row.getLong(1), row.getString(2)),
            at.bytes(),
            snapshot.firstUnseen().map(Lsn::bytes).orElse(null),
            instance.id(),
            snapshot.last().bytes())
        .stream()
        .findFirst();
  }

  private Taken current() {
    if (taken == null || System.nanoTime() - taken.nanoTime() > LIFE.toNanos()) {
      close();
      taken = take();
    }
    return taken;
  }

  private Taken take() {
    var holder = database.open();
    try {
      holder.jdbc(
          connection -> {
            connection.setAutoCommit(false);
            return true;
          });
      holder.script(
          "set transaction isolation level repeatable read; set local idle_in_transaction_session_timeout = 0");
      var snapshot =
          holder.one(
              "select pg_catalog.pg_export_snapshot(), pg_catalog.pg_current_snapshot()::text",
              row -> List.of(row.getString(1), row.getString(2)));
      catchUp.accept(session);
      return session.one(
          """
          select (select lsn from pg_catalog.unnest(cdc_internal.unseen_commits(?::pg_snapshot)) lsn order by 1 limit 1),
                 sys.fn_cdc_get_max_lsn()
          """,
          row ->
              new Taken(
                  holder,
                  snapshot.get(0),
                  Optional.ofNullable(row.getBytes(1)).map(Lsn::of),
                  Lsn.of(row.getBytes(2)),
                  System.nanoTime()),
          snapshot.get(1));
    } catch (RuntimeException e) {
      holder.close();
      throw e;
    }
  }

  @Override
  public void close() {
    if (taken != null) {
      taken.holder().close();
      taken = null;
    }
  }
}
