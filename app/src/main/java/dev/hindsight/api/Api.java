package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.access.Passwords;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.ForbiddenResponse;
import io.javalin.http.Handler;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpStatus;
import java.io.IOException;
import java.time.Clock;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers the requests under {@code /api}: with JSON, or else with a {@link Problem}. */
public final class Api implements AutoCloseable {
  static final String ROOT = "/api/v1";
  static final String DESCRIPTION = "/openapi.yaml";

  private static final Logger LOG = LoggerFactory.getLogger(Api.class);

  private final Callers callers;
  private final Consumer<Context> guard;

  /**
   * Uses nothing of the database but its address.
   *
   * @param guard throws {@link ForbiddenResponse} for what another site had a browser send. It
   *     comes before the password, which a browser adds by itself once it has been given one
   */
  public Api(Database server, Passwords passwords, Consumer<Context> guard, Clock clock) {
    callers = new Callers(server.worded(ApiWording.INSTANCE), passwords, clock);
    this.guard = guard;
  }

  public static boolean owns(Context request) {
    return request.path().equals("/api") || request.path().startsWith("/api/");
  }

  public void addTo(RoutesConfig routes) {
    for (var operation : Operations.ALL) {
      route(routes, ROOT + operation.path(), operation.method(), each -> call(each, operation));
    }
    route(routes, ROOT + DESCRIPTION, HandlerType.GET, Api::describe);
    for (var method : HandlerType.commonHttp()) {
      for (var path : List.of("/api", "/api/*")) {
        routes.addHttpHandler(method, path, request -> answer(request, Api::refuseAddress));
      }
    }
  }

  private void route(RoutesConfig routes, String path, HandlerType method, Handler handler) {
    for (var each : HandlerType.commonHttp()) {
      Handler chosen = each.equals(method) ? handler : request -> refuseMethod(request, method);
      routes.addHttpHandler(each, path, request -> answer(request, chosen));
    }
  }

  private void answer(Context request, Handler handler) {
    try {
      guard.accept(request);
      handler.handle(request);
    } catch (ForbiddenResponse e) {
      Problem.send(request, Problem.forbidden(String.valueOf(e.getMessage())));
    } catch (HindsightException e) {
      Problem.send(request, e);
    } catch (Exception | OutOfMemoryError e) {
      LOG.error("The API failed at {}", request.path(), e);
      Problem.send(
          request, new HindsightException("XX000", "Hindsight failed", "Its log has the cause."));
    }
  }

  private void call(Context request, Operation operation) {
    var answer =
        callers.admit(
            Incoming.credentials(request),
            caller -> {
              var fields = Incoming.fields(request, operation);
              return caller.run(fields, operation.work());
            });
    request.contentType("application/json").result(answer.getBytes(UTF_8));
  }

  private static void describe(Context request) throws IOException {
    Incoming.parameters(request, List.of());
    try (var file = Objects.requireNonNull(Api.class.getResourceAsStream("openapi.yaml"))) {
      request.contentType("application/yaml").result(file.readAllBytes());
    }
  }

  private static void refuseMethod(Context request, HandlerType allowed) {
    request.header("Allow", allowed.name());
    throw new Problem(
        HttpStatus.METHOD_NOT_ALLOWED,
        Problem.UNSUPPORTED,
        "%s does not take %s".formatted(request.path(), request.method().name()),
        "Use %s.".formatted(allowed.name()));
  }

  private static void refuseAddress(Context request) {
    throw Problem.missing(
        "the API has nothing at " + request.path(), ROOT + DESCRIPTION + " lists what it has.");
  }

  /** Closes the connections of roles that have not called for a while. */
  public void sweep() {
    callers.sweep();
  }

  /** An undo that is being applied is rolled back. */
  @Override
  public void close() {
    callers.close();
  }
}
