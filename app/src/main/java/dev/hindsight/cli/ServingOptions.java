package dev.hindsight.cli;

import dev.hindsight.console.Address;
import dev.hindsight.console.Console;
import dev.hindsight.console.MetricsServer;
import dev.hindsight.database.Database;
import java.net.URI;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options that serve the console and the metrics beside the jobs. */
final class ServingOptions {
  @Option(
      names = "--console",
      paramLabel = "[HOST:]PORT",
      converter = AddressConverter.class,
      description =
          "Serve the web console, /api/v1, /metrics and /health. On loopback unless HOST is given.")
  private @Nullable Address console;

  @Option(
      names = "--console-url",
      paramLabel = "URL",
      description = "The console's address behind a proxy, such as https://hindsight.example.com.")
  private @Nullable URI publicUrl;

  @Option(
      names = "--metrics",
      paramLabel = "[HOST:]PORT",
      converter = AddressConverter.class,
      description = "Serve /metrics and /health on a port of their own.")
  private @Nullable Address metrics;

  static final class AddressConverter implements ITypeConverter<Address> {
    @Override
    public Address convert(String typed) {
      try {
        return Address.parse(typed);
      } catch (IllegalArgumentException e) {
        throw new TypeConversionException(e.getMessage());
      }
    }
  }

  /** What is wrong with them, if anything. */
  @Nullable String problem(boolean isOnce) {
    if (isOnce && (console != null || metrics != null)) {
      return "--once exits at once, so it cannot serve --console or --metrics";
    }
    if (publicUrl != null && console == null) {
      return "--console-url needs --console";
    }
    if (publicUrl != null
        && (publicUrl.getHost() == null || !publicUrl.toString().matches("https?://[^/@?#]+/?"))) {
      return "--console-url takes a scheme and a host with no path, such as https://hindsight.example.com";
    }
    return null;
  }

  /** Serves what was asked for while the work runs. */
  void during(Database database, Terminal terminal, Runnable work) {
    try (var pages =
            console == null ? null : new Console(database, console, publicUrl, terminal.clock());
        var figures = metrics == null ? null : new MetricsServer(database, metrics)) {
      if (pages != null) {
        terminal.note("The console is at " + (publicUrl == null ? pages.url() : publicUrl));
      }
      if (console != null && !console.isLoopback()) {
        terminal.warn(
            "the console speaks plain HTTP; let people reach it only through TLS or a tunnel");
      }
      if (figures != null) {
        terminal.note("The metrics are at %s/metrics".formatted(figures.url()));
      }
      work.run();
    }
  }
}
