package dev.hindsight.undo.structure;

import java.util.List;
import java.util.function.Function;

/** What went along with some drops, and does not come back. */
final class Losses {
  private static final int SHOWN = 20;

  private Losses() {}

  /** One warning for all the drops, or none if nothing is lost. */
  static <T> List<String> warnings(List<T> drops, Function<T, List<String>> lossesOf) {
    var losses = drops.stream().map(lossesOf).flatMap(List::stream).distinct().toList();
    return losses.isEmpty()
        ? List.of()
        : List.of(
            "dropped too, and not brought back: %s%s"
                .formatted(
                    String.join(", ", losses.subList(0, Math.min(losses.size(), SHOWN))),
                    losses.size() > SHOWN ? " and %s more".formatted(losses.size() - SHOWN) : ""));
  }
}
