package dev.hindsight.cli;

import picocli.CommandLine.Option;

/** A command that prints from history. */
abstract class ReadingCommand extends MomentCommand {
  @Option(names = "--format", paramLabel = "F", description = Format.HELP)
  Format format = Format.TABLE;

  ReadingCommand(Terminal terminal) {
    super(terminal);
  }
}
