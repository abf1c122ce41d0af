package dev.hindsight;

import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Lsn;
import dev.hindsight.catalog.Table;
import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.feed.Change;
import dev.hindsight.history.AsOf;
import dev.hindsight.history.Lapse;
import dev.hindsight.history.Log;
import dev.hindsight.history.LogFilter;
import dev.hindsight.history.Moment;
import dev.hindsight.history.RowHistory;
import dev.hindsight.history.Window;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What the API does around each way to read history: it waits for capture, checks and warns. */
record HistoryCalls(Database database, Calls calls) {
  <T> T log(LogFilter filter, BiFunction<Log, Session, T> reader) {
    return calls.with(
        session -> {
          Installation.require(session);
          var instances = Instance.of(session, filter.tables());
          instances.forEach(instance -> instance.requireReadable(session));
          if (filter.tables().isEmpty()) {
            instances = Instance.all(session);
          }
          calls.tryToCatchUp(session, filter.to());
          Lapse.warn(session, instances);
          var log =
              new Log(
                  instances,
                  filter.from(),
                  filter.to(),
                  filter.actor(),
                  filter.minRows(),
                  filter.limit());
          log.warnOfExpired(session);
          return reader.apply(log, session);
        });
  }

  <T> T readRows(
      String table,
      @Nullable String name,
      String subject,
      BiFunction<Session, Instance, T> reader) {
    return calls.with(
        session -> {
          var instance = instance(session, table, name);
          calls.tryToCatchUp(session, null);
          Lapse.warn(session, List.of(instance));
          T result = reader.apply(session, instance);
          new RowHistory(session, instance)
              .breaks()
              .forEach(cause -> session.warn(subject + " may have changed unseen: " + cause));
          return result;
        });
  }

  long read(
      String table,
      @Nullable Moment from,
      @Nullable Moment to,
      boolean isNet,
      Consumer<Change> reader) {
    return calls.with(
        session -> {
          var instance = instance(session, table, null);
          if (to != null) {
            calls.catchUpTo(session, to);
          }
          var window = Window.between(session, instance, from, to);
          Lapse.check(session, instance, window);
          return Change.each(session, instance, window, isNet, reader);
        });
  }

  Lsn asOf(
      String table,
      @Nullable String name,
      Moment moment,
      @Nullable String where,
      BiConsumer<Session, String> reader) {
    return calls.with(
        session ->
            new AsOf(session, database, instance(session, table, name), calls::catchUp, where)
                .read(moment, query -> reader.accept(session, query)));
  }

  static Instance instance(Session session, String table, @Nullable String name) {
    Installation.require(session);
    return Instance.choose(session, Table.parse(session, table), name);
  }
}
