package dev.hindsight.cli;

import java.net.InetAddress;
import java.net.ProxySelector;
import java.time.ZoneId;
import java.util.GregorianCalendar;
import java.util.HashSet;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.slf4j.LoggerFactory;

/**
 * Initializes on a second thread what a command is about to need, while picocli reads the arguments
 * on the first. Each takes about as long as a small undo does in the database.
 */
final class WarmUp {
  /** Java generates code for the first record that it compares, and reuses most for the others. */
  private record Sample(String text, int number, long large, boolean truth) {}

  private final Semaphore librariesReady = new Semaphore(0);

  private WarmUp() {}

  static WarmUp start(@Nullable EarlyConnection connection) {
    var warmUp = new WarmUp();
    var thread = new Thread(() -> warmUp.run(connection), "hindsight-warm-up");
    thread.setDaemon(true);
    // What fails here fails again where it is needed, and is reported there.
    thread.setUncaughtExceptionHandler((failed, e) -> {});
    thread.start();
    return warmUp;
  }

  /** SLF4J complains about what is logged while another thread is still setting it up. */
  void awaitLibraries() {
    librariesReady.acquireUninterruptibly();
  }

  private void run(@Nullable EarlyConnection connection) {
    try {
      loadLibraries();
    } finally {
      // The command waits for it, whatever has failed.
      if (connection != null) {
        connection.open();
      }
    }
    if (connection == null) {
      prepareTheRest();
    }
  }

  @SuppressWarnings({"ReturnValueIgnored", "CheckReturnValue"})
  private void loadLibraries() {
    try {
      ZoneId.systemDefault().getRules();
      LoggerFactory.getILoggerFactory();
      Driver.isRegistered();
    } finally {
      librariesReady.release();
    }
  }

  @SuppressWarnings({"ReturnValueIgnored", "CheckReturnValue", "ModifiedButNotUsed"})
  private static void prepareTheRest() {
    var samples = new HashSet<Sample>();
    samples.add(new Sample("", 0, 0, false));
    samples.add(new Sample("", 0, 0, false));
    // The driver uses these for each connection.
    InetAddress.getLoopbackAddress();
    ProxySelector.getDefault();
    new GregorianCalendar().getFirstDayOfWeek();
  }
}
