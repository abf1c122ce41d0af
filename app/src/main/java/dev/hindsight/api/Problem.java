package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.access.Login;
import dev.hindsight.database.Advice;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import dev.hindsight.undo.ConflictException;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** A failure that has a status of its own. Any other gets one from its SQLSTATE. */
final class Problem extends HindsightException {
  static final String UNSUPPORTED = "0A000";

  private static final String NO_SUCH_TABLE = "22931";
  private static final long serialVersionUID = 1;

  private final HttpStatus status;
  private final transient @Nullable Object preview;

  Problem(HttpStatus status, String sqlState, String problem, String hint) {
    super(sqlState, problem, hint);
    this.status = status;
    preview = null;
  }

  /** Conflicts, with the preview that shows them. */
  Problem(ConflictException conflict, Object preview) {
    super(conflict.sqlState(), conflict.problem(), conflict.hint(), conflict.remedy(), conflict);
    status = HttpStatus.CONFLICT;
    this.preview = preview;
  }

  static Problem invalid(String problem, String hint) {
    return new Problem(HttpStatus.BAD_REQUEST, SqlState.INVALID_PARAMETER, problem, hint);
  }

  static Problem missing(String problem, String hint) {
    return new Problem(HttpStatus.NOT_FOUND, "42704", problem, hint);
  }

  static Problem forbidden(String problem) {
    return new Problem(
        HttpStatus.FORBIDDEN, SqlState.INSUFFICIENT_PRIVILEGE, problem, "Nothing was done.");
  }

  /** Answers as RFC 9457 says. */
  static void send(Context request, HindsightException failure) {
    var status = failure instanceof Problem own ? own.status : statusOf(failure.sqlState());
    var hint = failure.hint();
    var remedy = failure.remedy();
    var body =
        Json.object(
            "title", status.getMessage(),
            "status", status.getCode(),
            "detail", failure.problem(),
            "sqlstate", failure.sqlState(),
            "hint", hint == null ? null : ApiWording.INSTANCE.of(new Advice(hint, remedy)),
            "remedy", remedy == null ? null : Fields.spelling(remedy));
    if (failure instanceof Problem own && own.preview != null) {
      body.put("preview", own.preview);
    }
    if (status == HttpStatus.UNAUTHORIZED) {
      request.header("WWW-Authenticate", "Basic realm=\"Hindsight\", charset=\"UTF-8\"");
    }
    request
        .status(status)
        .contentType("application/problem+json")
        .result(Json.write(body).getBytes(UTF_8));
  }

  private static HttpStatus statusOf(String state) {
    return switch (state) {
      case SqlState.INSUFFICIENT_PRIVILEGE -> HttpStatus.FORBIDDEN;
      case NO_SUCH_TABLE, SqlState.UNDEFINED_TABLE, SqlState.TABLE_NOT_CAPTURED ->
          HttpStatus.NOT_FOUND;
      case SqlState.CONFLICT, SqlState.PLAN_CHANGED -> HttpStatus.CONFLICT;
      case Login.TOO_MANY -> HttpStatus.TOO_MANY_REQUESTS;
      case SqlState.DATABASE_NOT_ENABLED -> HttpStatus.SERVICE_UNAVAILABLE;
      default -> statusOfClass(state);
    };
  }

  private static HttpStatus statusOfClass(String state) {
    if (SqlState.isTransient(state) || state.matches("(08|3D|HS0|HS3).*")) {
      return HttpStatus.SERVICE_UNAVAILABLE;
    }
    if (state.startsWith("28")) {
      return HttpStatus.UNAUTHORIZED;
    }
    if (state.matches("(22|42|3F).*")) {
      return HttpStatus.BAD_REQUEST;
    }
    return state.startsWith("XX")
        ? HttpStatus.INTERNAL_SERVER_ERROR
        : HttpStatus.UNPROCESSABLE_CONTENT;
  }
}
