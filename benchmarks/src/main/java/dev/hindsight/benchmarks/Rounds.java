package dev.hindsight.benchmarks;

import picocli.CommandLine.Option;

/** The option of every benchmark that repeats its measurements. */
final class Rounds {
  @Option(
      names = "--rounds",
      paramLabel = "N",
      converter = Positive.class,
      description = "Runs of each measurement. Default: ${DEFAULT-VALUE}.")
  int count = 3;
}
