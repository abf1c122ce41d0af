package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;

/** Who a request says it is from. */
record Credentials(String role, String password) {
  /** Takes the same time wherever they differ. */
  boolean hasPasswordOf(Credentials other) {
    return MessageDigest.isEqual(password.getBytes(UTF_8), other.password.getBytes(UTF_8));
  }

  @Override
  public String toString() {
    return role;
  }
}
