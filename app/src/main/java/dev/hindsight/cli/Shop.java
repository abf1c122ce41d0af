package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.history.CommitTimes;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * The console's sample data: a shop with six hours of history, three mistakes in it, and customers.
 */
final class Shop implements AutoCloseable {
  static final String ROLE = "demo";

  private final Session session;
  private final ScheduledExecutorService customers = Executors.newSingleThreadScheduledExecutor();

  /** Takes a throwaway server, since it moves the times of its commits into the past. */
  Shop(Database database, String password) throws IOException {
    session = database.open();
    try (var sql = Objects.requireNonNull(Shop.class.getResourceAsStream("shop.sql"))) {
      session.script(new String(sql.readAllBytes(), UTF_8));
    }
    session.script(
        "create role %s login superuser password %s".formatted(ROLE, session.literal(password)));
    var hindsight = Hindsight.on(database, session, stage -> {}, wait -> {});
    hindsight.enable("customers", "products", "orders", "order_lines", "coupons");
    session.script("call cdc.create_consumer('warehouse', 'public_orders')");
    session.script("call shop.open()");
    hindsight.awaitCapture();
    CommitTimes.backdate(session, "select * from shop.past_times()");
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It ends with its executor.
  void startTrading() {
    customers.scheduleWithFixedDelay(
        () -> session.script("call shop.go_on()"), 0, 3, TimeUnit.SECONDS);
  }

  @Override
  public void close() {
    customers.shutdownNow();
    session.close();
  }
}
