package dev.hindsight.cli;

import static java.util.stream.Collectors.joining;

import dev.hindsight.capture.Jobs;
import dev.hindsight.catalog.Installation;
import dev.hindsight.console.Address;
import dev.hindsight.console.Console;
import dev.hindsight.database.Database;
import dev.hindsight.database.HindsightException;
import dev.hindsight.database.Session;
import dev.hindsight.database.SqlState;
import dev.hindsight.embedded.LocalServer;
import dev.hindsight.undo.Request;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    description = "Show a mistake and a dropped table being undone, on a throwaway PostgreSQL.",
    footer = {"  hindsight demo", "  hindsight demo --console"})
final class DemoCommand implements Callable<Integer> {
  private static final String TABLE = "select * from timelog order by id";

  private final Terminal terminal;

  @Option(
      names = "--console",
      paramLabel = "[HOST:]PORT",
      arity = "0..1",
      fallbackValue = "0",
      converter = ServingOptions.AddressConverter.class,
      description =
          "Instead, serve the web console on a sample shop until stopped. Default: any free port.")
  private @Nullable Address console;

  DemoCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    terminal.say("Starting a throwaway PostgreSQL.");
    try (var shutdown = new Shutdown();
        var server = LocalServer.temporary(Map.of())) {
      if (console != null) {
        serve(Database.of(server.url()).worded(CommandWording.INSTANCE), console, shutdown);
        return ExitCode.OK;
      }
      // The story is short, so a signal just waits for its end.
      try (var session = Database.of(server.url()).open()) {
        Installation.install(session);
        tell(session, server.url());
      }
    }
    return ExitCode.OK;
  }

  private void serve(Database database, Address address, Shutdown shutdown) throws IOException {
    var password = UUID.randomUUID().toString().replace("-", "").substring(12);
    try (var shop = new Shop(database, password);
        var pages = new Console(database, address, null, terminal.clock());
        var jobs = new Jobs(database)) {
      shutdown.onSignal(jobs::close);
      shop.startTrading();
      terminal.say("Three things have gone wrong in the shop. Find them, and undo them:");
      terminal.say("");
      terminal.say("  A script has cut every price by 90%. It stands out on the chart.");
      terminal.say(
          "  Release profile-v2.8 has blanked customers' cities. Undo only that column, and keep the phone numbers.");
      terminal.say("  A migration has dropped the coupons. The recycle bin has them.");
      terminal.say("");
      terminal.say("  Console   " + pages.url());
      terminal.say("  Role      " + Shop.ROLE);
      terminal.say("  Password  " + password);
      terminal.say("");
      terminal.say("Ctrl-C stops the server and deletes its data.");
      jobs.run();
    }
  }

  private void tell(Session session, String url) {
    step(
        session,
        "People log their work days in a table. We capture its changes.",
        """
        create table timelog (
          id          integer generated always as identity primary key,
          userid      integer not null,
          starttime   timestamp not null,
          endtime     timestamp not null,
          description text)\
        """,
        "call sys.sp_cdc_enable_db()",
        "call sys.sp_cdc_enable_table('public', 'timelog')");
    step(
        session,
        "User 1 enters two days, and user 2 enters one and corrects it.",
        enter(1, "2026-03-02", "Planning"),
        enter(1, "2026-03-03", "Invoices"),
        enter(2, "2026-03-02", "Suport"),
        "update timelog set description = 'Support' where id = 3");
    step(
        session,
        "Then user 1 means to edit the second day, and overwrites the first.",
        "update timelog set endtime = '2026-03-03 12:00', description = 'Dentist' where id = 1");
    var mistake = session.text("select xmin from timelog where id = 1").orElseThrow();
    step(
        session,
        "Work goes on.",
        enter(2, "2026-03-03", "Release"),
        enter(1, "2026-03-04", "Workshop"));

    run(
        url,
        "The log shows the transactions. The mistake has the xid %s.".formatted(mistake),
        "log");
    show(
        session,
        "The change table has their rows. Operation 2 is an insert; 3 and 4 are an update's before and after.",
        """
        select __$start_lsn, __$operation, __$update_mask, id, userid, starttime, endtime, description
        from cdc.public_timelog_ct\
        """);
    String[] rewind = {"rewind", "timelog", "--before-xid", mistake, "--where", "userid = 1"};
    run(
        url,
        "We put user 1's rows back as they were before the mistake. First, a preview.",
        rewind);
    run(
        url,
        "Then for real.",
        Stream.concat(Stream.of(rewind), Stream.of("--apply")).toArray(String[]::new));
    show(session, "The first day is back, the third is gone, and user 2 is as before.", TABLE);
    run(url, "A rewind is a change like any other, so it can be taken back.", "redo", "--apply");
    show(session, "All is as it was before the rewind.", TABLE);

    step(session, "Then a migration that was meant for staging runs here.", "drop table timelog");
    run(
        url,
        "The recycle bin has saved the table, and the log has the drop.",
        "log",
        "--limit",
        "1");
    var drop = session.text("select max(xid) from cdc.transactions").orElseThrow();
    run(url, "A drop is undone like anything else.", "undo", "--xid", drop, "--apply");
    show(
        session,
        "The table is back with its rows, key and identity, and is captured again.",
        TABLE);
    terminal.say("");
    terminal.say(
        "On your own database: hindsight enable TABLE --db postgresql://USER@HOST/DATABASE");
  }

  private static String enter(int user, String day, String description) {
    return "insert into timelog values (default, %s, '%s 09:00', '%2$s 17:00', '%3$s')"
        .formatted(user, day, description);
  }

  private void step(Session session, String story, String... statements) {
    narrate(story, statements);
    for (var statement : statements) {
      session.script(statement);
    }
  }

  private void run(String url, String story, String... arguments) {
    narrate(story);
    terminal.say("    hindsight " + Stream.of(arguments).map(Request::quote).collect(joining(" ")));
    terminal.say("");
    var errors = new StringWriter();
    var inner =
        new Terminal(
            terminal.out(), new PrintWriter(errors), Map.of("HINDSIGHT_DB", url), terminal.clock());
    if (Main.run(inner, arguments) != ExitCode.OK) {
      throw new HindsightException(SqlState.NOT_READY, "the demo failed: " + errors, null);
    }
  }

  private void show(Session session, String story, String query) {
    narrate(story, query);
    terminal.say("");
    new RowPrinter(session, terminal, Format.TABLE).print(query);
  }

  private void narrate(String story, String... statements) {
    terminal.say("");
    terminal.say(story);
    terminal.say("");
    for (var statement : statements) {
      terminal.write((statement + ";").indent(4));
    }
  }
}
