package dev.hindsight.cli;

import dev.hindsight.Hindsight;
import dev.hindsight.database.Session;
import dev.hindsight.undo.ConflictException;
import dev.hindsight.undo.OnConflict;
import dev.hindsight.undo.Request;
import dev.hindsight.undo.Selection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

/** A command that previews an undo, or applies it. */
abstract class ReversingCommand extends ReadingCommand implements Callable<Integer> {
  static final int CONFLICTS = 3;

  static final String WHERE_HELP =
      "Only rows that met this before or after a change, and what cascaded from them.";

  @Option(
      names = "--schema",
      paramLabel = "S",
      description = "Name all captured tables of this schema. Repeatable.")
  private List<String> schemas = new ArrayList<>();

  @Option(
      names = "--with-children",
      description = "Also the rows that refer or referred to the picked ones, to any depth.")
  private boolean takesChildren;

  @Option(
      names = "--on-conflict",
      paramLabel = "MODE",
      description =
          "For rows changed since: abort (the default), skip, overwrite, or cascade to undo those changes too.")
  private OnConflict onConflict = OnConflict.ABORT;

  @Option(
      names = "--ignore",
      paramLabel = "TABLE[.COL]",
      description = "Neither compare nor write this table or column. Repeatable.")
  private List<String> ignored = new ArrayList<>();

  @Option(
      names = "--set",
      paramLabel = "COL=SQL",
      description = "What to write where history lacks a column's old value. Repeatable.")
  private List<String> assignments = new ArrayList<>();

  @Option(
      names = "--plan",
      paramLabel = "HASH",
      description = "Apply the previewed plan or nothing.")
  private @Nullable String hash;

  @Option(names = "--apply", description = "Do it. Without this, nothing is changed.")
  private boolean isApplied;

  ReversingCommand(Terminal terminal) {
    super(terminal);
  }

  /** What the command's own arguments select. */
  abstract Request select();

  final Request selecting(Selection selection, List<String> tables, @Nullable String where) {
    DatabaseOption.refuseUrlsAmong(tables);
    if (where != null && where.isBlank()) {
      throw badUsage("--where is empty; leave it out to mean every row");
    }
    DatabaseOption.refuseUrlsAmong(schemas);
    if (schemas.stream().anyMatch(String::isBlank)) {
      throw badUsage("--schema is empty; give a schema's name, such as public");
    }
    var named =
        Request.of(selection, tables.toArray(String[]::new))
            .inSchemas(schemas.toArray(String[]::new));
    var request = takesChildren ? named.withChildren() : named;
    return where == null ? request : request.where(where);
  }

  @Override
  public final Integer call() {
    if (isApplied && format == Format.CSV) {
      throw badUsage("--format csv lists the cells of a preview; with --apply use table or json");
    }
    var request = request();
    var printer = new PlanPrinter(terminal, format, onConflict);
    try (var shutdown = new Shutdown();
        var session = database.open();
        var progress = new StageReporter(terminal, isApplied)) {
      var hindsight = database.on(session, progress::report);
      shutdown.onSignal(() -> abandon(session, hindsight));
      if (isApplied) {
        printer.applied(
            hash == null ? hindsight.apply(request) : hindsight.apply(request, hash),
            database.isGiven());
        return ExitCode.OK;
      }
      var plan =
          hindsight.preview(
              request,
              cells -> {
                if (format == Format.CSV) {
                  new RowPrinter(session, terminal, format).print(cells);
                }
              });
      printer.previewed(plan, database.isGiven());
      if (hash != null && !hash.strip().equalsIgnoreCase(plan.hash())) {
        terminal.warn("this is not the plan " + hash);
      }
      if (!plan.missingGrants().isEmpty()) {
        throw plan.lackOfRights();
      }
      return plan.isBlocked() ? CONFLICTS : ExitCode.OK;
    } catch (ConflictException e) {
      printer.previewed(e.plan(), database.isGiven());
      terminal.error(CommandWording.INSTANCE.of(e));
      return CONFLICTS;
    }
  }

  private static void abandon(Session session, Hindsight hindsight) {
    hindsight.close();
    session.abandon();
  }

  private Request request() {
    DatabaseOption.refuseUrlsAmong(ignored);
    var request = select().onConflict(onConflict).ignoring(ignored.toArray(String[]::new));
    for (var assignment : assignments) {
      var parts = Pattern.compile("(?s)((?:\"[^\"]*\"|[^\"=])+)=(.*\\S.*)").matcher(assignment);
      if (!parts.matches()) {
        throw badUsage("--set takes COLUMN=SQL, such as --set \"note='lost'\"");
      }
      if (request.supplied().containsKey(parts.group(1).strip())) {
        throw badUsage("--set names %s twice".formatted(parts.group(1).strip()));
      }
      request = request.supplying(parts.group(1).strip(), parts.group(2).strip());
    }
    return request;
  }
}
