package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.database.HindsightException;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.time.Clock;
import java.time.ZoneId;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Wires the commands together and turns their failures into one line and an exit status. */
@Command(
    name = "hindsight",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    sortOptions = false,
    versionProvider = Main.ReleaseName.class,
    description = "Change data capture and undo for PostgreSQL.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  hindsight demo",
      "  export HINDSIGHT_DB=postgresql://postgres@localhost/shop",
      "  hindsight enable orders && hindsight run",
      "  hindsight changes orders --from '10m ago'",
      "  hindsight log && hindsight undo --xid 2312740"
    })
public final class Main {
  static {
    // No option has one of these types, and picocli would initialize them all.
    System.setProperty("picocli.converters.excludes", "java.sql.*,java.time.*");
  }

  private Main() {}

  public static void main(String[] arguments) {
    var warmUp =
        WarmUp.start(EarlyConnection.expect(List.of(arguments), System.getenv()).orElse(null));
    ClassArchive.beforeCommand();
    var root = new CommandLine(new Main());
    // Unlike System.out, this stream says when its reader has gone.
    var out = new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8);
    var err = new PrintWriter(new OutputStreamWriter(System.err, UTF_8), true);
    var clock = Clock.system(ZoneId.systemDefault());
    var terminal = new Terminal(new BufferedWriter(out), err, System.getenv(), clock);
    wire(root, terminal, arguments);
    warmUp.awaitLibraries();
    int status = root.execute(arguments);
    boolean hasWorked = status == ExitCode.OK || status == ReversingCommand.CONFLICTS;
    ClassArchive.afterCommand(hasWorked && !isAboutItself(root.getParseResult()));
    System.exit(status);
  }

  private static boolean isAboutItself(ParseResult parsed) {
    return parsed.asCommandLineList().stream()
        .anyMatch(command -> command.isUsageHelpRequested() || command.isVersionHelpRequested());
  }

  static int run(Terminal terminal, String... arguments) {
    var root = new CommandLine(new Main());
    wire(root, terminal, arguments);
    return root.execute(arguments);
  }

  private static void wire(CommandLine root, Terminal terminal, String[] arguments) {
    List<Object> all =
        List.of(
            new DemoCommand(terminal),
            new InstallCommand(terminal),
            new EnableCommand(terminal),
            new RunCommand(terminal),
            new StatusCommand(terminal),
            new DoctorCommand(terminal),
            new LogCommand(terminal),
            new ChangesCommand(terminal),
            new HistoryCommand(terminal),
            new AsOfCommand(terminal),
            new UndoCommand(terminal),
            new RewindCommand(terminal),
            new RedoCommand(terminal),
            new JournalCommand(terminal),
            new BinCommand(terminal),
            new SyncCommand(terminal),
            new PauseCommand(terminal),
            new ResumeCommand(terminal),
            new ForgetCommand(terminal),
            new DropConsumerCommand(terminal),
            new DisableCommand(terminal),
            new UninstallCommand(terminal),
            new CompletionCommand(terminal, root));
    // Reading the options of every command would slow a short one noticeably.
    var named =
        all.stream()
            .filter(command -> arguments.length > 0 && arguments[0].equals(nameOf(command)))
            .filter(command -> !(command instanceof CompletionCommand))
            .toList();
    (named.isEmpty() ? all : named).forEach(root::addSubcommand);
    root.setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setOut(new PrintWriter(terminal.out()))
        .setErr(terminal.err())
        .setParameterExceptionHandler((e, typed) -> badUsage(terminal, e))
        .setExecutionExceptionHandler((e, command, parsed) -> failed(terminal, e));
  }

  private static String nameOf(Object command) {
    return Objects.requireNonNull(command.getClass().getAnnotation(Command.class)).name();
  }

  private static int badUsage(Terminal terminal, ParameterException failure) {
    var command = failure.getCommandLine();
    if (command.getParent() == null && command.getParseResult().originalArgs().isEmpty()) {
      command.usage(terminal.err());
      return ExitCode.USAGE;
    }
    var problem =
        failure instanceof UnmatchedArgumentException unmatched
            ? describe(unmatched)
            : String.valueOf(failure.getMessage());
    // A URL in the wrong place is echoed, and may hold a password.
    problem = problem.replaceAll("(?is)(jdbc:)?postgres(ql)?:.*", "postgresql://...'");
    terminal.error(
        "%s. See: %s --help"
            .formatted(problem.replaceFirst("\\.$", ""), command.getCommandSpec().qualifiedName()));
    return ExitCode.USAGE;
  }

  /** Names only the first word that is out of place, since the next may be its secret value. */
  private static String describe(UnmatchedArgumentException failure) {
    var word = failure.getUnmatched().get(0).replaceFirst("(?s)=.*", "");
    var suggestions = failure.getSuggestions();
    return "did not expect '%s'%s"
        .formatted(word, suggestions.isEmpty() ? "" : " (close to " + suggestions.get(0) + ")");
  }

  private static int failed(Terminal terminal, Exception failure) throws Exception {
    if (failure instanceof UncheckedIOException io) {
      return failed(terminal, Objects.requireNonNull(io.getCause()));
    }
    if (!(failure instanceof HindsightException || failure instanceof IOException)) {
      throw failure;
    }
    var message =
        failure instanceof HindsightException known
            ? CommandWording.INSTANCE.of(known)
            : String.valueOf(failure.getMessage());
    if (failure instanceof FileSystemException) {
      message = "cannot use %s (%s)".formatted(message, failure.getClass().getSimpleName());
    }
    if (!message.equals("Broken pipe")) {
      terminal.error(message);
    }
    return ExitCode.SOFTWARE;
  }

  static final class ReleaseName implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"hindsight " + Main.class.getPackage().getImplementationVersion()};
    }
  }
}
