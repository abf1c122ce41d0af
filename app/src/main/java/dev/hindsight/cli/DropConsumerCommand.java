package dev.hindsight.cli;

import dev.hindsight.catalog.Installation;
import dev.hindsight.feed.NamedConsumer;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "drop-consumer",
    description = "Forget a consumer's position, so that cleanup no longer waits for it.",
    footer = {
      "  hindsight status    # lists the consumers",
      "  hindsight drop-consumer billing --apply"
    })
final class DropConsumerCommand extends Subcommand implements Runnable {
  @Parameters(paramLabel = "NAME", description = "The consumer.")
  private String name = "";

  @Option(names = "--apply", description = "Do it. Without this, nothing changes.")
  private boolean apply;

  DropConsumerCommand(Terminal terminal) {
    super(terminal);
  }

  @Override
  public void run() {
    DatabaseOption.refuseUrlsAmong(List.of(name));
    try (var session = database.open()) {
      Installation.require(session);
      var consumer = new NamedConsumer(session, name);
      var instances = String.join(", ", consumer.instances());
      if (apply) {
        consumer.drop();
        terminal.say("Dropped the consumer %s, which read %s.".formatted(name, instances));
      } else {
        terminal.say(
            "Would drop the consumer %s, and let what it has not read of %s expire."
                .formatted(name, instances));
        terminal.say(DisableCommand.NOT_APPLIED);
      }
    }
  }
}
