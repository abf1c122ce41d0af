package dev.hindsight.console;

import dev.hindsight.access.Passwords;
import dev.hindsight.api.Api;
import dev.hindsight.database.Database;
import java.net.URI;
import java.time.Clock;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Serves the console, with the HTTP API and the metrics beside it.
 *
 * <p>The jobs' own role reads the metrics. Pages and the API never use it: they run on the
 * connections of whoever has given a password.
 */
public final class Console implements AutoCloseable {
  private final People people;
  private final Api api;
  private final Metrics metrics;
  private final Server server;
  private final ScheduledExecutorService chores;

  /**
   * Listens until it is closed.
   *
   * @param publicUrl under which a proxy offers it, if one does
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The chores end with their executor.
  public Console(Database database, Address address, @Nullable URI publicUrl, Clock clock) {
    var passwords = new Passwords(clock);
    people = new People(database, passwords, clock);
    metrics = new Metrics(database);
    var guard = new Guard(publicUrl);
    api = new Api(database, passwords, guard::checkCall, clock);
    var screen = new Screen();
    var entrance = new Entrance(people, guard, screen);
    server =
        new Server(
            address,
            routes -> {
              routes.before(
                  request -> {
                    if (!Api.owns(request)) {
                      guard.check(request);
                    }
                  });
              api.addTo(routes);
              Assets.addTo(routes);
              metrics.addTo(routes, entrance::audience);
              entrance.addTo(routes);
              new Routes(entrance, screen).addTo(routes);
            });
    chores = Executors.newSingleThreadScheduledExecutor();
    chores.scheduleWithFixedDelay(people::sweep, 1, 1, TimeUnit.SECONDS);
    chores.scheduleWithFixedDelay(api::sweep, 1, 1, TimeUnit.SECONDS);
  }

  public String url() {
    return server.url();
  }

  /** An undo that is being applied is rolled back. */
  @Override
  public void close() {
    chores.shutdownNow();
    api.close();
    server.close();
    people.close();
    metrics.close();
  }
}
