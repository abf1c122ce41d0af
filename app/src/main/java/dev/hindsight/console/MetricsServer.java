package dev.hindsight.console;

import dev.hindsight.database.Database;

/** Serves /metrics and /health on a port of their own. */
public final class MetricsServer implements AutoCloseable {
  private final Metrics metrics;
  private final Server server;

  public MetricsServer(Database database, Address address) {
    metrics = new Metrics(database);
    server =
        new Server(
            address,
            routes -> {
              // Beyond loopback, scrapers come by whatever address they have discovered.
              if (address.isLoopback()) {
                routes.before(new Guard(null)::check);
              }
              metrics.addTo(routes, request -> Metrics.Audience.TRUSTED);
            });
  }

  public String url() {
    return server.url();
  }

  @Override
  public void close() {
    server.close();
    metrics.close();
  }
}
