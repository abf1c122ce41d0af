package dev.hindsight.console;

import dev.hindsight.catalog.Trouble;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;

/**
 * A metric of one table or consumer.
 *
 * @param tags names and values in turn
 */
record Figure(Kind kind, String instance, double value, List<String> tags) {
  enum Kind {
    HISTORY_BYTES("history.bytes", true, "Disk space of a table's history"),
    BREAKS("breaks", true, "Breaks in a table's history"),
    CONSUMER_LAG("consumer.lag.seconds", false, "How far a consumer is behind"),
    FALLEN_BEHIND(
        "consumer.fallen.behind", false, "Whether changes that a consumer had not read are gone"),
    POSTPONED("postponed.seconds", false, "How long a change table has been waiting to be altered"),
    UNSTORED(
        "unstored.transactions",
        true,
        "Transactions in history with a value or a row that could not be stored");

    final String metric;
    final boolean addsUp;
    final String help;

    Kind(String metric, boolean addsUp, String help) {
      this.metric = metric;
      this.addsUp = addsUp;
      this.help = help;
    }

    private Figure of(String instance, double value, String... tags) {
      var all = new ArrayList<>(List.of("capture_instance", instance));
      all.addAll(List.of(tags));
      return new Figure(this, instance, value, all);
    }
  }

  static List<Figure> all(Session session) {
    var all = new ArrayList<Figure>();
    var inventory = Inventory.of(session);
    for (var each : inventory.tables()) {
      all.add(Kind.HISTORY_BYTES.of(each.instance(), (double) each.bytes(), "table", each.table()));
      all.add(Kind.BREAKS.of(each.instance(), (double) each.breaks(), "table", each.table()));
    }
    for (var each : inventory.consumers()) {
      all.add(Kind.CONSUMER_LAG.of(each.instance(), each.lagSeconds(), "consumer", each.name()));
      all.add(
          Kind.FALLEN_BEHIND.of(
              each.instance(), each.hasFallenBehind() ? 1 : 0, "consumer", each.name()));
    }
    for (var each : Trouble.postponed(session)) {
      all.add(Kind.POSTPONED.of(each.instance(), each.amount(), "table", each.table()));
    }
    for (var each : Trouble.unstored(session)) {
      all.add(
          Kind.UNSTORED.of(
              each.instance(), each.amount(), "table", each.table(), "cause", each.cause()));
    }
    return all;
  }

  /** One of each kind, with the sum or the worst value, so that alerts work without names. */
  static List<Figure> nameless(List<Figure> figures) {
    var totals = new EnumMap<Kind, Double>(Kind.class);
    for (var each : figures) {
      totals.merge(each.kind, each.value, each.kind.addsUp ? Double::sum : Math::max);
    }
    return totals.entrySet().stream()
        .map(total -> new Figure(total.getKey(), "", total.getValue(), List.of()))
        .toList();
  }
}
