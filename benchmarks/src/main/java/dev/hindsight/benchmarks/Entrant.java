package dev.hindsight.benchmarks;

import java.io.IOException;
import java.nio.file.Path;

/**
 * The contenders by name. Slots are made in this order, so the peers' follow Hindsight's install.
 */
enum Entrant {
  HINDSIGHT("Hindsight"),
  FORMAT1("Format 1"),
  DEBEZIUM("Debezium"),
  SUBSCRIPTION("Subscription");

  private final String title;

  Entrant(String title) {
    this.title = title;
  }

  String title() {
    return title;
  }

  boolean isHindsight() {
    return this == HINDSIGHT || this == FORMAT1;
  }

  Contender on(Server server, SourceTable table, Path checkout, Cleanup cleanup)
      throws IOException, InterruptedException {
    return switch (this) {
      case HINDSIGHT -> new HindsightContender(server, checkout, cleanup);
      case FORMAT1 -> new HindsightContender(server, FirstRelease.checkout(checkout), cleanup);
      case DEBEZIUM -> DebeziumContender.forBacklog(server);
      case SUBSCRIPTION -> new SubscriptionContender(server, table);
    };
  }
}
