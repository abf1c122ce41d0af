package dev.hindsight.cli;

import dev.hindsight.catalog.Enabling;
import dev.hindsight.catalog.Installation;
import dev.hindsight.catalog.Instance;
import dev.hindsight.catalog.Retention;
import dev.hindsight.catalog.Rules;
import dev.hindsight.catalog.SchemaRule;
import dev.hindsight.catalog.WalLimit;
import dev.hindsight.database.Session;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "enable",
    description = "Start capturing tables. Installs Hindsight first if need be.",
    footer = {
      "  hindsight enable orders billing.invoices",
      "  hindsight enable orders --wal-limit 10GB",
      "  hindsight enable members --key team_id,user_id",
      "  hindsight enable payments --retention 365d --record-users",
      "  hindsight enable --schema public --exclude-columns password_hash",
      "  hindsight enable --schema public --exclude-tables 'tmp_*,sessions'"
    })
final class EnableCommand extends Subcommand implements Runnable, Enabling.Listener {

  @Parameters(paramLabel = "TABLE", description = "A table, written as in SQL.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = "--schema",
      paramLabel = "S",
      description = "Every table in this schema, also those that come later.")
  private List<String> schemas = new ArrayList<>();

  @Option(
      names = "--exclude-tables",
      paramLabel = "PATTERN,...",
      description = "With --schema, leave out these tables. * stands for any characters.")
  private List<String> excludedTables = new ArrayList<>();

  @Option(
      names = "--exclude-columns",
      paramLabel = "C,...",
      description = "Keep these columns out of history, in each table that has them.")
  private List<String> excluded = new ArrayList<>();

  @Option(
      names = "--key",
      paramLabel = "INDEX",
      description =
          "The unique index that tells the table's rows apart, by name or by its columns."
              + " Default: the primary key, or else the only unique index on NOT NULL columns.")
  private @Nullable String key;

  @Option(
      names = "--record-users",
      description = "Also record the database user of each write, at a cost for each statement.")
  private boolean recordsUsers;

  @Option(
      names = "--wal-limit",
      paramLabel = "SIZE",
      description =
          "The most WAL that a replication slot may keep on the server's disk, such as 10GB.")
  private @Nullable String walLimit;

  @Mixin private final RetentionOptions retentionOptions = new RetentionOptions();

  private final List<Instance> added = new ArrayList<>();

  EnableCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    if (tables.isEmpty() && schemas.isEmpty()) {
      throw badUsage("name a table, or a schema with --schema");
    }
    if (schemas.isEmpty() && !excludedTables.isEmpty()) {
      throw badUsage("--exclude-tables needs --schema");
    }
    if (key != null && (tables.size() != 1 || !schemas.isEmpty())) {
      throw badUsage("--key is for one table, named by itself");
    }
    DatabaseOption.refuseUrlsAmong(tables);
    var limit = Optional.ofNullable(walLimit).map(this::readLimit);
    var retention = retentionOptions.read(this::badUsage);
    var warnings = new LinkedHashSet<String>();
    try (var session = database.open().onWarning(warnings::add)) {
      limit.ifPresent(wanted -> wanted.requireHarmless(session));
      var rules = schemas.stream().map(this::ruleFor).toList();
      var older = retention == null ? List.<Instance>of() : instancesOf(session);
      database.on(session).enable(tables, rules, excluded, recordsUsers, key, this);
      if (retention != null) {
        retentionOptions.apply(retention, session, terminal, tables, schemas, older);
        schemas.forEach(schema -> terminal.say(Rules.describe(session, schema)));
      } else {
        Retention.ofTheirOwn(session, added)
            .forEach(
                (table, time) ->
                    terminal.say(
                        "Keeping the history of %s for %s, as before.".formatted(table, time)));
      }
      limit.ifPresent(wanted -> wanted.apply(session, terminal::say));
    } finally {
      warnings.forEach(terminal::warn);
    }
  }

  private static List<Instance> instancesOf(Session session) {
    if (!Installation.isPresent(session)) {
      return List.of();
    }
    Installation.require(session);
    return Instance.all(session);
  }

  /** An option that is not given stays as the schema's rule has it. */
  private SchemaRule ruleFor(String schema) {
    return new SchemaRule(
        schema,
        excludedTables.isEmpty() ? null : excludedTables,
        excluded.isEmpty() ? null : excluded,
        recordsUsers ? true : null);
  }

  private WalLimit readLimit(String typed) {
    try {
      return WalLimit.parse(typed);
    } catch (IllegalArgumentException e) {
      throw badUsage("for --wal-limit, " + e.getMessage());
    }
  }

  @Override
  public void enabled(Instance instance) {
    added.add(instance);
    terminal.say("Capturing %s into %s.".formatted(instance.source(), instance.changeTable()));
  }

  @Override
  public void alreadyEnabled(Instance instance) {
    terminal.say(
        "Already capturing %s into %s.".formatted(instance.source(), instance.changeTable()));
  }

  @Override
  public void keyed(String description) {
    terminal.say(description);
  }

  @Override
  public void ruled(String description) {
    // With a retention, the rule is not yet as it will be.
    if (!retentionOptions.isGiven()) {
      terminal.say(description);
    }
  }

  @Override
  public void skipped(String reason) {
    terminal.warn(reason + "; skipped");
  }
}
