package dev.hindsight.feed;

import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.database.Session;
import dev.hindsight.history.Window;
import java.util.List;
import java.util.Optional;

/** A reader whose position in each instance is kept in the database, where cleanup respects it. */
public record NamedConsumer(Session session, String name) {
  /** A query for the consumers that the session may know of, for people: one row for each. */
  public static final String ALL =
      """
      select consumer,
             case when count(*) > 3 then count(*) || ' instances'
                  else pg_catalog.string_agg(capture_instance, ', ' order by capture_instance) end as reads,
             owner,
             coalesce('fallen behind in ' || min(capture_instance) filter (where has_fallen_behind)
                        || coalesce(' and ' || nullif(count(*) filter (where has_fallen_behind) - 1, 0) || ' more', ''),
                      date_trunc('second', coalesce(max(lag), '0'))::text) as lag,
             coalesce(date_trunc('second', max(acknowledged_at))::text, 'never') as acknowledged
      from cdc.consumers
      group by consumer, owner
      order by 1
      """;

  /**
   * Creates it if need be. An instance that is new to it is unread from the start of its history.
   */
  public void register(List<Instance> instances) {
    session.execute(
        "call cdc.create_consumer(?, variadic ?::text[])",
        name,
        instances.stream().map(Instance::name).toArray(String[]::new));
  }

  /** The names of the instances that it reads. Fails if there is no such consumer. */
  public List<String> instances() {
    return session.list(
        "select * from cdc_internal.consumed(?, null) order by 1", row -> row.getString(1), name);
  }

  /** Empty if there is no such consumer, or it does not read the instance. */
  Optional<Lsn> position(Instance instance) {
    return session
        .list(
            """
            select coalesce(last_lsn, ?) from cdc.consumers
            where consumer = cdc_internal.find_consumer(?) and capture_instance = ?::text
            """,
            row -> Lsn.of(row.getBytes(1)),
            Lsn.LOWEST.bytes(),
            name,
            instance.name())
        .stream()
        .findFirst();
  }

  /** The same consumer, under its name as that is stored. */
  NamedConsumer exact() {
    return new NamedConsumer(
        session, session.text("select cdc_internal.require_consumer(?)", name).orElseThrow());
  }

  /**
   * Keeps other workers from its next window until the transaction ends, unless one of them has
   * that. The name must be {@link #exact}.
   */
  boolean tryToClaim(Instance instance) {
    return session.test("select cdc_internal.try_to_claim(?, ?)", name, instance.name());
  }

  /**
   * What it has yet to read, up to any break. It fails at the break, or if it has fallen behind. It
   * waits for the claim on that window.
   */
  public Window unread(Instance instance) {
    return session.one(
        "select * from cdc.unread(?, ?)",
        row -> new Window(Lsn.of(row.getBytes(1)), Lsn.of(row.getBytes(2))),
        name,
        instance.name());
  }

  /**
   * Says that everything up to and including this commit has been read. A position never goes back.
   */
  public void acknowledge(List<Instance> instances, Lsn lsn) {
    session.transaction(
        () ->
            instances.forEach(
                instance ->
                    session.execute(
                        "call cdc.acknowledge(?, ?, ?)", name, lsn.bytes(), instance.name())));
  }

  /** Gives up its hold on these instances. It ends with its last one. */
  public void release(List<Instance> instances) {
    instances.forEach(
        instance -> session.execute("call cdc.drop_consumer(?, ?)", name, instance.name()));
  }

  public void drop() {
    session.execute("call cdc.drop_consumer(?)", name);
  }
}
