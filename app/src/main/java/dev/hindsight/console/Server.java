package dev.hindsight.console;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.config.RoutesConfig;
import io.javalin.http.HttpStatus;
import io.javalin.util.JavalinException;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An HTTP server. */
final class Server implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Server.class);

  private final Javalin javalin;
  private final Address address;

  Server(Address wanted, Consumer<RoutesConfig> routes) {
    javalin =
        Javalin.create(
            config -> {
              config.startup.showJavalinBanner = false;
              config.startup.showOldJavalinVersionWarning = false;
              config.startup.startupWatcherEnabled = false;
              config.http.compressionStrategy = CompressionStrategy.NONE;
              config.routes.exception(
                  Exception.class,
                  (failure, request) -> {
                    LOG.error("The console failed at {}", request.path(), failure);
                    request
                        .status(HttpStatus.INTERNAL_SERVER_ERROR)
                        .result("Hindsight failed. Its log has the cause.");
                  });
              routes.accept(config.routes);
            });
    try {
      javalin.start(wanted.host(), wanted.port());
    } catch (JavalinException e) {
      throw new HindsightException(
          SqlState.IO_ERROR,
          "cannot listen on " + wanted,
          "Choose a port that is free, and an address of this machine.",
          e);
    }
    address = new Address(wanted.host(), javalin.port());
  }

  String url() {
    return "http://" + address;
  }

  @Override
  public void close() {
    javalin.stop();
  }
}
