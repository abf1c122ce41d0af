package dev.hindsight.cli;

import java.time.ZoneId;
import java.util.GregorianCalendar;
import org.postgresql.Driver;
import org.slf4j.LoggerFactory;

/**
 * Initializes on a second thread what every command is about to need, while picocli reads the
 * arguments on the first. Both take about as long as a small undo does in the database.
 */
final class WarmUp {
  private final Thread thread = new Thread(WarmUp::run, "hindsight-warm-up");

  WarmUp() {
    thread.setDaemon(true);
    // What fails here fails again where it is needed, and is reported there.
    thread.setUncaughtExceptionHandler((failed, e) -> {});
    thread.start();
  }

  @SuppressWarnings({"ReturnValueIgnored", "CheckReturnValue"})
  private static void run() {
    ZoneId.systemDefault().getRules();
    LoggerFactory.getILoggerFactory();
    Driver.isRegistered();
    // The driver makes one for each connection.
    new GregorianCalendar().getFirstDayOfWeek();
  }

  /** SLF4J complains about what is logged while another thread is still setting it up. */
  void await() {
    try {
      thread.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
