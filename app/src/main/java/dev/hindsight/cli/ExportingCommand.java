package dev.hindsight.cli;

import dev.hindsight.sync.Export;
import dev.hindsight.sync.Typing;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command whose rows can go to a file. */
abstract class ExportingCommand extends MomentCommand {
  @Option(
      names = "--format",
      paramLabel = "F",
      description = "table (the default), json, jsonl or csv; in a file also parquet or xlsx.")
  private Output.@Nullable OutputFormat format;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "Write to this file. Its ending gives the format, unless --format does.")
  private @Nullable Path file;

  @Mixin private TypingOptions types = new TypingOptions();

  ExportingCommand(Terminal terminal) {
    super(terminal);
  }

  final Output output() {
    var output = chosenOutput();
    if (output.kind() != Output.OutputFormat.PARQUET && !output.typing().equals(Typing.OPEN)) {
      throw badUsage("--types and --decimal are only for Parquet");
    }
    return output;
  }

  private Output chosenOutput() {
    var path = file;
    if (path == null || path.toString().equals("-")) {
      if (format == Output.OutputFormat.PARQUET || format == Output.OutputFormat.XLSX) {
        throw badUsage("that format needs a file: add --output FILE");
      }
      return new Output(
          terminal, format == null ? Output.OutputFormat.TABLE : format, null, types.typing());
    }
    var export = Export.to(path);
    return new Output(
        terminal,
        format != null
            ? format
            : Output.OutputFormat.of(path)
                .orElseThrow(
                    () ->
                        badUsage(
                            "end --output in .csv, .jsonl, .json, .parquet or .xlsx, or give --format")),
        export,
        types.typing());
  }
}
