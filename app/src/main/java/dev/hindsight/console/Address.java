package dev.hindsight.console;

import java.util.Objects;
import java.util.regex.Pattern;

/** Where a server listens. Port 0 is any that is free. */
public record Address(String host, int port) {
  private static final Pattern FORM = Pattern.compile("(?:\\[?(.+?)]?:|:)?(\\d{1,5})");

  /** Reads {@code PORT}, which is on loopback, or {@code HOST:PORT}. */
  public static Address parse(String typed) {
    var parts = FORM.matcher(typed.strip());
    if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65_535 || typed.contains("/")) {
      throw new IllegalArgumentException("give PORT or HOST:PORT, such as 8080");
    }
    return new Address(
        Objects.requireNonNullElse(parts.group(1), "127.0.0.1"), Integer.parseInt(parts.group(2)));
  }

  /** Whether only this machine can reach it. */
  public boolean isLoopback() {
    return Guard.isLoopback(inUrl());
  }

  private String inUrl() {
    return host.contains(":") ? "[" + host + "]" : host;
  }

  @Override
  public String toString() {
    return inUrl() + ":" + port;
  }
}
