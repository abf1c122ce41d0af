package dev.hindsight.console;

import io.javalin.http.Context;

/** An answer that is no page, and so has no template. */
interface Reply extends PageModel {
  void send(Context request);

  /** Frees what it holds, if it will not be sent. */
  default void discard() {}

  @Override
  default String template() {
    throw new UnsupportedOperationException("a reply is sent, and not rendered");
  }
}
