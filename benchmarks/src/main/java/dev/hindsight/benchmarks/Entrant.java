package dev.hindsight.benchmarks;

import java.nio.file.Path;

/**
 * The contenders by name. Slots are made in this order, so the peers' follow Hindsight's install.
 */
enum Entrant {
  HINDSIGHT("Hindsight"),
  DEBEZIUM("Debezium"),
  SUBSCRIPTION("Subscription");

  private final String title;

  Entrant(String title) {
    this.title = title;
  }

  String title() {
    return title;
  }

  Contender on(Server server, Path checkout, Cleanup cleanup) {
    return switch (this) {
      case HINDSIGHT -> new HindsightContender(server, checkout, cleanup);
      case DEBEZIUM -> DebeziumContender.forBacklog(server);
      case SUBSCRIPTION -> new SubscriptionContender(server);
    };
  }
}
