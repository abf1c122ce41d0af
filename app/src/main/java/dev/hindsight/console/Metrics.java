package dev.hindsight.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.catalog.Status;
import dev.hindsight.catalog.Wait;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Answers /metrics and /health. They need no password, so they never have row data. */
final class Metrics implements AutoCloseable {
  /** However many ask, the database is read no more often than this. */
  private static final Duration FRESH = Duration.ofMillis(500);

  private static final String HEALTHY = "capturing";

  /** The state, and if it is "waiting", the sessions and slots that capture waits for. */
  private record Health(String state, List<String> holders) {
    Health(String state) {
      this(state, List.of());
    }

    boolean isUp() {
      return state.equals(HEALTHY);
    }

    /** Neither a slot's name nor a session's number needs escaping. */
    String json(boolean hasNames) {
      return "{\"status\":\"%s\",\"state\":\"%s\"%s}\n"
          .formatted(
              isUp() ? "up" : "down",
              state,
              holders.isEmpty() || !hasNames
                  ? ""
                  : ",\"waiting_for\":\"" + String.join(", ", holders) + "\"");
    }
  }

  /** Who asks, which decides what they get of the figures that have names. */
  interface Audience {
    Audience TRUSTED = figures -> figures;
    Audience STRANGER = Figure::nameless;

    List<Figure> shown(List<Figure> figures);
  }

  private record Reading(Health health, String text, List<Figure> figures, long time) {}

  private final Line line;
  private @Nullable Reading last;

  Metrics(Database database) {
    line = new Line(database);
  }

  void addTo(RoutesConfig routes, Function<Context, Audience> audience) {
    routes.get(
        "/metrics",
        request ->
            request
                .contentType("text/plain; version=0.0.4; charset=utf-8")
                .result(scrape(audience.apply(request)).getBytes(UTF_8)));
    routes.get(
        "/health",
        request -> {
          var health = read().health();
          request
              .status(health.isUp() ? HttpStatus.OK : HttpStatus.SERVICE_UNAVAILABLE)
              .contentType("application/json")
              .result(health.json(audience.apply(request) == Audience.TRUSTED));
        });
  }

  private String scrape(Audience audience) {
    var reading = read();
    var registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    for (var figure : audience.shown(reading.figures())) {
      var kind = figure.kind();
      gauge(registry, kind.metric, kind.help, figure.value(), figure.tags().toArray(String[]::new));
    }
    var text = reading.text() + registry.scrape();
    registry.close();
    return text;
  }

  /** Each reading has a registry of its own, so that no figure outlives what it measured. */
  private synchronized Reading read() {
    if (last != null && System.nanoTime() - last.time() < FRESH.toNanos()) {
      return last;
    }
    var registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    new JvmMemoryMetrics().bindTo(registry);
    var figures = new ArrayList<Figure>();
    Health health;
    try {
      health = line.use(session -> measure(session, registry, figures));
    } catch (HindsightException e) {
      health = new Health(e.sqlState().startsWith("HS") ? "not installed" : "unreachable");
    }
    gauge(
        registry,
        "database.up",
        "Whether the figures could be read",
        health.state().equals("unreachable") ? 0 : 1);
    gauge(registry, "capture.running", "Whether a job is capturing", health.isUp() ? 1 : 0);
    last = new Reading(health, registry.scrape(), figures, System.nanoTime());
    registry.close();
    return last;
  }

  private static Health measure(Session session, MeterRegistry registry, List<Figure> figures) {
    var status = Status.of(session).orElse(null);
    if (status == null) {
      return new Health("not enabled");
    }
    gauge(
        registry,
        "capture.gap",
        "Whether capture waits to be resumed",
        status.gap() == null ? 0 : 1);
    gauge(
        registry,
        "lag.seconds",
        "Time since history was known to be complete",
        status.behindSeconds());
    gauge(registry, "lag.bytes", "Log that capture has not stored", status.behindBytes());
    gauge(
        registry, "wal.retained.bytes", "Log that the slot keeps on disk", status.retainedBytes());
    var totals =
        session.one(
            "select array[max(command_count), max(tran_count), max(error_count)]::bigint[]"
                + " from sys.dm_cdc_log_scan_sessions where session_id = 0",
            row -> (Long[]) row.getArray(1).getArray());
    counter(registry, "changes", "Changes captured since the server started", totals[0]);
    counter(registry, "transactions", "Transactions captured since the server started", totals[1]);
    counter(registry, "capture.errors", "Scans that failed since the server started", totals[2]);
    figures.addAll(Figure.all(session));
    if (status.isStopped()) {
      return new Health(status.gap() != null ? "gap" : "stopped");
    }
    var holders = Wait.all(session).stream().map(Wait::holder).filter(Objects::nonNull).toList();
    return new Health(holders.isEmpty() ? HEALTHY : "waiting", holders);
  }

  private static void gauge(
      MeterRegistry registry, String name, String help, Number value, String... tags) {
    Gauge.builder("hindsight." + name, () -> value).description(help).tags(tags).register(registry);
  }

  private static void counter(
      MeterRegistry registry, String name, String help, @Nullable Long value) {
    Counter.builder("hindsight." + name)
        .description(help)
        .register(registry)
        .increment(value == null ? 0 : value.doubleValue());
  }

  @Override
  public void close() {
    line.close();
  }
}
