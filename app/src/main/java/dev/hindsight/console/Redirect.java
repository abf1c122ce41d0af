package dev.hindsight.console;

import io.javalin.http.Context;
import io.javalin.http.HttpStatus;

/** Sends the browser on to an address, which can then be reloaded and shared. */
record Redirect(Query address) implements Reply {
  @Override
  public void send(Context request) {
    request.redirect(address.toString(), HttpStatus.SEE_OTHER);
  }
}
