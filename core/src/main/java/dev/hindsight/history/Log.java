package dev.hindsight.history;

import static java.util.stream.Collectors.joining;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The newest transactions that changed or altered some instances, as {@code cdc.log} lists them,
 * but without waiting for capture.
 *
 * @param from excluded; null for the start of history
 * @param to included; null for now
 * @param actor a claimed actor, a database user or a role, also as an entry shows them, in any
 *     letter case
 * @param isActorPart whether some of such a name will do
 * @param minRows how many of those instances' rows a transaction must have changed
 */
public record Log(
    List<Instance> instances,
    @Nullable Moment from,
    @Nullable Moment to,
    @Nullable String actor,
    boolean isActorPart,
    @Nullable Long minRows,
    long limit) {

  /** Takes an actor's whole name. */
  public Log(
      List<Instance> instances,
      @Nullable Moment from,
      @Nullable Moment to,
      @Nullable String actor,
      @Nullable Long minRows,
      long limit) {
    this(instances, from, to, actor, false, minRows, limit);
  }

  /** Takes the actor for part of a name, unless someone in its window has just that name. */
  public Log forgiving(Session session) {
    boolean isPart =
        actor != null && new Log(instances, from, to, actor, null, 1).entries(session).isEmpty();
    return new Log(instances, from, to, actor, isPart, minRows, limit);
  }

  /** The newest so many of the same transactions, up to another moment. */
  public Log upTo(@Nullable Moment end, long most) {
    return new Log(instances, from, end, actor, isActorPart, minRows, most);
  }

  /** Where the first of its transactions committed, whatever its limit. It reads them all. */
  public Optional<Lsn> oldest(Session session) {
    return session
        .listPlain(
            "select start_lsn from %s order by 1 limit 1"
                .formatted(upTo(to, Integer.MAX_VALUE).call(session, null)),
            row -> Lsn.of(row.getBytes(1)))
        .stream()
        .findFirst();
  }

  /** Warns if its moments lie where some of the instances have expired and others have not. */
  public void warnOfExpired(Session session) {
    var earliest = from == null ? to : from;
    if (earliest != null) {
      session.execute(
          "select cdc_internal.warn_of_thinned(?, ?)",
          instances.stream().map(Instance::name).toArray(String[]::new),
          Window.locate(session, earliest).bytes());
    }
  }

  /** Every column as it is stored. */
  public String exact(Session session) {
    return """
        select start_lsn, xid, commit_time, actor, details, db_user, db_roles, application_name, changes, events
        from\s"""
        + call(session, null);
  }

  /** The same rows for people. */
  public String readable(Session session) {
    return """
        select '0x' || encode(start_lsn, 'hex') as lsn, commit_time as committed, xid,
               cdc_internal.who(actor, db_user, db_roles, application_name) as who,
               cdc_internal.summarize(changes, events) as what
        from\s"""
        + call(session, null);
  }

  /**
   * One transaction, as far as it concerns the instances.
   *
   * @param details what the application claimed beside the actor, as JSON
   * @param rows how many it changed; where a table has two instances, its rows count once
   * @param events its migrations, breaks, undos and erasures, in words
   */
  public record Entry(
      Lsn lsn,
      Instant time,
      String xid,
      String who,
      @Nullable String details,
      long rows,
      List<Counts> tables,
      List<String> events) {}

  /** What a transaction did to one instance's rows. */
  public record Counts(Instance instance, long inserts, long updates, long deletes) {
    public long rows() {
      return inserts + updates + deletes;
    }
  }

  /** The transaction that committed there, unless it is gone or does not concern the instances. */
  public static Optional<Entry> at(Session session, List<Instance> instances, Lsn lsn) {
    return new Log(
            instances, new Moment.Commit(lsn.previous()), new Moment.Commit(lsn), null, null, 1)
        .entries(session).stream().findFirst();
  }

  /** Those of these commits that changed rows of the instances, in one query. */
  public static List<Entry> writes(Session session, List<Instance> instances, List<Lsn> commits) {
    return commits.isEmpty()
        ? List.of()
        : new Log(instances, null, null, null, 1L, commits.size())
            .entries(
                session, commits.stream().map(Lsn::literal).collect(joining(", ", "array[", "]")));
  }

  /** The same rows for programs. */
  public List<Entry> entries(Session session) {
    return entries(session, null);
  }

  private List<Entry> entries(Session session, @Nullable String commits) {
    return session.listPlain(
        """
        select *, cdc_internal.who(actor, db_user, db_roles, application_name) as who,
               array(select array[key, value ->> 'inserts', value ->> 'updates', value ->> 'deletes']
                     from pg_catalog.jsonb_each(changes)) as counts
        from\s"""
            + call(session, commits),
        row ->
            new Entry(
                Lsn.of(row.getBytes("start_lsn")),
                Objects.requireNonNullElse(
                        row.getObject("commit_time", OffsetDateTime.class),
                        Instant.EPOCH.atOffset(ZoneOffset.UTC))
                    .toInstant(),
                Objects.requireNonNullElse(row.getString("xid"), ""),
                row.getString("who"),
                row.getString("details"),
                row.getLong("row_count"),
                counts((Object[]) row.getArray("counts").getArray()),
                List.of((String[]) row.getArray("events").getArray())));
  }

  private List<Counts> counts(Object[] entries) {
    var counts = new ArrayList<Counts>();
    for (var instance : instances) {
      for (var entry : entries) {
        var parts = (String[]) entry;
        if (parts[0].equals(instance.name())) {
          counts.add(
              new Counts(
                  instance,
                  Long.parseLong(parts[1]),
                  Long.parseLong(parts[2]),
                  Long.parseLong(parts[3])));
        }
      }
    }
    return counts;
  }

  String call(Session session, @Nullable String commits) {
    return "cdc_internal.log(array[%s]::text[], %s, %s, %s, %s, %s, %s, %s)"
        .formatted(
            instances.stream()
                .map(instance -> session.literal(instance.name()))
                .collect(joining(", ")),
            (from == null ? Lsn.LOWEST : Window.locate(session, from)).literal(),
            (to == null ? Lsn.HIGHEST : Window.locate(session, to)).literal(),
            actor == null ? null : session.literal(actor),
            minRows,
            limit,
            commits,
            isActorPart);
  }
}
