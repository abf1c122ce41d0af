package dev.hindsight.cli;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Holds the process after Ctrl-C or SIGTERM until this is closed, so that servers are stopped. */
final class Shutdown implements AutoCloseable {
  private final CompletableFuture<Boolean> signalled = new CompletableFuture<>();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

  Shutdown() {
    Runtime.getRuntime().addShutdownHook(new Thread(this::hold));
  }

  private void hold() {
    if (closed.isDone()) {
      return;
    }
    signalled.complete(true);
    closed.completeOnTimeout(false, 20, TimeUnit.SECONDS).join();
  }

  /** Runs the action on a signal, also on one that has already come. */
  @SuppressWarnings("FutureReturnValueIgnored") // The actions only set a flag.
  void onSignal(Runnable action) {
    signalled.thenRun(action);
  }

  @Override
  public void close() {
    closed.complete(true);
  }
}
