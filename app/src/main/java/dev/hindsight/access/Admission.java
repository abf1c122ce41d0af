package dev.hindsight.access;

import dev.hindsight.database.HindsightException;
import dev.hindsight.database.SqlState;
import java.util.Objects;
import java.util.stream.Stream;

/** Says why a role got no connection, to someone who has typed no URL and knows of no pool. */
final class Admission {
  private Admission() {}

  /** Takes the failure of the driver, or that of the pool with the driver's among its causes. */
  static HindsightException refused(String role, Exception failure) {
    var state =
        Stream.<Throwable>iterate(failure, Objects::nonNull, Throwable::getCause)
            .filter(HindsightException.class::isInstance)
            .map(cause -> ((HindsightException) cause).sqlState())
            .findFirst()
            .orElse(SqlState.CONNECTION_FAILURE);
    return switch (state) {
      case "28000" ->
          new HindsightException(
              state,
              "the server does not let role %s log in".formatted(role),
              "Sign in with another role, or have an administrator give this one LOGIN and admit it in pg_hba.conf.",
              failure);
      case SqlState.INSUFFICIENT_PRIVILEGE ->
          new HindsightException(
              state,
              "role %s may not connect to this database".formatted(role),
              "Have the database's owner grant it CONNECT.",
              failure);
      case SqlState.WRONG_PASSWORD, SqlState.OTHER_AUTHENTICATION ->
          new HindsightException(
              SqlState.WRONG_PASSWORD,
              "the server no longer accepts this password for role " + role,
              "Sign in again.",
              failure);
      case Login.TOO_MANY ->
          new HindsightException(
              state,
              "the server has no connection left for role " + role,
              "Close some of its sessions, or have its connection limit raised.",
              failure);
      default ->
          new HindsightException(
              SqlState.CONNECTION_FAILURE,
              "the database does not answer",
              "Try again when it is back.",
              failure);
    };
  }
}
