package dev.hindsight.benchmarks;

import dev.hindsight.database.Session;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Option;

/** The options that decide what the table {@code orders} is like, and how it changes. */
final class SourceTable {
  enum Keys {
    RISING,
    RANDOM
  }

  enum RowShape {
    NARROW("source.sql", "bigint", "hashint8extended(n, 0)", 0.6, 0.3),
    WIDE("wide_source.sql", "uuid", "md5(n::text)::uuid", 0.3, 0.65);

    final String script;
    final String keyType;
    final String randomKey;
    final double insertShare;
    final double updateShare;

    RowShape(
        String script, String keyType, String randomKey, double insertShare, double updateShare) {
      this.script = script;
      this.keyType = keyType;
      this.randomKey = randomKey;
      this.insertShare = insertShare;
      this.updateShare = updateShare;
    }
  }

  @Option(names = "--keys", paramLabel = "ORDER", description = "rising (the default) or random.")
  Keys keys = Keys.RISING;

  @Option(
      names = "--shape",
      paramLabel = "SHAPE",
      description =
          "narrow (the default): 10 columns and 30%% updates. wide: 25 columns with NULLs, a uuid"
              + " key and jsonb, and 65%% updates.")
  RowShape shape = RowShape.NARROW;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Decides the changes. Default: ${DEFAULT-VALUE}.")
  long seed = 1;

  static List<String> columns(Session session) {
    return session.list(
        "select attname from pg_attribute where attrelid = 'orders'::regclass and attnum > 0"
            + " order by attnum",
        row -> row.getString(1));
  }

  void create(Server server, String database) throws IOException {
    server.load(database, shape.script);
    server.load(database, "backlog.sql");
    if (keys == Keys.RANDOM) {
      server.execute(
          database,
          "create or replace function order_key(n bigint) returns %s language sql immutable return %s"
              .formatted(shape.keyType, shape.randomKey));
    }
  }

  /** A condition on {@code id}, whose two parameters number the first and the last row. */
  String rowsBetween() {
    return keys == Keys.RISING
        ? "id between order_key(?) and order_key(?)"
        : "id = any(array(select order_key(n) from generate_series(?, ?) n))";
  }

  String description() {
    return "%s rows, %s keys, seed %d".formatted(shape, keys, seed).toLowerCase(Locale.ROOT);
  }
}
